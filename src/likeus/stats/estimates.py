"""Prediction-powered means and differences, from arrays with one entry for each person.

The estimator is PPI++ (Angelopoulos, Duchi and Zrnic 2023, arXiv:2311.01453). Its usual normal
interval treats the tuned weight as known, which is too narrow for a pilot. Here the variance is a
jackknife that tunes the weight afresh without each unit, and the quantile is Student's.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from likeus.core.arrays import Floats, Ints
from likeus.stats.resampling import NORMAL, student

FEWEST_UNITS = 8
"""With fewer people, or groups, the weight on predictions cannot be tuned."""
MISMATCH_CHANCE = 5e-4


@dataclass(frozen=True)
class CellAnswers:
    """The people of one cell. NaN marks a person with no answer, or with no prediction."""

    answers: Floats
    predictions: Floats
    units: Ints
    """People with the same number are not independent of one another."""
    counts: Floats
    """For each unit number, how many such units there were: 1, unless rows are weighted."""
    share: bool = False
    """The answers are shares, between 0 and 1."""

    def alone(self) -> "CellAnswers":
        return replace(self, predictions=np.full(len(self.answers), np.nan))


@dataclass(frozen=True)
class MeanEstimate:
    value: float
    low: float
    high: float
    """Both ends are NaN where the answers cannot give an interval."""
    influence: Floats
    """Each unit's part in the error. The squares, times the counts, sum to the variance."""
    error: float
    freedom: float
    weight: float = 0.0
    """How far the predictions were relied on, from 0 to 1."""

    @property
    def width(self) -> float:
        return self.high - self.low


def mean(sample: CellAnswers) -> MeanEstimate:
    """The mean over people, with a 95% interval that is never wider than theirs alone."""
    alone = _mean(sample, powered=False)
    if not _can_be_powered(sample) or mismatched(sample):
        return alone
    return _narrower(_mean(sample, powered=True), alone)


def difference(treated: CellAnswers, baseline: CellAnswers) -> MeanEstimate:
    """The difference of two means. The samples list the same people, in either cell or both."""
    if not treated.share and (np.isnan(treated.answers) == np.isnan(baseline.answers)).all():
        # What predicts a person's level need not predict their change, so it is tuned on that.
        changes = treated.answers - baseline.answers, treated.predictions - baseline.predictions
        return mean(CellAnswers(*changes, treated.units, treated.counts))
    alone = _difference(mean(treated.alone()), mean(baseline.alone()), treated)
    return _narrower(_difference(mean(treated), mean(baseline), treated), alone)


def mismatched(sample: CellAnswers) -> bool:
    """Whether predictions for those who answered are plainly unlike those for the others."""
    known, answered = ~np.isnan(sample.predictions), ~np.isnan(sample.answers)
    inside = np.sort(sample.predictions[known & answered])
    outside = np.sort(sample.predictions[known & ~answered])
    if not len(inside) or not len(outside):
        return False
    both = np.concatenate([inside, outside])
    if _is_flat(both):
        return False
    units = [len(np.unique(sample.units[known & side])) for side in (answered, ~answered)]
    size = math.sqrt(units[0] * units[1] / sum(units))
    below = [np.searchsorted(side, both, side="right") / len(side) for side in (inside, outside)]
    by_shape = special.kolmogorov(size * np.abs(below[0] - below[1]).max())
    by_mean = 2 * special.ndtr(-size * abs(inside.mean() - outside.mean()) / both.std())
    return bool(min(by_shape, by_mean) < MISMATCH_CHANCE)


def _is_flat(values: Floats) -> bool:
    return bool(np.ptp(values) <= 1e-9 * np.abs(values).max())


def _can_be_powered(sample: CellAnswers) -> bool:
    known, answered = ~np.isnan(sample.predictions), ~np.isnan(sample.answers)
    return (
        len(np.unique(sample.units[known & answered])) >= FEWEST_UNITS
        and int((known & ~answered).sum()) >= 2
        and not _is_flat(sample.predictions[known])
    )


def _narrower(powered: MeanEstimate, alone: MeanEstimate) -> MeanEstimate:
    return powered if powered.error < alone.error and powered.width < alone.width else alone


