"""What follows from any test's chance to reject: drop-out, the size, and the chance of success."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from likeus.core.arrays import Floats, Ints

LARGEST = 10**9
PRIOR_SCALE = 0.2
"""Before any pilot, half of all effects are taken to lie within so many SDs of zero."""
_EFFECTS = 40


def quantile_grid(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


@dataclass(frozen=True, kw_only=True)
class Power:
    """A test on arms with equally many people. Sizes count the units of the arm with the largest.

    A unit is an independent person, or people who played together.
    """

    test: str
    effect: float
    sds: tuple[float, ...]
    """In the condition and the baseline, the SD of a unit's answer or, when paired, its change."""
    group_sizes: tuple[float, ...] = (1, 1)
    """The people in a unit, for each sample that the test compares."""
    rate: float = math.nan
    """Where each unit says yes or no, the share in the baseline arm."""
    alpha: float = 0.05
    dropout: float = 0.0

    def tails(self, size: int, effects: Floats) -> Floats:
        """For each true effect, the chances of rejecting upwards and downwards, as two rows."""
        raise NotImplementedError

    @property
    def fewest(self) -> int:
        """The smallest size at which the test can reject."""
        return 2

    @property
    def largest(self) -> int:
        """The largest size that is tried; 0 if none is worth trying."""
        return LARGEST if abs(self.effect) > 0 and self.spread > 0 else 0

    @property
    def spread(self) -> float:
        return math.sqrt(np.mean(np.square(self.sds)))

    def wider(self, factor: float) -> Self:
        return replace(self, sds=tuple(sd * factor for sd in self.sds))

    def rough(self) -> Self:
        """The same, where a quicker and less exact answer will do."""
        return self

    def people(self, size: int) -> int:
        """In one condition."""
        return math.ceil(size * max(self.group_sizes) - 1e-9)

    def units(self, size: int) -> Ints:
        return np.asarray(self.people(size) / np.array(self.group_sizes) + 1e-9, dtype=np.int64)

    def power(self, size: int) -> float:
        kept, counts = np.unique(self._completing(size), return_counts=True)
        powers = [self._tails(int(k), np.array([self.effect])).sum() for k in kept]
        return min(float(np.average(powers, weights=counts)), 1.0)

    def success(self, size: int, effects: Floats, direction: float) -> float:
        """The mean chance, over equally likely true `effects`, of rejecting in one direction."""
        tails = self._tails(round(size * (1 - self.dropout)), effects)
        return float(tails[int(direction < 0)].mean())

    def size(self, power: float) -> int | None:
        """The fewest units that reach `power`; None if no study could."""
        if self.largest < self.fewest:
            return None
        enough = too_few = min(max(self._guess(power), self.fewest), self.largest)
        step = 1 + enough // 16
        while self.power(enough) < power:
            if enough == self.largest:
                return None
            too_few, enough, step = enough, min(enough + step, self.largest), 3 * step
        while too_few >= self.fewest and self.power(too_few) >= power:
            too_few, enough, step = max(too_few - step, self.fewest - 1), too_few, 3 * step
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (middle, enough) if self.power(middle) < power else (too_few, middle)
        return enough

    def _guess(self, power: float) -> int:
        reach = special.ndtri(power) - special.ndtri(self.alpha / 2)
        share = np.mean(self.group_sizes) / max(self.group_sizes)
        units = len(self.group_sizes) * share * (reach * self.spread / self.effect) ** 2
        return math.ceil(min(units / (1 - self.dropout) + 1, LARGEST))

    def _tails(self, size: int, effects: Floats) -> Floats:
        return self.tails(size, effects) if size >= self.fewest else np.zeros((2, len(effects)))

    def _completing(self, size: int) -> Ints:
        """Equally likely numbers of units that are left. Two arms count by their harmonic mean."""
        if not self.dropout or size > 200:
            return np.array([round(size * (1 - self.dropout))])
        below = special.bdtr(np.arange(size + 1), size, 1 - self.dropout)
        kept = np.searchsorted(below, quantile_grid(40))
        if len(self.group_sizes) == 1:
            return kept
        a, b = (side.ravel() for side in np.meshgrid(kept, kept))
        both = np.rint(2 * a * b / np.maximum(a + b, 1)).astype(np.int64)
        return np.where(np.minimum(a, b) < self.fewest, 0, both)


def effects_around(effect: float, error: float) -> Floats:
    """Equally likely true effects, where a prediction has a known standard error."""
    return np.asarray(effect + error * special.ndtri(quantile_grid(_EFFECTS)))


def effects_after_pilot(effect: float, error: float, freedom: float, spread: float) -> Floats:
    """Equally likely true effects, under a Cauchy prior on the effect in SDs.

    With a flat prior, a pilot's noise would pass for an effect. The SD is uncertain too, so each
    effect is given as the one that would have the same power at the pilot's SD.
    """
    ratios = np.sqrt(special.chdtri(freedom, quantile_grid(100)) / freedom)[:, None]
    scale, reach = PRIOR_SCALE * spread, 6 * error + abs(effect) * ratios.max()
    # Points are evenly spaced under the prior, and again under the likelihood.
    cauchy = scale * np.tan(np.pi * (quantile_grid(200) - 0.5))
    grid = np.sort([*cauchy[np.abs(cauchy) < reach], *np.linspace(-reach, reach, 400)])
    grid = np.sort([*grid, *np.linspace(effect - 8 * error, effect + 8 * error, 200)])
    likelihood = (ratios * np.exp(-(((effect * ratios - grid) / error) ** 2) / 2)).mean(axis=0)
    mass = likelihood / (1 + (grid / scale) ** 2) * np.gradient(grid)
    return np.asarray(
        np.interp(quantile_grid(_EFFECTS), (mass.cumsum() - mass / 2) / mass.sum(), grid)
    )
