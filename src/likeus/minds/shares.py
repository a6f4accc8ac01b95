"""A sample's shares of types and means of traits, by nonparametric maximum likelihood.

Intervals are by profile likelihood: they hold every distribution of people over the candidates
that explains the answers nearly as well as the best. So they take in sampling error and all that
each person's answers leave open, and use no prior.
"""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.traits import Evidence, Trait
from likeus.stats.clusters import connected
from likeus.stats.mixture import fit_weights, posterior
from likeus.stats.resampling import student

STEPS = 120
LEAST_GROUPS = 5
"""Fewer say nothing of how alike a group's members are."""
AS_GOOD = 0.05
"""A loss of log-likelihood too small to choose between two values."""
WIDE = 0.15
"""If values as good span this share of the scale, and half the interval, none is given."""
SCHEMA = pl.Schema(
    {"trait": pl.String, "type": pl.String}
    | dict.fromkeys(("value", "low", "high"), pl.Float64)
    | {"people": pl.Int64}
)


def sample_figures(found: list[Evidence], decisions: Decisions) -> pl.DataFrame:
    """For each trait, among the people who could show it: its mean, and the share of each type."""
    groups = connected(decisions.rows, decisions.who)
    rows = []
    for evidence in found:
        for trait in (trait for trait in evidence.traits if trait.shown.any()):
            sample = _Sample(evidence, trait, groups)
            figures: dict[str | None, Floats] = {None: trait.values} if trait.margin is None else {}
            figures |= {name: 1.0 * (trait.type_of == i) for i, name in enumerate(trait.types)}
            rows += [
                (trait.name, name, *sample.mean(values), len(sample.pattern))
                for name, values in figures.items()
            ]
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(pl.col(pl.Float64).round(3))


class _Sample:
    def __init__(self, evidence: Evidence, trait: Trait, groups: Ints) -> None:
        shown = trait.shown[evidence.pattern]
        patterns, self.pattern = np.unique(evidence.pattern[shown], return_inverse=True)
        self.counts = np.bincount(self.pattern).astype(np.float64)
        self.groups = np.unique(groups[evidence.who[shown]], return_inverse=True)[1]
        logs = evidence.log_likelihood[patterns]
        logs = logs - logs.max(axis=1, keepdims=True)
        # Candidates that explain nobody count only as values that nobody here may have had.
        self.kept = logs.max(axis=0) > -5
        for codes in (trait.values, trait.type_of):
            self.kept[np.unique(codes, return_index=True)[1]] = True
        self.logs = np.ascontiguousarray(logs[:, self.kept], dtype=np.float32)
        self.likelihood = np.exp(logs[:, self.kept])
        start = evidence.prior[self.kept] / evidence.prior[self.kept].sum()
        self.best = fit_weights(self.logs, self.counts, start, 4 * STEPS)

    def mean(self, values: Floats) -> tuple[float | None, float, float]:
        """With its 95% interval. It is None where the answers only set bounds on it."""
        values = values[self.kept]
        losses = np.array([AS_GOOD, self._cutoff(values)])
        (least, low), (most, high) = -self._highest(-values, losses), self._highest(values, losses)
        bounded = most - least > max(0.5 * (high - low), WIDE * np.ptp(values))
        return None if bounded else float(self.best @ values), low + 0.0, high

    def _highest(self, values: Floats, losses: Floats) -> Floats:
        """The highest mean that costs no more than each loss of log-likelihood.

        Imagined people, who are explained better the higher the mean, pull it up. Fewer and fewer
        of them trace what each mean costs.
        """
        pull = np.log((values - values.min()) / (np.ptp(values) or 1) + 1e-3)
        logs, weights = np.vstack([self.logs, pull], dtype=np.float32), self.best
        means, costs, imagined = [values.max()], [np.inf], 8 * losses[1] * self.counts.sum() ** 0.5
        while costs[-1] > losses[0] and imagined > 1e-3:
            start = 0.9 * weights + 0.099 * self.best + 0.001 / len(weights)
            weights = fit_weights(logs, np.r_[self.counts, imagined], start, STEPS)
            explained = (self.likelihood @ self.best) / (self.likelihood @ weights)
            means.append(weights @ values)
            costs.append(min(max(self.counts @ np.log(explained), 1e-12), costs[-1]))
            imagined /= 2 if costs[-1] > losses[1] else 4
        # Near the best fit, a mean's distance grows as the root of its cost.
        centre = self.best @ values
        found = np.interp(np.sqrt(losses), np.sqrt([0, *costs[::-1]]), [centre, *means[::-1]])
        return np.asarray(np.maximum(found, centre))

    def _cutoff(self, values: Floats) -> float:
        """Half the usual chi-square, and more as far as people in a group are alike."""
        people, groups = len(self.pattern), self.groups.max() + 1
        square = student(max(people - 1, 1)) ** 2
        gaps = (posterior(self.logs, self.best) @ values)[self.pattern]
        gaps -= gaps.mean()
        if groups >= LEAST_GROUPS and gaps @ gaps > 1e-6:
            sums = np.bincount(self.groups, gaps)
            square = max(square, student(groups - 1) ** 2 * (sums @ sums) / (gaps @ gaps))
        return float(square / 2)
