"""The Stag Hunt on a grid."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.tasks.add(
        "stag-hunt-grid", f"{__name__}.task:GridStagHunt", "Walk a grid to a shared stag or a hare"
    )
    registry.data.add(
        "stag-hunt-grid",
        f"{__name__}.data:STAG_HUNT_GRID",
        "11,520 moves of 192 people on a 5x5 grid, with five computer partners",
    )
