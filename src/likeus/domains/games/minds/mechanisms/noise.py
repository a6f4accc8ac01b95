"""Quantal choice (McKelvey and Palfrey 1995), with a precision that adapts to the problem.

Differences count against the others on offer (Webb, Glimcher and Louie 2021) and against the risk
around them (Busemeyer and Townsend 1993).
"""

import numpy as np

from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.terms import Coefficient, Precision, share, strength, trait


def _contrast(moment: Moment) -> float:
    """How much the options differ."""
    differences = np.hypot(np.ptp(moment.own), 0.5 * np.ptp(moment.other))
    return float(np.log((differences + 0.03) / 0.3))


def _doubt(moment: Moment) -> float:
    return float(np.log((moment.possible.sd(moment.possible.own).mean() + 0.1) / 0.3))


TERMS = (
    Coefficient(strength("precision", 2, 1, "noisy", "consistent")),
    Coefficient(share("lapse", -3.5, 1.2, "attentive", "prone to random answers")),
    Precision(
        trait("adaptation", 0.5, 0.25, "careless of small stakes", "as careful with small stakes"),
        lambda m: -_contrast(m),
    ),
    Precision(
        trait("perplexity", 0.2, 0.3, "clear-headed under risk", "muddled by risk"),
        lambda m: -_doubt(m),
    ),
    Precision(
        trait("thoroughness", 0.4, 0.3, "lost among many options", "thorough with many options"),
        lambda m: float(np.log(m.standing_out)),
    ),
    Precision(
        trait("proportion", 0.1, 0.2, "exact about large sums", "loose about large sums"),
        lambda m: -float(np.log(max(m.possible.top, 1))),
    ),
    Precision(
        trait("impulse", 1, 0.5, "calculating in sanctions", "impulsive in sanctions"),
        lambda m: -m.aimed,
    ),
)
