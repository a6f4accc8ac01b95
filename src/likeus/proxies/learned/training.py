"""Training the booster, on real people alone or with the help of simulated ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import log_expit

from likeus.core.arrays import Floats, Ints, distinct_rows
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, quietly, warn
from likeus.core.progress import track
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.learned.boosting import Examples, Matrix, Model
from likeus.proxies.learned.features import Features
from likeus.proxies.learned.forks import forks_of
from likeus.proxies.learned.layout import Layout
from likeus.proxies.learned.norms import Norms, Sample
from likeus.proxies.learned.trial import Exam, Trial

Guides = Callable[[Exam], Sequence[Floats]]
"""Other proxies' predictions for an exam, made without its people. They serve as features."""
RATIOS = (0.25, 1.0, 4.0)
"""How much all simulated answers may weigh, against all real ones."""
MOST_MIXED_ROWS = 5_000
"""The tutor has learned from all the simulated answers, so some people's are enough to mix in."""
MOST_MEAN_WEIGHT = 10
"""Large counts are scaled down to this, since a model misses them by more than chance does."""
FORKS_AT_ONCE = 60_000


@dataclass(frozen=True, eq=False)
class Booster:
    norms: Norms
    model: Model
    tutor: "Booster | None" = None
    """One that was trained on simulated people alone. Its prediction is the last guide."""

    def predict(self, situations: Situations, guides: Sequence[Floats] = ()) -> Floats:
        if len(situations.options) == 1 or not len(situations):
            return np.ones((len(situations), len(situations.options)))
        if absent := self.norms.layout.absent_from(situations):
            warn(f"The proxy was fitted with {', '.join(absent)}, and now predicts without.")
        if self.tutor is not None:
            guides = [*guides, self.tutor.predict(situations)]
        if situations.past.lengths.any():
            return self._predict(situations, guides)
        # People without a past differ only by their rows, which are often all alike.
        kind = distinct_rows(situations.rows, situations.rows.columns)[1]
        first = np.unique(kind, return_index=True)[1]
        return self._predict(situations.take(first), [guide[first] for guide in guides])[kind]

    def _predict(self, situations: Situations, guides: Sequence[Floats]) -> Floats:
        forks, parts = forks_of(situations.options), []
        pieces = min(-(-len(situations) * len(forks) // FORKS_AT_ONCE), len(situations))
        for rows in np.array_split(np.arange(len(situations)), pieces):
            some = situations if pieces == 1 else situations.take(rows)
            features = Features(some, self.norms, [guide[rows] for guide in guides])
            matrix, base = features.at(forks.every(len(rows)))
            if matrix.shape[1] != self.model.width:
                raise InputError("This fitted proxy is damaged: its features do not match.")
            parts.append(self.model.rightward(matrix, base).reshape(len(rows), -1))
        return forks.probabilities(np.concatenate(parts))

    def state(self) -> dict[str, Any]:
        return {
            "layout": self.norms.layout.model_dump(mode="json"),
            "norms": self.norms.state(),
            "model": self.model.state(),
            "tutor": self.tutor and self.tutor.state(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        layout = Layout.parse(state["layout"], "its columns")
        tutor = cls.restore(state["tutor"]) if state.get("tutor") else None
        return cls(Norms.restore(state["norms"], layout), Model.restore(state["model"]), tutor)


@dataclass(frozen=True, eq=False)
class Trained:
    booster: Booster
    chances: Floats
    """For each of the trial's questions, the chance given to the real answer while held out."""
    losses: dict[str, float]
    """The held-out log loss of each use of simulated people that was tried."""

    def summary(self) -> list[str]:
        if not self.losses:
            return []
        tried = "; ".join(f"{loss:.4f} {use}" for use, loss in self.losses.items())
        best = min(self.losses, key=self.losses.__getitem__)
        return [f"Simulated answers are {best} (log loss {tried})."]


def train(trial: Trial, guides: Guides, simulated: Decisions | None = None) -> Trained:
    tries = {"left out": _train([trial], 0.0, guides)}
    invented = None if simulated is None else Trial.of(simulated, trial.seed)
    if invented is None or invented.folds < 2 or not invented.exams:
        return Trained(*tries["left out"], {})
    tutor = _train([invented], 0.0, lambda _: ())[0]

    @cache
    def tutored(exam: Exam) -> list[Floats]:
        with quietly():
            return [*guides(exam), tutor.predict(exam.situations)]

    def losses() -> dict[str, float]:
        # Large tables are tested on fewer folds, so the tries compare on the rows that all share.
        shared = ~np.isnan(sum(chances for _, chances in tries.values()))
        return {use: trial.log_loss(chances, shared) for use, (_, chances) in tries.items()}

    some = Trial.of(_some_people(invented.decisions, MOST_MIXED_ROWS), trial.seed)
    for ratio in (0.0, *RATIOS):
        booster, chances = _train([trial, some] if ratio else [trial], ratio, tutored)
        use = f"a guide, and weigh {ratio:g} times the real ones" if ratio else "a guide"
        tries[use] = replace(booster, tutor=tutor), chances
        *_, before, now = losses().values()
        if ratio and now >= before:
            break
    found = losses()
    return Trained(*tries[min(found, key=found.__getitem__)], found)


def _some_people(decisions: Decisions, rows: int) -> Decisions:
    """The whole histories of people drawn at random, with about so many rows in all."""
    people = int(decisions.who.max()) + 1
    count = min(people, -(-people * rows // len(decisions)))
    return decisions.filter(keyed("mixed in", np.arange(people)).argsort()[decisions.who] < count)


def _train(trials: list[Trial], ratio: float, guides: Guides) -> tuple[Booster, Floats]:
    """The first trial is of real people, and any second of simulated ones."""
    real = trials[0]
    typical = real.decisions.weights[real.rows].mean()
    weights = [real.decisions.weights * np.clip(typical, 1, MOST_MEAN_WEIGHT) / typical]
    for stated in (trial.decisions.weights for trial in trials[1:]):
        weights.append(stated * (ratio * weights[0].sum() / stated.sum()))
    sample = _sample(trials)
    counts = np.concatenate([real.decisions.weights, *weights[1:]])
    fold_of_row = np.concatenate([trial.fold for trial in trials])
    parts: list[tuple[Matrix, Floats, Any, Floats, Ints]] = []
    questions: list[Ints] = []
    asked = guide_count = 0
    folds = range(max(trial.folds for trial in trials))
    norms = [Norms.fit(sample, counts * (fold_of_row != f)) for f in track(folds, "Finding norms")]
    for trial, weight in zip(trials, weights, strict=True):
        for exam in track(trial.exams, "Reading histories"):
            given = guides(exam)
            features = Features(exam.situations, norms[exam.fold], given, trial is not real)
            turns, rightward = features.forks.leading_to(exam.answers)
            fold = np.full(len(turns), exam.fold if trial is real else -1)
            parts.append((*features.at(turns), rightward, weight[exam.rows][turns.row], fold))
            questions.append(asked + turns.row)
            asked, guide_count = asked + len(exam.rows), len(given)
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    parts.clear()
    model, log_odds = Model.fit(examples, guide_count, real.seed)
    with np.errstate(invalid="ignore"):
        log_chances = log_expit(np.where(examples.rightward, log_odds, -log_odds))
    chances = np.exp(np.bincount(np.concatenate(questions), log_chances))[: len(real.rows)]
    return Booster(Norms.fit(sample, counts), model), chances


def _sample(trials: list[Trial]) -> Sample:
    real = trials[0].decisions
    layout = Layout.of(real)
    if len(trials) == 1:
        return Sample.of(real, trials[0].unit, layout)
    extra = trials[1].decisions
    both = Decisions(
        pl.concat([real.rows, extra.rows], how="diagonal_relaxed"),
        np.concatenate([real.answers, extra.answers]),
        np.concatenate([real.option_set, extra.option_set + len(real.option_sets)]),
        real.option_sets + extra.option_sets,
        extra.rulebook,
    )
    return Sample.of(both, np.concatenate([trials[0].unit, trials[1].unit + len(real)]), layout)
