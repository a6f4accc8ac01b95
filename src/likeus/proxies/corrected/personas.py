"""Weights over personas under which the pilot's answers are most likely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.proxies.corrected.smoothing import widen
from likeus.proxies.corrected.voices import Block

ROUNDS = 60
PRIOR_PEOPLE = 3.0
"""The pull toward equal weights, as a number of people."""
NEAR, NEAR_WIDTH = 0.1, 0.05
"""An answer that no persona gives exactly is credited to those that come close."""


@dataclass(frozen=True)
class Heard:
    """What the personas said to some of the pilot's rows, and what the people did."""

    block: Block
    options: Options
    answers: Ints
    folds: Ints
    shares: Floats
    """Each row's share of its person's rows, so that every person counts once."""


def persona_weights(heard: Sequence[Heard], personas: int, folds: int) -> Floats:
    """A row of weights without each fold, and a last row from everyone. Fitted by EM."""
    weights = np.full((personas, folds + 1), 1 / personas)
    if personas == 1 or not heard:
        return weights.T
    likelihoods, present, counts, totals = [], [], [], []
    for part in heard:
        given, which = np.unique(part.answers, return_inverse=True)
        exact = part.block.probabilities
        near = widen(exact, part.options, NEAR_WIDTH)
        likely = ((1 - NEAR) * exact + NEAR * near + 1e-6)[:, given].T
        likelihoods.append(_spread(likely, part.block.personas, personas))
        present.append(_spread(np.ones((1, len(exact))), part.block.personas, personas))
        inside = np.zeros((len(given), folds + 1))
        np.add.at(inside, (which, part.folds), part.shares)
        counts.append(inside.sum(axis=1, keepdims=True) - inside)
        totals.append(counts[-1].sum(axis=0))
    likelihood, presence = sparse.vstack(likelihoods, "csr"), sparse.vstack(present, "csr")
    count, total = np.vstack(counts), np.vstack(totals)
    for _ in range(ROUNDS):
        credit = weights * (likelihood.T @ (count / (likelihood @ weights)))
        # A persona that was not asked a question gets neither credit nor blame for it.
        exposure = presence.T @ (total / (presence @ weights))
        weights = (credit + PRIOR_PEOPLE / personas) / (exposure + PRIOR_PEOPLE)
        weights /= weights.sum(axis=0)
    return weights.T


def _spread(values: Floats, columns: Ints, width: int) -> sparse.csr_array:
    starts = np.arange(len(values) + 1) * len(columns)
    entries = (values.ravel(), np.tile(columns, len(values)), starts)
    return sparse.csr_array(entries, shape=(len(values), width))
