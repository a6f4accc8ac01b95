"""Real surveys, beside what language models answered in the same people's place."""

from likeus.core.registry import Registry

_DATA = {
    "twin2k": (
        "twin2k:TWIN2K",
        "2,058 Americans' traits and 123 answers, with their LLM twins' guesses (Toubia 2025)",
    ),
    "twin2k-mega": (
        "twin2k_mega:MEGA",
        "The same panel in 19 later studies, with their LLM twins' guesses (Peng 2025)",
    ),
    "tess-experiments": (
        "tess:TESS",
        "71 survey experiments on samples of the United States (Ashokkumar 2026)",
    ),
}


def register(registry: Registry) -> None:
    for name, (target, summary) in _DATA.items():
        registry.data.add(name, f"{__name__}.data.{target}", summary)
