"""Progress bars on standard error, shown only on a terminal."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")

_showing: ContextVar[Progress | None] = ContextVar("progress", default=None)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps` under a bar. Bars opened inside the loop stack below it."""
    if (outer := _showing.get()) is not None:
        bar = outer.add_task(description, total=total)
        try:
            yield from outer.track(steps, total=total, task_id=bar)
        finally:
            outer.remove_task(bar)
        return
    console = Console(stderr=True)
    if not console.is_terminal:
        yield from steps
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as progress:
        _showing.set(progress)
        try:
            yield from progress.track(steps, total=total, description=description)
        finally:
            _showing.set(None)
