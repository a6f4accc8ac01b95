"""From people's answers and each proxy's, to a scorecard."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.columns import CELL, HUMAN, UNNAMED_TASK
from likeus.core.errors import InputError, first_few
from likeus.core.words import plural
from likeus.scoring import trust, verdicts
from likeus.scoring.answers.forecast import SCORES, Forecast
from likeus.scoring.answers.matching import Matching, match
from likeus.scoring.answers.sample import Sample
from likeus.scoring.figures import distributions, doubts, patterns
from likeus.scoring.figures.bootstrap import Bootstrapped, Resampled, Side, finite, people_in
from likeus.scoring.figures.individuals import Individuals
from likeus.scoring.scorecard import RECORD, UNORDERED, Scorecard
from likeus.stats.clusters import numbered

MOST_PAIRED_FIGURES = 5_000
MOST_UNUSED_NAMED = 10
_PAIRED = (*distributions.DISTANCES, *SCORES)


@dataclass(frozen=True, eq=False)
class Entry:
    """What one proxy gave: answers of its own, predictions of people's, or both."""

    name: str
    answers: Sample | None = None
    forecast: Forecast | None = None
    simulated: bool = True
    among: Bools | None = None
    """The human rows that its answers are compared with; by default all."""
    fitted: Bools | None = None
    """Those of them that its answers rest on."""
    marks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=trust.SCHEMA))
    """What was known beforehand of how far to trust it, cell by cell."""


@dataclass(frozen=True, eq=False)
class _Figures:
    """One proxy's metrics over some cells, kept for pairing."""

    proxy: str
    cells: pl.DataFrame
    measured: dict[str, Bootstrapped]
    answers: Floats
    people: Floats


