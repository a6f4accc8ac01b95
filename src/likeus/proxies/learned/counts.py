"""Weighted rows: counts of answers to one situation, which outweigh a model's guess about it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import gammaln

from likeus.core import columns
from likeus.core.arrays import Floats, Keys
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.choice_tree import tree_of
from likeus.proxies.keys import label_keys, short
from likeus.proxies.learned.target_encoding import Lookup
from likeus.proxies.learned.validation import CrossValidation

CONCENTRATIONS = np.geomspace(2, 2_000, 31)


@dataclass(frozen=True, eq=False)
class Counts:
    """Models are validated on situations that they never saw. These are the ones they did see."""

    names: tuple[str, ...]
    """The columns that make a situation."""
    counts: Lookup
    worth: float
    """The Dirichlet concentration: how many answers the model's guess is worth."""

    @classmethod
    def fit(cls, cv: CrossValidation, chances: Floats) -> Self:
        """`chances` are the model's, for the held-out cases."""
        rows = cv.decisions.rows
        guess = np.full(rows.height, np.nan)
        guess[cv.rows[cv.is_kind("next")]] = chances[cv.is_kind("next")]
        rows = rows.with_columns(guess=pl.Series(guess)).filter(pl.col("weight").is_not_null())
        known = columns.known_before(rows.columns)
        names = tuple(name for name in known if rows[name].null_count() < rows.height)
        moment = _moments(rows, names)
        keys, first, which = np.unique(
            short(keyed(moment, label_keys(rows, "choice"))), return_index=True, return_inverse=True
        )
        counts = np.bincount(which, rows["weight"].to_numpy()).astype(np.float64)
        guess = rows["guess"].to_numpy()[first]
        tested = guess > 0
        totals = np.bincount(
            np.unique(moment[first][tested], return_inverse=True)[1], counts[tested]
        )

        def evidence(worth: float) -> float:
            prior = worth * guess[tested]
            within = gammaln(counts[tested] + prior) - gammaln(prior)
            return float(within.sum() + (gammaln(worth) - gammaln(totals + worth)).sum())

        return cls(names, Lookup(keys, counts), float(max(CONCENTRATIONS, key=evidence)))

    def update(self, situations: Situations, probabilities: Floats) -> Floats:
        """Lean on the counts for people of whom nothing is known yet."""
        if not len(self.counts.keys):
            return probabilities
        tree = tree_of(situations.options)
        moment = _moments(situations.rows, self.names)
        counts = self.counts[keyed(moment[:, None], tree.labels[tree.place])]
        pooled = self.worth * probabilities + counts * (situations.past.lengths == 0)[:, None]
        return np.asarray(pooled / pooled.sum(axis=1, keepdims=True))

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        counts, worth = Lookup.restore(state["counts"]), float(state["worth"])
        if (counts.values < 0).any() or not 0 < worth < np.inf:
            raise ValueError("a count is out of range")
        return cls(tuple(map(str, state["names"])), counts, worth)


def _moments(rows: pl.DataFrame, names: tuple[str, ...]) -> Keys:
    return keyed(np.zeros(rows.height, dtype=np.int64), *(label_keys(rows, name) for name in names))
