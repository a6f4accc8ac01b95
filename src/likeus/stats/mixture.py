"""The most likely weights of a mixture whose components are fixed.

There is a row for each observation and a column for each component:

    fit_weights(np.log(chances))                               # a few parts, to convergence
    fit_weights(np.log(chances), counts, pseudo_counts=prior)  # the same, held near a prior
    fit_weights(log_likelihood, counts, start, steps=30)       # thousands of minds, stopped early

For several sets of counts, as in a bootstrap, call it once for each.
"""

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats

_LEAST_LOG_RATIO = -50.0
_LEAST_WEIGHT = 1e-12
_MOST_MOMENTUM = 0.95


def fit_weights(
    log_likelihood: NDArray[np.floating],
    counts: Floats | None = None,
    weights: Floats | None = None,
    steps: int | None = None,
    pseudo_counts: Floats | float = 0.0,
) -> Floats:
    """Raise the likelihood of the rows, each `counts` times, under a mixture of the columns.

    With `steps` it takes that many steps of EM from `weights`, so stopping early regularises.
    Without, it finds the maximum. `pseudo_counts` are rows imagined for each column, which hold
    a small sample near a prior.
    """
    rows, columns = log_likelihood.shape
    counts = np.ones(rows) if counts is None else counts
    weights = np.full(columns, 1 / columns) if weights is None else weights
    weights = np.maximum(weights, _LEAST_WEIGHT)
    ratios = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    # The floor keeps float32 out of its subnormal range, where it is many times slower.
    likelihood = np.exp(np.maximum(ratios, _LEAST_LOG_RATIO, out=ratios), out=ratios)
    if steps is not None:
        return _em(likelihood, counts, weights, steps, pseudo_counts)
    by_column = np.ascontiguousarray(likelihood.T, dtype=np.float64)
    return _maximum(by_column, counts, np.broadcast_to(pseudo_counts, columns))


def posterior(log_likelihood: NDArray[np.floating], weights: Floats) -> Floats:
    """Each row's probability of coming from each column."""
    scores = log_likelihood + np.log(weights + 1e-300)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), dtype=np.float64)


def _em(
    likelihood: NDArray[np.floating],
    counts: Floats,
    weights: Floats,
    steps: int,
    prior: Floats | float,
) -> Floats:
    last = weights
    for step in range(steps):
        # Nesterov's momentum, in logs. Plain EM crawls on a question that few people answered.
        ahead = weights * (weights / last).clip(0.5, 2) ** min(step / (step + 3), _MOST_MOMENTUM)
        explained = likelihood @ ahead.astype(likelihood.dtype)
        people = ahead * ((counts / explained).astype(likelihood.dtype) @ likelihood) + prior
        weights, last = np.maximum(people / people.sum(), _LEAST_WEIGHT), weights
    return np.asarray(weights / weights.sum())


def _maximum(by_column: Floats, counts: Floats, prior: Floats) -> Floats:
    """By L-BFGS on the weights' square roots. EM would crawl where columns predict alike.

    The long sums use `einsum`, whose last digits do not depend on the number of threads.
    """
    from scipy.optimize import minimize

    total = counts.sum() + prior.sum() or 1.0

    def cost(roots: Floats) -> tuple[float, Floats]:
        """At its least the weights sum to 1, with no need for a constraint."""
        weights = roots**2 + _LEAST_WEIGHT
        explained = np.einsum("c,cr->r", weights, by_column)
        fit = (counts * np.log(explained)).sum() + (prior * np.log(weights)).sum()
        slope = np.einsum("cr,r->c", by_column, counts / explained) + prior / weights
        return weights.sum() - fit / total, 2 * roots * (1 - slope / total)

    even, stops = np.full(len(prior), len(prior) ** -0.5), {"ftol": 1e-15, "gtol": 1e-9}
    weights = minimize(cost, even, jac=True, method="L-BFGS-B", options=stops).x ** 2
    return np.asarray((weights + _LEAST_WEIGHT) / (weights + _LEAST_WEIGHT).sum())
