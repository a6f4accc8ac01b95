"""The exact power of the textbook tests, for answers of which only the spread is known."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from likeus.core.arrays import Floats
from likeus.stats.power.sizes import Power, quantile_grid
from likeus.stats.resampling import student

FEW_UNITS = 30
"""Below this, chance in Welch's degrees of freedom matters, and is integrated over."""


@dataclass(frozen=True, kw_only=True)
class TwoArms(Power):
    """`test` is "two-sample t", "Welch t", "paired t" or "two proportions"."""

    def tails(self, size: int, effects: Floats) -> Floats:
        both = np.stack([effects, -effects])
        if self.test == "two proportions":
            other = np.clip(self.rate + effects, 0, 1)
            pooled = (self.rate + other) / 2
            bar = -special.ndtri(self.alpha / 2) * np.sqrt(2 * pooled * (1 - pooled))
            spread = np.sqrt(self.rate * (1 - self.rate) + other * (1 - other)).clip(1e-12)
            gap = (other - self.rate) * math.sqrt(size)
            return np.asarray(special.ndtr((np.stack([gap, -gap]) - bar) / spread))
        if self.test == "Welch t":
            return self._welch(size, both)
        arms = 1 if self.test == "paired t" else 2
        freedom = arms * (size - 1)
        shifts = both / self.spread * math.sqrt(size / arms)
        return _above(student(freedom, 1 - self.alpha / 2), freedom, shifts)

    def _welch(self, size: int, effects: Floats) -> Floats:
        """Given how the two sums of squares divide, the statistic is a scaled noncentral t."""
        units = self.units(size)
        variances, each = np.square(self.sds) / units, units - 1
        found = variances[None, :]
        if each.min() < FEW_UNITS:
            share = special.betaincinv(*(each / 2), quantile_grid(100))
            found = np.column_stack([share, 1 - share]) * each.sum() / each * variances
        welch = found.sum(axis=1) ** 2 / (found**2 / each).sum(axis=1)
        bar = student(welch, 1 - self.alpha / 2) * np.sqrt(found.sum(1) / variances.sum())
        freedom = each.sum() if each.min() < FEW_UNITS else welch[0]
        return _above(bar, freedom, effects / math.sqrt(variances.sum()))


def _above(bar: float | Floats, freedom: float, shifts: Floats) -> Floats:
    """For each shift, the mean chance that a noncentral t lies above `bar`."""
    below = special.nctdtr(freedom, shifts[..., None], bar)
    # Far in a tail the noncentral t comes back as NaN, and it is then as good as 0 or 1.
    return np.asarray(1 - np.where(np.isnan(below), shifts[..., None] < bar, below).mean(axis=-1))
