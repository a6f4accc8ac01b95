"""Latent types: several partitions of people into classes, each class with its own answers.

Types catch what factors cannot, such as camps, or a taste for the ends of a scale. A type's
answers are counts, shrunk to the factor model's prediction for a stranger.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.seeding import generator
from likeus.proxies.keys import find
from likeus.proxies.population.latent.coding import SHAPES, NodeRows
from likeus.proxies.population.latent.model import checked, share_given
from likeus.proxies.population.latent.traits import regressions

PARTITIONS = (2, 3, 4, 6, 8, 12, 16, 24)
"""How many types each partition has."""
PEOPLE_PER_TYPE = 5
PRIOR_ANSWERS = 1.5
PASSES = 25
MAX_SLOTS = 40_000


@dataclass(frozen=True, eq=False)
class Types:
    """The types of all the partitions stand side by side, as columns."""

    sizes: Ints
    shape: int
    """Which of the steps' `shapes` says that two steps ask the same."""
    keys: Keys
    offsets: Ints
    counts: Floats
    """A row for each level of each key, from its offset on."""
    conditions: Keys
    shares: Floats
    """Each type's share of those who began in each condition, and last of everyone."""
    slopes: Floats
    """What each trait adds to the log of each share, and last what keeps the shares as they are."""

    @classmethod
    def fit(
        cls, steps: NodeRows, who: Ints, base: Floats, seed: int, sizes: Ints
    ) -> "Types | None":
        """`who` ascends from 0. `base` is the chance of each answer for a stranger."""
        first = np.unique(who, return_index=True)[1]
        narrowest = len(np.unique(steps.shapes[:, -1])) * 10 <= len(steps)
        shape = SHAPES - (1 if narrowest else 2)
        keys, example, key = np.unique(
            steps.shapes[:, shape], return_index=True, return_inverse=True
        )
        levels = steps.size[example]
        # Counts cannot follow a number that varies within a question, and would hide its effect.
        varies = (steps.amounts != steps.amounts[example[key]]).any()
        if not len(sizes) or levels.sum() > MAX_SLOTS or varies:
            return None
        offsets = np.cumsum(levels) - levels
        slot = offsets[key] + steps.level
        answers = csr_array((np.ones(len(who)), (who, slot)), (len(first), levels.sum()))
        tally = np.maximum(np.bincount(slot, minlength=levels.sum()), 1)
        usual = (np.bincount(slot, base, levels.sum()) / tally)[:, None] + 1e-12
        prior = np.repeat(_prior(levels), levels)[:, None]
        conditions, began = np.unique(steps.condition[first], return_inverse=True)
        arms = csr_array((np.ones(len(first)), (began, np.arange(len(first)))))
        membership = _normalised(
            generator(seed, "types").normal(size=(len(first), sizes.sum())), sizes
        )
        # scikit-learn has no mixture of categoricals. Its k-means, tried in place of this EM, loses
        # all that types gain on held-out people of polis, and a seventh on belief-correction.
        for done in range(PASSES + 1):
            counts = answers.T @ membership
            overall = _normalised(np.log(membership.sum(axis=0, keepdims=True) + 0.5), sizes)
            shares = _normalised(np.log(arms @ membership + overall), sizes)
            totals = np.repeat(np.add.reduceat(counts, offsets), levels, axis=0)
            fit = answers @ np.log((counts + prior * usual) / (totals + prior))
            # Starting soft lets the types settle on what many people share.
            membership = _normalised(fit * min(1, (done + 2) / 12) + np.log(shares[began]), sizes)
        shares = np.vstack([shares, overall])
        slopes = _slopes(np.nan_to_num(steps.traits[first]), membership, shares[began])
        return cls(sizes, shape, keys, offsets, counts.round(2), conditions, shares, slopes)

    @cached_property
    def _totals(self) -> Floats:
        return np.vstack([np.add.reduceat(self.counts, self.offsets), 0 * self.counts[:1]])

    def likelihoods(self, steps: NodeRows, base: Floats) -> Floats:
        """The chance of each step's answer under each type."""
        key = find(self.keys, steps.shapes[:, self.shape])
        counts = self.counts.take(self.offsets[key] + steps.level, axis=0, mode="clip")
        counts[key < 0] = 0
        prior = _prior(steps.size)[:, None]
        return np.asarray((counts + prior * base[:, None]) / (self._totals[key] + prior))

    def posterior(
        self, conditions: Keys, traits: Floats, log_likelihood: Floats | float = 0.0
    ) -> Floats:
        """The chance of each type within its partition, from summed log likelihoods."""
        logs = np.log(self.shares)[find(self.conditions, conditions)] + log_likelihood
        if traits.shape[1]:
            given = share_given(~np.isnan(traits), (self.slopes[:-1] ** 2).sum(axis=1))
            logs += np.column_stack([np.nan_to_num(traits), given]) @ self.slopes
        return _normalised(logs, self.sizes)

    def chances(self, steps: NodeRows, weights: Floats, base: Floats) -> Floats:
        """The weighted sum of the types' probabilities, for steps of one size."""
        key, size = find(self.keys, steps.shapes[:, self.shape]), base.shape[1]
        prior = _prior(steps.size[0])
        weights = weights / (self._totals[key] + prior)
        chances = base * prior * weights.sum(axis=1, keepdims=True)
        for code, members in groups_of(key):
            if code >= 0:
                counts = self.counts.take(self.offsets[code] + np.arange(size), 0, mode="clip")
                chances[members] += weights[members] @ counts.T
        return np.asarray(chances)

    @classmethod
    def restore(cls, state: dict[str, Any], traits: int) -> "Types":
        sizes = checked(state["sizes"], np.int64, None)
        keys, conditions = (checked(state[n], np.uint64, None) for n in ("keys", "conditions"))
        offsets = checked(state["offsets"], np.int64, len(keys))
        counts = checked(state["counts"], np.float64, None, sizes.sum())
        shares = checked(state["shares"], np.float64, len(conditions) + 1, sizes.sum())
        slopes = checked(state["slopes"], np.float64, traits + 1, sizes.sum())
        if not (
            state["shape"] in range(SHAPES)
            and sizes.min() > 0
            and sizes.sum() <= 1000
            and 0 <= offsets.min() <= offsets.max() < len(counts)
            and counts.min() >= 0 < shares.min()
        ):
            raise ValueError("its types are out of range")
        return cls(sizes, int(state["shape"]), keys, offsets, counts, conditions, shares, slopes)


def partitions_for(people: int) -> Ints:
    return np.array([n for n in PARTITIONS if n * PEOPLE_PER_TYPE <= people], dtype=np.int64)


def _slopes(traits: Floats, membership: Floats, shares: Floats) -> Floats:
    """One step towards a softmax regression of people's types on their traits."""
    share = membership.mean(axis=0).clip(1e-6, 1 - 1e-6)
    reliability = (1 - (membership * (1 - membership)).mean(axis=0) / (share * (1 - share))).clip(
        0.05
    )
    slopes = regressions(traits, membership - shares, shares * reliability)
    return np.vstack([slopes, np.log(len(traits)) - logsumexp(traits @ slopes, axis=0)])


def _prior(levels: Ints) -> Floats:
    return PRIOR_ANSWERS * np.sqrt(levels / 2)


def _normalised(logs: Floats, sizes: Ints) -> Floats:
    starts = np.cumsum(sizes) - sizes
    weights = np.exp(logs - np.repeat(np.maximum.reduceat(logs, starts, axis=1), sizes, axis=1))
    return np.asarray(weights / np.repeat(np.add.reduceat(weights, starts, axis=1), sizes, axis=1))
