"""Language models as participants."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from likeus.core.registry import Registry

T = TypeVar("T")
PROVIDERS = {
    "openai": ("OpenAiProxy", "openai:MODEL, at OpenAI or any compatible server (--base-url)."),
    "anthropic": ("AnthropicProxy", "anthropic:MODEL, through Anthropic's API."),
    "hf": ("LocalProxy", "hf:MODEL, a Hugging Face model or folder that runs on this machine."),
}
MODEL_OPTIONS = (
    *("base_url", "api_key_env", "extra_body", "max_tokens", "reasoning", "cache"),
    *("concurrency", "timeout", "max_wait", "max_calls", "max_cost", "price", "run"),
)
ASKING_OPTIONS = ("method", "samples", "temperature", "retries", "paraphrases", "reasoning")


def register(registry: Registry) -> None:
    for name, (kind, summary) in PROVIDERS.items():
        registry.proxies.add(name, f"{__name__}.proxy:{kind}", summary)
    registry.proxy_options.update(MODEL_OPTIONS, ASKING_OPTIONS, ("prompt", "personas", "modifier"))


def is_model(spec: object) -> bool:
    """Whether a proxy's name is that of a language model, as `openai:MODEL` is."""
    return isinstance(spec, str) and ":" in spec and spec.partition(":")[0] in PROVIDERS


def model_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """What a task's own model shares with a command: server, cache and budget, but no persona."""
    return {name: value for name, value in options.items() if name in MODEL_OPTIONS}


def temperatures(options: Mapping[str, Any]) -> list[str]:
    """The `temperature` option as a list: it may be one number, several, or "0.5,1"."""
    given = options.get("temperature")
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [part.strip() for entry in listed for part in str(entry).split(",")]


def sweep(specs: Iterable[T], options: Mapping[str, Any]) -> list[T | str]:
    """The proxies, with each language model once for each temperature, as `openai:MODEL@t=0.5`."""
    several = list(dict.fromkeys(temperatures(options)))
    swept: list[T | str] = []
    for spec in specs:
        varies = len(several) > 1 and is_model(spec) and "@t=" not in str(spec)
        swept += [f"{spec}@t={temperature}" for temperature in several] if varies else [spec]
    return swept
