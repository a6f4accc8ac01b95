"""`auto`: several proxies, weighted by how well each predicts held-out people."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.proxy_options |= {"llm", "stack", "simulated"}
