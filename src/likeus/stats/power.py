"""The power of two-sided tests, and the sample that reaches a given power."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from likeus.core.arrays import Floats
from likeus.stats.resampling import student

LARGEST = 10**9
FEW_UNITS = 30
"""Below this, chance in Welch's degrees of freedom matters, and is integrated over."""
_QUANTILES = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True)
class TwoArms:
    """Two arms with equally many people. Sizes count the units of the arm with larger groups."""

    test: Literal["two-sample t", "Welch t", "paired t", "two proportions"]
    effect: float
    sds: tuple[float, float]
    """In the condition and the baseline, the SD of a unit's answer or, when paired, its change."""
    group_sizes: tuple[float, float] = (1, 1)
    rate: float = math.nan
    """For proportions, the share in the baseline arm. They have no use for `sds`."""
    alpha: float = 0.05

    @property
    def spread(self) -> float:
        return math.hypot(*self.sds) / math.sqrt(2)

    def wider(self, factor: float) -> "TwoArms":
        return replace(self, sds=(self.sds[0] * factor, self.sds[1] * factor))

    def people(self, size: int) -> int:
        """In one condition."""
        return math.ceil(size * max(self.group_sizes) - 1e-9)

    def power(self, size: int) -> float:
        if self.test == "two proportions":
            other = self.rate + self.effect
            pooled = self.rate + self.effect / 2
            bar = -special.ndtri(self.alpha / 2) * math.sqrt(2 * pooled * (1 - pooled))
            spread = math.sqrt(self.rate * (1 - self.rate) + other * (1 - other)) or 1e-12
            gap = abs(self.effect) * math.sqrt(size)
            return float(special.ndtr((gap - bar) / spread) + special.ndtr((-gap - bar) / spread))
        if self.test == "Welch t":
            return self._welch(size)
        arms = 1 if self.test == "paired t" else 2
        freedom = arms * (size - 1)
        shift = abs(self.effect) / self.spread * math.sqrt(size / arms)
        return _beyond(student(freedom, 1 - self.alpha / 2), freedom, shift)

    def _welch(self, size: int) -> float:
        """Given how the two sums of squares divide, the statistic is a scaled noncentral t."""
        units = np.floor(self.people(size) / np.array(self.group_sizes) + 1e-9)
        variances, each = np.square(self.sds) / units, units - 1
        found = variances[None, :]
        if each.min() < FEW_UNITS:
            share = special.betaincinv(*(each / 2), _QUANTILES)
            found = np.column_stack([share, 1 - share]) * each.sum() / each * variances
        welch = found.sum(axis=1) ** 2 / (found**2 / each).sum(axis=1)
        bar = student(welch, 1 - self.alpha / 2) * np.sqrt(found.sum(1) / variances.sum())
        freedom = each.sum() if each.min() < FEW_UNITS else welch[0]
        return _beyond(bar, freedom, abs(self.effect) / math.sqrt(variances.sum()))

    def size(self, power: float) -> int | None:
        """The fewest units that reach `power`; None if no study could."""
        if not (abs(self.effect) > 0 and self.spread > 0) or self.power(LARGEST) < power:
            return None
        too_few, enough = 1, 2
        while self.power(enough) < power:
            too_few, enough = enough, enough * 2
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (middle, enough) if self.power(middle) < power else (too_few, middle)
        return enough


def _beyond(bar: float | Floats, freedom: float, shift: float) -> float:
    """The mean chance that a noncentral t lies further from 0 than `bar`."""
    # Far in a tail the noncentral t comes back as NaN, and it is then as good as 0.
    inside, below = np.nan_to_num(special.nctdtr(freedom, shift, [bar, -bar]))
    return min(float(np.mean(1 - inside + below)), 1.0)