def _mean(sample: CellAnswers, powered: bool) -> MeanEstimate:
    answered = ~np.isnan(sample.answers)
    units, unit_of = np.unique(sample.units[answered], return_inverse=True)
    counts = sample.counts[units]
    centre = sample.answers[answered].mean()
    y = sample.answers[answered] - centre
    f, others = np.zeros(len(y)), np.zeros(0)
    if powered:
        outside = ~np.isnan(sample.predictions) & ~answered
        others = sample.predictions[outside] - sample.predictions[outside].mean()
        f = sample.predictions[answered] - sample.predictions[outside].mean()
        f = np.where(np.isnan(f), 0.0, f)
    sums = np.array([np.bincount(unit_of, term) for term in (np.ones(len(y)), y, f, y * f, f * f)])
    total = sums @ counts
    shift, weight = (float(part[0]) for part in _tuned(total[:, None], len(others)))
    size = float(counts.sum())
    influence = np.zeros(len(sample.counts))
    if size < 2:
        return MeanEstimate(centre + shift, math.nan, math.nan, influence, math.nan, math.nan)
    without = _tuned(total[:, None] - sums, len(others))[0]
    influence[units] = (without @ counts / size - without) * math.sqrt((size - 1) / size)
    freedom = size - 1
    if weight:
        inner = float(influence**2 @ sample.counts)
        spread = weight * others / math.sqrt(len(others) * (len(others) - 1))
        influence += np.bincount(sample.units[outside], spread, len(influence))
        # One degree of freedom goes on the weight, and one on choosing to use it.
        freedom = _welch((inner, size - 3), (float(spread @ spread), len(others) - 1))
    error = math.sqrt(influence**2 @ sample.counts)
    value = centre + shift
    if sample.share:
        value = min(max(value, 0.0), 1.0)
        low, high = _wilson(value, error, size, freedom)
    else:
        low, high = _limits(value, 0.0 if _is_flat(y + centre) else error, freedom)
    return MeanEstimate(value, low, high, influence, error, freedom, weight)


def _tuned(sums: Floats, others: int) -> tuple[Floats, Floats]:
    """The estimate and the weight from each column of sums. Others' predictions average 0."""
    n, y, f, yf, ff = sums
    variation = ff - f * f / n
    slope = np.divide(yf - y * f / n, variation, np.zeros(len(n)), where=variation > 1e-9 * ff)
    weight = np.clip(slope * others / (n + others), 0, 1)
    return (y - weight * f) / n, weight


def _difference(treated: MeanEstimate, baseline: MeanEstimate, sample: CellAnswers) -> MeanEstimate:
    value = treated.value - baseline.value
    influence = treated.influence - baseline.influence
    weight = (treated.weight + baseline.weight) / 2
    if math.isnan(treated.error + baseline.error):
        return MeanEstimate(value, math.nan, math.nan, influence, math.nan, math.nan, weight)
    error = math.sqrt(influence**2 @ sample.counts)
    freedom = _welch((treated.error**2, treated.freedom), (baseline.error**2, baseline.freedom))
    # Units in both cells are counted once.
    freedom = min(freedom, max(float(sample.counts[influence != 0].sum()) - 1, 1))
    if not sample.share:
        low, high = _limits(value, error, freedom)
        return MeanEstimate(value, low, high, influence, error, freedom, weight)
    # Newcombe's interval, which holds where a share is near 0 or 1.
    both = treated.error * baseline.error
    alike = float(treated.influence * baseline.influence @ sample.counts) / both if both else 0.0
    down, up = (
        math.sqrt(max(a * a + b * b - 2 * alike * a * b, 0))
        for a, b in (
            (treated.value - treated.low, baseline.high - baseline.value),
            (treated.high - treated.value, baseline.value - baseline.low),
        )
    )
    return MeanEstimate(value, value - down, value + up, influence, error, freedom, weight)


def _welch(*parts: tuple[float, float]) -> float:
    """Satterthwaite's degrees of freedom for a sum of variances, each with its own."""
    below = sum(variance**2 / freedom for variance, freedom in parts)
    return sum(variance for variance, _ in parts) ** 2 / below if below else parts[0][1]


def _limits(value: float, error: float, freedom: float) -> tuple[float, float]:
    margin = student(freedom) * error if error else math.nan
    return value - margin, value + margin


def _wilson(share: float, error: float, units: float, freedom: float) -> tuple[float, float]:
    """Wilson's interval, at the number of independent answers that would give this error."""
    variance = share * (1 - share)
    z, size = NORMAL, units
    if error > 1e-12 and variance > 1e-12:
        size = variance / error**2
        # A single answer's variance follows from its share. Any other had to be estimated.
        if size > units:
            size = max(units, size * (z / student(freedom)) ** 2)
    middle = share + z * z / (2 * size)
    margin = z * math.sqrt(variance / size + (z / (2 * size)) ** 2)
    scale = 1 + z * z / size
    return max((middle - margin) / scale, 0.0), min((middle + margin) / scale, 1.0)
