"""Flags for the proxies that learn from a table."""

from dataclasses import dataclass

from cyclopts import Parameter


@Parameter(name="*", group="Learned proxies")
@dataclass(frozen=True, kw_only=True)
class LearningFlags:
    llm: str | None = None
    """A language model for auto to stack with its other parts."""
