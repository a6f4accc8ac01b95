"""Predicting new people against new experts, with and without simulated answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import fitted
from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.domains.persuasion.data.decisions import engineered_features
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.standin import StandIn
from likeus.proxies.learned.priors import REHEARSED_ROWS
from likeus.stats.resampling import Interval, mean_interval

TRAINING_EXPERTS = ("132", "23", "107")
HARDEST = 0.15
DRAWS = 3
_SCORED = ("person", "condition", "choice", "seen_spare")


@dataclass(frozen=True, eq=False)
class Fold:
    training: pl.DataFrame
    testing: pl.DataFrame
    """All the test people's rows, as history. Those marked `scored` are the test."""

    def fit(self, proxy: str, request: BenchRequest, **options: Any) -> StandIn:
        return fitted(proxy, self.training, request, **options)

    def chances(self, standin: StandIn) -> pl.Series:
        """The chance of going, in each scored row."""
        # That the experts are new to the proxy is the point of the test.
        with quietly():
            predicted = standin.predict(Decisions.of(self.testing))
        return predicted["probs"].list.get(1).filter(self.testing["scored"])

    @property
    def scored(self) -> pl.DataFrame:
        return self.testing.filter("scored").select(_SCORED)

    def changed(self, change: Any) -> "Fold":
        return Fold(change(self.training), change(self.testing))

    def with_people(self, count: int, seed: int) -> "Fold":
        people = self.training["person"].unique(maintain_order=True)
        order = generator(seed, "few", self.testing["person"][0]).permutation(len(people))
        kept = pl.col("person").is_in(people.gather(order[:count]).implode())
        return Fold(self.training.filter(kept), self.testing)


def within_smaller_group(rows: pl.DataFrame) -> list[Fold]:
    fold, known = pl.col("person").cast(pl.Int64) % 5, pl.col("condition").is_in(TRAINING_EXPERTS)
    return [
        Fold(rows.filter(fold != k, known), rows.filter(fold == k).with_columns(scored=~known))
        for k in range(5)
    ]


def papers_split(larger: pl.DataFrame, smaller: pl.DataFrame) -> Fold:
    # Both groups count their people from 0.
    return Fold(
        larger.with_columns(person="x" + pl.col("person")), smaller.with_columns(scored=True)
    )


def next_answer(folds: Sequence[Fold], request: BenchRequest) -> Section:
    features = engineered_features()
    parts = []
    for fold in track(folds, "Folds"):
        featured = fold.changed(lambda rows: rows.join(features, "review", maintain_order="left"))
        models = {
            "auto": (fold, "auto"),
            "auto with the authors' features": (featured, "auto"),
            "population": (fold, "population"),
            "review alone": (fold.changed(_review_alone), "learned"),
            "base rate": (fold, "base-rate"),
        } | {name: (fold, name) for name in request.proxies}
        chances = {name: f.chances(f.fit(proxy, request)) for name, (f, proxy) in models.items()}
        parts.append(fold.scored.with_columns(**chances))
    table = pl.concat(parts)
    names = [name for name in table.columns if name not in _SCORED]
    figures = []
    lost = pl.col("seen_spare") < 0
    for games, rows in {
        "": table,
        ", live games": table.filter(~lost),
        ", lost games": table.filter(lost),
    }.items():
        for label, metric in {"Accuracy by pair": _accuracy, "Log loss by row": _log_loss}.items():
            scores = {name: metric(rows, name) for name in names}
            found = Figure.of(
                label + games, scores["auto"], {n: scores[n].value for n in names[1:]}
            )
            if not games:
                found = no_worse(found, *((0.827, 1) if metric is _accuracy else (0.449, -1)))
            figures.append(found)
    method = (
        f"auto, fitted from scratch, predicts {table.height:,} decisions of people and against "
        "experts that training lacked, each from the person's own earlier rounds. It reads the "
        "text itself. Intervals resample people."
    )
    return Section("New people against new experts", method, figures)


