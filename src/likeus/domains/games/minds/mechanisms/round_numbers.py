"""Prominent numbers (Albers 2001)."""

from functools import lru_cache

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.terms import Bias, trait

ROUND, HALF_ROUND, NOTHING, ALL, MIDDLE, CENTRAL, BESIDE = range(7)


@lru_cache(maxsize=1024)
def _marks(options: Options) -> Floats:
    if not options.numeric or len(options) < 3:
        return np.zeros((7, len(options)))
    values, place = options.values, options.positions
    # The round unit is the power of ten that divides the range into 2 to 20 parts.
    unit = 10 ** np.floor(np.log10(np.ptp(values) / 1.999))

    def multiple(of: float) -> Floats:
        hits = np.isclose(values / of, np.round(values / of), rtol=0)
        return np.asarray(hits * -np.log(max(hits.mean(), 1e-9)))

    size = np.log(len(options))
    marks = np.isin(place, (0, 0.5, 1))
    beside = (np.roll(marks, 1) | np.roll(marks, -1)) & ~marks & (len(options) > 20)
    ends = [size * (values == 0), size * (place == 1), size * (place == 0.5)]
    return np.array([multiple(unit), multiple(unit / 2), *ends, -4 * (place - 0.5) ** 2, beside])


def _pull(moment: Moment, which: int) -> Floats:
    pull = (1 - moment.aimed) * _marks(moment.options)[which]
    if which == ALL and moment.others > 1:
        # Going all the way is a gesture, which is lost on a crowd unless it does them some good.
        pull = pull * (1 - moment.calculating * moment.dominated)
    return np.asarray(pull)


def _mark(which: int, name: str, mean: float, spread: float, low: str, high: str) -> Bias:
    return Bias(trait(name, mean, spread, low, high), lambda m: _pull(m, which))


TERMS = (
    _mark(ROUND, "roundness", 0.4, 0.5, "fond of odd numbers", "fond of round numbers"),
    _mark(HALF_ROUND, "fives", 0.6, 0.7, "cool to fives", "fond of fives"),
    _mark(NOTHING, "inaction", 0, 0.5, "keen to act", "inclined to do nothing"),
    _mark(ALL, "wholeness", 0, 0.4, "shy of the top", "drawn to the top"),
    _mark(MIDDLE, "halves", 0.1, 0.4, "cool to halves", "drawn to halves"),
    _mark(CENTRAL, "moderation", 0.3, 1, "drawn to extremes", "drawn to the middle"),
    _mark(BESIDE, "shading", 0, 1, "exact", "fond of 1 and 49"),
)
