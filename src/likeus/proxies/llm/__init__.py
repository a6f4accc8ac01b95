"""Language models as participants."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from likeus.core.arguments import listed
from likeus.core.registry import Registry
from likeus.proxies.llm.settings import Access, Asking, PersonaOptions, PromptOptions

T = TypeVar("T")
PROVIDERS = {
    "openai": ("OpenAiProxy", "openai:MODEL, raw, for audits. At OpenAI or any --base-url."),
    "anthropic": ("AnthropicProxy", "anthropic:MODEL, raw, through Anthropic's API."),
    "hf": (
        "LocalProxy",
        "hf:MODEL, raw: a Hugging Face model or folder that runs on this machine.",
    ),
}
MODEL_OPTIONS = Access.model_fields.keys() - {"keep_replies"}


def register(registry: Registry) -> None:
    for name, (kind, summary) in PROVIDERS.items():
        registry.proxies.add(name, f"{__name__}.proxy:{kind}", summary)
    registry.proxy_options.update(MODEL_OPTIONS, Asking.model_fields)
    registry.proxy_options.update(PromptOptions.__annotations__, PersonaOptions.__annotations__)


def is_model(spec: object) -> bool:
    """Whether a proxy's name is that of a language model, as `openai:MODEL` is."""
    return isinstance(spec, str) and ":" in spec and spec.partition(":")[0] in PROVIDERS


def model_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """What a task's own model shares with a command: server, cache and budget, but no persona."""
    return {name: value for name, value in options.items() if name in MODEL_OPTIONS}


def temperatures(options: Mapping[str, Any]) -> list[str]:
    """The `temperature` option as a list: it may be one number, several, or "0.5,1"."""
    given = listed(options.get("temperature"))
    return [part.strip() for entry in given for part in str(entry).split(",")]


def sweep(specs: Iterable[T], options: Mapping[str, Any]) -> list[T | str]:
    """The proxies, with each language model once for each temperature, as `openai:MODEL@t=0.5`."""
    several = list(dict.fromkeys(temperatures(options)))
    swept: list[T | str] = []
    for spec in specs:
        varies = len(several) > 1 and is_model(spec) and "@t=" not in str(spec)
        swept += [f"{spec}@t={temperature}" for temperature in several] if varies else [spec]
    return swept
