"""Scoring a proxy by running it: which tasks it must be fitted on, and in which folds."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Ints
from likeus.core.decisions import Decisions
from likeus.core.progress import track
from likeus.core.proxy import NeedsData, Proxy
from likeus.core.seeding import keyed
from likeus.engine.evaluate.folds import FoldJob, run_fold
from likeus.engine.evaluate.people import Eligible
from likeus.engine.evaluate.truth import Truth
from likeus.engine.pilot.lengths import unstated_lengths
from likeus.engine.pilot.provenance import rosters_of
from likeus.engine.standin import ProxyLike, StandIn
from likeus.scoring import splits
from likeus.scoring.answers.forecast import Forecast
from likeus.scoring.answers.sample import Sample
from likeus.scoring.compare import Entry
from likeus.scoring.trust import worst

_LEARNERS = ("learned", "auto")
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


def live_entry(truth: Truth, spec: ProxyLike, standin: StandIn) -> Entry:
    """Play and predict with a proxy, across folds if it has to learn from this table."""
    holdout = truth.method.holdout
    warnings = truth.comparison.warnings
    warnings += [w for w in unstated_lengths(truth.humans.rows, truth.rules) if w not in warnings]
    eligible = truth.eligible(standin.name, [rosters_of(standin)])
    learns = not standin.fitted and type(standin.proxy).fit is not Proxy.fit
    tasks = truth.humans.rows["task"].unique(maintain_order=True).to_list()
    if holdout is None and learns and standin.proxy.kind not in _LEARNERS:
        new = [task for task in tasks if len(tasks) > 1 and _declines(truth, standin, task)]
    else:
        new = tasks if learns else []
    if len(new) < len(tasks):
        try:
            return _fitted_for(truth, new, spec, standin, eligible)
        except NeedsData:
            if not learns:
                raise
    return _fitted_for(truth, tasks, spec, standin, eligible)


def _declines(truth: Truth, standin: StandIn, task: str) -> bool:
    first = standin.read(truth.humans.rows.filter(task=task).head(1), truth.rules)
    try:
        standin.proxy.predict_or_nan(next(first.situations())[1])
    except NeedsData:
        return True
    return False


def _fitted_for(
    truth: Truth, tasks: list[str], spec: ProxyLike, standin: StandIn, eligible: Eligible
) -> Entry:
    """Cross-validate on these tasks alone, and score the proxy as it is on the others."""
    name, holdout = standin.name, truth.method.holdout or "person"
    fitted = truth.humans.rows["task"].is_in(tasks).to_numpy()
    # A worker may lack the user's own file, and gets its code only with an object.
    sent = standin if isinstance(spec, str) and ".py:" in spec else spec
    folds = _folds(truth, sent, holdout, fitted, truth.method.folds) if tasks else []
    jobs = [_job(truth, standin, np.flatnonzero(truth.scored & ~fitted)), *folds]
    if tasks and holdout == "person":
        # The folds' play, pooled, would rest on the very people that it is compared with.
        exact, half = standin.proxy.exact, _folds(truth, sent, holdout, fitted, 2)[0]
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
    entry = truth.limited(_entry(truth, name, jobs, standin), eligible)
    if not tasks:
        truth.methods.append(f"{name}: scored as it is, with no fitting on this table.")
        return entry
    where = ", ".join(f"'{task}'" for task in tasks) if not fitted.all() else "this table"
    others = " On the other tasks it is scored as it is, with no fitting." * (not fitted.all())
    if truth.method.holdout is None:
        truth.comparison.warnings.append(
            f"{name} has to learn from data, so it is cross-validated by person on {where}."
            f"{others} To choose another split, pass --holdout."
        )
    halves = _HALVES * (holdout == "person")
    truth.methods.append(
        f"{name}: cross-validated on {where} in {len(folds)} folds, held out by "
        f"{_SPLITS[holdout]}, and fitted afresh for each.{halves}{others}"
    )
    return entry


def _folds(
    truth: Truth, spec: ProxyLike, holdout: splits.Holdout, used: Bools, count: int | None
) -> list[FoldJob]:
    humans, positions = truth.humans.filter(used), np.flatnonzero(used)
    decisions = Decisions.of(humans.rows, truth.rules, humans.origin)
    folds = splits.folds(decisions, holdout, count, truth.method.seed)
    return [
        replace(
            _job(truth, spec, positions[fold.test]),
            train=positions[fold.train],
            seed=int(keyed(truth.method.seed, "fold", place)[0] >> np.uint64(1)),
            share=1.0 if holdout in ("condition", "task") else _share(holdout, len(folds)),
        )
        for place, fold in enumerate(folds)
    ]


def _job(truth: Truth, proxy: ProxyLike, test: Ints) -> FoldJob:
    method = truth.method
    blocks = [block for arm in (method.study.arms if method.study else ()) for block in arm]
    seated = {(b.task.label, b.condition): b for b in blocks if any(b.players)}
    return FoldJob(
        proxy,
        method.request,
        truth.humans,
        truth.stated,
        test,
        seed=method.seed,
        people=method.people,
        seated=seated,
        unplayable=truth.accompanied - seated.keys(),
    )


def _entry(truth: Truth, name: str, jobs: list[FoldJob], standin: StandIn) -> Entry:
    outcomes = truth.method.mapper(run_fold, jobs)
    found, answers, marks = Forecast.empty(truth.humans.rows.height), [], []
    done = track(outcomes, f"Scoring {name}", len(jobs))
    for job, outcome in zip(jobs, done, strict=True):
        if job.predicts:
            found.figures[job.test] = outcome.forecast.figures
            found.outside += outcome.forecast.outside
        answers += outcome.answers
        marks.append(outcome.marks)
        apart = pl.format("{}-{}", pl.lit(job.seed), "person")
        truth.pictured += [rows.with_columns(person=apart) for rows in outcome.pictured]
    if not standin.proxy.exact:
        truth.methods.append(
            f"{name}: its answers are sampled, so to save calls individuals are scored only "
            "where it could not play. For all, give `likeus predict`'s table to --against."
        )
    found.figures = found.figures[truth.scored]
    sample = Sample.joined(answers).named(name) if answers else None
    known = worst(pl.concat(marks))
    return Entry(name, sample, found if len(found.predicted) else None, marks=known)


def _share(holdout: str, folds: int) -> float:
    return 1 / (math.sqrt(folds) if holdout == "both" else folds)
