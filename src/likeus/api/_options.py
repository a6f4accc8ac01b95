"""Options that `fit`, `score` and `diagnose` pass on to the proxies that learn."""

from collections.abc import Sequence
from typing import TypedDict

from likeus.engine.standin import ProxyLike
from likeus.files.tables import TableLike


class LearningOptions(TypedDict, total=False):
    llm: str
    """A language model for auto to stack with its other parts."""
    stack: Sequence[ProxyLike]
    """One more proxy for auto to stack: a name or a .likeus file."""
    simulated: TableLike
    """A table of simulated people to train on beside the real ones, or "task" for its own."""
