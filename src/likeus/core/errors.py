"""Errors and warnings that are meant for the user."""

import difflib
import importlib
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType

ROWS_NAMED = 8
LOGGER = logging.getLogger("likeus")


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, where and why."""


class RunStopped(RuntimeError):
    """A run cannot go on, though its input is sound: a spent budget, or a full disk."""


class LikeusWarning(UserWarning):
    """A result stands, but should be read with care."""


Message = Warning | str
"""A warning, or the text of a note."""
collected: ContextVar[list[Message] | None] = ContextVar("collected", default=None)
"""Where a worker's job keeps its messages, since all threads share Python's warning filters."""


def warn(message: str) -> None:
    if (kept := collected.get()) is None:
        warnings.warn(message, LikeusWarning, stacklevel=2)
    else:
        kept.append(LikeusWarning(message))


def note(message: str) -> None:
    """Something to know that is no cause for care. Commands print it, and Python logs it."""
    if (kept := collected.get()) is None:
        LOGGER.info(message)
    else:
        kept.append(message)


@contextmanager
def quietly() -> Iterator[None]:
    """Without likeus's own warnings, for work whose caveats are not the user's concern."""
    if (kept := collected.get()) is None:
        with warnings.catch_warnings(action="ignore", category=LikeusWarning):
            yield
        return
    before = len(kept)
    try:
        yield
    finally:
        kept[before:] = [found for found in kept[before:] if not isinstance(found, LikeusWarning)]


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the closest valid one."""
    names = sorted(valid)
    if not names:
        return "There are none to choose from."
    if close := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}."


def first_few(names: Iterable[object], limit: int = 3, between: str = ", ") -> str:
    """As in "a, b, c and 5 more"."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return between.join(map(str, listed[:limit])) + more


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f'In the likeus folder, run: pip install ".[{extra}]"'
        ) from error


def import_lightgbm() -> ModuleType:
    """Its wheels need the system's OpenMP library, which macOS and slim containers lack."""
    try:
        return importlib.import_module("lightgbm")
    except OSError as error:
        remedy = {
            "darwin": "run: brew install libomp",
            "win32": "install Microsoft's Visual C++ Redistributable",
        }.get(sys.platform, "run: apt install libgomp1")
        raise RunStopped(
            f"LightGBM could not be loaded ({str(error).splitlines()[0]}). It needs the OpenMP "
            f"library, so {remedy}"
        ) from error


@dataclass(frozen=True)
class Origin:
    """Where a table came from, so that an error can point at its rows."""

    name: str = "the table"
    row_numbers: Sequence[int] | None = None
    """Each row's number as the user sees it. Without it, rows count from 1."""

    def error(self, positions: Iterable[int], cause: str) -> InputError:
        found = list(positions)
        numbers = self.row_numbers
        shown = [p + 1 if numbers is None else numbers[p] for p in found[:ROWS_NAMED]]
        more = f" and {len(found) - len(shown):,} more" if len(found) > len(shown) else ""
        word = "row" if len(found) == 1 else "rows"
        return InputError(f"{self.name}, {word} {', '.join(map(str, shown))}{more}: {cause}")
