"""All that a command tells its user, kept for its JSON and its report."""

import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from likeus.core.errors import LOGGER, LikeusWarning
from likeus.files.atomic import PathLike, write_text

FORMAT = 1
_KEPT: ContextVar[dict[str, list[str]]] = ContextVar("messages")


@contextmanager
def keeping_messages() -> Iterator[None]:
    """A decorator. Warnings and notes reach the user as before, and `messages` has them too."""
    kept: dict[str, list[str]] = {"warnings": [], "notes": []}
    filters, show = [*warnings.filters], warnings.showwarning
    level, audible = LOGGER.level, LOGGER.getEffectiveLevel()
    shown: dict[Any, Any] = {}

    def keep_warning(message: Any, category: Any, filename: str, lineno: int, *_: Any) -> None:
        if issubclass(category, LikeusWarning):
            kept["warnings"].append(str(message))
        # The caller's own filters decide what is shown, and have no say in what is kept.
        with warnings.catch_warnings():
            warnings.filters, warnings.showwarning = filters, show
            warnings.warn_explicit(message, category, filename, lineno, registry=shown)

    def keep_note(record: logging.LogRecord) -> bool:
        kept["notes"].append(record.getMessage())
        return record.levelno >= audible

    token = _KEPT.set(kept)
    LOGGER.setLevel(min(audible, logging.INFO))
    LOGGER.addFilter(keep_note)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", LikeusWarning)
            warnings.showwarning = keep_warning  # type: ignore[assignment]
            yield
    finally:
        LOGGER.removeFilter(keep_note)
        LOGGER.setLevel(level)
        _KEPT.reset(token)


def messages(first: Iterable[str] = ()) -> dict[str, list[str]]:
    """The `warnings` and `notes` so far, each once, with the warnings in `first` leading."""
    kept = _KEPT.get()
    return {
        "warnings": [*dict.fromkeys([*first, *kept["warnings"]])],
        "notes": [*dict.fromkeys(kept["notes"])],
    }


def write_results(path: PathLike | None, **content: Any) -> None:
    """As JSON, with the messages so far."""
    if path is not None:
        write_text(path, json.dumps({"format": FORMAT, **content, **messages()}, indent=2) + "\n")