@dataclass(eq=False)
class Comparison:
    """Add each proxy's entry, and then take the scorecard."""

    humans: Sample
    weights: Floats
    """How many answers each human row stands for."""
    history: Callable[[], Ints]
    """Gives the number of earlier answers behind each human row."""
    unanswered: pl.DataFrame
    """How many answers people were `asked` and left `missing`, by cell."""
    margin: float | None = None
    baselines: Sequence[str] = ()
    seed: int = 0
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        cells = len(numbered(self.humans.kinds, CELL)[0])
        self.draws = 1000 if cells <= 100 else 400 if cells <= 2000 else 200
        self._people = Resampled(self.humans, self.draws, self.seed, "people")
        self._individuals = Individuals(self._people, self.weights)
        self._tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._figures: list[_Figures] = []
        self._unmatched: list[str] = []
        self._gaps: list[str] = []
        self._distances: list[tuple[Entry, _Figures]] = []
        self._count_missing(Entry(HUMAN, simulated=False), self.unanswered)

    def add(self, entry: Entry) -> None:
        entry = replace(entry, marks=trust.matched(entry.marks, self.humans.kinds))
        before = len(self._tables["scores"])
        if entry.answers is not None:
            self._count_missing(entry, doubts.asked_of(entry.answers))
            people = self._people
            if entry.among is not None and not entry.among.all():
                people = replace(people, sample=self.humans.reweighted(self.weights * entry.among))
            if (matching := match(people.sample, entry.answers)) is not None:
                self._compare(entry, people, entry.answers, matching)
            else:
                self._unmatched.append(_nothing_in_common(entry, entry.answers, self.humans))
        if entry.forecast is not None:
            self._predict(entry, entry.forecast)
        if entry.simulated and (scored := self._tables["scores"][before:]):
            cells = pl.concat(part.select(CELL) for part in scored)
            self._keep("trust", entry, trust.by_task(trust.matched(entry.marks, cells), entry.name))

    def scorecard(self) -> Scorecard:
        if not self._tables["scores"]:
            raise InputError(" ".join(self._unmatched))
        for first, second in combinations(self._figures, 2):
            self._tables["differences"] += _differences(first, second, len(self._figures))
        self._overall()
        tables = {
            name: pl.concat(parts, how="diagonal_relaxed")
            for name, parts in self._tables.items()
            if parts
        }
        for name in ("scores", "pooled"):
            rows = pl.concat(
                [pl.DataFrame(schema=RECORD), *self._tables[name]], how="diagonal_relaxed"
            )
            tables[name] = rows.select(*RECORD)
        settings = {"margin": self.margin, "seed": self.seed, "draws": self.draws}
        warnings = (*self.warnings, *verdicts.explained(tables["scores"]), *self._unmatched)
        told = {"warnings": (*warnings, *self._gaps), "gaps": (*self._gaps,)}
        return Scorecard(**tables, **told, settings=settings)  # type: ignore[arg-type]

    def _overall(self) -> None:
        every = pl.concat([pl.DataFrame(), *(f.cells for _, f in self._distances)], how="diagonal")
        if every.is_empty():
            return
        shared = every.select(pl.len().over(CELL) == len(self._distances)).to_series().to_numpy()
        ends = np.cumsum([figures.cells.height for _, figures in self._distances])
        for (entry, figures), own in zip(self._distances, np.split(shared, ends[:-1]), strict=True):
            ordered = np.isfinite(figures.measured["wasserstein"].value)
            for flag, metric in product(np.unique(own), distributions.DISTANCES):
                cells = np.flatnonzero((own == flag) & (ordered == (metric == "wasserstein")))
                if not len(cells):
                    continue
                mean = figures.measured[metric].take(cells)
                mean = mean.pooled(np.zeros_like(cells), 1) if len(cells) > 1 else mean
                about = pl.DataFrame({"shared": bool(flag), "cells": len(cells)})
                records = mean.records(metric, about)
                records = _without_floor(records, figures.people[cells].max() < 2)
                flattered = mean.doubts is not None and bool(mean.doubts[0, 0] > 0)
                self._keep("overall", entry, records.with_columns(flattered=flattered))

    def _keep(self, table: str, entry: Entry, rows: pl.DataFrame) -> None:
        if rows.height:
            if table in ("scores", "pooled"):
                rows = trust.with_validated(rows, entry.marks, pooled=table == "pooled")
                rows = _without_floor(rows, pl.col("people") < 2)
            named = rows.select(pl.lit(entry.name).alias("proxy"), pl.all())
            self._tables[table].append(named.with_columns(simulated=entry.simulated))

    def _compare(
        self, entry: Entry, people: Resampled, answers: Sample, matching: Matching
    ) -> None:
        count = matching.cells.height
        human = Side(people, matching.human, count)
        own = Resampled(answers, self.draws, self.seed, f"proxy {entry.name}")
        proxy = Side(own, matching.proxy, count)
        measured = distributions.compare(matching, human, proxy, self.margin)
        histograms = distributions.histograms(matching, people.sample, answers)
        means = measured.pop(distributions.HUMAN_MEAN), measured.pop(distributions.PROXY_MEAN)
        found = doubts.by_distance((human, proxy), means, entry.fitted, self.unanswered)
        measured |= {name: replace(measured[name], doubts=found[name]) for name in found}
        self._keep("histograms", entry, histograms)
        self._keep("means", entry, patterns.means(matching, *means))
        if (by_round := patterns.curves(matching, human, proxy)) is not None:
            measured["round_gap"] = by_round[0]
            self._keep("rounds", entry, by_round[1])
        effect_gap, effects = patterns.effects(matching, *means, self.baselines)
        self._keep("effects", entry, trust.with_expected(effects, entry.marks))
        spread = patterns.spread(matching, human, proxy, np.arange(count), count)
        cells = matching.cells.drop("home").with_columns(**_sizes(human, proxy, None, count))
        for metric, figures in (measured | spread | {"effect_gap": effect_gap}).items():
            records = figures.records(metric, cells)
            if metric == "unused_options":
                records = records.join(_unused(histograms), CELL, "left", nulls_equal=True)
            self._keep("scores", entry, records)
        for pools, pool in patterns.pools_of(cells):
            size = pools.height
            if size == count:
                continue
            marks = matching.cells.group_by(pool=pl.Series(pool)).agg(
                pl.col("conditioned").any(), pl.col("missing").sum()
            )
            pools = pools.hstack(marks.sort("pool").drop("pool"))
            pools = pools.with_columns(**_sizes(human, proxy, pool, size))
            pooled = {metric: figures.pooled(pool, size) for metric, figures in measured.items()}
            pooled[UNORDERED] = _unordered(measured, pool, size)
            if pools["task"][0] is not None:
                pooled["mean_correlation"] = patterns.correlation(*means, pool, size)
                several = np.where(np.bincount(pool) > 1, 1.0, np.nan)
                for metric, figures in patterns.spread(matching, human, proxy, pool, size).items():
                    pooled[metric] = replace(figures, value=figures.value * several)
            for metric, figures in pooled.items():
                self._keep("pooled", entry, figures.records(metric, pools))
        paired = {metric: measured[metric] for metric in distributions.DISTANCES}
        self._figures.append(
            _Figures(entry.name, cells.select(CELL), paired, human.answers, human.people)
        )
        self._distances.append((entry, self._figures[-1]))
        self._gaps += _lacking(entry, matching, people.sample)
        self.warnings += matching.remarks

    def _predict(self, entry: Entry, forecast: Forecast) -> None:
        people = self._individuals
        measured = people.measure(forecast)
        sizes = people.sizes(forecast, people.cell, people.cells.height)
        cells = people.cells.with_columns(**sizes, conditioned=False)
        for metric, figures in measured.items():
            self._keep("scores", entry, figures.records(metric, cells))
        for pools, pool in patterns.pools_of(cells):
            size, group = pools.height, pool[people.cell]
            if size == cells.height:
                continue
            pools = pools.with_columns(**people.sizes(forecast, group, size), conditioned=False)
            pooled = {metric: figures.pooled(pool, size) for metric, figures in measured.items()}
            # Pooled over answers, because a mean of small cells' errors would be mostly bias.
            whole = people.calibration(forecast, group, size)
            several = np.isfinite(pooled["calibration_error"].value)
            pooled["calibration_error"] = replace(
                whole, value=np.where(several, whole.value, np.nan)
            )
            for metric, figures in pooled.items():
                self._keep("pooled", entry, figures.records(metric, pools))
        self._keep("calibration", entry, people.reliability(forecast))
        if len(self.humans.who) > len(self.humans.headcount) and (lengths := self.history()).any():
            self._keep("history", entry, people.by_history(forecast, lengths))
        counts = (sizes[name].to_numpy() for name in ("answers", "people"))
        self._figures.append(_Figures(entry.name, people.cells, measured, *counts))
        if forecast.outside:
            self.warnings.append(
                f"{forecast.outside:,.0f} of people's answers {plural(forecast.outside, 'is')} not "
                f"among the options that {entry.name} predicts. Each counts as a probability of "
                "one in a million."
            )

    def _count_missing(self, entry: Entry, cells: pl.DataFrame) -> None:
        counts = cells.group_by("task", "condition", maintain_order=True).agg(
            pl.col("asked", "missing").sum()
        )
        if not counts["missing"].sum():
            return
        self._keep("missing", entry, counts)
        rate = pl.col("missing") / pl.col("asked")
        worst = counts.filter(rate > 0).sort(rate, descending=True, maintain_order=True).head(4)
        told = "; ".join(
            f"{lacking:,.0f} of {asked:,.0f} in {', '.join(filter(None, where))}"
            for *where, asked, lacking in worst.rows()
        )
        who = "People" if entry.name == HUMAN else entry.name
        self._gaps.append(f"{who} left answers missing ({told}). The figures rest on the others.")


