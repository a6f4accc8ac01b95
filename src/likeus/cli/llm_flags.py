"""Flags for language models."""

from dataclasses import dataclass

from cyclopts import Parameter


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class LlmFlags:
    base_url: str | None = None
    """The address of an OpenAI-compatible server."""
