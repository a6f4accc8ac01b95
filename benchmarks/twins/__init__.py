"""`likeus bench twins`: what a fit keeps of a pilot, and how well it predicts individuals."""

import time
from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.llm.pilots import pilots
from benchmarks.twins.designs import new_designs
from benchmarks.twins.measures import (
    first_mean,
    fitted,
    load,
    log_losses,
    predictions,
    repeating,
    some_people,
)
from benchmarks.twins.small_fits import cities, known_effects
from benchmarks.twins.tables import small_tables
from likeus.core.decisions import held_out
from likeus.core.findings import BenchRequest, Figure, Findings, Section, run_parts
from likeus.core.progress import track
from likeus.core.seeding import keyed
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import mean_interval

SETS_WITH_PEOPLE = (
    "repeated-pd:DF2011",
    "repeated-pd:FRD2012",
    "social-preferences",
    "humans-vs-gpt4-2x2",
    "moblab-joint",
)
SAMPLE_SIZES = (20, 50, 150)
DRAWS = 20
ANSWERS_PER_PERSON = 30
MOST_TESTED_ROWS = 1_000
TIMED_ROWS = 200_000


def run(request: BenchRequest) -> Findings:
    return Findings(
        "Predicting individuals",
        run_parts(PARTS, request),
        [
            "Every log loss is for auto with --prior none, in nats. Beside it, "
            "base-rate, twin and learned are the parts inside that same fit."
        ],
    )


def next_move(request: BenchRequest) -> Section:
    figures = []
    targets = ("repeated-pd:DF2011", 0.209), ("repeated-pd:FRD2012", 0.285)
    for name, target in targets[: 1 if request.quick else None]:
        rows = load(name)
        is_tested = held_out(rows["person"])
        training, tested = rows.filter(~is_tested), rows.filter(is_tested)
        losses = log_losses(fitted(training, request), tested).with_columns(
            pl.Series("repeat the last move", repeating(training, tested))
        )
        for proxy in request.proxies:
            losses = losses.with_columns(
                log_losses(fitted(training, request, proxy), tested)[proxy].alias(f"{proxy} alone")
            )
        figures.append(first_mean(f"Log loss, {name}", losses, tested["person"]).at_most(target))
    return Section(
        "The next move in a repeated game",
        "Fitted on people whose number is not divisible by 5, and tested on the others, each "
        "move from that person's earlier ones. Intervals resample people.",
        figures,
    )


def later_visit(request: BenchRequest) -> Section:
    rows = _plain(load("social-preferences"))
    fold = rows["person"].cast(pl.Int64) % 5
    losses = []
    for k in track(range(1 if request.quick else 5), "Forecasting May"):
        standin, tested = fitted(rows.filter(fold != k), request), rows.filter(fold == k)
        in_may = (tested["episode"] == 2).to_numpy()
        swapped = log_losses(standin, _with_anothers_february(tested), in_may)["auto"]
        scored = log_losses(standin, tested, in_may).with_columns(
            swapped.alias("someone else's February"), tested["person"]
        )
        losses.append(scored.filter(in_may))
    pooled = pl.concat(losses)
    loss = first_mean("Log loss, May from February", pooled.drop("person"), pooled["person"])
    return Section(
        "A whole later visit",
        "social-preferences under an unknown task name, in five folds by person number. All 117 "
        "of a tested person's May answers are blank, and forecast from February. Traits are left "
        "out, since they are missing for just the people whom the study dropped as erratic.",
        [loss.at_most(0.205)],
    )


def _plain(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.exclude("^trait_.*$")).with_columns(task=pl.lit("plain table"))


def _with_anothers_february(rows: pl.DataFrame) -> pl.DataFrame:
    people = rows["person"].unique(maintain_order=True)
    another = pl.col("person").replace(people, people.shift(1, fill_value=people[-1]))
    return rows.with_columns(
        person=pl.when(pl.col("episode") == 1).then(another).otherwise("person")
    )


