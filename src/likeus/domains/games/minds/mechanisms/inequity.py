"""Care for others' payoffs, and dislike of unequal ones.

Linear as in Fehr and Schmidt (1999) and Charness and Rabin (2002), with the squared gaps of Bolton
and Ockenfels (2000) for those who split the difference.
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.terms import Bias, InitialUtility, OutcomeUtility, strength, trait


def _even(moment: Moment) -> Floats:
    """The options that cannot lead to unequal shares."""
    seen = moment.possible
    return np.asarray(seen.highest(seen.ahead + seen.behind) < 1e-9, dtype=np.float64)


TERMS = (
    OutcomeUtility(trait("altruism", 0, 0.3, "competitive", "generous"), lambda p: p.other),
    OutcomeUtility(
        strength("guilt", -2, 1.2, "content to be ahead", "uneasy about being ahead"),
        lambda p: -p.ahead,
    ),
    OutcomeUtility(
        strength("envy", -2, 1.2, "content to be behind", "resentful of being behind"),
        lambda p: -p.behind,
    ),
    OutcomeUtility(
        trait("compromise", 0.1, 0.3, "all or nothing", "one to split the difference"),
        lambda p: -(p.ahead**2),
    ),
    OutcomeUtility(
        trait("pride", 0, 0.3, "resigned to a wide gap", "stung by a wide gap"),
        lambda p: -(p.behind**2),
    ),
    # Those who decide alone answer for the result.
    InitialUtility(
        trait("charity", 0, 0.3, "tight when in charge", "giving when in charge"),
        lambda m: m.decisive * m.other,
    ),
    InitialUtility(
        trait("responsibility", 0.2, 0.3, "self-serving in charge", "fair when in charge"),
        lambda m: -m.decisive * m.ahead,
    ),
    Bias(
        trait("evenness", 0.3, 0.5, "cool to equal shares", "drawn to equal shares"),
        lambda m: m.standing_out * (1 - m.alone) * _even(m),
    ),
)
