"""Scoring stand-ins and recorded answers against people. Benchmarks call `evaluate` directly."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin
from likeus.core.progress import track
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.task import UnknownTask
from likeus.engine.evaluate.folds import FoldJob, FoldResult, run_fold
from likeus.engine.evaluate.people import (
    IS_HUMAN,
    Eligibility,
    Eligible,
    accompanied,
    same_answers,
    scripted,
    without_predictions,
)
from likeus.engine.evaluate.predicting import history_lengths
from likeus.engine.pilot.lengths import unstated_lengths
from likeus.engine.pilot.provenance import rosters_in, rosters_of
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.engine.workers import spread
from likeus.files.study import Study
from likeus.scoring import splits
from likeus.scoring.answers.forecast import Forecast, from_table
from likeus.scoring.answers.sample import Rows, Sample, learned_rules, with_lists
from likeus.scoring.compare import Comparison, Entry
from likeus.scoring.figures.doubts import unanswered
from likeus.scoring.references import baselines
from likeus.scoring.scorecard import Pictures, Scorecard
from likeus.scoring.trust import marks_in, worst

Answers = pl.DataFrame | Decisions | Rows
Mapper = Callable[[Callable[[FoldJob], FoldResult], list[FoldJob]], Iterable[FoldResult]]
_LEARNERS = ("learned", "auto")


@dataclass(frozen=True, kw_only=True)
class Method:
    """How to score. `likeus.score` describes each setting."""

    margin: float | None = None
    baseline: str | None = None
    people: int | None = None
    holdout: splits.Holdout | None = None
    folds: int | None = None
    seed: int = 0
    study: Study | None = None
    request: ProxyRequest = field(default_factory=ProxyRequest)
    mapper: Mapper = spread
    """Runs the folds, and gives their outcomes in order."""

    def __post_init__(self) -> None:
        if self.margin is not None and not (math.isfinite(self.margin) and 0 < self.margin <= 1):
            raise InputError(
                f"The margin is a share of the options' range, above 0 and at most 1, not "
                f"{self.margin:g}. For 5% of the range, give 0.05."
            )
        if self.people is not None and self.people < 1:
            raise InputError(f"The number of people must be at least 1, not {self.people}.")


def evaluate(
    table: Answers,
    proxies: Sequence[ProxyLike] = (),
    against: Mapping[str, Answers] | None = None,
    method: Method | None = None,
    label: str = "predictions",
) -> Scorecard:
    """Compare a table's human rows with its other sources, with other tables and with proxies.

    In `against`, human rows and predictions (`options` and `probs`) go by their table's name.
    `label` is that name for any predictions in `table` itself.
    """
    method = method or Method()
    standins = [stand_in(spec, method.request) for spec in proxies]
    given = _rows(table)
    run = _Run.of(given, standins, method)
    tables = [(name, _rows(rows)) for name, rows in (against or {}).items()]
    played = [standin.name for standin in standins]
    for entry in run.recorded(label, given, own=True):
        run.add(entry, label, played)
    for name, rows in tables:
        for entry in run.recorded(name, rows, own=False):
            run.add(entry, name, played)
    for spec, standin in zip(proxies, standins, strict=True):
        run.add(run.live(spec, standin), "played")
    if not run.names:
        raise InputError(
            f"{given.origin.name} holds only human answers, so there is nothing to compare. "
            "Add --proxy P, or --against TABLE."
        )
    card = run.comparison.scorecard()
    settings = card.settings | {"holdout": method.holdout, "baseline": method.baseline}
    return replace(card, methods=tuple(run.methods), settings=settings, pictures=run.pictures())


@dataclass(eq=False)
class _Run:
    method: Method
    humans: Rows
    """Every answered human row."""
    scored: Bools
    """Which are scored: all, but for the first stretch of a split by time."""
    stated: Rulebook
    rules: Rulebook
    """`stated`, with scales learned from the humans."""
    accompanied: frozenset[tuple[str, str | None]]
    comparison: Comparison
    names: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    pictured: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def of(cls, given: Rows, standins: Sequence[StandIn], method: Method) -> "_Run":
        humans = given.human_answers()
        stated = Rulebook()
        for standin in standins:
            own = standin.rulebook
            tasks = {name: t for name, t in own.tasks.items() if not isinstance(t, UnknownTask)}
            # A plain table keeps its own scale, even if a built-in game has taken its name.
            plain = (name for name in own.tasks.keys() - tasks if Rulebook().task(name).minds)
            tasks |= {name: UnknownTask(title=name) for name in plain}
            stated |= Rulebook(tasks, own.conditions)
        study = method.study.rulebook if method.study else Rulebook()
        stated |= study
        rules = learned_rules(humans.rows, stated)
        if "probs" in humans.rows:
            humans = without_predictions(humans, rules)
        ranked = baselines(method.baseline, study, humans.rows)
        scored = np.full(humans.rows.height, method.holdout != "time")
        if method.holdout == "time":
            decisions = Decisions.of(with_lists(humans.rows), rules, humans.origin)
            for fold in splits.folds(decisions, "time", method.folds):
                scored[fold.test] = True
        kept = humans.filter(scored)
        comparison = Comparison(
            Sample.of(kept, rules, method.seed),
            kept.weights,
            cache(lambda: history_lengths(humans.rows)[scored]),
            unanswered(given.rows),
            method.margin,
            ranked,
            method.seed,
        )
        return cls(method, humans, scored, stated, rules, accompanied(given, humans), comparison)

    @cached_property
    def people(self) -> Eligibility:
        return Eligibility(self.humans, self.rules)

    def _eligible(
        self, name: str, rosters: Iterable[Sequence[Roster]], among: Bools | None = None
    ) -> Eligible:
        found = self.people.new_to([roster for some in rosters for roster in some], among)
        if found.left_out:
            self.comparison.warnings.append(
                f"{name} was fitted on about {found.left_out:,} of these people, so it is scored "
                "on the others alone."
            )
        return found

    def _limited(self, entry: Entry, eligible: Eligible) -> Entry:
        among = eligible.among[self.scored]
        return replace(entry, among=among, fitted=eligible.fitted[self.scored] & among)

    def add(self, entry: Entry, where: str, reserved: Sequence[str] = ()) -> None:
        name = entry.name
        if name in self.names or name in reserved:
            numbered = (f"{name} ({where} {n})" for n in range(2, len(self.names) + 3))
            name = next(n for n in (f"{name} ({where})", *numbered) if n not in self.names)
        self.names.append(name)
        self.comparison.add(replace(entry, name=name))

    def pictures(self) -> dict[str, Callable[[], Pictures]]:
        """A task may draw its own plots, with a method `pictures(rows)` that gets every source."""
        found: dict[str, Callable[[], Pictures]] = {}
        for label in self.comparison.humans.kinds["task"].unique():
            if draw := getattr(self.rules.task(label), "pictures", None):
                found[label] = partial(_drawn, draw, label, [self.humans.rows, *self.pictured])
        return found

    def recorded(self, name: str, given: Rows, own: bool) -> Iterator[Entry]:
        if given.rows.is_empty():
            raise InputError(f"{given.origin.name} has no rows.")
        if "probs" in given.rows and "options" in given.rows and given.rows["probs"].count():
            yield self._predicted(name, given)
            given = given.filter(~IS_HUMAN & (pl.col("probs").is_null() | own))
        others = given.filter(~IS_HUMAN) if own else given
        others = others.filter(~scripted(others.rows))
        tasks = self.comparison.humans.kinds["task"].unique().to_list()
        for source in others.rows["source"].unique(maintain_order=True):
            rows = others.filter(pl.col("source") == source)
            relevant = rows.filter(pl.col("task").is_in(tasks))
            rows = relevant if relevant.rows.height else rows
            if rows.rows["choice"].count() == 0 and relevant.rows.is_empty():
                continue
            sample = Sample.of(rows, learned_rules(rows.rows, self.rules), self.method.seed)
            real = source == columns.HUMAN
            called = name if real else source
            eligible = self._eligible(called, rosters_in(rows.rows, given.origin.name).values())
            if real and same_answers(rows.rows, self.humans.rows):
                eligible = replace(eligible, fitted=eligible.among)
                self.comparison.warnings.append(
                    f"{name} holds the very same people and answers, so it matches them perfectly."
                )
            self.pictured.append(rows.rows.with_columns(source=pl.lit(called)))
            self.methods.append(
                f"{name}: other real people." if real else f"{source}: recorded answers."
            )
            marks = marks_in(rows.rows.clear() if real else rows.rows)
            yield self._limited(Entry(called, sample, simulated=not real, marks=marks), eligible)

    def _predicted(self, name: str, given: Rows) -> Entry:
        moments = self.humans.rows.select("person", *columns.CELL, *columns.TIME)
        if not self.scored.all() and moments.is_duplicated().any():
            raise InputError(
                f"{given.origin.name}: --holdout time scores only some answers, and a person's "
                "repeated answers have no round by which to match their predictions. Add "
                "--round, or score the predictions in a command of their own."
            )
        humans, sample = self.humans.filter(self.scored), self.comparison.humans
        found, among = from_table(given, humans, sample), self.scored.copy()
        among[self.scored] = covered = np.isfinite(found.figures[:, 0])
        eligible = self._eligible(name, rosters_in(given.rows, given.origin.name).values(), among)
        if eligible.left_out:
            found = from_table(given, humans, sample, eligible.among[self.scored])
        rows_told = f"{covered.sum():,} of {len(covered):,} human rows"
        self.methods.append(f"{name}: a table of predictions for {rows_told}.")
        answers = Sample.joined(found.expected).named(given.origin.name)
        return self._limited(Entry(name, answers, found), eligible)

    def live(self, spec: ProxyLike, standin: StandIn) -> Entry:
        """Play and predict with a proxy, across folds if it has to learn from this table."""
        holdout = self.method.holdout
        warnings = self.comparison.warnings
        warnings += [w for w in unstated_lengths(self.humans.rows, self.rules) if w not in warnings]
        eligible = self._eligible(standin.name, [rosters_of(standin)])
        learns = not standin.fitted and type(standin.proxy).fit is not Proxy.fit
        tasks = self.humans.rows["task"].unique(maintain_order=True).to_list()
        if holdout is None and learns and standin.proxy.kind not in _LEARNERS:
            new = [task for task in tasks if len(tasks) > 1 and self._declines(standin, task)]
        else:
            new = tasks if learns else []
        if len(new) < len(tasks):
            try:
                return self._fitted_for(new, spec, standin, eligible)
            except NeedsData:
                if not learns:
                    raise
        return self._fitted_for(tasks, spec, standin, eligible)

    def _declines(self, standin: StandIn, task: str) -> bool:
        first = standin.read(self.humans.rows.filter(task=task).head(1), self.rules)
        try:
            standin.proxy.predict_or_nan(next(first.situations())[1])
        except NeedsData:
            return True
        return False

    def _fitted_for(
        self, tasks: list[str], spec: ProxyLike, standin: StandIn, eligible: Eligible
    ) -> Entry:
        """Cross-validate on these tasks alone, and score the proxy as it is on the others."""
        name, holdout = standin.name, self.method.holdout or "person"
        fitted = self.humans.rows["task"].is_in(tasks).to_numpy()
        # A worker may lack the user's own file, and gets its code only with an object.
        sent = standin if isinstance(spec, str) and ".py:" in spec else spec
        folds = self._folds(sent, holdout, fitted, self.method.folds) if tasks else []
        jobs = [self._job(standin, np.flatnonzero(self.scored & ~fitted)), *folds]
        if tasks and holdout == "person":
            # The folds' play, pooled, would rest on the very people that it is compared with.
            exact, half = standin.proxy.exact, self._folds(sent, holdout, fitted, 2)[0]
            jobs = [jobs[0], replace(half, share=1.0, predicts=not exact)]
            jobs += [replace(fold, plays=False) for fold in folds if exact]
        if holdout == "time":
            eligible = replace(eligible, fitted=eligible.fitted | fitted)
        jobs = [replace(t, test=t.test[eligible.among[t.test]]) for t in jobs]
        jobs = [job for job in jobs if len(job.test)]
        played = np.zeros_like(fitted)
        for job in jobs:
            played[job.test] |= job.plays
        eligible = replace(eligible, among=played)
        entry = self._limited(self._entry(name, jobs, standin), eligible)
        if not tasks:
            self.methods.append(f"{name}: scored as it is, with no fitting on this table.")
            return entry
        where = ", ".join(f"'{task}'" for task in tasks) if not fitted.all() else "this table"
        others = " On the other tasks it is scored as it is, with no fitting." * (not fitted.all())
        if self.method.holdout is None:
            self.comparison.warnings.append(
                f"{name} has to learn from data, so it is cross-validated by person on {where}."
                f"{others} To choose another split, pass --holdout."
            )
        halves = _HALVES * (holdout == "person")
        self.methods.append(
            f"{name}: cross-validated on {where} in {len(folds)} folds, held out by "
            f"{_SPLITS[holdout]}, and fitted afresh for each.{halves}{others}"
        )
        return entry

    def _folds(
        self, spec: ProxyLike, holdout: splits.Holdout, used: Bools, count: int | None
    ) -> list[FoldJob]:
        humans, positions = self.humans.filter(used), np.flatnonzero(used)
        decisions = Decisions.of(humans.rows, self.rules, humans.origin)
        folds = splits.folds(decisions, holdout, count, self.method.seed)
        return [
            replace(
                self._job(spec, positions[fold.test]),
                train=positions[fold.train],
                seed=int(keyed(self.method.seed, "fold", place)[0] >> np.uint64(1)),
                share=1.0 if holdout in ("condition", "task") else _share(holdout, len(folds)),
            )
            for place, fold in enumerate(folds)
        ]

    def _job(self, proxy: ProxyLike, test: Ints) -> FoldJob:
        method = self.method
        blocks = [block for arm in (method.study.arms if method.study else ()) for block in arm]
        seated = {(b.task.label, b.condition): b for b in blocks if any(b.players)}
        return FoldJob(
            proxy,
            method.request,
            self.humans,
            self.stated,
            test,
            seed=method.seed,
            people=method.people,
            seated=seated,
            unplayable=self.accompanied - seated.keys(),
        )

    def _entry(self, name: str, jobs: list[FoldJob], standin: StandIn) -> Entry:
        outcomes = self.method.mapper(run_fold, jobs)
        found, answers, marks = Forecast.empty(self.humans.rows.height), [], []
        done = track(outcomes, f"Scoring {name}", len(jobs))
        for job, outcome in zip(jobs, done, strict=True):
            if job.predicts:
                found.figures[job.test] = outcome.forecast.figures
                found.outside += outcome.forecast.outside
            answers += outcome.answers
            marks.append(outcome.marks)
            apart = pl.format("{}-{}", pl.lit(job.seed), "person")
            self.pictured += [rows.with_columns(person=apart) for rows in outcome.pictured]
        if not standin.proxy.exact:
            self.methods.append(
                f"{name}: its answers are sampled, so to save calls individuals are scored only "
                "where it could not play. For all, give `likeus predict`'s table to --against."
            )
        found.figures = found.figures[self.scored]
        sample = Sample.joined(answers).named(name) if answers else None
        known = worst(pl.concat(marks))
        return Entry(name, sample, found if len(found.predicted) else None, marks=known)


_SPLITS = {
    "person": "person",
    "condition": "condition",
    "both": "person and condition",
    "task": "task",
    "time": "time (each person's earliest answers are only ever trained on)",
}
_HALVES = (
    " For distances and effects it was fitted on half of the people, and is compared with the "
    "other half."
)


def _drawn(
    draw: Callable[[pl.DataFrame], Pictures], task: str, tables: list[pl.DataFrame]
) -> Pictures:
    parts = (columns.complete(rows.filter(task=task)) for rows in tables)
    return draw(pl.concat(parts, how="diagonal_relaxed"))


def _share(holdout: str, folds: int) -> float:
    return 1 / (math.sqrt(folds) if holdout == "both" else folds)


def _rows(table: Answers) -> Rows:
    if isinstance(table, Rows):
        return table
    rows = table.rows if isinstance(table, Decisions) else columns.complete(table)
    return Rows(rows, Origin())
