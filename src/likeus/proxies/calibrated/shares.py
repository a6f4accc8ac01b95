"""How often people choose each option of a question: the guesses' account, updated by answers."""

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.proxies.calibrated.calibration import Calibration
from likeus.proxies.calibrated.order import ranks_of
from likeus.stats.mixture import posterior

STRENGTHS = 2.0 ** np.arange(10)
"""The numbers of answers that a prior may turn out to be worth."""
GUESSES_WORTH, NOTHING_WORTH = 12, 3
POOLED_GUESSES = 2
BINS = 7
"""Evidence is weighed on so many stretches of a scale, since on a fine one few answers tie."""


def shares_by_condition(
    guesses: Floats, answers: Floats, options: Options, calibration: Calibration
) -> tuple[Floats, Floats]:
    """From counts of each, by condition and option; with the factor that the answers added.

    That factor applies to every condition, or one with no answers would seem to have an effect.
    """
    prior, worth = np.full(guesses.shape, 1 / len(options)), NOTHING_WORTH
    if guesses.any():
        steadied = guesses + POOLED_GUESSES * _normalised(guesses.sum(axis=0))
        prior, worth = calibration.spread(_normalised(steadied), options), GUESSES_WORTH
    people = answers.sum(axis=1)
    if not people.any():
        return prior, np.ones(len(options))
    pooled = answers.sum(axis=0, keepdims=True)
    expected = _normalised(people @ prior)[None]
    plausible = -0.5 * np.log(STRENGTHS / worth) ** 2
    correction = (_updated(expected, pooled, options, plausible) / expected)[0]
    shares = _normalised(prior * correction)
    if np.count_nonzero(people) > 1:
        shares = _updated(shares, answers, options, np.zeros(len(STRENGTHS)))
    return shares, correction


def _updated(prior: Floats, counts: Floats, options: Options, log_plausible: Floats) -> Floats:
    """The Dirichlet posterior's mean, averaged over the strength of the prior."""
    from scipy.special import gammaln

    bins = np.arange(len(options))
    if (ranks := ranks_of(options)) is not None and len(options) > BINS:
        bins = ranks * BINS // len(options)
    into = bins[:, None] == np.unique(bins)
    imagined, people = STRENGTHS[:, None, None] * (prior @ into), counts.sum(axis=1)
    evidence = (gammaln(imagined + counts @ into) - gammaln(imagined)).sum(axis=2)
    evidence -= gammaln(STRENGTHS[:, None] + people) - gammaln(STRENGTHS[:, None])
    weights = posterior((evidence.sum(axis=1) + log_plausible)[None], np.ones(len(STRENGTHS)))[0]
    kept = weights @ (STRENGTHS[:, None] / (STRENGTHS[:, None] + people))
    own = counts / np.maximum(people, 1e-12)[:, None]
    return np.asarray(kept[:, None] * prior + (1 - kept[:, None]) * own)


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
