"""The one resampler, and the 95% intervals that come from it or from Student's t.

Draws come from `resample` (whole units, with replacement), `resample_shares` (answers, at given
rates) or `bootstrap_weights` (a continuous weight for each unit). Most callers need only these:

- a mean, perhaps clustered or weighted: `mean_interval`, `paired_interval`
- any other figure of independent units: `bootstrap`, or `percentiles` of your own draws
- a count out of a total: `share_interval`
- an estimate with a standard error: `student`, or `cluster_reach` for a plug-in error
- estimates that each left out one group: `jackknife`

`key` is what the draws are for, as in `core.seeding`: a seed and a word or two.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import generator
from likeus.stats.clusters import bucketed, codes_of

DRAWS = 1_000
NORMAL = 1.959963984540054
"""How many standard errors a 95% interval reaches when the error is known."""
Clusters = pl.Series | NDArray[Any] | None


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% limits. They are None where there is nothing to resample."""

    value: float
    low: float | None = None
    high: float | None = None


def resample(units: int, draws: int, *key: int | str) -> Ints:
    """Draws by units: the positions of the units that each draw takes, with replacement."""
    return generator(*key).integers(units, size=(draws, units))


def resample_shares(rates: Floats, sizes: Ints, draws: int, *key: int | str) -> Floats:
    """Rows by options by draws: the shares in a sample of each row's size, drawn at its rates."""
    drawn = generator(*key).multinomial(sizes[:, None], rates[:, None], (len(rates), draws))
    return np.asarray(drawn.transpose(0, 2, 1) / sizes[:, None, None])


def bootstrap_weights(counts: Floats, draws: int, *key: int | str) -> Floats:
    """Units by draws, in single precision: a Bayesian bootstrap's weights, 1 on average.

    `counts` says how many independent answers each unit stands for; infinite if it is exact.
    Unlike `resample`, no draw can miss a unit or hold only one, which matters when they are few.
    """
    random, size, exact = generator(*key), (len(counts), draws), np.isinf(counts)
    shape = np.where(exact, 1.0, counts).astype(np.float32)[:, None]
    weights: Any
    if (shape == 1).all():
        weights = random.standard_exponential(size, np.float32)
    else:
        weights = random.standard_gamma(shape, size, np.float32) / shape
    weights[exact] = 1
    return np.asarray(weights)


def percentiles(value: float, resampled: Floats) -> Interval:
    """A figure between the middle 95% of its resampled values. Those that are NaN are left out."""
    if not np.isfinite(resampled).any():
        return Interval(float(value))
    return Interval(float(value), *np.nanquantile(resampled, [0.025, 0.975]).tolist())


def bootstrap(
    statistic: Callable[[Ints], Any], units: int, *key: int | str, draws: int = DRAWS
) -> Interval:
    """A percentile interval for a figure that is worked out from the units at given positions.

    For a ratio of sums: `bootstrap(lambda at: a[at].sum() / b[at].sum(), len(a), seed, "ratio")`.
    """
    drawn = [statistic(at) for at in resample(units, draws, *key)] if units > 1 else []
    return percentiles(statistic(np.arange(units)), np.array(drawn, dtype=np.float64))


def mean_interval(
    values: Floats, clusters: Clusters = None, weights: Floats | None = None, seed: int = 0
) -> Interval:
    """A weighted mean, with a bootstrap-t interval that resamples clusters, such as people."""
    values = np.asarray(values, dtype=np.float64)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=np.float64)
    codes = np.arange(len(values)) if clusters is None else codes_of(clusters)
    codes = bucketed(codes, seed)
    sizes = np.bincount(codes, weights)
    sums = np.bincount(codes, weights * values)[sizes > 0]
    sizes = sizes[sizes > 0]
    mean = float(sums.sum() / sizes.sum()) if len(sizes) else np.nan
    if len(sizes) < 2:
        return Interval(mean)
    gaps = sums - mean * sizes
    error = float(np.sqrt(gaps @ gaps) / sizes.sum())
    if error < 1e-15:
        return Interval(mean, mean, mean)
    parts = np.stack([sizes, gaps, gaps**2, gaps * sizes, sizes**2]).astype(np.float32)
    drawn = parts @ bootstrap_weights(np.ones(len(sizes)), DRAWS, seed, "mean")
    total, shift, squares, mixed, square_sizes = drawn.astype(np.float64)
    shift = shift / total
    spread = np.maximum(squares - 2 * shift * mixed + shift**2 * square_sizes, 1e-300)
    below, above = np.quantile(shift * total / np.sqrt(spread), [0.025, 0.975]).tolist()
    least = cluster_reach(len(sizes))
    return Interval(mean, mean - max(above, least) * error, mean + max(-below, least) * error)


def paired_interval(
    first: Floats,
    second: Floats,
    clusters: Clusters = None,
    weights: Floats | None = None,
    seed: int = 0,
) -> Interval:
    """The mean of `first - second`, two figures for the same rows."""
    return mean_interval(np.asarray(first) - np.asarray(second), clusters, weights, seed)


def share_interval(count: int, total: int, whole: float = 1) -> Interval:
    """A share of `whole`, with its exact binomial limits."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci()
    return Interval(whole * count / total, whole * float(low), whole * float(high))


@overload
def student(degrees: float, level: float = ...) -> float: ...
@overload
def student(degrees: Floats | Ints, level: float = ...) -> Floats: ...
def student(degrees: float | Floats | Ints, level: float = 0.975) -> float | Floats:
    """A quantile of Student's t: by default, the standard errors that a 95% interval reaches."""
    from scipy.special import stdtrit

    found = stdtrit(degrees, level)
    return np.asarray(found) if np.ndim(found) else float(found)


def cluster_reach(clusters: float) -> float:
    """Like `student`, for a plug-in standard error: the root of the clusters' summed squares."""
    count = max(clusters, 2.0)
    return student(count - 1) * float(np.sqrt(count / (count - 1)))


def jackknife(replicates: Floats) -> Floats:
    """Estimates that each left out one group, as terms whose root sum of squares is a 95% reach.

    The first axis is the groups. Terms of two estimates subtract to those of their difference.
    """
    groups = len(replicates)
    gaps: Floats = replicates - replicates.mean(axis=0)
    return gaps * student(groups - 1) * float(np.sqrt(1 - 1 / groups))
