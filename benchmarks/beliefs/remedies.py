"""What each of three remedies adds: the score with it, less the score without it."""

import numpy as np
import polars as pl

from benchmarks.beliefs import human, splits
from benchmarks.beliefs.synthetic import made_up
from benchmarks.common import fitted
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.beliefs.evaluation import two_tasks
from likeus.domains.beliefs.evaluation.scores import mean_figure, numbers
from likeus.domains.beliefs.minds.twins.base import REMEDIES
from likeus.domains.beliefs.minds.twins.calibration import Guesses, ShiftCalibration
from likeus.domains.beliefs.minds.twins.wording_twin import WordingTwin
from likeus.engine.evaluate.forecast import forecast
from likeus.scoring.metrics import scores_of

_TWINS = ("graph-twin", "transcript-twin")


def remedies(request: BenchRequest) -> list[Section]:
    method = (
        "Log loss with the remedy less that without; below 0 is a gain. On belief-correction the "
        "twins' calibration shifts the rating given just after the verdict back towards the first "
        "one, with each claim as a topic. On polis, wording-twin weights a person's votes by "
        "their likeness to a new statement, or does not."
    )
    real = Section(
        "Remedies, on real people", method, [*_calibration(request), _relevance(request)]
    )
    named = [spec for spec in request.proxies if spec.partition(":")[0] in _TWINS]
    return [real, *(_on_twin(spec, request) for spec in ("graph-twin", *named))]


def _calibration(request: BenchRequest) -> list[Figure]:
    split, values = splits.ratings(people=10 if request.quick else None), np.arange(11.0)

    def visits(rows: pl.DataFrame) -> tuple[Guesses, pl.DataFrame]:
        wide = rows.pivot("episode", index=["person", "item"], values="choice")
        first, told = numbers(wide["1"]), numbers(wide["2"])
        # Either the correction is remembered, or the rating falls back.
        shifts = np.column_stack([np.zeros(len(told)), first - told])
        chances = np.tile([0.6, 0.4], (len(told), 1))
        topics = wide["item"].to_numpy().astype(np.str_)
        return Guesses(told, np.ones(len(told), np.bool_), shifts, chances, topics), wide

    known, training = visits(split.training)
    asked, test = visits(pl.concat([split.context, split.targets]))

    def loss(by_topic: bool, robust: bool) -> Floats:
        start = ShiftCalibration.before_data(values, robust)
        found = start.fit(known, values, training["3"].to_numpy(), by_topic)
        return scores_of(found.predict(asked, values), test["3"].to_numpy())[:, 0]

    both = loss(True, True)
    return [
        _effect(
            "calibration by topic (belief-correction)", both, loss(False, True), test["person"]
        ),
        _effect("robust loss (belief-correction)", both, loss(True, False), test["person"]),
    ]


def _relevance(request: BenchRequest) -> Figure:
    parts = []
    for name in human.WITH_TEXT[-1:] if request.quick else human.WITH_TEXT:
        split = human.unseen_statements(name)
        twins = (
            fitted(WordingTwin(by_likeness=on), split.training, request) for on in (True, False)
        )
        on, off = (forecast(twin, split.context, split.targets) for twin in twins)
        parts.append(on.select(name + pl.col("person"), on="log_loss", off=off["log_loss"]))
    people, *losses = pl.concat(parts)
    return _effect("relevant context (polis)", losses[0].to_numpy(), losses[1].to_numpy(), people)


def _on_twin(spec: str, request: BenchRequest) -> Section:
    count = 2 if request.quick else 25
    training, test = (made_up(group, count, request.seed) for group in ("training", "test"))

    def loss(left_out: str | None) -> Floats:
        kept = [name for name in REMEDIES if name != left_out]
        twin = fitted(spec, training, request, remedies=kept)
        return two_tasks.from_words(twin, test)["log_loss"].to_numpy()

    every = loss(None)
    figures = [_effect(name, every, loss(name), test["person"]) for name in REMEDIES]
    method = (
        f"Log loss from the interview alone with all three, less that with one left out. {count} "
        f"synthetic people to fit and {count} to test, in the usual wording and topics."
    )
    return Section(f"Synthetic: remedies in {spec}", method, figures)


def _effect(name: str, with_it: Floats, without: Floats, people: pl.Series) -> Figure:
    return mean_figure(name, with_it - without, people, with_it=with_it, without=without)
