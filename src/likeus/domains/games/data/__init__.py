"""Human play of the games."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    """Add the data sets."""
