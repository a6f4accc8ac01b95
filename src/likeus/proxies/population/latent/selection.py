"""How many factors the answers support, judged on people whom the fit did not see."""

from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Ints
from likeus.core.seeding import generator
from likeus.proxies.population.latent.coding import NodeRows
from likeus.proxies.population.latent.fitting import TrainingSteps
from likeus.proxies.population.latent.model import FactorModel
from likeus.proxies.population.latent.twin import filter_answers
from likeus.stats.splitting import assign_folds, splits

SIZES = (0, 1, 2, 3, 5, 8, 12)
FOLDS = 4
VALIDATION_STEPS = 100_000
ENOUGH_HELD_OUT = 2_000
VALIDATION_PASSES = 12
MIN_GAIN = 0.002
"""The share of the log loss that more factors must save."""
MAX_WORK = 12_000_000
"""Cells or people, times the squared number of coefficients: it bounds time and memory."""


@dataclass(frozen=True)
class HeldOutFold:
    sample: TrainingSteps
    test: NodeRows
    who: Ints
    answers: int


def held_out_folds(whole: TrainingSteps, seed: int) -> list[HeldOutFold]:
    """Folds of the people who answered more than once: as many as make a steady comparison."""
    steps, who, weights = whole.steps, whole.who, whole.weights
    rows = np.bincount(who[np.unique(steps.row, return_index=True)[1]])
    repeated = np.flatnonzero(rows > 1)
    if len(repeated) < 2 * FOLDS:
        return []
    shuffled = generator(seed, "held out").permutation(repeated)
    enough = np.searchsorted(np.bincount(who)[shuffled].cumsum(), VALIDATION_STEPS)
    chosen = shuffled[: max(enough, 50 * FOLDS)]
    fold_of_person = np.full(whole.people, -1)
    fold_of_person[chosen] = assign_folds(chosen, FOLDS, seed, "fold")
    folds: list[HeldOutFold] = []
    for split in splits(fold_of_person[who]):
        sample = TrainingSteps(steps.take(split.train), who[split.train], weights[split.train])
        test = steps.take(split.test)
        folds.append(HeldOutFold(sample, test, who[split.test], len(np.unique(test.row))))
        if sum(fold.answers for fold in folds) >= ENOUGH_HELD_OUT:
            break
    return folds


def compare_sizes(
    whole: TrainingSteps, folds: list[HeldOutFold], seed: int
) -> tuple[dict[int, float], list[FactorModel]]:
    """The log loss at each size until more stops helping, and each fold's fit at the best."""
    losses: dict[int, float] = {}
    models: dict[int, list[FactorModel]] = {}
    for size in SIZES if folds else ():
        work = max(whole.cells, whole.people) * (size + 2) ** 2
        if size >= min(fold.sample.people for fold in folds) or (size > 2 and work > MAX_WORK):
            break
        models[size] = [fold.sample.fit(size, seed, VALIDATION_PASSES) for fold in folds]
        log_loss = sum(
            filter_answers(model, fold.test, fold.who).log_loss.sum()
            for fold, model in zip(folds, models[size], strict=True)
        )
        losses[size] = float(log_loss / sum(fold.answers for fold in folds))
        # A gain too small to count may still lead to a larger one, so it earns one more try.
        if losses[size] > min(losses.values()) or best_size(losses) not in list(losses)[-2:]:
            break
    return losses, models.get(best_size(losses), [])


def best_size(losses: dict[int, float]) -> int:
    least = min(losses.values(), default=0.0)
    return min((n for n, loss in losses.items() if loss <= least * (1 + MIN_GAIN)), default=0)
