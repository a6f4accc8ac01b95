"""The Stag Hunt on a grid."""

from likeus.core.registry import Registry

_PROXIES = {
    "hunter": (
        "policies:Script",
        "Scripted, on the grid: hunter:follow_stag, :closest, :random or :nearer_prey",
    ),
    "planner": ("policies:Planner", "On the grid: shortest paths to the risk-dominant prey"),
    "imitation": ("imitation:Imitation", "On the grid: a small network that copies its data"),
    "trained": ("training:TrainedPolicy", "On the grid: a teammate saved by likeus.rl.train"),
}


def register(registry: Registry) -> None:
    registry.tasks.add(
        "stag-hunt-grid",
        f"{__name__}.rules.task:GridStagHunt",
        "Walk a grid to a shared stag or a hare",
    )
    registry.tasks.add(
        "stag-or-hare",
        f"{__name__}.rules.question:StagOrHare",
        "Choose a prey on 15 layouts of the grid",
    )
    registry.benchmarks.add(
        "staghunt",
        f"{__name__}.evaluation:run",
        "A proxy's choices and paths on the grid",
    )
    registry.data.add(
        "stag-hunt-grid",
        f"{__name__}.data.crowd:STAG_HUNT_GRID",
        "11,520 moves of 192 people on a 5x5 grid, with five computer partners",
    )
    registry.minds.add(
        "staghunt", f"{__name__}.minds.model:GRID_MINDS", "Minds for the grid Stag Hunt"
    )
    registry.kits.add("stag-hunt-grid", f"{__name__}.rl.kit:GridKit", "The grid, compiled")
    for name, (target, summary) in _PROXIES.items():
        registry.proxies.add(name, f"{__name__}.proxies.{target}", summary)
