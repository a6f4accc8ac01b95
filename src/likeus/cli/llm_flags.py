"""Flags for language models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import Parameter

from likeus.cli.output import tell


@Parameter(name="*", group="Language models")
@dataclass(frozen=True, kw_only=True)
class LlmFlags:
    base_url: str | None = None
    """The address of your own server, such as http://localhost:8000/v1."""
    api_key_env: str | None = None
    """The environment variable that holds the key, if not OPENAI_API_KEY or ANTHROPIC_API_KEY."""
    method: Literal["auto", "logprobs", "sample", "stated"] | None = None
    """How to get a distribution. The default is logprobs where they work, and else sample."""
    samples: int | None = None
    """Draws for each predicted row, when sampling (20)."""
    temperature: list[str] | None = None
    """The default is 1. Several, as in 0.5,1,1.5, are a sweep."""
    reasoning: bool | None = None
    """Ask for reasoning before the answer, and keep it."""
    personas: Path | None = None
    """A table with a row for each person, or a TOML file of traits to sample."""
    modifier: list[str] | None = None
    """Such as risk-averse,risk-seeking, or a sentence. People are shared among them."""
    prompt: list[Path] | None = None
    """A template of your own. Several are paraphrases of one another."""
    paraphrases: int | None = None
    """How many of the three built-in prompts to use."""
    retries: int | None = None
    """Further tries after a refusal or an unreadable answer (2)."""
    max_tokens: int | None = None
    """The longest reply."""
    extra_body: str | None = None
    """Further fields for each request, as JSON."""
    max_calls: int | None = None
    """Stop rather than make more requests than this."""
    max_cost: float | None = None
    """Stop rather than spend more US dollars than this."""
    price: str | None = None
    """Dollars for a million tokens in and out, as in 0.15,0.60. The default is the list price."""
    concurrency: int | None = None
    """Requests in flight at once (8)."""
    timeout: float | None = None
    """Seconds to wait for a reply (120)."""
    max_wait: float | None = None
    """The longest pause when a server asks for one, in seconds (60)."""
    cache: Path | None = None
    """The SQLite file of replies."""


@contextmanager
def telling_of_models(dry_run: bool = False) -> Iterator[None]:
    """Afterwards, say what the block's language models took, or in a dry run would take."""
    from likeus.proxies.llm.run import recording

    with recording(dry_run) as run:
        yield
    if dry_run:
        from likeus.proxies.llm.dry_run import describe

        print(describe(run))
    elif run.logs:
        from likeus.proxies.llm.manifest import records_of, spending

        for record in records_of(run):
            tell(spending(record))
