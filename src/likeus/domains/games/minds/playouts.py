"""Playouts of a round, filled in a stage at a time: every branch while few, then a sample."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.seeding import generator


@dataclass(frozen=True)
class Playouts:
    rounds: Floats
    weights: Floats
    options: Ints
    """The option that each round tries out, ascending."""
    exact: bool = True

    @classmethod
    def of_one(cls, one_round: Floats) -> "Playouts":
        return cls(one_round, np.ones(1), np.zeros(1, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, positions: Ints | Bools) -> "Playouts":
        parts = self.rounds[positions], self.weights[positions], self.options[positions]
        return Playouts(*parts, self.exact)

    def evenly(self, count: int) -> "Playouts":
        """So many rounds of equal weight, by systematic resampling."""
        # Branches come in a regular order, which a regular stride could fall in step with.
        order = np.argsort(_strata(len(self), -3)) if len(self) > count else np.arange(len(self))
        running = np.cumsum(self.weights[order])
        places = order[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])]
        return Playouts(self.rounds[places], np.full(count, 1 / count), self.options[places], False)


@dataclass(frozen=True)
class SlotDraw:
    """Slots that are to be filled alike. `which` and `free` are by round and slot."""

    columns: Ints
    values: Floats
    chances: Floats
    which: Ints
    """The row of `values` and `chances` that applies."""
    free: Bools


def fill(
    playouts: Playouts, draws: list[SlotDraw], budget: int, together: bool = False
) -> Playouts:
    """With `together`, the movers range from acting as one to acting apart."""
    draws = [draw for draw in draws if draw.free.any()]
    if not draws:
        return playouts
    together &= sum(int(draw.free.any(axis=0).sum()) for draw in draws) > 1
    branches = sum(
        (np.log((draw.chances > 0).sum(axis=1))[draw.which] * draw.free).sum(axis=1)
        for draw in draws
    )
    if not together and np.exp(np.minimum(branches, 50)).sum() <= budget:
        return _branch(playouts, draws)
    return _sample(playouts, draws, max(budget // len(playouts), 1), together)


def _branch(playouts: Playouts, draws: list[SlotDraw]) -> Playouts:
    parents, weights = np.arange(len(playouts)), playouts.weights
    filled: dict[int, Floats] = {}
    for draw in draws:
        for slot in np.flatnonzero(draw.free.any(axis=0)):
            free, which = draw.free[parents, slot], draw.which[parents, slot]
            chances = draw.chances[which]
            chances[~free] = np.arange(chances.shape[1]) == 0
            kept, branch = np.nonzero(chances)
            parents, weights = parents[kept], weights[kept] * chances[kept, branch]
            filled = {column: values[kept] for column, values in filled.items()}
            before = playouts.rounds[parents, column := int(draw.columns[slot])]
            filled[column] = np.where(free[kept], draw.values[which[kept], branch], before)
    rounds = playouts.rounds[parents]
    for column, values in filled.items():
        rounds[:, column] = values
    return Playouts(rounds, weights, playouts.options[parents], playouts.exact)


def _sample(playouts: Playouts, draws: list[SlotDraw], copies: int, together: bool) -> Playouts:
    """With common random numbers, so that sampling hardly disturbs differences between options."""
    # Stored column by column, in which order sums over a few players are many times faster.
    rounds = playouts.rounds.T.repeat(copies, axis=1).T
    within_option = np.arange(len(playouts)) - np.searchsorted(playouts.options, playouts.options)
    replicate = (within_option[:, None] * copies + np.arange(copies)).ravel()
    count = (int(within_option.max()) + 1) * copies
    for draw in draws:
        running = np.cumsum(draw.chances, axis=1)
        running = (running / running[:, -1:] + np.arange(len(running))[:, None]).ravel()
        values = draw.values.ravel()
        for slot in np.flatnonzero(draw.free.any(axis=0)):
            column, free = int(draw.columns[slot]), draw.free[:, slot]
            luck = _quantiles(count, column, together)
            if len(draw.chances) == 1:
                drawn = values[running.searchsorted(luck)][replicate]
            else:
                rows = draw.which[:, slot].repeat(copies)
                drawn = values[running.searchsorted(rows + luck[replicate])]
            np.copyto(rounds[:, column], drawn, where=bool(free.all()) or free.repeat(copies))
    weights = (playouts.weights / copies).repeat(copies)
    return Playouts(rounds, weights, playouts.options.repeat(copies), False)


def _quantiles(count: int, column: int, together: bool) -> Floats:
    if not together:
        return _strata(count, column)
    common, apart = _strata(count, -1), np.maximum(2.4 * _strata(count, -2) - 0.4, 0)
    return np.asarray(common + apart * (_strata(count, column) - 0.5)).clip(1e-9, 1 - 1e-9)


@lru_cache(maxsize=4096)
def _strata(count: int, column: int) -> Floats:
    return (generator("strata", column).permutation(count) + 0.5) / count