def _sizes(human: Side, proxy: Side, pool: Ints | None, pools: int) -> dict[str, pl.Series]:
    """How many people and answers each side has; empty for an exact distribution."""
    found = {}
    for prefix, side in (("", human), ("proxy_", proxy)):
        people, answers = side.people, side.answers
        if pool is not None:
            sample, rows = side.of.sample, side.gather(pool[side["cell"]], pools)
            # A side that has no conditions serves several cells with the same answers.
            by_person = (rows > 0) @ sample.counts
            people, answers = people_in(by_person, sample), by_person.sum(axis=1)
        found[f"{prefix}people"] = np.where(people > 0, people, np.nan)
        found[f"{prefix}answers"] = np.where(people > 0, answers, np.nan)
    return finite(found)


def _unordered(measured: dict[str, Bootstrapped], pool: Ints, pools: int) -> Bootstrapped:
    """In a pool of both kinds, the cells that the mean Wasserstein distance leaves out."""
    ordered, variation = np.isfinite(measured["wasserstein"].value), measured["total_variation"]
    used = ~ordered & (np.bincount(pool, ordered, pools) > 0)[pool]
    return replace(variation, value=np.where(used, variation.value, np.nan)).pooled(pool, pools)


def _without_floor(records: pl.DataFrame, alone: pl.Expr | bool) -> pl.DataFrame:
    """One person cannot show how far other people would be."""
    return records.with_columns(floor=pl.when(alone).then(None).otherwise("floor"))


