"""Mixture weights by expectation-maximisation."""

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats

_LEAST_LOG_RATIO = -50.0
_LEAST_WEIGHT = 1e-12
_MOST_MOMENTUM = 0.95


def fit_weights(
    log_likelihood: NDArray[np.floating],
    counts: Floats,
    weights: Floats,
    steps: int,
    pseudo_counts: Floats | float = 0.0,
) -> Floats:
    """Raise the likelihood of people (rows, each `counts` times) under a mixture of the columns.

    `pseudo_counts` are people imagined for each column, which hold a small sample near a prior.
    """
    ratios = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    # The floor keeps float32 out of its subnormal range, where it is many times slower.
    likelihood = np.exp(np.maximum(ratios, _LEAST_LOG_RATIO, out=ratios), out=ratios)
    weights = last = np.maximum(weights, _LEAST_WEIGHT)
    for step in range(steps):
        # Nesterov's momentum, in logs. Plain EM crawls on a question that few people answered.
        ahead = weights * (weights / last).clip(0.5, 2) ** min(step / (step + 3), _MOST_MOMENTUM)
        explained = likelihood @ ahead.astype(likelihood.dtype)
        people = (
            ahead * ((counts / explained).astype(likelihood.dtype) @ likelihood) + pseudo_counts
        )
        weights, last = np.maximum(people / people.sum(), _LEAST_WEIGHT), weights
    return np.asarray(weights / weights.sum())


def posterior(log_likelihood: NDArray[np.floating], weights: Floats) -> Floats:
    """Each person's probability of being each column."""
    scores = log_likelihood + np.log(weights + 1e-300)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), dtype=np.float64)