def lotteries(request: BenchRequest) -> Section:
    rows = load("choices13k")
    is_tested = held_out(rows["person"])
    standin, tested = fitted(rows.filter(~is_tested), request), rows.filter(is_tested)
    tested = some_people(tested, 200, request.seed) if request.quick else tested
    chose_b = (pl.col("weight") * (pl.col("choice") == "B")).sum() / pl.col("weight").sum()
    problem = ["item", "condition", *(name for name in rows.columns if name.startswith("seen_"))]
    tested = tested.with_columns(rate=chose_b.over(problem)).unique(problem, maintain_order=True)
    errors = {}
    for name, batches in predictions(standin, standin.read(tested)).items():
        errors[name] = np.empty(tested.height)
        for positions, chances in batches:
            errors[name][positions] = (chances[:, 1] - tested["rate"].to_numpy()[positions]) ** 2
    error = first_mean("Squared error of the rate", pl.DataFrame(errors), tested["item"])
    return Section(
        "Lotteries never seen",
        "choices13k: problems whose number is divisible by 5 are held out. The error is that of "
        "the predicted share of choices of B, for each problem with and without feedback.",
        [error.at_most(0.008)],
    )


def small_samples(request: BenchRequest) -> Section:
    draws = request.draws(DRAWS)
    figures = []
    for name in SETS_WITH_PEOPLE[: 1 if request.quick else None]:
        rows = _first_answers(name)
        for size in SAMPLE_SIZES[: 1 if request.quick else None]:
            label = f"{name}, {size} people"
            means = [_one_draw(rows, size, draw, request) for draw in track(range(draws), label)]
            figures.append(_against_best_part(label, pl.concat(means, how="diagonal")))
    return Section(
        "Few people",
        f"Log loss of auto over that of its best part, each averaged over {draws} random draws of "
        f"training people. Each person's first {ANSWERS_PER_PERSON} answers are used, and about "
        f"{MOST_TESTED_ROWS:,} rows of other people are scored. Intervals resample draws.",
        figures,
    )


def _first_answers(name: str) -> pl.DataFrame:
    rows = load(name).filter(pl.int_range(pl.len()).over("person") < ANSWERS_PER_PERSON)
    return _plain(rows) if name == "social-preferences" else rows


def _one_draw(rows: pl.DataFrame, size: int, draw: int, request: BenchRequest) -> pl.DataFrame:
    """The mean log loss of auto and of each part, after fitting on some people."""
    person, key = codes_of(rows["person"]), (request.seed, "draw", size, draw)
    drawn = np.isin(person, keyed(*key, np.arange(person.max() + 1)).argsort()[:size])
    tested = some_people(rows.filter(~drawn), MOST_TESTED_ROWS, *key)
    return log_losses(fitted(rows.filter(drawn), request), tested).mean()


def _against_best_part(name: str, losses: pl.DataFrame) -> Figure:
    means = {part: float(losses[part].to_numpy().mean()) for part in losses.columns}
    # A part that was too small to train in some draw has no mean.
    means = {part: mean for part, mean in means.items() if not np.isnan(mean)}
    best = min(means.keys() - {"auto"}, key=means.__getitem__)
    ratio = mean_interval(1 + (losses["auto"] - losses[best]).to_numpy() / means[best])
    return Figure.of(name, ratio, means).at_most(1.02)


def speed(request: BenchRequest) -> Section:
    designs = load("pd-30-designs")
    again = some_people(designs, TIMED_ROWS - designs.height, request.seed)
    rows = pl.concat([designs, again.with_columns(person="again-" + pl.col("person"))])
    figures = []
    for name, table in (("a built-in game", rows), ("a plain table", _plain(rows))):
        wall, cpu = time.perf_counter(), time.process_time()
        fitted(table, request)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        beside = {"seconds on the clock": wall}
        figures.append(Figure(f"CPU seconds, as {name}", cpu, beside=beside).at_most(120))
    return Section(
        "Time to fit",
        f"pd-30-designs, with some matches repeated to make {rows.height:,} rows. CPU seconds are "
        "summed over threads, so on an idle machine the clock shows no more.",
        figures,
    )


PARTS: dict[str, Callable[[BenchRequest], Section]] = {
    "effects": known_effects,
    "cities": cities,
    "pilots": pilots,
    "next-move": next_move,
    "later-visit": later_visit,
    "new-designs": new_designs,
    "lotteries": lotteries,
    "small-samples": small_samples,
    "small-tables": small_tables,
    "speed": speed,
}
