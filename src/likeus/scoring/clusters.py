"""Moved: import from `likeus.stats.clusters`."""

from likeus.stats.clusters import connected, numbered

__all__ = ["connected", "numbered"]
