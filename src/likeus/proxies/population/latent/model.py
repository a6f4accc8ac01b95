"""The fitted model: an ordered probit whose mean depends on the person's factors.

Behind each answer is `intercept + loadings . factors + own_sd * own effect + noise`, cut into the
step's levels. Factors belong to a person. An own effect is a random effect of a person and a
question, so that it lasts from one visit to the next. Both are standard normal. The coefficients
are sums over terms.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.proxies.keys import find
from likeus.proxies.population.latent.coding import Coding, NodeRows

FAR = 1e3
"""Stands for infinity at either end of a scale."""
MIN_NOISE = 0.2


@dataclass(frozen=True, eq=False)
class TermEffects:
    column: int
    keys: Keys
    effects: Floats
    """A row for each key, and last one for a level that training never saw. The columns are the
    intercept, the loadings, `own_sd`, and the variance that comes of not knowing these."""

    @classmethod
    def restore(cls, state: dict[str, Any], columns: int, width: int) -> "TermEffects":
        keys = checked(state["keys"], np.uint64, None)
        effects = checked(state["effects"], np.float64, len(keys) + 1, width)
        if state["column"] not in range(columns) or (effects[:, -1] < 0).any():
            raise ValueError("a term is out of range")
        return cls(int(state["column"]), keys, effects)


@dataclass(frozen=True, eq=False)
class Coefficients:
    intercept: Floats
    loadings: Floats
    own_sd: Floats
    noise: Floats
    """The variance of the noise."""

    @property
    def spread(self) -> Floats:
        """The standard deviation over all people."""
        return np.asarray(np.sqrt(self.noise + self.own_sd**2 + (self.loadings**2).sum(axis=1)))


@dataclass(frozen=True, eq=False)
class TraitEffects:
    """What traits add to the intercept, and take from the variance."""

    slopes: Floats
    """Traits x factors."""
    rest: Floats
    """The square root of the factors' covariance, among people with the same traits."""
    direct: tuple[TermEffects, ...]
    """The columns of their effects are the traits, and then the variance that these explain."""

    def applied(self, known: Coefficients, steps: NodeRows) -> Coefficients:
        traits, given = np.nan_to_num(steps.traits), ~np.isnan(steps.traits)
        intercept = known.intercept + (known.loadings * (traits @ self.slopes)).sum(axis=1)
        share = share_given(given, (self.slopes**2).sum(axis=1))[:, None]
        loadings = known.loadings + share * (known.loadings @ self.rest - known.loadings)
        noise = known.noise
        for term in self.direct:
            effects = term.effects[find(term.keys, steps.terms[:, term.column])]
            intercept = intercept + (effects[:, :-1] * traits).sum(axis=1)
            noise = noise - effects[:, -1] * share_given(given, effects[:, :-1] ** 2)
        return Coefficients(intercept, loadings, known.own_sd, np.maximum(noise, MIN_NOISE))

    @classmethod
    def restore(cls, state: dict[str, Any], coding: Coding, factors: int) -> "TraitEffects":
        count = len(coding.traits)
        return cls(
            checked(state["slopes"], np.float64, count, factors),
            checked(state["rest"], np.float64, factors, factors),
            tuple(TermEffects.restore(saved, coding.terms, count + 1) for saved in state["direct"]),
        )


def share_given(given: Bools, importance: Floats) -> Floats:
    """For each row, how much of what traits can say comes from those that it has."""
    return np.asarray((given * importance).sum(axis=1) / (importance.sum(axis=-1) + 1e-30))


