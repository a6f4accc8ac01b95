"""The power of two-sided tests, and the sample that reaches a given power."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy import special

LARGEST = 10**9


@dataclass(frozen=True)
class Design:
    """A comparison of two equal arms. Sizes count independent units in one arm."""

    test: Literal["two-sample t", "paired t", "two proportions"]
    effect: float
    spread: float
    """The SD of a unit's answer or, when paired, of its change. Proportions have no use for it."""
    rate: float = math.nan
    """For proportions, the share in the baseline arm."""
    alpha: float = 0.05

    def power(self, size: int) -> float:
        if self.test == "two proportions":
            other = self.rate + self.effect
            pooled = self.rate + self.effect / 2
            bar = -special.ndtri(self.alpha / 2) * math.sqrt(2 * pooled * (1 - pooled))
            spread = math.sqrt(self.rate * (1 - self.rate) + other * (1 - other)) or 1e-12
            gap = abs(self.effect) * math.sqrt(size)
            return float(special.ndtr((gap - bar) / spread) + special.ndtr((-gap - bar) / spread))
        arms = 1 if self.test == "paired t" else 2
        freedom = arms * (size - 1)
        shift = abs(self.effect) / self.spread * math.sqrt(size / arms)
        bar = special.stdtrit(freedom, 1 - self.alpha / 2)
        # Far in a tail the noncentral t comes back as NaN, and it is then as good as 0.
        inside, below = (
            0.0 if math.isnan(tail) else float(tail)
            for tail in special.nctdtr(freedom, shift, [bar, -bar])
        )
        return min(1 - inside + below, 1.0)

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
