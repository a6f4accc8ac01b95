"""The fitted model: an ordered probit whose mean depends on the person's factors.

Behind each answer is `intercept + loadings . factors + habit * own view + noise`, cut into the
probe's levels. Factors belong to a person, and an own view to a person and a question, so that it
lasts from one visit to the next. Both are standard normal. The coefficients are sums over terms.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.proxies.population.latent.coding import Coding, Probes, find

FAR = 1e3
"""Stands for infinity at either end of a scale."""
LEAST_NOISE = 0.2


@dataclass(frozen=True, eq=False)
class Term:
    column: int
    keys: Keys
    effects: Floats
    """A row for each key, and last one for a level that training never saw. The columns are the
    intercept, the loadings, the habit, and the variance that comes of not knowing these."""

    @classmethod
    def restore(cls, state: dict[str, Any], columns: int, width: int) -> "Term":
        keys = checked(state["keys"], np.uint64, None)
        effects = checked(state["effects"], np.float64, len(keys) + 1, width)
        if state["column"] not in range(columns) or (effects[:, -1] < 0).any():
            raise ValueError("a term is out of range")
        return cls(int(state["column"]), keys, effects)


@dataclass(frozen=True, eq=False)
class Coefficients:
    intercept: Floats
    loadings: Floats
    habit: Floats
    noise: Floats
    """The variance of the noise."""

    @property
    def spread(self) -> Floats:
        """The standard deviation over all people."""
        return np.asarray(np.sqrt(self.noise + self.habit**2 + (self.loadings**2).sum(axis=1)))


@dataclass(frozen=True, eq=False)
class Links:
    """What traits add to the intercept, and take from the variance."""

    slopes: Floats
    """Traits x factors."""
    rest: Floats
    """The square root of the factors' covariance, among people with the same traits."""
    direct: tuple[Term, ...]
    """The columns of their effects are the traits, and then the variance that these explain."""

    def applied(self, known: Coefficients, probes: Probes) -> Coefficients:
        traits, given = np.nan_to_num(probes.traits), ~np.isnan(probes.traits)
        intercept = known.intercept + (known.loadings * (traits @ self.slopes)).sum(axis=1)
        share = share_given(given, (self.slopes**2).sum(axis=1))[:, None]
        loadings = known.loadings + share * (known.loadings @ self.rest - known.loadings)
        noise = known.noise
        for term in self.direct:
            effects = term.effects[find(term.keys, probes.terms[:, term.column])]
            intercept = intercept + (effects[:, :-1] * traits).sum(axis=1)
            noise = noise - effects[:, -1] * share_given(given, effects[:, :-1] ** 2)
        return Coefficients(intercept, loadings, known.habit, np.maximum(noise, LEAST_NOISE))

    def state(self) -> dict[str, Any]:
        return {**vars(self), "direct": [vars(term) for term in self.direct]}

    @classmethod
    def restore(cls, state: dict[str, Any], coding: Coding, factors: int) -> "Links":
        count = len(coding.traits)
        return cls(
            checked(state["slopes"], np.float64, count, factors),
            checked(state["rest"], np.float64, factors, factors),
            tuple(Term.restore(saved, coding.terms, count + 1) for saved in state["direct"]),
        )


def share_given(given: Bools, importance: Floats) -> Floats:
    """For each row, how much of what traits can say comes from those that it has."""
    return np.asarray((given * importance).sum(axis=1) / (importance.sum(axis=-1) + 1e-30))


@dataclass(frozen=True, eq=False)
class Model:
    factors: int
    terms: tuple[Term, ...]
    shapes: Keys
    offsets: Ints
    cuts: Floats
    """For each of `shapes`, from its offset on: -FAR, the cut points, FAR."""
    links: Links | None = None

    def coefficients(self, probes: Probes) -> Coefficients:
        total = np.zeros((len(probes), self.factors + 3))
        for term in self.terms:
            effects = term.effects[find(term.keys, probes.terms[:, term.column])]
            if term.column >= probes.plain_terms:
                effects *= probes.amount(term.column)[:, None]
                effects[:, -1] *= probes.amount(term.column)
            total += effects
        known = Coefficients(total[:, 0], total[:, 1:-2], total[:, -2], 1 + total[:, -1])
        return self.links.applied(known, probes) if self.links else known

    def edges(self, probes: Probes, levels: Ints, spread: Floats) -> Floats:
        """The cut point below each of `levels` (probes x any number), which may reach `size`."""
        offset = np.full(len(probes), -1)
        for keys in probes.shapes.T:
            place = find(self.shapes, keys)
            offset[place >= 0] = self.offsets[place[place >= 0]]
        edges = np.empty(levels.shape)
        known = offset >= 0
        edges[known] = self.cuts.take(offset[known, None] + levels[known], mode="clip")
        even = ndtri(levels[~known] / probes.size[~known, None]) * spread[~known, None]
        edges[~known] = even.clip(-FAR, FAR)
        return edges

    def chances(self, probes: Probes, mean: Floats, variance: Floats, spread: Floats) -> Floats:
        """Each level's probability, for probes of one size."""
        levels = np.broadcast_to(np.arange(probes.size[0] + 1), (len(probes), probes.size[0] + 1))
        scores = (self.edges(probes, levels, spread) - mean[:, None]) / np.sqrt(variance)[:, None]
        return np.asarray(np.maximum(np.diff(ndtr(scores), axis=1), 0))

    def base_chances(self, probes: Probes, known: Coefficients) -> Floats:
        """Each level's probability, for a person of whom nothing is known."""
        return self.chances(probes, known.intercept, known.spread**2, known.spread)

    def base(self, probes: Probes) -> Floats:
        """The chance of each probe's answer, for a person of whom nothing is known."""
        known = self.coefficients(probes)
        edges = self.edges(probes, probes.level[:, None] + np.arange(2), known.spread)
        return evidence(edges[:, 0], edges[:, 1], known.intercept, known.spread**2)[0]

    def state(self) -> dict[str, Any]:
        terms = [vars(term) for term in self.terms]
        return {**vars(self), "terms": terms, "links": self.links and self.links.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], coding: Coding) -> "Model":
        factors, columns = int(state["factors"]), coding.terms
        terms = [Term.restore(saved, columns, factors + 3) for saved in state["terms"]]
        links = Links.restore(state["links"], coding, factors) if state.get("links") else None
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


def evidence(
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
