"""Histograms made wider, and a pilot's histogram made usable."""

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.core.situations import Situations
from likeus.proxies.corrected.tally import KEY, Tally

PILOT_WIDTH = 0.1
SMOOTHED_ANSWERS = 3.0
"""How many answers' worth of a pilot's histogram is spread to neighbouring options."""


def widen(probabilities: Floats, options: Options, width: float) -> Floats:
    """Spread each option over its neighbours, with an SD of `width` of the range."""
    if not width or not options.ordered:
        return probabilities
    used = np.flatnonzero(probabilities.any(axis=0))
    kernel = np.exp(-0.5 * ((options.positions[used, None] - options.positions) / width) ** 2)
    return np.asarray(probabilities[:, used] @ (kernel / kernel.sum(axis=1, keepdims=True)))


def pilot_rates(pilot: Tally, situations: Situations, without: Ints | None = None) -> Floats:
    """The pilot's histogram for each row, leaning on wider cells by one answer.

    The pilot's speakers are its folds. `without` names the fold that each row must not see.
    """
    options = situations.options
    rates = np.empty((len(situations), len(options)))
    answers = np.empty((len(situations), 1))
    for key, positions in pilot.cells(situations.rows):
        left_out = np.full(len(positions), -1) if without is None else without[positions]
        folds, fold = np.unique(left_out, return_inverse=True)
        found, prior, most = np.full((len(folds), len(options)), 1 / len(options)), 1e-9, 0.0
        for length in range(2, len(KEY) + 1):
            speakers, counts = pilot.counts(key[:length], options)
            counts = (folds[:, None] != speakers) @ counts
            size = counts.sum(axis=1, keepdims=True)
            found = (counts + prior * found) / (size + prior)
            prior, most = 1.0, np.where(size > 0, size, most)  # type: ignore[assignment]
        rates[positions], answers[positions] = found[fold], np.asarray(most)[fold]
    share = SMOOTHED_ANSWERS / (answers + 2 * SMOOTHED_ANSWERS)
    return (1 - share) * rates + share * widen(rates, options, PILOT_WIDTH)
