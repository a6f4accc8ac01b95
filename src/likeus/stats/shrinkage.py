"""A regression in which each term is shrunk as far as its own evidence warrants.

Each term has Zellner's g-prior, with log(1 + g) uniform: it is nearly flat, so that a clear effect
is kept whole, and an unclear one loses a third or more.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.stats.mixture import posterior

_LOST = np.geomspace(1e-4, 1, 81)
"""The values of 1 / (1 + g)."""
SWEEPS = 8
IMAGINED_GROUPS = 2
IMAGINED_CORRELATION = 0.3
"""Of people in one group. It matters only where the groups are too few to show their spread."""


@dataclass(frozen=True)
class Term:
    columns: Floats
    plausibility: float = 1
    """The chance, before any data, that it matters at all."""


@dataclass(frozen=True)
class Clusters:
    """For each row: how many answers it counts, and the numbers of its person and its group."""

    counts: Floats
    person: Ints
    group: Ints

    def variance(self, scores: Floats) -> float:
        """The variance of a column's sum of `scores`, in the mean over the columns."""
        rank = scores.shape[1]
        (by_person, people), (by_group, groups) = (
            (sum((np.bincount(unit, s) ** 2).sum() for s in scores.T) / rank, len(np.unique(unit)))
            for unit in (self.person, self.group)
        )
        answers = people * float(self.counts.mean())
        by_person *= answers / max(answers - rank - 1, 1)
        if groups == people:
            return float(by_person)
        spare = max(groups - rank - 1, 0)
        imagined = IMAGINED_GROUPS * by_person * (1 + IMAGINED_CORRELATION * (people / groups - 1))
        return float((by_group * groups * bool(spare) + imagined) / (spare + IMAGINED_GROUPS))


def shrunk_fits(values: Floats, terms: Sequence[Term], clusters: Clusters) -> tuple[Floats, Floats]:
    """What each term adds to each row's mean, and the share of its effect that it kept."""
    from scipy.linalg import orth

    root = np.sqrt(clusters.counts)
    bases = [orth(term.columns * root[:, None], rcond=1e-8) for term in terms]
    fits, kept = np.zeros((len(terms), len(values))), np.zeros(len(terms))
    left = values.astype(np.float64)
    for _ in range(SWEEPS):
        for place, (term, basis) in enumerate(zip(terms, bases, strict=True)):
            if rank := basis.shape[1]:
                left += fits[place]
                effect = basis.T @ (root * left)
                whole = basis @ effect / root
                variance = clusters.variance(basis * (left - whole)[:, None])
                kept[place] = share_kept(effect @ effect / (variance + 1e-12), rank, term)
                fits[place] = kept[place] * whole
                left -= fits[place]
    return fits, kept


def share_kept(chi_square: float, rank: int, term: Term) -> float:
    """The posterior mean of g / (1 + g)."""
    evidence = rank / 2 * np.log(_LOST) - _LOST * chi_square / 2
    prior = np.full(len(_LOST), term.plausibility / len(_LOST))
    prior[-1] += 1 - term.plausibility
    return float(1 - posterior(evidence[None], prior)[0] @ _LOST)
