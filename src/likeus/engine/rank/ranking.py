"""Ranking agents: estimates with their errors, and the table that compares them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, numbers_in
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, nearest
from likeus.core.options import Options
from likeus.engine.standin import StandIn
from likeus.scoring.references import baselines
from likeus.stats.clusters import connected
from likeus.stats.estimates import CellAnswers, mean
from likeus.stats.resampling import jackknife, student
from likeus.stats.splitting import assign_folds

MEASURES = ("acceptance", "person_payoff", "agent_payoff")
MOST_UNLIKE = 0.1
"""An agent is marked if more of its messages than this are unlike the log's."""
_YES = ("accept", "accepted", "yes", "y", "true", "1", "agree", "cooperate", "buy", "click", "go")
Fit = Callable[[Decisions], StandIn]
"""Fits a fresh proxy."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """One agent's `MEASURES`, with NaN for any that does not apply.

    Errors are half-widths of 95% intervals. They add as squares, and `shared` has one row for
    each group of people, so that what two agents have in common cancels in their difference.
    """

    agent: str
    basis: str
    """observed, simulated, or conditioned (predicted within the logged conversations)."""
    value: Floats
    own: Floats
    shared: Floats
    description: str | None = None
    distance: float | None = None
    """From the logged agents. Above 1, it is further than any test of the model has reached."""
    limits: Floats | None = None
    """Low and high, where they are known better than from the errors."""
    simulated: Floats | None = None
    """The figures of free play, before any correction."""
    unlike: float = 0.0
    """The share of its messages that are unlike the log's."""

    def bounds(self) -> Floats:
        reach = np.sqrt(self.own**2 + (self.shared**2).sum(axis=0))
        return self.value + np.outer([-1, 1], reach) if self.limits is None else self.limits

    def minus(self, other: "Estimate") -> "Estimate":
        own, shared = np.hypot(self.own, other.own), self.shared - other.shared
        return Estimate(self.agent, self.basis, self.value - other.value, own, shared)


@dataclass(frozen=True, eq=False)
class AgentLog:
    """People's answers to one task, with each row's `MEASURES` and its group of people."""

    decisions: Decisions
    accepts: str | None
    measures: Floats
    units: Ints
    """Rows with the same number are not independent: one person's, or of people who met."""
    groups: Ints
    independent: bool = True
    """False if everyone met. `units` are then people, which gives estimates but no intervals."""

    @classmethod
    def of(cls, decisions: Decisions, accepts: str | None, groups: int, seed: int) -> "AgentLog":
        rows = decisions.rows
        if decisions.who.max() < 1:
            raise InputError("Ranking needs the answers of at least two people.")
        cluster = connected(rows, decisions.who)
        several = bool(cluster.max())
        units = cluster[decisions.who] if several else decisions.who
        group = assign_folds(units, groups, seed, "fold")
        measures = measures_of(rows, accepts).to_numpy()
        return cls(decisions, accepts, measures, units, group, several)

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def conditions(self) -> list[str]:
        """The baseline first: in the study's order, or else any control and then the log's."""
        return baselines(None, self.decisions.rulebook, self.decisions.rows)

    def under(self, condition: str) -> Bools:
        return self.decisions.rows["condition"].eq_missing(condition).to_numpy()

    def mean(self, rows: Bools) -> Floats:
        known = ~np.isnan(self.measures[rows]) * self.decisions.weights[rows, None]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(self.measures[rows] * known, axis=0) / known.sum(axis=0))

    def means_without_each_group(self, rows: Bools) -> Floats:
        return np.array([self.mean(rows & (self.groups != g)) for g in range(self.count)])

    def observed(self, agent: str, rows: Bools, description: str | None = None) -> Estimate:
        value = self.mean(rows)
        limits = self._limits(rows)
        shared = jackknife(self.means_without_each_group(rows))
        # Leaving out groups says nothing of counts, or of answers that all agree.
        counted = self.decisions.rows["weight"].filter(rows).is_not_null().any()
        blind = counted | ~(np.abs(shared).max(axis=0) > 1e-12)
        # An agent that met only some of the groups has fewer degrees of freedom than the log.
        met = max(len(np.unique(self.groups[rows])), 2)
        few, many = (student(n - 1) ** 2 * (1 - 1 / n) for n in (met, self.count))
        lacking = max(few / many - 1, 0)
        own = np.sqrt(lacking * (shared**2).sum(axis=0))
        own = np.where(blind, np.abs(limits - value).max(axis=0), own)
        return Estimate(
            agent, "observed", value, own, np.where(blind, 0, shared), description, None, limits
        )

    def _limits(self, rows: Bools) -> Floats:
        counted = self.decisions.rows["weight"].is_not_null().to_numpy()
        units = np.where(counted, self.units.max() + 1 + np.arange(len(rows)), self.units)
        counts = np.ones(units.max() + 1)
        counts[units] = self.decisions.weights
        limits = np.full((2, len(MEASURES)), np.nan)
        for place, answers in enumerate(np.where(rows, self.measures.T, np.nan)):
            if not np.isnan(answers).all():
                share = MEASURES[place] == "acceptance"
                sample = CellAnswers(answers, answers * np.nan, units, counts, share)
                found = mean(sample)
                limits[:, place] = found.low, found.high
        return limits