def _unused(histograms: pl.DataFrame) -> pl.DataFrame:
    unused = histograms.filter(pl.col("share") < 1e-9, pl.col("people") > 0)
    commonest = pl.col("option").sort_by("people", descending=True, maintain_order=True)
    return unused.group_by(CELL).agg(options=commonest.head(MOST_UNUSED_NAMED))


def _differences(first: _Figures, second: _Figures, entries: int) -> Iterator[pl.DataFrame]:
    """Only where both were compared with equally many of people's answers."""
    metrics = [name for name in _PAIRED if name in first.measured and name in second.measured]
    if not metrics:
        return
    shared = first.cells.with_row_index("first").join(
        second.cells.with_row_index("second"), CELL, nulls_equal=True, maintain_order="left"
    )
    ours, theirs = (shared[side].to_numpy() for side in ("first", "second"))
    # Play can stop short of people's longest games; predictions must be of the very same rows.
    slack = 0.1 if metrics[0] in distributions.DISTANCES else 1e-9
    same = np.isclose(first.answers[ours], second.answers[theirs], rtol=slack)
    cells = shared.filter(same).select(CELL)
    for metric in metrics if cells.height else ():
        one, two = (
            first.measured[metric].take(ours[same]),
            second.measured[metric].take(theirs[same]),
        )
        gap = one.minus(two)
        levels = [
            (one.pooled(pool, pools.height).minus(two.pooled(pool, pools.height)), pools, True)
            for pools, pool in patterns.pools_of(cells)
        ]
        if cells.height * entries**2 <= MOST_PAIRED_FIGURES or cells.height <= 50:
            levels.insert(0, (gap, cells, False))
        for figures, where, pooled in levels:
            named = where.select(
                pl.lit(first.proxy).alias("proxy"), pl.lit(second.proxy).alias("other"), *CELL
            )
            records = figures.records(metric, named.with_columns(pooled=pooled))
            yield records.drop("baseline", "floor", "margin", "verdict", "withheld")


def _lacking(entry: Entry, matching: Matching, humans: Sample) -> Iterator[str]:
    lacking = humans.kinds.filter(pl.col("n") > 0).select(CELL)
    lacking = lacking.unique(maintain_order=True).with_row_index("home")
    lacking = lacking.join(matching.cells.select("home"), "home", "anti", maintain_order="left")
    if lacking.height:
        # A task that it lacks altogether is named once.
        partly = pl.col("task").is_in(matching.cells["task"].unique().to_list())
        lacking = lacking.with_columns(pl.when(partly).then(name) for name in CELL[1:])
        yield f"{entry.name} has no answers for {_listed(lacking)}."


def _nothing_in_common(entry: Entry, answers: Sample, humans: Sample) -> str:
    given = answers.kinds.drop_nulls("label")
    if given.is_empty():
        return f"{entry.name} gave no answers."
    advice = "The task, role, condition and item must have the same names."
    for unnamed, other in ((humans.kinds, given), (given, humans.kinds)):
        if (unnamed["task"] == UNNAMED_TASK).all() and other["task"][0] != UNNAMED_TASK:
            advice = f"One table names no task. Pass --task {other['task'][0]}."
    return (
        f"{entry.name} cannot be compared: it answered {_listed(given)}, and people answered "
        f"{_listed(humans.kinds)}. {advice}"
    )


def _listed(cells: pl.DataFrame) -> str:
    rows: Sequence[tuple[str | None, ...]] = cells.select(CELL).unique(maintain_order=True).rows()
    return first_few((" / ".join(filter(None, row)) for row in rows), between="; ")
