"""The Stag Hunt on a grid."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.tasks.add(
        "stag-hunt-grid", f"{__name__}.task:GridStagHunt", "Walk a grid to a shared stag or a hare"
    )
