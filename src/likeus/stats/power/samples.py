"""The units that simulated studies are drawn from, and how to give them another effect."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from likeus.core.arrays import Floats, Ints
from likeus.stats.power.sizes import quantile_grid

SMOOTHED_BELOW = 100
_COPIES = 16


@dataclass(frozen=True, eq=False)
class UnitSample:
    """One arm's independent units. Where people meet several conditions, each is a column."""

    values: Floats
    counts: Floats
    """What each value weighs in its column's mean: its answers in a regression, and else 1."""
    signs: Floats
    """How each column enters the effect."""
    weights: Floats
    """How many units each row stands for."""
    strata: Ints | None = None
    """Kinds of unit, from 0, that a study has in equal numbers, such as orders of conditions."""

    @cached_property
    def scores(self) -> Floats:
        return self.values @ self.signs

    @cached_property
    def level(self) -> float:
        """This arm's part of the effect."""
        return float(self._means(self.weights) @ self.signs)

    @cached_property
    def sd(self) -> float:
        """The standard error of `level`, times the root of the number of units."""
        units = self.weights.sum()
        shares = self.counts / (self.weights @ self.counts / units)
        terms = (shares * (self.values - self._means(self.weights))) @ self.signs
        sd = math.sqrt(self.weights @ terms**2 / (units - 1)) if units > 1 else math.nan
        return 0.0 if sd < 1e-9 * np.abs(self.values).max() else sd

    @cached_property
    def skewness(self) -> float:
        centred = self.scores - np.average(self.scores, weights=self.weights)
        return float(np.average((centred / (self.sd or math.inf)) ** 3, weights=self.weights))

    @property
    def ties(self) -> float:
        """The chance that two units have the same score."""
        same = np.bincount(np.unique(self.scores.round(9), return_inverse=True)[1], self.weights)
        return float(same @ (same - 1) / max(same.sum() * (same.sum() - 1), 1))

    def take(self, rows: Ints) -> "UnitSample":
        strata = None if self.strata is None else self.strata[rows]
        return UnitSample(
            self.values[rows], self.counts[rows], self.signs, self.weights[rows], strata
        )

    def shifted(self, by: float | Floats) -> "UnitSample":
        values = self.values.copy()
        values[:, 0] += by * self.signs[0]
        return replace(self, values=values)

    def tilted(self, by: float) -> "UnitSample | None":
        """The same units, reweighted exponentially to move the level. None if it is out of reach.

        Unlike a shift, this keeps answers within their bounds, and keeps their ties.
        """
        from scipy.optimize import brentq

        scaled = (self.scores - self.level) / (self.sd or math.inf)
        kind = np.zeros(len(scaled), dtype=np.int64) if self.strata is None else self.strata

        def weights(rate: float) -> Floats:
            own = self.weights * np.exp((rate * scaled - (rate * scaled).max()).clip(-600))
            return np.asarray(
                own * (np.bincount(kind, self.weights) / np.bincount(kind, own))[kind]
            )

        def gap(rate: float) -> float:
            return float(self._means(weights(rate)) @ self.signs) - self.level - by

        if not gap(-20) < 0 < gap(20):
            return None
        return replace(self, weights=weights(brentq(gap, -20, 20, xtol=1e-7)))

    def smoothed(self) -> "UnitSample":
        """A few units as a kernel density with their mean and SD, so that draws seldom tie."""
        if (units := self.weights.sum()) >= SMOOTHED_BELOW or not self.sd > 0:
            return self
        many = self.take(np.repeat(np.arange(len(self.weights)), _COPIES))
        noise = np.tile(special.ndtri(quantile_grid(_COPIES)), len(self.weights))
        many = many.shifted(1.06 * units**-0.2 * self.sd * noise)
        means = many._means(many.weights)
        return replace(many, values=means + (many.values - means) * self.sd / many.sd)

    def draw(self, units: int, studies: int, random: np.random.Generator | None) -> Ints:
        """Studies by units. Over all studies, each unit comes up as often as its weight says.

        Without `random`, each single study is as like the whole sample as it can be.
        """
        if self.strata is not None and random is not None:
            kinds = (np.arange(studies)[:, None] + np.arange(units)) % (self.strata.max() + 1)
            for kind, places in [(kind, kinds == kind) for kind in np.unique(kinds)]:
                own = np.flatnonzero(self.strata == kind)
                kinds[places] = own[
                    replace(self.take(own), strata=None).draw(places.sum(), 1, random)[0]
                ]
            return np.asarray(kinds)
        order = np.argsort(self.scores, kind="stable")
        total = np.cumsum(self.weights[order])
        ends = np.rint(total / total[-1] * units * studies).astype(np.int64)
        drawn = np.repeat(order, np.diff(ends, prepend=0))
        if random is None:
            return drawn.reshape(units, studies).T
        random.shuffle(drawn)
        return drawn.reshape(studies, units)

    def _means(self, weights: Floats) -> Floats:
        return np.asarray(weights @ (self.counts * self.values) / (weights @ self.counts))
