"""A language model, corrected by a small pilot."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.proxies.add(
        "corrected",
        f"{__name__}.proxy:Corrected",
        "What fit makes of an LLM, or of its recorded answers, and a pilot",
    )
