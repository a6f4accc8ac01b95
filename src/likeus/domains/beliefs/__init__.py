"""One person's beliefs: what they think, why, and what would change their mind."""

from likeus.core.registry import Registry


def register(registry: Registry) -> None:
    registry.data.add(
        "polis",
        f"{__name__}.data.polis:POLIS",
        "Votes to agree or disagree with statements, in four public consultations",
    )
    registry.data.add(
        "belief-correction",
        f"{__name__}.data.correction:CORRECTION",
        "612 people's belief in 32 claims before and after a correction (Swire-Thompson 2023)",
    )
