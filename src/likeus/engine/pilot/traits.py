"""Synthetic people with traits like a pilot's, from a Gaussian copula.

A number is a cut of one latent normal. A category is a chain of them: the commonest value or not,
if not the next or not, and so on. So values with no order still get associations of their own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.seeding import keyed, uniform
from likeus.core.settings import Settings
from likeus.engine.design.privacy import private_texts, savable, shared_values

LONGEST_CHAIN = 8
PRIOR_VARIANCE = 0.5
"""Of a correlation. One that few people stand behind is shrunk toward 0."""
LEAST_EIGENVALUE = 0.02
SWEEPS = 10


class Marginal(Settings):
    """One trait's values and how common each is."""

    name: str
    values: tuple[bool, ...] | tuple[int, ...] | tuple[float, ...] | tuple[str, ...]
    shares: tuple[float, ...]
    missing: float

    @property
    def latents(self) -> int:
        return min(len(self.values) - 1, LONGEST_CHAIN) if isinstance(self.values[0], str) else 1

    def cuts(self) -> Iterator[Floats]:
        """Each latent's cumulative shares, among the people whom the earlier ones left over."""
        for step in range(self.latents):
            edges = np.cumsum([0, *self.shares[step:]]) / sum(self.shares[step:])
            yield edges if step == self.latents - 1 else edges[[0, 1, -1]]

    def intervals(self, codes: Ints) -> Iterator[tuple[Floats, Floats]]:
        """The quantiles between which each latent lies, given places in `values` (-1: unknown)."""
        for step, edges in enumerate(self.cuts()):
            place, told = (codes - step).clip(0, len(edges) - 2), codes >= step
            yield np.where(told, edges[place], 0), np.where(told, edges[place + 1], 1)

    def codes(self, column: pl.Series) -> Ints:
        """Each value's place in `values`. A number takes that of the nearest."""
        if isinstance(self.values[0], str | bool):
            places = {str(value).casefold(): place for place, value in enumerate(self.values)}
            text = column.cast(pl.String).str.to_lowercase()
            return text.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()
        numbers, known = column.cast(pl.Float64, strict=False).to_numpy(), np.array(self.values)
        nearest = np.searchsorted((known[1:] + known[:-1]) / 2, numbers)
        return np.where(np.isnan(numbers), -1, nearest)

    def at(self, quantiles: Floats, keys: Keys) -> pl.Series:
        codes = np.zeros(len(keys), dtype=np.int64)
        for step, edges in enumerate(self.cuts()):
            codes += (codes == step) * np.searchsorted(edges[1:-1], quantiles[:, step])
        absent = np.flatnonzero(uniform(keyed(keys, self.name)) < self.missing)
        return pl.Series(self.name, self.values).gather(codes).scatter(absent, None)


