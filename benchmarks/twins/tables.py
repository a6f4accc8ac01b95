"""Small plain tables: `auto` against the boosting that a user could write in an hour."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.twins.measures import first_mean, fitted, load, log_losses
from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import held_out
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.scoring.metrics import scores_of
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import mean_interval

TABLES = {
    "repeated-pd:FRD2012": pl.lit(True),
    "humans-vs-gpt4-2x2": pl.col("task") != "prisoners-dilemma",
    "repeated-coordination:school": (pl.col("task") == "stag-hunt") & (pl.col("episode") == 1),
    "social-preferences": pl.lit(True),
    "zhu-2x2:people": pl.lit(True),
    "stag-hunt-grid": pl.lit(True),
    "punishment-16-cities": pl.col("item").is_null(),
    "polis:brexit-consensus": pl.lit(True),
    "belief-correction": pl.col("episode") == 1,
}
"""The rows of each data set that make one task with one set of options."""
MOST_PEOPLE = 200
ANSWERS_PER_PERSON = 24
LAGS = 3
OPPONENTS = ("default boosting", "early stopping")


def small_tables(request: BenchRequest) -> Section:
    figures, savings = [], []
    for name in track(list(TABLES)[: 2 if request.quick else None], "Fitting small tables"):
        training, tested = _split(plain_table(name))
        losses = log_losses(fitted(training, request), tested).select("auto", "base-rate")
        losses = losses.with_columns(boosting_losses(training, tested, request.seed))
        means = losses.mean().row(0, named=True)
        better = min(OPPONENTS, key=means.__getitem__)
        saved = {o: 100 * (losses[o] - losses["auto"]).to_numpy() / means[o] for o in OPPONENTS}
        people = f"{training['person'].n_unique()} + {tested['person'].n_unique()} people"
        figures += [
            first_mean(f"Log loss, {name} ({people})", losses, tested["group"]),
            Figure.of(
                "  % below the better boosting", mean_interval(saved[better], tested["group"])
            ),
        ]
        savings.append([saved[o].mean() for o in (better, *OPPONENTS)])
    return Section(
        "Small plain tables",
        f"Each data set under an unknown task name, without traits, cut to each person's first "
        f"{ANSWERS_PER_PERSON} answers. Every fifth group or person is held out, with at most "
        f"{MOST_PEOPLE} people on each side. LightGBM gets the row's columns, the last {LAGS} "
        "answers and outcomes, and the running means. It runs with default settings, and with the "
        "number of trees chosen in five folds of people. Intervals resample groups or people, and "
        "tables for the mean.",
        [*figures, _mean_saving(np.array(savings))],
    )


def _mean_saving(savings: Floats) -> Figure:
    beside = dict(zip(OPPONENTS, savings[:, 1:].mean(axis=0), strict=True))
    beside["median"] = np.median(savings[:, 0])
    name = "Mean % below the better boosting"
    return Figure.of(name, mean_interval(savings[:, 0]), beside).at_least(3)


def plain_table(name: str) -> pl.DataFrame:
    rows = load(name).filter(TABLES[name]).select(pl.exclude("^trait_.*$"))
    rows = rows.sort("person", "episode", "round", maintain_order=True)
    rows = rows.filter(pl.int_range(pl.len()).over("person") < ANSWERS_PER_PERSON)
    return rows.with_columns(task=pl.lit("plain table"), group=pl.coalesce("group", "person"))


def _split(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Training and tested people. Those who played together stay together."""
    is_tested = held_out(rows["group"])
    for side in (rows.filter(~is_tested), rows.filter(is_tested)):
        sizes = side.group_by("group").agg(people=pl.col("person").n_unique()).sort("group")
        sizes = sizes[np.random.default_rng(0).permutation(sizes.height)]
        kept = sizes.filter(pl.col("people").cum_sum() <= MOST_PEOPLE)
        yield side.join(kept, on="group", how="semi", maintain_order="left")


def boosting_losses(training: pl.DataFrame, tested: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each tested row's log loss under LightGBM, with its defaults and with early stopping."""
    import lightgbm

    features, answers, categories = _lagged(pl.concat([training, tested]))
    count, classes = training.height, int(answers.max()) + 1
    objective = {"objective": "multiclass", "num_class": classes}
    settings: dict[str, object] = {"verbosity": -1, "num_threads": 1, "seed": seed % 2**31}
    settings |= objective if classes > 2 else {"objective": "binary"}
    data = lightgbm.Dataset(
        features[:count], answers[:count], categorical_feature=categories, free_raw_data=False
    )
    fold = codes_of(training["group"]) % 5
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    stop = [lightgbm.early_stopping(10, verbose=False)]
    curve = next(iter(lightgbm.cv(settings, data, 1000, folds, callbacks=stop).values()))
    rounds = dict(zip(OPPONENTS, (100, len(curve)), strict=True))
    model = lightgbm.train(settings, data, max(rounds.values()))
    losses = {}
    for name, trees in rounds.items():
        chances = np.asarray(model.predict(features[count:], num_iteration=trees))
        chances = chances if classes > 2 else np.column_stack([1 - chances, chances])
        losses[name] = scores_of(chances, answers[count:])[:, 0]
    return pl.DataFrame(losses)


def _lagged(rows: pl.DataFrame) -> tuple[Floats, Ints, list[int]]:
    """Features, answers, and which features are categories. A person's rows are in time order."""
    shown = pl.col("role", "condition", "item", "episode", "round", "^seen_.*$")
    after = pl.col("choice", "^outcome_.*$")
    numbers = rows["choice"].cast(pl.Float64, strict=False)
    if not numbers.null_count():
        rows = rows.with_columns(numbers)
    names = rows.select(shown).columns
    categories = [place for place, name in enumerate(names) if rows.schema[name] == pl.String]
    coded = rows.select("person", shown, after).with_columns(
        pl.col(pl.String).rank("dense") - 1, answer=pl.col("choice").rank("dense") - 1
    )
    answers = coded["answer"].to_numpy().astype(np.int64)
    earlier = pl.int_range(pl.len())
    # An unordered answer's mean says little, so each option's share so far is given too.
    taken = [(pl.col("answer") == k).alias(f"{k}") for k in range(answers.max() + 1)]
    past = [after.shift(lag).name.suffix(f" {lag} back") for lag in range(1, LAGS + 1)]
    for value in (after, *taken):
        total = value.cast(pl.Float64).fill_null(0).cum_sum().shift()
        count = value.is_not_null().cum_sum().shift()
        past.append((total / count).name.suffix(" so far"))
    features = coded.select(*names, *(e.over("person") for e in (earlier.alias("earlier"), *past)))
    return features.cast(pl.Float64).to_numpy(), answers, categories
