"""The stand-ins that work on any task."""

from likeus.core.registry import Registry
from likeus.proxies import llm

_PROXIES = {
    "uniform": ("baselines:Uniform", "Every option equally often"),
    "base-rate": ("baselines:BaseRate", "Each option as often as people chose it"),
    "fixed": ("baselines:Fixed", "Scripted: always one answer, as in fixed:30 or fixed:50%"),
    "population": ("population.proxy:Population", "A weighted set of minds, fitted to people"),
    "learned": ("learned.proxy:Learned", "Gradient boosting over what people saw and did"),
    "auto": ("stack.auto:Auto", "Stacks the others as far as the data allow"),
    "calibrated": (
        "stack.calibrated:Calibrated",
        "For surveys: calibrated:openai:MODEL gives an LLM's answers people's spread and effects",
    ),
    "panel": ("calibrated.panel:Panel", "From guesses, traits and earlier answers; quick to fit"),
    "corrected": ("stack.upgrade.corrected:Corrected", "Only in files that likeus 0.1 saved"),
    "agent": ("trained.policy:TrainedAgent", "An agent saved by likeus.rl.train, off the grid"),
}


def register(registry: Registry) -> None:
    for name, (target, summary) in _PROXIES.items():
        registry.proxies.add(name, f"{__name__}.{target}", summary)
    registry.proxy_options |= {"llm", "stack", "simulated"}
    llm.register(registry)
