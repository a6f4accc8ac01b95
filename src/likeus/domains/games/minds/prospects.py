"""What each option may lead to."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options

MOST_TRIED = 201
"""Of more numbers than this, evenly spaced ones are tried."""


@dataclass(frozen=True, eq=False)
class Prospects:
    """The endings of playouts. Methods turn a value for each ending into one for each option."""

    own: Floats
    others: Floats
    """A column for each other person, or for the target of an aimed move. None if alone."""
    delay: Floats
    """Days until payment, or one number for all endings."""
    weights: Floats
    """Chances, which sum to 1 for each option that was tried."""
    tried: Ints
    """Each ending's place in `grid`, ascending."""
    grid: Ints
    """The options that were tried. Those between them are interpolated."""

    @cached_property
    def other(self) -> Floats:
        """What the others get, on average."""
        return self._across(self.others)

    @cached_property
    def ahead(self) -> Floats:
        return self._across(np.maximum(self.own[:, None] - self.others, 0))

    @cached_property
    def behind(self) -> Floats:
        return self._across(np.maximum(self.others - self.own[:, None], 0))

    @cached_property
    def lesser(self) -> Floats:
        """What both sides get at least."""
        return np.minimum(self.own, self.other) if self.others.size else self.own

    @cached_property
    def stakes(self) -> float:
        """The range of all payoffs."""
        paid = (self.own, self.other) if self.others.size else (self.own,)
        low, high = min(map(np.min, paid)), max(map(np.max, paid))
        return float(high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)

    @cached_property
    def top(self) -> float:
        """The largest own gain or loss."""
        return float(np.abs(self.own).max()) or 1.0

    def in_units_of(self, unit: float) -> "Prospects":
        return replace(self, own=self.own / unit, others=self.others / unit)

    def mean(self, values: Floats) -> Floats:
        return self.between(np.add.reduceat(self.weights * values, self.starts))

    def highest(self, values: Floats) -> Floats:
        return self.between(np.maximum.reduceat(values, self.starts))

    def lowest(self, values: Floats) -> Floats:
        return self.between(np.minimum.reduceat(values, self.starts))

    def sd(self, values: Floats) -> Floats:
        centre = np.add.reduceat(self.weights * values, self.starts)
        return np.sqrt(self.mean((values - centre[self.tried]) ** 2))

    def between(self, values: Floats) -> Floats:
        if len(self.grid) == self.grid[-1] + 1:
            return values
        return np.interp(np.arange(self.grid[-1] + 1), self.grid, values)

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.tried, np.arange(len(self.grid)))

    def _across(self, values: Floats) -> Floats:
        return np.asarray(values.sum(axis=1) / max(values.shape[1], 1))


def best_of(values: Floats) -> Floats:
    """1 for the options that are best, and 0 for the rest."""
    return np.asarray(values >= values.max() - 1e-9, dtype=np.float64)


def softmax(values: Floats) -> Floats:
    raised = np.exp(np.maximum(values - values.max(), -30))
    return np.asarray(raised / raised.sum())


@lru_cache(maxsize=1024)
def grid_of(options: Options) -> Ints:
    """The options that are tried."""
    if len(options) > MOST_TRIED and options.numeric and (np.diff(options.values) > 0).all():
        return spaced(len(options), MOST_TRIED)
    return np.arange(len(options))


def spaced(count: int, places: int) -> Ints:
    """So many evenly spaced indices out of `count`, with both ends."""
    return np.linspace(0, count - 1, places).round().astype(np.int64)
