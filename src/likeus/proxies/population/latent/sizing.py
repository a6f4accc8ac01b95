"""How many factors the answers support, judged on people whom the fit did not see."""

from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Ints
from likeus.core.seeding import generator
from likeus.proxies.population.latent.coding import Probes
from likeus.proxies.population.latent.fitting import Sample
from likeus.proxies.population.latent.model import Model
from likeus.proxies.population.latent.twin import follow

SIZES = (0, 1, 2, 3, 5, 8, 12)
FOLDS = 4
TRIAL_PROBES = 100_000
ENOUGH_HELD_OUT = 2_000
TRIAL_PASSES = 12
LEAST_GAIN = 0.002
"""The share of the log loss that more factors must save."""
MAX_WORK = 12_000_000
"""Cells or people, times the squared number of coefficients: it bounds time and memory."""


@dataclass(frozen=True)
class Trial:
    sample: Sample
    test: Probes
    who: Ints
    answers: int


def trials_of(whole: Sample, seed: int) -> list[Trial]:
    """Folds of the people who answered more than once: as many as make a steady comparison."""
    probes, who, weights = whole.probes, whole.who, whole.weights
    rows = np.bincount(who[np.unique(probes.row, return_index=True)[1]])
    followed = np.flatnonzero(rows > 1)
    if len(followed) < 2 * FOLDS:
        return []
    shuffled = generator(seed, "held out").permutation(followed)
    enough = np.searchsorted(np.bincount(who)[shuffled].cumsum(), TRIAL_PROBES)
    shuffled = shuffled[: max(enough, 50 * FOLDS)]
    fold = np.full(whole.people, -1)
    fold[shuffled] = np.arange(len(shuffled)) % FOLDS
    trials: list[Trial] = []
    while len(trials) < FOLDS and sum(trial.answers for trial in trials) < ENOUGH_HELD_OUT:
        held = fold[who] == len(trials)
        test, train = np.flatnonzero(held), np.flatnonzero(~held & (fold[who] >= 0))
        answers = int(rows[fold == len(trials)].sum())
        sample = Sample(probes.take(train), who[train], weights[train])
        trials.append(Trial(sample, probes.take(test), who[test], answers))
    return trials


def compare_sizes(
    whole: Sample, trials: list[Trial], seed: int
) -> tuple[dict[int, float], list[Model]]:
    """The log loss at each size until more stops helping, and each trial's fit at the best."""
    losses: dict[int, float] = {}
    models: dict[int, list[Model]] = {}
    for size in SIZES if trials else ():
        work = max(whole.cells, whole.people) * (size + 2) ** 2
        if size >= min(trial.sample.people for trial in trials) or (size > 2 and work > MAX_WORK):
            break
        models[size] = [trial.sample.fit(size, seed, TRIAL_PASSES) for trial in trials]
        surprise = sum(
            follow(model, trial.test, trial.who).surprise.sum()
            for trial, model in zip(trials, models[size], strict=True)
        )
        losses[size] = float(surprise / sum(trial.answers for trial in trials))
        # A gain too small to count may still lead to a larger one, so it earns one more try.
        if losses[size] > min(losses.values()) or best_size(losses) not in list(losses)[-2:]:
            break
    return losses, models.get(best_size(losses), [])


def best_size(losses: dict[int, float]) -> int:
    least = min(losses.values(), default=0.0)
    return min((n for n, loss in losses.items() if loss <= least * (1 + LEAST_GAIN)), default=0)