def measures_of(rows: pl.DataFrame, accepts: str | None) -> pl.DataFrame:
    accepted = (rows["choice"] == accepts) if accepts else pl.repeat(None, rows.height, eager=True)
    values = (
        accepted.cast(pl.Float64).fill_null(np.nan).to_numpy(),
        numbers_in(rows, "outcome_payoff"),
        numbers_in(rows, "outcome_agent_payoff"),
    )
    return pl.DataFrame(dict(zip(MEASURES, values, strict=True)))


def accepted_option(option_sets: Sequence[Options], named: str | None) -> str | None:
    """The answer that counts as acceptance: the one named, or the only one that sounds like it."""
    labels = {label for options in option_sets for label in options.labels}
    if named is None:
        likely = [label for label in labels if label.casefold() in _YES]
        return likely[0] if len(likely) == 1 and len(labels) <= 3 else None
    for options in option_sets:
        if (place := options.index(named)) >= 0:
            return options.labels[place]
    raise InputError(f"--accept: nobody could answer '{named}'. {nearest(named, labels)}")


def next_error(errors: Floats) -> Floats:
    """The half-width that holds one more error like these, 95 times in 100."""
    counts = np.isfinite(errors).sum(axis=0)
    with np.errstate(invalid="ignore"):
        typical = np.sqrt(np.nansum(errors**2, axis=0) / counts)
    return np.asarray(typical * student(np.maximum(counts, 1)))


def corrected(values: Floats, simulated: Floats, real: Floats) -> tuple[Floats, Floats]:
    """Values moved along the line from simulated figures to real ones, and their half-widths."""
    count, centre = len(real), simulated.mean()
    spread = ((simulated - centre) ** 2).sum()
    slope = (simulated - centre) @ real / spread
    misses = real - real.mean() - slope * (simulated - centre)
    leverage = 1 + 1 / count + (values - centre) ** 2 / spread
    reach = student(count - 2) * np.sqrt(misses @ misses / (count - 2) * leverage)
    return real.mean() + slope * (values - centre), reach


def _ranges(values: Floats, log: AgentLog | None) -> tuple[Floats, Floats]:
    """What each measure can be. An estimate beyond the log's payoffs shows that others exist."""
    least, most = np.array([[0, -np.inf, -np.inf], [1, np.inf, np.inf]])
    if log is None:
        return least, most
    for place in (1, 2):
        paid = log.measures[:, 1 if np.isnan(log.measures[:, place]).all() else place]
        paid, own = paid[~np.isnan(paid)], values[:, place]
        if len(np.unique(paid)) > 1 and not ((own < paid.min()) | (own > paid.max())).any():
            least[place], most[place] = paid.min(), paid.max()
    return least, most


def ranking(
    estimates: Sequence[Estimate], baseline: str | None, log: AgentLog | None
) -> pl.DataFrame:
    """One row for each agent, best first by the first measure that applies.

    Intervals end at the least and greatest payoffs in `log`, if it is of the same game.
    """
    base = next((estimate for estimate in estimates if estimate.agent == baseline), None)
    table: dict[str, object] = {"agent": [estimate.agent for estimate in estimates]}
    own = np.array([[e.value, *e.bounds()] for e in estimates])
    least, most = _ranges(own[:, 0], log)
    own = own.clip(least, most)
    versions = {"": own}
    if base is not None:
        gaps = (estimate.minus(base) for estimate in estimates)
        differences = np.array([[gap.value, *gap.bounds()] for gap in gaps])
        versions["_difference"] = differences.clip(least - most, most - least)
        versions["_difference"][list(estimates).index(base)] = np.nan
    applying = np.flatnonzero(np.isfinite(own[:, 0]).any(axis=0))
    if not len(applying):
        raise InputError("There is nothing to rank by. Name the answer to count with --accept.")
    for place in applying:
        for suffix, figures in versions.items():
            for end, values in zip(("", "_low", "_high"), figures[:, :, place].T, strict=True):
                table[f"{MEASURES[place]}{suffix}{end}"] = pl.Series(values, nan_to_null=True)
    return (
        pl.DataFrame(table)
        .with_columns(
            baseline=pl.col("agent").eq_missing(baseline),
            basis=pl.Series([estimate.basis for estimate in estimates]),
            distance=pl.Series([estimate.distance for estimate in estimates], dtype=pl.Float64),
            description=pl.Series([e.description for e in estimates], dtype=pl.String),
        )
        .with_columns(unlike_data=pl.Series([e.unlike > MOST_UNLIKE for e in estimates]))
        .with_columns(far=(pl.col("distance") > 1).fill_null(False) | pl.col("unlike_data"))
        .sort(MEASURES[applying[0]], descending=True, nulls_last=True, maintain_order=True)
    )
