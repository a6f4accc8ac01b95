"""How a model is reached and paid for, and how it is asked.

Each field with a docstring is a keyword of the public functions, and a flag.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from likeus.core.settings import Settings
from likeus.files.atomic import PathLike

Method = Literal["logprobs", "sample", "stated"]
_SET_BY_LIKEUS = {"model", "messages", "n", "stream", "temperature", "seed", "logprobs"}
_SET_BY_LIKEUS |= {"top_logprobs", "max_tokens", "max_completion_tokens"}


class _FromOptions(Settings):
    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        """These settings, out of all of a command's options."""
        own = {k: v for k, v in options.items() if k in cls.model_fields and v is not None}
        return cls.parse(own, "The language model's options")


class Access(_FromOptions):
    """What only the user may decide. Of this, a saved file holds `max_tokens` and `reasoning`."""

    base_url: str | None = None
    """The address of your own server, such as http://localhost:8000/v1."""
    api_key_env: str | None = None
    """The environment variable that holds the key, if not OPENAI_API_KEY or ANTHROPIC_API_KEY."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Further fields for each request, as JSON."""
    max_tokens: int | None = Field(None, ge=2, le=128_000)
    """The longest reply."""
    max_calls: int | None = Field(None, ge=0)
    """Stop rather than make more requests than this."""
    max_cost: float | None = Field(None, ge=0)
    """Stop rather than spend more US dollars than this."""
    price: tuple[float, ...] | None = None
    """Dollars for a million tokens in, out and perhaps cached, as in 0.15,0.60. The default is the
    list price."""
    batch: bool = False
    """Use OpenAI's or Anthropic's batch interface: half the price, and up to a day a step."""
    concurrency: int = Field(8, ge=1, le=512)
    """Requests in flight at once."""
    timeout: float = Field(120, gt=0)
    """Seconds to wait for a reply."""
    max_wait: float = Field(60, gt=0)
    """The longest pause when a server asks for one, in seconds."""
    cache: Path | None = None
    """The SQLite file of replies."""
    reasoning: bool = False  # As in `Asking`.
    keep_replies: bool = True
    run: str | None = None  # Models with the same run share one budget.

    @field_validator("base_url")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        parts = urlsplit(address or "")
        if address is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("Give a whole address, as in http://localhost:8000/v1")
        _ = parts.port  # Raises if it is not a number.
        return address

    @field_validator("extra_body", mode="before")
    @classmethod
    def _read_json(cls, given: object) -> object:
        fields = json.loads(given) if isinstance(given, str) else given
        if isinstance(fields, dict) and (taken := sorted(fields.keys() & _SET_BY_LIKEUS)):
            raise ValueError(f"likeus sets '{taken[0]}' itself")
        return fields

    @field_validator("price", mode="before")
    @classmethod
    def _read_pair(cls, given: Any) -> object:
        pair = given.split(",") if isinstance(given, str) else given
        if (
            not isinstance(pair, list | tuple)
            or len(pair) not in (2, 3)
            or min(map(float, pair)) < 0
        ):
            raise ValueError("Give the dollars for a million tokens in and out, as in 0.15,0.60")
        return pair


class Asking(_FromOptions):
    method: Literal["auto", "logprobs", "sample", "stated"] = "auto"
    """How to get a distribution. auto is logprobs where they work, and else sample."""
    samples: int = Field(20, ge=1, le=10_000)
    """Draws for each predicted row, when sampling."""
    temperature: float = Field(1.0, ge=0, le=2)  # One of those in `PromptOptions`.
    retries: int = Field(2, ge=0, le=20)
    """Further tries after a refusal or an unreadable answer."""
    paraphrases: int = Field(1, ge=1, le=3)
    """How many of the three built-in prompts to use. In score the default is 3."""
    reasoning: bool = False
    """Ask for reasoning before the answer, and keep it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reasoning and self.method == "logprobs":
            raise ValueError("An answer that follows reasoning must be sampled: leave out 'method'")
        return self


class PromptOptions(TypedDict, total=False):
    """What may be given several times, to see how far it moves the answers."""

    temperature: str | float | Sequence[str | float]
    """The default is 1. Several, as in 0.5,1,1.5, are a sweep."""
    prompt: PathLike | Sequence[PathLike]
    """A template of your own. Several are paraphrases of one another."""


class PersonaOptions(TypedDict, total=False):
    personas: str | Any
    """The stand-ins' traits: a table of people, a data set such as twin2k, or a TOML file of
    traits to sample. For a language model, or a proxy that was fitted on those traits."""
    modifier: str | Sequence[str]
    """For a language model: such as risk-averse,risk-seeking, or a sentence. People are shared
    among them."""
