"""How many factors the answers support, judged on people whom the fit did not see."""

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import generator
from likeus.proxies.population.latent.coding import Probes
from likeus.proxies.population.latent.fitting import Sample
from likeus.proxies.population.latent.twin import follow

SIZES = (0, 1, 2, 3, 5, 8, 12)
FOLDS = 4
TRIAL_PROBES = 40_000
ENOUGH_HELD_OUT = 2_000
TRIAL_PASSES = 12
LEAST_GAIN = 0.002
"""The share of the log loss that more factors must save."""
MAX_WORK = 12_000_000
"""Cells or people, times the squared number of coefficients: it bounds time and memory."""


def held_out_losses(whole: Sample, seed: int) -> dict[int, float]:
    """The log loss for each answer of held-out people, at each size until more stops helping."""
    probes, who, weights = whole.probes, whole.who, whole.weights
    rows = np.bincount(who[np.unique(probes.row, return_index=True)[1]])
    followed = np.flatnonzero(rows > 1)
    if len(followed) < 2 * FOLDS:
        return {}
    shuffled = generator(seed, "held out").permutation(followed)
    enough = np.searchsorted(np.bincount(who)[shuffled].cumsum(), TRIAL_PROBES)
    shuffled = shuffled[: max(enough, 50 * FOLDS)]
    fold = np.full(whole.people, -1)
    fold[shuffled] = np.arange(len(shuffled)) % FOLDS
    trials: list[tuple[Sample, Probes, Ints]] = []
    answers = 0
    while len(trials) < FOLDS and answers < ENOUGH_HELD_OUT:
        held = fold[who] == len(trials)
        test, train = np.flatnonzero(held), np.flatnonzero(~held & (fold[who] >= 0))
        answers += rows[fold == len(trials)].sum()
        sample = Sample(probes.take(train), who[train], weights[train])
        trials.append((sample, probes.take(test), who[test]))
    losses: dict[int, float] = {}
    for size in SIZES:
        work = max(whole.cells, whole.people) * (size + 2) ** 2
        if size >= min(sample.people for sample, _, _ in trials) or (size > 2 and work > MAX_WORK):
            break
        surprises: list[Floats] = [
            follow(sample.fit(size, seed, TRIAL_PASSES), test, people).surprise
            for sample, test, people in trials
        ]
        losses[size] = float(np.concatenate(surprises).sum() / answers)
        if best_size(losses) != size:
            break
    return losses


def best_size(losses: dict[int, float]) -> int:
    least = min(losses.values(), default=0.0)
    return min((n for n, loss in losses.items() if loss <= least * (1 + LEAST_GAIN)), default=0)
