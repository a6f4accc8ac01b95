"""The kinds of term that mechanisms are made of. Each is a cue times one parameter of the mind."""

from collections.abc import Callable
from dataclasses import dataclass

from likeus.core.arrays import Floats
from likeus.core.minds import Parameter
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import Prospects
from likeus.domains.games.minds.recall import Recall


@dataclass(frozen=True)
class Coefficient:
    """A plain coefficient has no cue: `choice` knows it by name."""

    parameter: Parameter


@dataclass(frozen=True)
class OutcomeUtility(Coefficient):
    """Utility in each ending of a round. It is weighed by beliefs, and counts in hindsight too."""

    cue: Callable[[Prospects], Floats]


@dataclass(frozen=True)
class InitialUtility(Coefficient):
    """Utility of each option at first sight, which fades with experience."""

    cue: Callable[[Moment], Floats]


@dataclass(frozen=True)
class InitialBias(Coefficient):
    """A pull on the log odds of each option at first sight, which fades with experience."""

    cue: Callable[[Moment], Floats]


@dataclass(frozen=True)
class Bias(Coefficient):
    """A lasting pull on the log odds of each option."""

    cue: Callable[[Moment], Floats]


@dataclass(frozen=True)
class Precision(Coefficient):
    """A change in the log of precision."""

    cue: Callable[[Moment], float]


@dataclass(frozen=True)
class HistoryUtility(Coefficient):
    """Utility of each option, given the rounds behind and ahead."""

    cue: Callable[[Recall], Floats]


@dataclass(frozen=True)
class HistoryBias(Coefficient):
    """A pull on the log odds of each option, from earlier rounds."""

    cue: Callable[[Recall], Floats]


def trait(name: str, mean: float, spread: float, low: str, high: str) -> Parameter:
    """A parameter that is normal before any data, with words for those low and high on it."""
    return Parameter(name, mean, spread, "identity", (low, high))


def strength(name: str, mean: float, spread: float, low: str, high: str) -> Parameter:
    """A positive parameter. `mean` and `spread` are those of its log."""
    return Parameter(name, mean, spread, "log", (low, high))


def share(name: str, mean: float, spread: float, low: str, high: str) -> Parameter:
    """A parameter from 0 to 1. `mean` and `spread` are those of its log odds."""
    return Parameter(name, mean, spread, "logit", (low, high))
