"""The web app that collects people's answers."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    """The lab adds no names."""