def no_worse(figure: Figure, bound: float, better: int) -> Figure:
    """Judged within its noise. `better` is 1 if higher is better, and otherwise -1."""
    end = figure.high if better > 0 else figure.low
    met = end is not None and better * (end - bound) >= 0
    return replace(figure, target=f"no worse than {bound}, within its interval", met=met)


def simulation(folds: Sequence[Fold], request: BenchRequest) -> Section:
    figures = []
    for count in (5,) if request.quick else (5, 10, None):
        seeds = range(request.seed, request.seed + (request.draws(DRAWS) if count else 1))
        fits = [(fold, replace(request, seed=seed)) for seed in seeds for fold in folds]
        table = pl.concat([_with_and_without(f, count, r) for f, r in track(fits, "Folds")])
        doubt = (pl.col("judge") - 0.5).abs()
        hard = table.filter(doubt <= doubt.quantile(HARDEST))
        people = f"{count or 'All'} people"
        for label, rows, metric, sign in (
            ("gain in accuracy by pair", table, _accuracy, 1),
            ("fall in log loss", table, _log_loss, -1),
            ("gain in accuracy, hardest 15%", hard, _accuracy_by_row, 1),
            ("fall in log loss, hardest 15%", hard, _log_loss, -1),
        ):
            gain = metric(rows, "with", "without") if sign > 0 else metric(rows, "without", "with")
            beside = {name: metric(rows, name).value for name in ("without", "with")}
            aimed = count is not None and rows is table
            target, met = ("interval above 0", (gain.low or 0) > 0) if aimed else (None, None)
            figures.append(Figure.of(f"{people}: {label}", gain, beside, target, met))
    method = (
        f"learned is fitted on real people alone, and again with {REHEARSED_ROWS:,} simulated "
        "answers of minds from before any data, against experts from the whole space. The hardest "
        "cases are those that a population's twin puts nearest to one half. Figures for few people "
        f"are means over {request.draws(DRAWS)} draws of them. Intervals are paired, and resample "
        "test people."
    )
    return Section("What simulation adds", method, figures)


def _with_and_without(fold: Fold, people: int | None, request: BenchRequest) -> pl.DataFrame:
    fold = fold.with_people(people, request.seed) if people else fold
    rows = REHEARSED_ROWS // (100 if request.quick else 1)
    simulated = Persuasion(reviews="study").rehearse(None, rows, request.seed)
    return fold.scored.with_columns(
        fold.chances(fold.fit("population", request)).alias("judge"),
        fold.chances(fold.fit("learned", request)).alias("without"),
        fold.chances(fold.fit("learned", request, simulated=simulated)).alias("with"),
    )


def _review_alone(rows: pl.DataFrame) -> pl.DataFrame:
    kept = pl.col("^(task|choice|seen_positive|seen_negative|scored)$")
    return rows.select(kept, person=pl.int_range(pl.len()).cast(pl.String))


def _right(rows: pl.DataFrame, name: str | None) -> Floats:
    if name is None:
        return np.zeros(rows.height)
    return ((rows[name] > 0.5) == (rows["choice"] == "go")).cast(pl.Float64).to_numpy()


def _accuracy(rows: pl.DataFrame, name: str, minus: str | None = None) -> Interval:
    shares = rows.select(1 / pl.len().over("person", "condition")).to_series().to_numpy()
    return mean_interval(_right(rows, name) - _right(rows, minus), rows["person"], shares)


def _accuracy_by_row(rows: pl.DataFrame, name: str, minus: str | None = None) -> Interval:
    return mean_interval(_right(rows, name) - _right(rows, minus), rows["person"])


def _log_loss(rows: pl.DataFrame, name: str, minus: str | None = None) -> Interval:
    def loss(column: str) -> Floats:
        given = np.where(rows["choice"] == "go", rows[column], 1 - rows[column])
        return np.asarray(-np.log(np.maximum(given, 1e-6)))

    return mean_interval(loss(name) - (loss(minus) if minus else 0), rows["person"])
