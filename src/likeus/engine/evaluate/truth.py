"""The human answers that every proxy is scored against, and the settings of that scoring."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Bools
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import ProxyRequest
from likeus.core.roster import Roster
from likeus.core.rulebook import Rulebook
from likeus.core.task import UnknownTask
from likeus.engine.evaluate.folds import FoldJob, FoldResult
from likeus.engine.evaluate.people import Eligibility, Eligible, accompanied, without_predictions
from likeus.engine.evaluate.predicting import history_lengths
from likeus.engine.standin import StandIn
from likeus.engine.workers import spread
from likeus.files.study import Study
from likeus.scoring import splits
from likeus.scoring.answers.sample import Rows, Sample, learned_rules, with_lists
from likeus.scoring.compare import Comparison, Entry
from likeus.scoring.figures.doubts import unanswered
from likeus.scoring.references import baselines

Mapper = Callable[[Callable[[FoldJob], FoldResult], list[FoldJob]], Iterable[FoldResult]]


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


@dataclass(eq=False)
class Truth:
    """Each entry adds its own sentences to `methods`, and its rows to `pictured`."""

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
    methods: list[str] = field(default_factory=list)
    pictured: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def of(cls, given: Rows, standins: Sequence[StandIn], method: Method) -> "Truth":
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

    def eligible(
        self, name: str, rosters: Iterable[Sequence[Roster]], among: Bools | None = None
    ) -> Eligible:
        found = self.people.new_to([roster for some in rosters for roster in some], among)
        if found.left_out:
            self.comparison.warnings.append(
                f"{name} was fitted on about {found.left_out:,} of these people, so it is scored "
                "on the others alone."
            )
        return found

    def limited(self, entry: Entry, eligible: Eligible) -> Entry:
        among = eligible.among[self.scored]
        return replace(entry, among=among, fitted=eligible.fitted[self.scored] & among)