@dataclass(frozen=True, eq=False)
class FactorModel:
    factors: int
    terms: tuple[TermEffects, ...]
    shapes: Keys
    offsets: Ints
    cuts: Floats
    """For each of `shapes`, from its offset on: -FAR, the cut points, FAR."""
    links: TraitEffects | None = None

    def coefficients(self, steps: NodeRows) -> Coefficients:
        total = np.zeros((len(steps), self.factors + 3))
        for term in self.terms:
            effects = term.effects[find(term.keys, steps.terms[:, term.column])]
            if term.column >= steps.plain_terms:
                effects *= steps.amount(term.column)[:, None]
                effects[:, -1] *= steps.amount(term.column)
            total += effects
        known = Coefficients(total[:, 0], total[:, 1:-2], total[:, -2], 1 + total[:, -1])
        return self.links.applied(known, steps) if self.links else known

    def edges(self, steps: NodeRows, levels: Ints, spread: Floats) -> Floats:
        """The cut point below each of `levels` (steps x any number), which may reach `size`."""
        offset = np.full(len(steps), -1)
        for keys in steps.shapes.T:
            place = find(self.shapes, keys)
            offset[place >= 0] = self.offsets[place[place >= 0]]
        edges = np.empty(levels.shape)
        known = offset >= 0
        edges[known] = self.cuts.take(offset[known, None] + levels[known], mode="clip")
        even = ndtri(levels[~known] / steps.size[~known, None]) * spread[~known, None]
        edges[~known] = even.clip(-FAR, FAR)
        return edges

    def chances(self, steps: NodeRows, mean: Floats, variance: Floats, spread: Floats) -> Floats:
        """Each level's probability, for steps of one size."""
        levels = np.broadcast_to(np.arange(steps.size[0] + 1), (len(steps), steps.size[0] + 1))
        scores = (self.edges(steps, levels, spread) - mean[:, None]) / np.sqrt(variance)[:, None]
        return np.asarray(np.maximum(np.diff(ndtr(scores), axis=1), 0))

    def base_chances(self, steps: NodeRows, known: Coefficients) -> Floats:
        """Each level's probability, for a person of whom nothing is known."""
        return self.chances(steps, known.intercept, known.spread**2, known.spread)

    def base(self, steps: NodeRows) -> Floats:
        """The chance of each step's answer, for a person of whom nothing is known."""
        known = self.coefficients(steps)
        edges = self.edges(steps, steps.level[:, None] + np.arange(2), known.spread)
        return interval_likelihood(edges[:, 0], edges[:, 1], known.intercept, known.spread**2)[0]

    @classmethod
    def restore(cls, state: dict[str, Any], coding: Coding) -> "FactorModel":
        factors, columns = int(state["factors"]), coding.terms
        terms = [TermEffects.restore(saved, columns, factors + 3) for saved in state["terms"]]
        links = (
            TraitEffects.restore(state["links"], coding, factors) if state.get("links") else None
        )
        shapes = checked(state["shapes"], np.uint64, None)
        offsets = checked(state["offsets"], np.int64, len(shapes))
        cuts = checked(state["cuts"], np.float64, None)
        if not (0 <= factors <= 64 and 0 < len(terms) <= columns):
            raise ValueError("the number of factors or terms is out of range")
        if ((offsets < 0) | (offsets >= len(cuts))).any():
            raise ValueError("a cut point is out of range")
        return cls(factors, tuple(terms), shapes, offsets, cuts, links)


def checked(array: Any, dtype: type, *shape: int | None) -> Any:
    """An array from a file, which must have this type and shape (None is any length)."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
        and (array.dtype.kind != "f" or (np.abs(array) < 1e6).all())
    ):
        raise ValueError("an array has the wrong type, shape or range")
    return array


def interval_likelihood(
    lower: Floats, upper: Floats, mean: Floats, variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """The chance that a normal falls between two edges, and its log's slope and curvature."""
    deviation = np.sqrt(variance)
    a, b = (lower - mean) / deviation, (upper - mean) / deviation
    # An answer far out in a tail counts as one at 6 deviations, which keeps all of this finite.
    shift = np.maximum(a - 6, 0) + np.minimum(b + 6, 0)
    a, b = a - shift, np.maximum(b, a + 1e-5) - shift
    side = np.where(a + b > 0, -1, 1)
    chance = side * (ndtr(side * b) - ndtr(side * a))
    at_a, at_b = np.exp(-a * a / 2) / chance, np.exp(-b * b / 2) / chance
    slope = (at_a - at_b) / np.sqrt(2 * np.pi)
    curvature = slope**2 - (a * at_a - b * at_b) / np.sqrt(2 * np.pi)
    return chance, slope / deviation, curvature.clip(1e-9, 1) / variance
