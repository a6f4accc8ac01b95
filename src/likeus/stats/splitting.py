"""The one splitter for cross-validation.

`assign_folds` gives each row a fold, keeping units (people, groups, conditions) whole. `splits`
turns that into rows to train and test on. For a table of decisions, `scoring.splits.folds` finds
the units and calls these.
"""

from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Bools, Ints
from likeus.core.seeding import keyed


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of rows, ascending. Over all folds, no row is tested twice."""

    train: Ints
    test: Ints


def assign_folds(
    units: Ints, count: int | None, *key: int | str, strata: Ints | None = None
) -> Ints:
    """Each row's fold, from 0. Rows of one unit share it, and folds differ by one unit at most.

    With fewer units than `count`, or with no `count`, each unit is a fold. `strata` has a number
    for each row: a unit belongs to that of its first row, and each stratum is spread evenly.
    `key` seeds the shuffle, as in `core.seeding`: `assign_folds(who, 5, seed, "fold")`.
    """
    first, unit = np.unique(units, return_index=True, return_inverse=True)[1:]
    shuffle = keyed(*key, np.arange(len(first)))
    order = shuffle.argsort() if strata is None else np.lexsort((shuffle, strata[first]))
    return np.asarray(order.argsort() % (count or len(first) or 1), dtype=np.int64)[unit]


def splits(fold: Ints) -> list[Fold]:
    """Each fold tested in turn, after training on the others. Rows at -1 take no part."""
    return _usable([((fold != k) & (fold >= 0), fold == k) for k in np.unique(fold[fold >= 0])])


def crossed_splits(first: Ints, second: Ints) -> list[Fold]:
    """Each pair of folds tested in turn, after training on the rows that are in neither."""
    pairs = [(j, k) for j in np.unique(first) for k in np.unique(second[first == j])]
    return _usable([((first != j) & (second != k), (first == j) & (second == k)) for j, k in pairs])


def forward_splits(period: Ints) -> list[Fold]:
    """Each period tested in turn, after training on those before it. The first is never tested."""
    return _usable([(period < k, period == k) for k in np.unique(period)])


def _usable(masks: list[tuple[Bools, Bools]]) -> list[Fold]:
    return [Fold(np.flatnonzero(a), np.flatnonzero(b)) for a, b in masks if a.any() and b.any()]
