"""Designs of the prisoner's dilemma that the proxy never saw: next moves, and free play."""

from typing import Any

import numpy as np
import polars as pl

from benchmarks.twins.measures import (
    first_mean,
    fitted,
    load,
    log_losses,
    repeating,
    some_people,
)
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import keyed
from likeus.engine.play.match import Match
from likeus.engine.play.room import Room, Seating
from likeus.engine.standin import StandIn
from likeus.stats.resampling import percentiles, resample

ROWS_PER_DESIGN = 500
PAIRS = 100
ROUNDS_SHOWN = 10
_COOPERATED = (pl.col("choice") == "cooperate").mean()


def new_designs(request: BenchRequest) -> Section:
    rows = load("pd-30-designs")
    designs = rows.partition_by("condition", maintain_order=True)[: 3 if request.quick else None]
    samples = [some_people(design, ROWS_PER_DESIGN, request.seed) for design in designs]
    losses, played = [], []
    for place, design in enumerate(track(designs, "Leaving designs out")):
        training = pl.concat(samples[:place] + samples[place + 1 :])
        standin = fitted(training, request)
        tested = samples[place] if request.quick else design
        scored = log_losses(standin, tested).with_columns(
            pl.Series("repeat the last move", repeating(training, tested))
        )
        losses.append(scored.with_columns(design=place))
        played.append(_free_play(standin, design, 10 if request.quick else PAIRS, request.seed))
    by_row = pl.concat(losses)
    by_design = by_row.group_by("design", maintain_order=True).mean()
    both = pl.concat(
        pl.concat(tables).select("condition", "round", "choice", who=pl.lit(who))
        for who, tables in (("people", designs), ("simulated", played))
    )
    rates = both.pivot(
        "who",
        index="condition",
        values="choice",
        aggregate_function=(pl.element() == "cooperate").mean(),
    )
    means = [
        first_mean(f"Log loss, mean of {unit}", table.drop("design"), table["design"])
        for unit, table in (("rows", by_row), ("designs", by_design))
    ]
    return Section(
        "Designs never seen",
        f"Each of the {len(designs)} designs of pd-30-designs is left out in turn. Training is "
        f"capped at about {ROWS_PER_DESIGN} rows of whole matches from each other design; every "
        f"row of the left-out design is scored. In free play, {PAIRS} pairs of stand-ins play "
        "that design with no human history. Intervals resample designs.",
        [*(mean.at_most(0.39) for mean in means), *_agreement(rates, request.seed)],
        [_scatter(rates), _by_round(both)],
    )


def _free_play(standin: StandIn, design: pl.DataFrame, pairs: int, seed: int) -> pl.DataFrame:
    row = design.row(0, named=True)
    task = standin.rulebook.variant(row)
    told = {
        name: [value] * 2 * pairs
        for name, value in row.items()
        if name.startswith("seen_") and name not in task.parameter_columns() and value is not None
    }
    people = np.arange(2 * pairs)
    room = Room([standin.proxy], keyed(seed, people), standin.rulebook, pl.DataFrame(told))
    match = Match(task, keyed(seed, "pool", np.arange(pairs)))
    with quietly():
        room.play(match, Seating(people, np.zeros_like(people), row["condition"]))
    return room.journal.rows()[1].select("condition", "round", "choice")


def _agreement(rates: pl.DataFrame, seed: int) -> list[Figure]:
    real, simulated = rates["people"].to_numpy(), rates["simulated"].to_numpy()
    draws = resample(len(real), 2_000, seed, "designs")
    resampled = [np.corrcoef(real[d], simulated[d])[0, 1] for d in draws if np.ptp(simulated[d])]
    link = percentiles(np.corrcoef(real, simulated)[0, 1], np.array(resampled))
    others = (real.sum() - real) / (len(real) - 1)
    errors = pl.DataFrame({"auto": abs(simulated - real), "the others' mean": abs(others - real)})
    return [
        Figure.of("Free play: correlation of cooperation rates", link).at_least(0.8),
        first_mean("Free play: mean error of the rate", errors, rates["condition"]),
    ]


def _scatter(rates: pl.DataFrame) -> dict[str, Any]:
    share = {"type": "quantitative", "scale": {"domain": [0, 1]}}
    encoding = {
        "x": {"field": "people", "title": "People", **share},
        "y": {"field": "simulated", "title": "Simulated", **share},
    }
    diagonal = [{"people": end, "simulated": end} for end in (0, 1)]
    return {
        "title": "Cooperation in each left-out design",
        "width": 280,
        "height": 280,
        "encoding": encoding,
        "layer": [
            {"data": {"values": diagonal}, "mark": {"type": "line", "color": "lightgray"}},
            {"data": {"values": rates.to_dicts()}, "mark": {"type": "circle", "size": 60}},
        ],
    }


def _by_round(both: pl.DataFrame) -> dict[str, Any]:
    rates = (
        both.filter(pl.col("round") <= ROUNDS_SHOWN)
        .group_by(pl.col("condition").cast(pl.Int64).alias("design"), "round", "who")
        .agg(rate=_COOPERATED, answers=pl.len())
        .filter(pl.col("answers") >= 20)
        .sort("design", "who", "round")
    )
    return {
        "title": "Cooperation by round in each left-out design",
        "data": {"values": rates.to_dicts()},
        "mark": "line",
        "width": 90,
        "height": 60,
        "encoding": {
            "facet": {"field": "design", "type": "ordinal", "columns": 6, "title": None},
            "x": {"field": "round", "type": "quantitative", "title": "Round"},
            "y": {
                "field": "rate",
                "type": "quantitative",
                "scale": {"domain": [0, 1]},
                "title": None,
            },
            "color": {"field": "who", "type": "nominal", "title": None},
        },
    }