@dataclass(frozen=True, eq=False)
class Traits:
    margins: tuple[Marginal, ...]
    correlation: Floats
    """Between the latents of all the margins, in order."""

    @classmethod
    def learn(cls, decisions: Decisions) -> "Traits":
        rows = savable(decisions.rows.select("^trait_.*$"))
        if not rows.width:
            return cls((), np.eye(0))
        people = (
            rows.with_columns(who=decisions.who, weight=decisions.weights)
            .group_by("who", maintain_order=True)
            .agg(pl.all().drop_nulls().first())
        )
        private, weights = private_texts(decisions.rows), people["weight"].to_numpy()
        margins, scores = [], []
        for name in rows.columns:
            shared = shared_values(people, name, private)
            if (margin := _margin(people[name], shared, weights)) is not None:
                margins.append(margin)
                known = people[name] if shared.dtype.is_numeric() else shared
                scores += [_mean_between(*ends) for ends in margin.intervals(margin.codes(known))]
        return cls(tuple(margins), _correlation(np.array(scores), weights) if scores else np.eye(0))

    def draw(self, keys: Keys, given: pl.DataFrame | None = None) -> pl.DataFrame | None:
        """One person for each key. Traits that `given` lacks are drawn to go with those it has."""
        given = pl.DataFrame() if given is None else given
        if all(margin.name in given for margin in self.margins):
            return given if given.width else None
        from scipy.special import ndtr, ndtri

        intervals = [
            ends
            for m in self.margins
            for ends in m.intervals(
                m.codes(given[m.name]) if m.name in given else np.full(len(keys), -1)
            )
        ]
        low, high = ndtri(np.transpose(intervals, (1, 2, 0)).clip(0, 1))
        owner = np.repeat([m.name for m in self.margins], [m.latents for m in self.margins])
        free, whole = ~np.isin(owner, given.columns), self.correlation
        known = _truncated(whole[~free][:, ~free], low[:, ~free], high[:, ~free], keys)
        slopes = np.linalg.solve(whole[~free][:, ~free], whole[~free][:, free])
        rest = np.linalg.cholesky(whole[free][:, free] - whole[free][:, ~free] @ slopes)
        noise = ndtri(uniform(keyed(keys[:, None], np.flatnonzero(free))).clip(1e-12))
        quantiles = ndtr(known @ slopes + noise @ rest.T)
        drawn = (
            m.at(quantiles[:, owner[free] == m.name], keys)
            for m in self.margins
            if m.name not in given
        )
        return pl.DataFrame([*given, *drawn])

    def state(self) -> dict[str, Any]:
        margins = [margin.model_dump(mode="json") for margin in self.margins]
        return {"margins": margins, "correlation": self.correlation}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Traits":
        margins = tuple(Marginal.parse(entry, "a trait") for entry in state["margins"])
        if not all(
            m.name.startswith("trait_") and len(m.values) == len(m.shares) and min(m.shares) > 0
            for m in margins
        ):
            raise ValueError("its traits do not hold together")
        size = sum(margin.latents for margin in margins)
        correlation = np.asarray(state["correlation"], dtype=np.float64).reshape(size, size)
        np.linalg.cholesky(correlation)
        return cls(margins, correlation)


def _margin(own: pl.Series, shared: pl.Series, weights: Floats) -> Marginal | None:
    """None for free text and identifiers, and for a text that tells nobody apart."""
    counts = pl.DataFrame({"value": shared, "weight": weights}).drop_nulls().group_by("value").sum()
    stated, kept = weights[own.is_not_null().to_numpy()].sum(), counts["weight"].sum()
    is_text = shared.dtype == pl.String
    if 2 * kept <= stated or (is_text and counts.height < 2):
        return None
    counts = counts.sort([-pl.col("weight"), "value"] if is_text else "value")
    return Marginal(
        name=own.name,
        values=tuple(counts["value"]),
        shares=tuple(counts["weight"] / kept),
        missing=1 - stated / weights.sum(),
    )


def _truncated(correlation: Floats, low: Floats, high: Floats, keys: Keys) -> Floats:
    """Correlated normals within each person's limits, by Gibbs sampling."""
    from scipy.special import ndtr, ndtri

    precision, latent = np.linalg.inv(correlation), np.zeros(low.shape)
    for sweep in range(SWEEPS):
        for j, row in enumerate(precision):
            centre, sd = latent[:, j] - latent @ row / row[j], row[j] ** -0.5
            below, above = (ndtr((end[:, j] - centre) / sd) for end in (low, high))
            draws = below + uniform(keyed(keys, sweep, j)) * (above - below)
            drawn = centre + sd * ndtri(draws.clip(1e-12, 1 - 1e-12))
            latent[:, j] = drawn.clip(low[:, j], high[:, j])
    return latent


def _mean_between(low: Floats, high: Floats) -> Floats:
    """The mean of a standard normal between two of its quantiles."""
    from scipy.special import ndtri

    below, above = (np.exp(-(ndtri(end.clip(0, 1)) ** 2) / 2) for end in (low, high))
    return np.asarray((below - above) / np.sqrt(2 * np.pi) / (high - low))


def _correlation(scores: Floats, weights: Floats) -> Floats:
    """Of the latents, from their means given each person's traits (latents x people)."""
    people = weights.sum()
    products = (scores * weights) @ scores.T / people
    # Cutting a latent weakens each of its covariances by the share of its variance that is left.
    left = np.outer(np.diag(products), np.diag(products))
    found = (products / (left + 1 / (people * PRIOR_VARIANCE))).clip(-1, 1)
    np.fill_diagonal(found, 1)
    sizes, axes = np.linalg.eigh(found)
    found = axes * sizes.clip(LEAST_EIGENVALUE) @ axes.T
    return np.asarray(found / np.sqrt(np.outer(np.diag(found), np.diag(found))))
