"""Flags for the proxies that learn from a table."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter


@Parameter(name="*", group="Learned proxies")
@dataclass(frozen=True, kw_only=True)
class LearningFlags:
    llm: str | None = None
    """A language model for auto to stack with its other parts."""
    stack: Annotated[list[str] | None, Parameter(negative=())] = None
    """One more proxy for auto to stack: a name or a .likeus file. May be repeated."""
    simulated: str | None = None
    """A table of simulated people to train on beside the real ones, or `task` for its own."""
