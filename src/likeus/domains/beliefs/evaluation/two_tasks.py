"""Any proxy on the two tasks, belief state and belief update, for a table of interviews."""

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.findings import Figure, Section
from likeus.domains.beliefs.evaluation import metrics
from likeus.domains.beliefs.evaluation.scores import (
    change_figures,
    mean_figure,
    medians,
    numbers,
    sides,
)
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.questions import DIRECTION, NEITHER, STANCE, WEIGHT
from likeus.domains.beliefs.rules.reading.local import LocalReader, local_reader
from likeus.engine.evaluate.forecast import forecast
from likeus.engine.standin import StandIn
from likeus.scoring.metrics import row_scores
from likeus.text import encoders

SITTING = ("person", "episode", "seen_topic")
_QUESTION = (*SITTING, "seen_asks", "seen_reason")
ASKS = pl.col("seen_asks")


def prepared(rows: pl.DataFrame) -> pl.DataFrame:
    """Answered rows in order of time, with their `stage` and the answer `before` the evidence."""
    rows = columns.complete(rows).filter(pl.col("choice").is_not_null())
    rows = rows.sort("episode", maintain_order=True).with_row_index("place")
    return rows.with_columns(
        stage=pl.struct("episode", "seen_topic", "seen_step").rle_id().over("person"),
        before=pl.col("choice").cast(pl.Float64, strict=False).shift().over(_QUESTION),
    )


def from_words(twin: StandIn, rows: pl.DataFrame) -> pl.DataFrame:
    """Every answer from the interview alone, as HugAgent asks it."""
    return forecast(twin, rows.clear(), rows)


def step_by_step(twin: StandIn, rows: pl.DataFrame) -> pl.DataFrame:
    """Each update from all that came before its evidence, and from none of what followed."""
    updates = rows.filter(pl.col("seen_step") > 0, pl.col("before").is_not_null())
    parts = [
        forecast(twin, rows.filter(pl.col("stage") < stage), targets)
        for (stage,), targets in updates.partition_by("stage", as_dict=True).items()
    ]
    return pl.concat(parts).sort("place") if parts else updates


def population(asked: pl.DataFrame, everyone: pl.DataFrame) -> pl.DataFrame:
    """What all the other people answered to each question, with one answer spread evenly."""
    cells = asked.select("place", "person", "item", label="options").explode("label")
    answers = everyone.select("person", "item", label="choice")
    for name, keys in (("all", ["item", "label"]), ("own", ["person", "item", "label"])):
        cells = cells.join(answers.group_by(keys).len(name), keys, "left", maintain_order="left")
    count = pl.col("all").fill_null(0) - pl.col("own").fill_null(0) + 1 / pl.len()
    probs = cells.group_by("place", maintain_order=True).agg(probs=count / count.sum())["probs"]
    return asked.with_columns(probs, *row_scores(asked["choice"], asked["options"], probs))


def sections(
    title: str, said: pl.DataFrame, stepped: pl.DataFrame, everyone: pl.DataFrame, seed: int
) -> list[Section]:
    """`said` comes from `from_words`, and `stepped` from `step_by_step`."""
    alone = (
        "Every answer is predicted from the interview alone, and scored as HugAgent does, with "
        "proper scores after. The population is all the other people's answers to the question. "
        "No change is the proxy itself, with each later stance held at its first."
    )
    found = [
        Section(f"{title}, from the interview", alone, benchmark_figures(said, everyone, seed))
    ]
    if stepped.height:
        figures = update_figures(stepped, everyone)
        figures.append(path_figure(stepped, local_reader(encoders.encoder().name)))
        method = "Each update is predicted from the interview and all answers before its evidence."
        found.append(Section(f"{title}, evidence by evidence", method, figures))
    return found


