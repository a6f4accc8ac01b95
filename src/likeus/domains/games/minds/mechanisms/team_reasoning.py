"""Some people ask what is best for all, and do their part (Bacharach 2006).

They do so most among equals, whose choice is the same as their own (Roemer 2010).
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import best_of
from likeus.domains.games.minds.terms import (
    Bias,
    HistoryBias,
    InitialBias,
    InitialUtility,
    Precision,
    trait,
)


def _level(moment: Moment) -> Floats:
    """The most that each option can pay with equal shares, above the worst of all."""
    seen = moment.possible
    even = seen.ahead + seen.behind < 1e-9
    return moment.strategic * seen.highest(even * (seen.own - seen.own.min()))


def _towards(mutual: Floats) -> Floats:
    """From -1 for the option with the least mutual gain to 0 for that with the most."""
    return np.asarray((mutual - mutual.max()) / (np.ptp(mutual) + 1e-9))


TERMS = (
    InitialUtility(
        trait("team_spirit", 0.2, 0.5, "a loner", "a team player"),
        lambda m: m.strategic * m.mutual,
    ),
    InitialUtility(
        trait("efficiency", 0, 0.3, "heedless of the total", "keen on the total"),
        lambda m: m.strategic * m.joint,
    ),
    InitialUtility(
        trait("symmetry", 0, 0.3, "cool to all doing alike", "one to ask what if all did so"),
        _level,
    ),
    InitialBias(
        trait("solidarity", 0.2, 0.5, "cool to what suits all", "drawn to what suits all"),
        lambda m: (1 - m.alone - m.aimed - m.contest) * m.standing_out * best_of(m.mutual),
    ),
    Bias(
        trait("duty", 0.5, 1, "a free rider", "one to do their part"),
        lambda m: m.dilemma * m.standing_out * _towards(m.mutual),
    ),
    # Talk raises cooperation (Sally 1995), once there is a round to talk about.
    HistoryBias(
        trait("sociability", 0.5, 0.7, "unmoved by talk", "won over by talk"),
        lambda r: r.talk * r.standing_out * r.experienced * _towards(r.mutual),
    ),
    Precision(
        trait("ambivalence", 0.5, 0.5, "decided in a dilemma", "torn in a dilemma"),
        lambda m: -m.dilemma,
    ),
)
