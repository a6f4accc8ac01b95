"""Tests of many studies at once. Each gives normal scores: signed, and with the test's p-values."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special, stats

from likeus.core.arrays import Bools, Floats, Ints
from likeus.stats.power.samples import UnitSample

FEWEST_CLUSTERS = 10
"""In each arm. With fewer, clustered errors are too small, and the test rejects too often."""
EXACT_RANKS, EXACT_SIGNS = 8, 50
"""Up to so many units, and with no ties, SciPy's rank tests are exact."""


def t_test(arms: Sequence[Floats], equal_variances: bool, null: float = 0.0) -> Floats:
    """Whether the means of the arms, each as studies by units, sum to `null`."""
    first = arms[0] - null
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A study may have no spread.
        if len(arms) > 2:
            sizes = np.array([[arm.shape[1]] for arm in arms])
            parts = np.array([arm.var(axis=1, ddof=1) for arm in arms]) / sizes
            t = (sum(arm.mean(axis=1) for arm in arms) - null) / np.sqrt(parts.sum(axis=0))
            freedom = parts.sum(axis=0) ** 2 / (parts**2 / (sizes - 1)).sum(axis=0)
            return _scores(t, 2 * stats.t.sf(np.abs(t), freedom))
        if len(arms) == 1:
            found = stats.ttest_1samp(first, 0, axis=1)
        else:
            found = stats.ttest_ind(first, -arms[1], axis=1, equal_var=equal_variances)
    return _scores(found.statistic, found.pvalue)


def rank_test(arms: Sequence[Floats]) -> Floats:
    """Mann and Whitney's for two arms, and Wilcoxon's for one arm's differences."""
    # Means of the same answers in another order differ in their last digits.
    first, *others = (arm.round(9) for arm in arms)
    if others:
        second = -others[0]

        def unpaired(rows: Bools, method: str) -> Floats:
            found = stats.mannwhitneyu(first[rows], second[rows], axis=1, method=method)
            return _scores(found.statistic - first.shape[1] * second.shape[1] / 2, found.pvalue)

        few = min(first.shape[1], second.shape[1]) <= EXACT_RANKS
        return _by_method(unpaired, np.hstack([first, second]), few)

    def paired(rows: Bools, method: str) -> Floats:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Every difference may be 0.
            above = stats.wilcoxon(first[rows], axis=1, method=method, alternative="greater")
        changes = (first[rows] != 0).sum(axis=1)
        centre = changes * (changes + 1) / 4
        if method == "exact":
            return _scores(above.statistic - centre, stats.wilcoxon(first[rows], axis=1).pvalue)
        # However they tie, so many signs cannot give a smaller p-value.
        least = 2.0 ** (1 - changes)
        p = 2 * np.minimum(above.pvalue, 1 - above.pvalue)
        return _scores(above.statistic - centre, np.maximum(p, least))

    sizes = np.hstack([np.abs(first), np.zeros((len(first), 1))])
    return _by_method(paired, sizes, first.shape[1] <= EXACT_SIGNS)


def fewest_for_ranks(alpha: float, units: Callable[[int], Ints]) -> int:
    """The first size at which the most extreme ranks have an exact p-value below `alpha`."""
    size = 2
    while True:
        each = units(size).tolist()
        if 2 / (math.comb(sum(each), each[0]) if len(each) > 1 else 2**size) < alpha:
            return size
        size += 1


def clustered_regression(samples: Sequence[UnitSample], drawn: Sequence[Ints]) -> Floats:
    """Least squares of every answer on its condition, with errors clustered by unit.

    This is statsmodels' `cov_type="cluster"` with `use_t=True`, from each cluster's sums.
    """
    effect = variance = answers = np.zeros(len(drawn[0]))
    for sample, rows in zip(samples, drawn, strict=True):
        values, counts = sample.values[rows], sample.counts[rows]
        shares = counts / counts.sum(axis=1, keepdims=True)
        means = (shares * values).sum(axis=1, keepdims=True)
        effect = effect + means[:, 0] @ sample.signs
        variance = variance + (((shares * (values - means)) @ sample.signs) ** 2).sum(axis=1)
        answers = answers + counts.sum(axis=(1, 2))
    clusters = sum(rows.shape[1] for rows in drawn)
    variance = variance * clusters / (clusters - 1) * (answers - 1) / (answers - 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = effect / np.sqrt(variance)
    return _scores(t, 2 * stats.t.sf(np.abs(t), clusters - 1))


def _by_method(test: Callable[[Bools, str], Floats], values: Floats, few: bool) -> Floats:
    """SciPy would choose one method for all the studies, and not for each."""
    exact, scores = np.zeros(len(values), dtype=np.bool_), np.zeros(len(values))
    if few:
        exact[:] = (np.diff(np.sort(values, axis=1), axis=1) > 0).all(axis=1)
    for rows, method in ((exact, "exact"), (~exact, "asymptotic")):
        if rows.any():
            scores[rows] = test(rows, method)
    return scores


def _scores(direction: Floats, p: Floats) -> Floats:
    scores: Floats = np.sign(direction) * -special.ndtri(np.clip(p, 1e-300, 1) / 2)
    return np.nan_to_num(scores)
