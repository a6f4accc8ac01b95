"""A table's comparisons under a named test: which conditions enter, and each unit's figure."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from likeus.core.arrays import Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.scoring.effects.contrasts import UNKNOWN, Contrast, limited_by_pilot, with_test
from likeus.scoring.effects.measures import Outcome, outcomes
from likeus.scoring.effects.summary import MEAN, Cell, EffectEstimate, Summary
from likeus.scoring.planning.goal import Goal
from likeus.scoring.planning.own_test import own_power
from likeus.stats.clusters import codes_of
from likeus.stats.power.formulas import TwoArms
from likeus.stats.power.samples import SMOOTHED_BELOW, UnitSample
from likeus.stats.power.simulation import RANK_TESTS, REGRESSION, SimulatedPower
from likeus.stats.power.sizes import Power, quantile_grid
from likeus.stats.resampling import student

Signs = dict[str | None, int]
"""How each condition enters an effect."""
BLOCKS = 40
MANY_TIES = 0.01
CHANCE_IMBALANCE = 0.1


@dataclass(frozen=True)
class Analysis:
    """One source's answers, to be analysed as `goal` says."""

    answers: Decisions
    units: Ints
    """For each row, a number that independent people or groups do not share."""
    order: Sequence[str]
    """Conditions, the baseline first."""
    goal: Goal
    pilot: Mapping[Cell, Summary]
    study: bool = False
    """The same stand-ins played every condition, and those in other roles count as people too."""

    def contrasts(self) -> Iterator[tuple[dict[str, Any], Contrast]]:
        refusals: list[Unsuited | None] = []
        for outcome in outcomes(self.answers):
            if not outcome.is_named(self.goal.measure):
                continue
            try:
                cells, span = self._cells(outcome)
                found = [self._contrast(outcome, cells, s, span) for s in self._signs(cells)]
            except Unsuited as refusal:
                refusals.append(refusal)
                continue
            refusals.append(None)
            yield from found
            if found and callable(self.goal.test):
                return
        if refusals and None not in refusals:
            raise Unsuited(str(refusals[0]))

    def _cells(self, outcome: Outcome) -> tuple[pl.DataFrame, float]:
        """Each unit's `value` in each condition, and the rounds from the first to the last."""
        at = outcome.positions
        rows = self.answers.rows.select("condition", "round")[at].with_columns(
            unit=self.units[at],
            who=self.answers.who[at],
            weight=self.answers.weights[at],
            value=pl.Series(outcome.values).fill_nan(None),
        )
        rows, value, span = rows.drop_nulls("value"), pl.col("value").mean(), 1.0
        if self.goal.test == "trend":
            rows = rows.drop_nulls("round").filter(
                pl.col("round").n_unique().over("unit", "condition") > 1
            )
            if rows.is_empty():
                raise Unsuited("A trend needs answers in two rounds or more, as with rounds = 10.")
            value = pl.cov("round", "value") / pl.col("round").var()
            span = float(np.ptp(rows["round"].to_numpy()))
        cells = rows.group_by("unit", "condition", maintain_order=True).agg(
            value=value, count=pl.len(), weight=pl.first("weight"), people=pl.n_unique("who")
        )
        return cells, span

    def _signs(self, cells: pl.DataFrame) -> list[Signs]:
        present, test = set(cells["condition"]), self.goal.test
        names = [name for name in self.order if name in present]
        # A survey's own arms have no baseline, and its first may lack the question.
        stated = self.goal.baseline or (self.study and self.answers.rulebook.conditions)
        if stated and self.order and names[:1] != [self.order[0]]:
            return []
        if test == "interaction":
            return [self._two_by_two(names)]
        if len(names) < 2:
            if self.study and len(self.order) > 1:
                raise Unsuited("The conditions have no question in common.")
            return [{names[0] if names else None: 1}]
        if callable(test):
            return [{name: (name == names[-1]) - (name == names[0]) for name in names[::-1]}]
        return [{name: 1, names[0]: -1} for name in names[1:]]

    def _two_by_two(self, names: Sequence[str]) -> Signs:
        """The baseline's opposite differs from it in both parameters, or in both parts of its name.

        Where neither tells, it is the last.
        """
        if len(names) != 4:
            raise Unsuited(
                f"An interaction needs four conditions, two by two, and there are {len(names)}. "
                "For condition by round use --test trend, and for any other your own function."
            )
        rules, rows = self.answers.rulebook, self.answers.rows
        firsts = rows.unique(["condition", "task"], keep="first", maintain_order=True).to_dicts()
        settings = {
            name: [
                rules.variant(row).recorded_parameters()
                for row in firsts
                if row["condition"] == name
            ]
            for name in names
        }
        words = {name: re.split(r"[\W_]+", name) for name in names}
        grid = {len(parts) for parts in words.values()} == {2}
        grid = grid and len({word for parts in words.values() for word in enumerate(parts)}) == 4

        def distance(name: str) -> tuple[int, int]:
            pairs = zip(settings[name], settings[names[0]], strict=False)
            differing = {key for a, b in pairs for key in a | b if a.get(key) != b.get(key)}
            return grid and sum(map(str.__ne__, words[name], words[names[0]])), len(differing) > 1

        opposite = max(names[:0:-1], key=distance)
        first, second = (name for name in names[1:] if name != opposite)
        return {opposite: 1, first: -1, second: -1, names[0]: 1}

    def _contrast(
        self, outcome: Outcome, cells: pl.DataFrame, signs: Signs, span: float
    ) -> tuple[dict[str, Any], Contrast]:
        goal, names = self.goal, [*signs]
        tables = _arms(cells, names)
        paired = len(tables) < len(names)
        columns = [[*signs.values()]] if paired else [[sign] for sign in signs.values()]
        samples = [self._sample(t, own) for t, own in zip(tables, columns, strict=True)]
        met = [names] if paired else [[name] for name in names]
        sizes, members = zip(*map(self._people, tables, met), strict=True)
        if paired and self.study:
            # Each order of the conditions begins with another, and a study balances the orders.
            first = (
                tables[0]
                .select("unit")
                .join(cells.unique("unit", keep="first"), "unit", maintain_order="left")
            )
            samples = [replace(samples[0], strata=codes_of(first["condition"]))]
        alone = len(names) == 1 and goal.test != "trend"
        effect = UNKNOWN if alone else self._effect(samples)
        if alone and not callable(goal.test):
            # The study to come has a second arm like this one.
            samples, sizes = [samples[0], replace(samples[0], signs=-samples[0].signs)], sizes * 2
        sds = tuple(sample.sd for sample in samples) * (2 if len(samples) == 1 else 1)
        plain = TwoArms(
            test="two-sample t" if len(samples) > 1 else "paired t",
            effect=effect.value,
            sds=sds,
            group_sizes=tuple(sizes),
        )
        freedom = sum(sample.weights.sum() - 1 for sample in samples[: len(names)])
        # People who are screened out make a unit dearer, and no larger.
        test = with_test(replace(plain, group_sizes=members)).test
        contrast = Contrast(
            replace(plain, test=test), effect, freedom, simulated=effect if self.study else None
        )
        if goal.test != "trend" and len(names) <= 2:
            arms = {name: self.pilot.get(outcome.cell(name), Summary()) for name in names}
            contrast = limited_by_pilot(contrast, arms, outcome.option or MEAN)
        design = simulated(contrast.design, samples, goal, outcome.share)
        if callable(goal.test):
            units = [table["unit"].to_numpy() for table in tables]
            design = own_power(design, goal, self.answers.rows, self.units, units)
        conditions: float = 1 if paired else max(cells["condition"].n_unique(), len(samples))
        if self.study and not paired:
            conditions = max(conditions, self._sets_of_people(names))
        named = {**outcome.question, "option": outcome.option, "condition": names[0]}
        named["baseline"] = names[-1] if len(names) > 1 else None
        return named, replace(
            contrast,
            design=design,
            arms=conditions,
            paired=paired,
            signs=signs,
            rounds=span,
            members=members * (len(samples) // len(members)),
        )

    def _sample(self, table: pl.DataFrame, signs: Sequence[int]) -> UnitSample:
        values = table.select("^value.*$").to_numpy().astype(np.float64)
        counts = table.select("^count.*$").to_numpy().astype(np.float64)
        counts = counts if self.goal.test == "regression" else np.ones_like(counts)
        return UnitSample(values, counts, np.array(signs, dtype=float), table["weight"].to_numpy())

    def _people(self, table: pl.DataFrame, conditions: Sequence[str | None]) -> tuple[float, float]:
        """How many people it takes to get one unit's answers, and how many a unit has."""
        if not self.study:
            size = float(np.average(table["people"], weights=table["weight"]))
            return size, size
        there = self.answers.rows["condition"].is_in([*conditions], nulls_equal=True).to_numpy()
        people, units = (len(np.unique(own[there])) for own in (self.answers.who, self.units))
        return people / table.height, people / units

    def _sets_of_people(self, conditions: Sequence[str | None]) -> float:
        """The whole study's people for each one in a condition, with those who never meet it."""
        met, who = self.answers.rows["condition"], self.answers.who
        each = [len(np.unique(who[met.eq_missing(name).to_numpy()])) for name in conditions]
        ratio, arms = len(np.unique(who)) / np.mean(each), met.drop_nulls().n_unique()
        return arms if abs(ratio - arms) < CHANCE_IMBALANCE * arms else float(ratio)

    def _effect(self, samples: Sequence[UnitSample]) -> EffectEstimate:
        value = sum(sample.level for sample in samples)
        counted = [sample for sample in samples if sample.signs.any()]
        error = math.sqrt(sum(s.sd**2 / s.weights.sum() for s in counted))
        freedom = sum(sample.weights.sum() - 1 for sample in counted)
        if self.study and min(len(sample.weights) for sample in samples) >= BLOCKS:
            # Each stretch of an arm has the same stand-ins as that of any other.
            parts = [np.array_split(np.arange(len(s.weights)), BLOCKS) for s in samples]
            levels = [[s.take(p).level for p in own] for s, own in zip(samples, parts, strict=True)]
            error, freedom = np.sum(levels, axis=0).std(ddof=1) / math.sqrt(BLOCKS), BLOCKS - 1
        value = 0.0 if abs(value) < 1e-12 * np.abs(samples[0].values).max() else value
        reach = student(freedom) * error if freedom >= 1 else math.nan
        return EffectEstimate(value, value - reach, value + reach, float(error), float(freedom))


class Unsuited(InputError):
    """This question cannot take the test, though another may."""


def _arms(cells: pl.DataFrame, names: Sequence[str | None]) -> list[pl.DataFrame]:
    """A table of units for each condition or, if most units met them all, one for all."""
    arms = [cells.filter(pl.col("condition").eq_missing(name)) for name in names]
    joined = arms[0]
    for place, arm in enumerate(arms[1:]):
        joined = joined.join(arm, "unit", suffix=f"_{place}", maintain_order="left")
    if len(arms) == 1 or 2 * joined.height <= pl.concat(arms)["unit"].n_unique():
        return arms
    return [joined.with_columns(people=pl.max_horizontal("^people.*$"))]


def normal_samples(sd: float) -> list[UnitSample]:
    """Two arms, for a plan with no table."""
    values = special.ndtri(quantile_grid(20_000))[:, None]
    ones = np.ones_like(values)
    return [
        UnitSample(sd * values / values.std(), ones, np.array([s]), ones[:, 0]) for s in (1, -1)
    ]


def simulated(
    plain: Power, samples: Sequence[UnitSample], goal: Goal, share: bool
) -> SimulatedPower:
    """The goal's test, on these samples, with the effect and the spread of a textbook test."""
    one = len(samples) == 1
    names = {
        "rank": RANK_TESTS[one],
        "regression": REGRESSION,
        "interaction": "interaction",
        "trend": "trend",
        "equivalence": "equivalence",
    }
    spread = math.sqrt(np.mean([sample.sd**2 for sample in samples]))
    yes_or_no = share and all(np.isin(sample.values, (0, 1)).all() for sample in samples)
    tilt = yes_or_no or (goal.test == "rank" and max(s.ties for s in samples) > MANY_TIES)
    few = min(sample.weights.sum() for sample in samples) < SMOOTHED_BELOW
    if not (tilt or callable(goal.test)):
        samples = [sample.smoothed() for sample in samples]
    if goal.test == "rank" and goal.effect and few and plain.test == "two-sample t":
        samples = _alike(samples, tilt)
    return SimulatedPower(
        test=names.get(str(goal.test), plain.test),
        effect=plain.effect,
        sds=plain.sds,
        group_sizes=plain.group_sizes,
        rate=-samples[1].level
        if yes_or_no and len(samples) == 2 and goal.test != "trend"
        else math.nan,
        samples=samples,
        tilt=tilt,
        margin=abs(goal.effect or 0) if goal.test == "equivalence" else None,
        stretch=plain.spread / spread if spread > 0 else 1.0,
        seed=goal.seed,
    )


def _alike(samples: Sequence[UnitSample], tilt: bool) -> list[UnitSample]:
    """Both arms with their pooled shape. Ranks would take a small pilot's noise for an effect."""
    first, second = samples
    by = -first.level - second.level
    first = (tilt and first.tilted(by)) or first.shifted(by)
    values, counts, weights = (
        np.concatenate([getattr(sample, name) for sample in (first, second)])
        for name in ("values", "counts", "weights")
    )
    return [UnitSample(values, counts, sample.signs, weights) for sample in samples]
