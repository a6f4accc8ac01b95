"""Cumulative prospect theory (Tversky and Kahneman 1992), around a payoff of zero.

Each cue is the departure from expected value at one fixed curvature, and its parameter says how
much of that departure a mind makes. So risk neutrality is all parameters at zero.
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import Prospects
from likeus.domains.games.minds.terms import Bias, InitialUtility, OutcomeUtility, strength, trait

CURVATURE, WEIGHTING, LOSSES = 0.88, 0.65, 2.25


def _bent(amounts: Floats, top: float) -> Floats:
    return np.asarray(top * (amounts / top) ** 0.7 - amounts) if amounts.any() else amounts


def _weighted(seen: Prospects, amounts: Floats) -> Floats:
    """The sum of amounts under rank-dependent weights, which favour the largest."""
    if not amounts.any():
        return seen.mean(amounts)
    order = np.lexsort((-amounts, seen.tried))
    chances = seen.weights[order]
    upto = (np.cumsum(chances) - seen.tried).round(10).clip(0, 1)
    weights = _weight(upto) - _weight((upto - chances).round(10).clip(0, 1))
    return seen.between(np.add.reduceat(weights * amounts[order], seen.starts))


def _overweighted(moment: Moment, sign: int) -> Floats:
    """What those weights add to the expected gain, or to the expected loss."""
    seen = moment.possible
    if not moment.alone:
        return np.zeros(len(moment.options))
    amounts = np.maximum(sign * seen.own, 0)
    return _weighted(seen, amounts) - seen.mean(amounts)


def _gravity(moment: Moment) -> Floats:
    """The whole theory's verdict, which counts for more where the numbers are large.

    Small amounts draw little aversion to risk or loss (Holt and Laury 2002; Ert and Erev 2013).
    """
    seen = moment.possible
    if not moment.alone or seen.delay.any():
        return np.zeros(len(moment.options))
    gains, losses = (np.maximum(sign * seen.own, 0) ** CURVATURE for sign in (1, -1))
    value = _weighted(seen, gains) - LOSSES * _weighted(seen, losses)
    size = np.clip(np.log10(max(seen.top * moment.stakes, 1)) / 3.5, 0, 1) ** 3
    return np.asarray(size * np.tanh(5 * (value - value.max()) / (np.abs(value).max() or 1)))


def _weight(chance: Floats) -> Floats:
    raised = chance**WEIGHTING
    return np.asarray(raised / (raised + (1 - chance) ** WEIGHTING) ** (1 / WEIGHTING))


def _risk(moment: Moment) -> Floats:
    return moment.possible.sd(moment.possible.own)


def _sure(moment: Moment) -> Floats:
    """1 for a sure gain and -1 for a sure loss."""
    return np.asarray((moment.best - moment.worst < 1e-9) * np.sign(moment.usual))


TERMS = (
    OutcomeUtility(
        trait("satiation", 0.5, 0.7, "risk-seeking", "risk-averse"),
        lambda p: _bent(np.maximum(p.own, 0), p.top),
    ),
    OutcomeUtility(
        trait("numbness", 0.5, 0.7, "wary of large losses", "one to gamble to avoid a loss"),
        lambda p: -_bent(np.maximum(-p.own, 0), p.top),
    ),
    OutcomeUtility(
        strength("loss_aversion", -1.2, 1, "calm about losses", "loss-averse"),
        lambda p: np.minimum(p.own, 0),
    ),
    InitialUtility(
        trait("hope", 0.5, 0.5, "true to the odds of a gain", "taken with long shots"),
        lambda m: _overweighted(m, 1),
    ),
    InitialUtility(
        trait("dread", 0.5, 0.5, "true to the odds of a loss", "afraid of rare losses"),
        lambda m: -_overweighted(m, -1),
    ),
    InitialUtility(
        trait("caution", 0, 0.3, "fond of a gamble", "shy of a gamble"),
        lambda m: -m.alone * _risk(m),
    ),
    InitialUtility(
        trait("ambiguity_aversion", 0.1, 0.2, "easy with unknown odds", "shy of unknown odds"),
        lambda m: -m.ambiguous * _risk(m),
    ),
    Bias(trait("certainty", 0.2, 0.5, "cool to a sure thing", "drawn to a sure thing"), _sure),
    Bias(trait("gravity", 2, 1.5, "cool about large sums", "awed by large sums"), _gravity),
)
