"""How a model is reached and paid for, and how it is asked."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from likeus.core.settings import Settings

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
    api_key_env: str | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    max_tokens: int | None = Field(None, ge=2, le=128_000)
    reasoning: bool = False
    cache: Path | None = None
    keep_replies: bool = True
    concurrency: int = Field(8, ge=1, le=512)
    timeout: float = Field(120, gt=0)
    max_wait: float = Field(60, gt=0)
    max_calls: int | None = Field(None, ge=0)
    max_cost: float | None = Field(None, ge=0)
    price: tuple[float, float] | None = None
    """US dollars for a million tokens in, and for a million out."""
    run: str | None = None
    """Models with the same run share one budget."""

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
        if not isinstance(pair, list | tuple) or len(pair) != 2 or min(map(float, pair)) < 0:
            raise ValueError("Give the dollars for a million tokens in and out, as in 0.15,0.60")
        return pair


class Asking(_FromOptions):
    method: Method | Literal["auto"] = "auto"
    samples: int = Field(20, ge=1, le=10_000)
    temperature: float = Field(1.0, ge=0, le=2)
    retries: int = Field(2, ge=0, le=20)
    paraphrases: int = Field(1, ge=1, le=3)
    reasoning: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reasoning and self.method == "logprobs":
            raise ValueError("An answer that follows reasoning must be sampled: leave out 'method'")
        return self
