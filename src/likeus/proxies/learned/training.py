"""Training the booster, on real people alone or with simulated ones mixed in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import log_expit

from likeus.core.arrays import Floats, Ints, distinct_rows
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.progress import track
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
MOST_MEAN_WEIGHT = 10
"""Large counts are scaled down to this, since a model misses them by more than chance does."""
FORKS_AT_ONCE = 60_000


@dataclass(frozen=True, eq=False)
class Booster:
    norms: Norms
    model: Model

    def predict(self, situations: Situations, guides: Sequence[Floats] = ()) -> Floats:
        if len(situations.options) == 1 or not len(situations):
            return np.ones((len(situations), len(situations.options)))
        if absent := self.norms.layout.absent_from(situations):
            warn(f"The proxy was fitted with {', '.join(absent)}, and now predicts without.")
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
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        layout = Layout.parse(state["layout"], "its columns")
        return cls(Norms.restore(state["norms"], layout), Model.restore(state["model"]))


@dataclass(frozen=True, eq=False)
class Trained:
    booster: Booster
    chances: Floats
    """For each of the trial's questions, the chance given to the real answer while held out."""
    losses: dict[float, float]
    """The held-out log loss at each ratio of simulated to real answers that was tried."""

    @property
    def ratio(self) -> float:
        return min(self.losses, key=self.losses.__getitem__)

    def summary(self) -> list[str]:
        if len(self.losses) == 1:
            return []
        tried = ", ".join(f"{loss:.4f} at {ratio:g}" for ratio, loss in self.losses.items())
        return [f"Simulated answers weigh {self.ratio:g} times the real ones (log loss {tried})."]


def train(trial: Trial, guides: Guides, simulated: Decisions | None = None) -> Trained:
    tries = {0.0: _train([trial], 0.0, guides)}
    losses = {0.0: trial.log_loss(tries[0.0][1], trial.asked("next"))}
    if simulated is not None:
        trials = [trial, Trial.of(simulated, trial.seed)]
        tries |= {ratio: _train(trials, ratio, guides) for ratio in RATIOS}
        # Large tables are tested on fewer folds, so ratios compare on the rows that all share.
        shared = ~np.isnan(sum(chances for _, chances in tries.values()))
        losses = {ratio: trial.log_loss(tried[1], shared) for ratio, tried in tries.items()}
    return Trained(*tries[min(losses, key=losses.__getitem__)], losses)


def _train(trials: list[Trial], ratio: float, guides: Guides) -> tuple[Booster, Floats]:
    """The first trial is of real people, and any second of simulated ones."""
    real = trials[0]
    typical = real.decisions.weights[real.rows].mean()
    weights = [real.decisions.weights * np.clip(typical, 1, MOST_MEAN_WEIGHT) / typical]
    weights += [np.full(len(t.fold), ratio * weights[0].sum() / len(t.fold)) for t in trials[1:]]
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
