"""Persuasion by text: the repeated hotel game of Shapira and others (2025)."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.tasks.add(
        "persuasion",
        f"{__name__}.rules.task:Persuasion",
        "Go to a hotel or stay away, from the one review that an expert chose",
    )
    registry.data.add(
        "persuasion",
        f"{__name__}.data.decisions:PERSUASION",
        "35 people read hotel reviews chosen by six experts (Shapira and others 2025)",
    )
    registry.simulators.add("persuasion", f"{__name__}.minds.simulator:Simulator", "Compiled play")
    registry.minds.add(
        "persuasion",
        f"{__name__}.minds.model:READERS",
        "Minds that read reviews, click through and quit",
    )
    registry.proxies.add(
        "heuristic",
        f"{__name__}.minds.heuristics:Heuristic",
        "For persuasion: heuristic:text, :trusting, :random or :improving",
    )
