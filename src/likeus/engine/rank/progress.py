"""Progress that also shows where standard error is a file or a pipe."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from likeus.core.errors import LOGGER
from likeus.core.progress import track

T = TypeVar("T")
# A child's lines are printed by commands, and are not kept among a result's notes.
_LINES = LOGGER.getChild("progress")


def stages(steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `steps` under a bar on a terminal, and otherwise with a line for each."""
    remaining = track(steps, description, total)
    for number in range(1, total + 1):
        if not sys.stderr.isatty():
            _LINES.info("%s: %d of %d", description, number, total)
        yield next(remaining)
    yield from remaining
