"""Training the booster, on real people alone or with the help of simulated ones."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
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
from likeus.proxies.choice_tree import tree_of
from likeus.proxies.learned.boosting import Matrix, NodeClassifier, TrainingNodes
from likeus.proxies.learned.features import FeatureSet
from likeus.proxies.learned.layout import TableLayout
from likeus.proxies.learned.nodes import RowNodes
from likeus.proxies.learned.target_encoding import EncodingData, TargetEncoding
from likeus.proxies.learned.validation import CrossValidation, ValidationBatch

StackedPredictions = Callable[[ValidationBatch], Sequence[Floats]]
"""Other proxies' predictions for a batch, made without its people. They serve as features."""
RATIOS = (0.25, 1.0, 4.0)
"""How much all simulated answers may weigh, against all real ones."""
MAX_MIXED_ROWS = 5_000
"""Pretraining has used all the simulated answers, so some people's are enough to mix in."""
MAX_MEAN_WEIGHT = 10
"""Large counts are scaled down to this, since a model misses them by more than chance does."""
NODES_AT_ONCE = 60_000


@dataclass(frozen=True, eq=False)
class Booster:
    encoding: TargetEncoding
    model: NodeClassifier
    pretrained: "Booster | None" = None
    """One that was trained on simulated people alone. Its prediction is stacked last."""

    @property
    def layout(self) -> TableLayout:
        return self.encoding.layout

    def predict(self, situations: Situations, stacked: Sequence[Floats] = ()) -> Floats:
        if len(situations.options) == 1 or not len(situations):
            return np.ones((len(situations), len(situations.options)))
        if absent := self.layout.absent_from(situations):
            warn(f"The proxy was fitted with {', '.join(absent)}, and now predicts without.")
        if self.pretrained is not None:
            stacked = [*stacked, self.pretrained.predict(situations)]
        if situations.past.lengths.any():
            return self._predict(situations, stacked)
        # People without a past differ only by their rows, which are often all alike.
        kind = distinct_rows(situations.rows, situations.rows.columns)[1]
        first = np.unique(kind, return_index=True)[1]
        return self._predict(situations.take(first), [part[first] for part in stacked])[kind]

    def _predict(self, situations: Situations, stacked: Sequence[Floats]) -> Floats:
        tree, parts = tree_of(situations.options), []
        pieces = min(-(-len(situations) * len(tree) // NODES_AT_ONCE), len(situations))
        for rows in np.array_split(np.arange(len(situations)), pieces):
            some = situations if pieces == 1 else situations.take(rows)
            features = FeatureSet(some, self.encoding, [part[rows] for part in stacked])
            matrix, base = features.at(RowNodes(tree, *tree.every_node(len(rows))))
            if matrix.shape[1] != self.model.width:
                raise InputError("This fitted proxy is damaged: its features do not match.")
            parts.append(self.model.predict(matrix, base))
        return tree.probabilities(np.concatenate(parts))

    def state(self) -> dict[str, Any]:
        return {
            "layout": self.layout.model_dump(mode="json"),
            "norms": self.encoding.state(),
            "model": asdict(self.model),
            "tutor": self.pretrained and self.pretrained.state(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        layout = TableLayout.parse(state["layout"], "its columns")
        pretrained = cls.restore(state["tutor"]) if state.get("tutor") else None
        encoding = TargetEncoding.restore(state["norms"], layout)
        return cls(encoding, NodeClassifier.restore(state["model"]), pretrained)


@dataclass(frozen=True, eq=False)
class BoosterFit:
    booster: Booster
    chances: Floats
    """For each held-out case, the chance given to the real answer."""
    losses: dict[str, float]
    """The held-out log loss of each use of simulated people that was tried."""

    def summary(self) -> list[str]:
        if not self.losses:
            return []
        tried = "; ".join(f"{loss:.4f} {use}" for use, loss in self.losses.items())
        best = min(self.losses, key=self.losses.__getitem__)
        return [f"Simulated answers are {best} (log loss {tried})."]


def train(
    cv: CrossValidation, stacked: StackedPredictions, simulated: Decisions | None = None
) -> BoosterFit:
    tries = {"left out": _train([cv], 0.0, stacked)}
    synthetic = None if simulated is None else CrossValidation.of(simulated, cv.seed)
    if synthetic is None or synthetic.folds < 2 or not synthetic.batches:
        return BoosterFit(*tries["left out"], {})
    pretrained = _train([synthetic], 0.0, lambda _: ())[0]

    @cache
    def with_pretrained(batch: ValidationBatch) -> list[Floats]:
        with quietly():
            return [*stacked(batch), pretrained.predict(batch.situations)]

    def losses() -> dict[str, float]:
        # Large tables are tested on fewer folds, so the tries compare on the rows that all share.
        shared = ~np.isnan(sum(chances for _, chances in tries.values()))
        return {use: cv.log_loss(chances, shared) for use, (_, chances) in tries.items()}

    some = CrossValidation.of(_some_people(synthetic.decisions, MAX_MIXED_ROWS), cv.seed)
    for ratio in (0.0, *RATIOS):
        booster, chances = _train([cv, some] if ratio else [cv], ratio, with_pretrained)
        use = f"a prior, and weigh {ratio:g} times the real ones" if ratio else "a prior"
        tries[use] = replace(booster, pretrained=pretrained), chances
        *_, before, now = losses().values()
        if ratio and now >= before:
            break
    found = losses()
    return BoosterFit(*tries[min(found, key=found.__getitem__)], found)


def _some_people(decisions: Decisions, rows: int) -> Decisions:
    """The whole histories of people drawn at random, with about so many rows in all."""
    people = int(decisions.who.max()) + 1
    count = min(people, -(-people * rows // len(decisions)))
    return decisions.filter(keyed("mixed in", np.arange(people)).argsort()[decisions.who] < count)


def _train(
    cvs: list[CrossValidation], ratio: float, stacked: StackedPredictions
) -> tuple[Booster, Floats]:
    """The first table is of real people, and any second of simulated ones."""
    real = cvs[0]
    typical = real.decisions.weights[real.rows].mean()
    weights = [real.decisions.weights * np.clip(typical, 1, MAX_MEAN_WEIGHT) / typical]
    for stated in (cv.decisions.weights for cv in cvs[1:]):
        weights.append(stated * (ratio * weights[0].sum() / stated.sum()))
    sample = _sample(cvs)
    counts = np.concatenate([real.decisions.weights, *weights[1:]])
    fold_of_row = np.concatenate([cv.fold for cv in cvs])
    parts: list[tuple[Matrix, Floats, Any, Floats, Ints]] = []
    cases: list[Ints] = []
    asked = stacked_count = 0
    folds = track(range(max(cv.folds for cv in cvs)), "Encoding")
    encodings = [TargetEncoding.fit(sample, counts * (fold_of_row != f)) for f in folds]
    for cv, weight in zip(cvs, weights, strict=True):
        for batch in track(cv.batches, "Reading histories"):
            given = stacked(batch)
            features = FeatureSet(batch.situations, encodings[batch.fold], given, cv is not real)
            row, node, branch = features.tree.steps(batch.answers)
            nodes, rightward = RowNodes(features.tree, row, node), branch == 1
            fold = np.full(len(nodes), batch.fold if cv is real else -1)
            parts.append((*features.at(nodes), rightward, weight[batch.rows][row], fold))
            cases.append(asked + row)
            asked, stacked_count = asked + len(batch.rows), len(given)
    examples = TrainingNodes(*map(np.concatenate, zip(*parts, strict=True)))
    parts.clear()
    model, log_odds = NodeClassifier.fit(examples, stacked_count, real.seed)
    with np.errstate(invalid="ignore"):
        log_chances = log_expit(np.where(examples.rightward, log_odds, -log_odds))
    chances = np.exp(np.bincount(np.concatenate(cases), log_chances))[: len(real.rows)]
    return Booster(TargetEncoding.fit(sample, counts), model), chances


def _sample(cvs: list[CrossValidation]) -> EncodingData:
    real = cvs[0].decisions
    layout = TableLayout.of(real)
    if len(cvs) == 1:
        return EncodingData.of(real, cvs[0].unit, layout)
    extra = cvs[1].decisions
    both = Decisions(
        pl.concat([real.rows, extra.rows], how="diagonal_relaxed"),
        np.concatenate([real.answers, extra.answers]),
        np.concatenate([real.option_set, extra.option_set + len(real.option_sets)]),
        real.option_sets + extra.option_sets,
        extra.rulebook,
    )
    return EncodingData.of(both, np.concatenate([cvs[0].unit, cvs[1].unit + len(real)]), layout)
