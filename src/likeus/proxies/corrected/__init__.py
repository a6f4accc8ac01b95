from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    """Add this package's names."""