def benchmark_figures(predicted: pl.DataFrame, everyone: pl.DataFrame, seed: int) -> list[Figure]:
    """HugAgent's metrics, then proper scores. Like HugAgent, the first skip a "neither"."""
    usual = population(predicted, everyone)
    ours, theirs = (_as_items(metrics.with_guesses(rows)) for rows in (predicted, usual))
    start = pl.col("guess").filter("is_start").first().over(SITTING)
    unmoved = ours.with_columns(guess=pl.when(ASKS == STANCE).then(start).otherwise("guess"))
    beside = {"population": theirs, "no change": unmoved}
    first = pl.col("episode") == pl.col("episode").min().over("person", "item")
    again = everyone.filter(~first.fill_null(True)).unique(["person", "item"], keep="first")
    retest = _as_items(predicted.filter(first.fill_null(True))).join(
        again.select("person", "item", guess="choice"), on=["person", "item"]
    )
    beside |= {"retest": retest} if retest.height else {}
    figures = metrics.figures(ours, beside, seed)
    for name, is_state in (("belief state", True), ("belief update", False)):
        own, other = (r.filter((pl.col("seen_step") == 0) == is_state) for r in (predicted, usual))
        figures += [
            mean_figure(
                f"{name}: {score.replace('_', ' ').replace('brier', 'Brier score')}",
                own[score].to_numpy(),
                own["person"],
                population=other[score].to_numpy(),
            )
            for score in ("log_loss", "brier")
        ]
    return figures


def update_figures(predicted: pl.DataFrame, everyone: pl.DataFrame) -> list[Figure]:
    figures = []
    for asks in (STANCE, WEIGHT):
        own = predicted.filter(asks == ASKS)
        if own.is_empty():
            continue
        usual, people = population(own, everyone), own["person"]
        truth, before = numbers(own["choice"]), own["before"].to_numpy()
        figures += [
            mean_figure(
                f"new {asks}: mean absolute error",
                np.abs(medians(own) - truth),
                people,
                no_change=np.abs(before - truth),
                population=np.abs(medians(usual) - truth),
            ),
            mean_figure(
                f"new {asks}: log loss",
                own["log_loss"].to_numpy(),
                people,
                population=usual["log_loss"].to_numpy(),
            ),
            *change_figures(f"new {asks}", own, usual, before),
        ]
    return figures


def path_figure(predicted: pl.DataFrame, reader: LocalReader) -> Figure:
    """Whether the reason that the proxy most expects to move is one that the person then named."""
    name = "path: the reason likeliest to move is in their explanation (model-labelled)"
    weights = predicted.filter(ASKS == WEIGHT)
    if weights.is_empty() or "outcome_text" not in predicted.columns:
        return Figure(name, None)
    explained = predicted.filter(ASKS == STANCE, pl.col("outcome_text").is_not_null())
    named, touched = (
        [
            reader.named(str(r[text] or ""), questions.subject_in(r))
            for r in explained.rows(named=True)
        ]
        for text in ("outcome_text", "seen_evidence")
    )
    explained = explained.select("person", "stage").with_columns(
        named=pl.Series(named, dtype=pl.List(str)), touched=pl.Series(touched, dtype=pl.List(str))
    )
    weights = weights.with_columns(moves=np.add(*sides(weights, weights["before"].to_numpy())))
    hit = pl.col("named").list.contains(pl.col("seen_reason"))
    steps = (
        weights.join(explained.filter(pl.col("named").list.len() > 0), on=["person", "stage"])
        .with_columns(hit=hit, touched=pl.col("touched").list.contains(pl.col("seen_reason")))
        .group_by("person", "stage")
        .agg(
            ours=pl.col("hit").filter(pl.col("moves") >= pl.col("moves").max() - 1e-9).mean(),
            weightiest=pl.col("hit").filter(pl.col("before") == pl.col("before").max()).mean(),
            touched=pl.col("hit").filter(pl.col("touched") == pl.col("touched").max()).mean(),
            chance=pl.col("hit").mean(),
        )
        .sort("person", "stage")
    )
    beside = {
        "any_that_the_evidence_names": steps["touched"],
        "weightiest_reason": steps["weightiest"],
        "chance": steps["chance"],
    }
    others = {label: values.to_numpy() for label, values in beside.items()}
    return mean_figure(name, steps["ours"].to_numpy(), steps["person"], **others)


def _as_items(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter((ASKS != DIRECTION) | (pl.col("choice") != NEITHER)).with_columns(
        participant="person",
        gold=pl.concat_list("choice"),
        is_start=(ASKS == STANCE) & (pl.col("seen_step") == 0),
    )
