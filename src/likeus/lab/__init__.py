"""The web app that collects people's answers."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.benchmarks.add(
        "lab", "benchmarks.lab:run", "200 participants at once, and a crash in the middle"
    )
