"""Effects between simulated conditions, with intervals that include the stand-in's own error."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from likeus.core.columns import CELL, complete
from likeus.core.decisions import Decisions
from likeus.core.options import positions_of
from likeus.core.rulebook import Rulebook
from likeus.scoring.effects.contrasts import Contrast, comparisons
from likeus.scoring.effects.measures import QUESTION, measures
from likeus.scoring.effects.summary import Cell, Summary, summaries_in
from likeus.scoring.trust import effect_error, effect_errors, marks_in, statement, with_error

SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("source", *QUESTION, "option", "condition", "baseline"), pl.String),
    **dict.fromkeys(("effect", "low", "high", "pilot_people", "stand_in_error"), pl.Float64),
    **dict.fromkeys(("new_task_error", "new_task_error_low", "new_task_error_high"), pl.Float64),
    **dict.fromkeys(("task_validated", "includes_error"), pl.Boolean),
    "trust": pl.String,
}
"""`stand_in_error` is half the 95% interval that it adds to an effect; infinite if unknown."""


def simulated_effects(
    rows: pl.DataFrame, rulebook: Rulebook | None = None, baseline: str | None = None
) -> pl.DataFrame:
    """Each `effect` in one source's simulated rows, with `low` and `high` as a plan gives them."""
    rows = complete(rows).filter(pl.col("choice").is_not_null())
    answers, pilot = Decisions.of(rows, rulebook), summaries_in(rows)
    found = (pair for own in measures(answers) for pair in comparisons(own, baseline, pilot))
    effects = without_second_shares(effects_in(found, rows["source"][0]).drop_nulls("baseline"))
    return widened(effects, answers, marks_in(rows), pilot)


def effects_in(
    contrasts: Iterable[tuple[dict[str, Any], Contrast]], source: str | None
) -> pl.DataFrame:
    """Each effect with its interval. A trend is given from the first round to the last."""
    records = [
        named
        | {"source": source, "pilot_people": found.pilot_people}
        | {"effect": found.design.effect * found.rounds}
        | {"low": found.effect.low * found.rounds, "high": found.effect.high * found.rounds}
        for named, found in contrasts
    ]
    return pl.DataFrame(records, SCHEMA).fill_nan(None)


def without_second_shares(effects: pl.DataFrame) -> pl.DataFrame:
    """With two options, the second share says what the first one did."""
    option = pl.col("option")
    second = (option.n_unique() == 2) & (option != option.first())
    return effects.filter(~second.over("source", *QUESTION).fill_null(False))


def widened(
    effects: pl.DataFrame, answers: Decisions, marks: pl.DataFrame, pilot: Mapping[Cell, Summary]
) -> pl.DataFrame:
    """One source's `effects`, with its error in `low` and `high` wherever that is known.

    The columns on trust are filled in from both conditions' marks. An effect that a pilot
    measured has the pilot's interval already.
    """
    both = effect_errors(marks, effects, "baseline")
    rows = effects.with_columns(both)
    margins = pl.DataFrame(
        [(*cell, own.margin) for cell, own in pilot.items()],
        dict.fromkeys(CELL, pl.String) | {"margin": pl.Float64},
        orient="row",
    )
    scales = _scales(answers).join(margins, CELL, "left", nulls_equal=True)
    renamed = {name: f"other_{name}" for name in ("floor", "span", "level", "margin")}
    others = scales.rename({"condition": "baseline", **renamed})
    for table, last in ((scales, "condition"), (others, "baseline")):
        keys = ["task", "role", "item", last]
        rows = rows.join(table, keys, "left", nulls_equal=True, maintain_order="left")
    span, other, effect = pl.col("span"), pl.col("other_span"), pl.col("effect")
    # Where ranges differ, an error in the level does not cancel. A distance is its upper bound.
    in_units = pl.min_horizontal(span, other) * effect_error(
        pl.col("level") - pl.col("other_level")
    ) + (span - other).abs() * pl.col("new_task_error_high")
    share = pl.col("option").is_not_null()
    error = pl.when(share).then(effect_error(effect)).otherwise(in_units)
    mine, theirs = (
        pl.col(f"{side}margin") * pl.when(share).then(1).otherwise(f"{side}span")
        for side in ("", "other_")
    )
    unsure = mine**2 + theirs**2
    # Of an effect that its pilot did not measure, a proxy with no record of errors knows nothing.
    error = (
        pl.when(unsure.is_null())
        .then(error)
        .otherwise((error**2 + unsure).sqrt().fill_null(np.inf))
    )
    measured = pl.col("pilot_people").is_not_null()
    error = pl.when(~measured).then(error)
    low, high = with_error(effect, pl.col("low"), pl.col("high"), error)
    least = pl.when(share).then(-1).otherwise(pl.col("floor") - pl.col("other_floor") - other)
    most = pl.when(share).then(1).otherwise(pl.col("floor") - pl.col("other_floor") + span)
    told = [
        statement(mark, source, task)
        for mark, (source, task) in zip(
            both.iter_rows(named=True), effects.select("source", "task").rows(), strict=True
        )
    ]
    rows = rows.with_columns(
        low=pl.coalesce(low.clip(lower_bound=least), "low"),
        high=pl.coalesce(high.clip(upper_bound=most), "high"),
        includes_error=low.is_not_null() | (measured & pl.col("low").is_not_null()),
        stand_in_error=error,
        trust=pl.Series(told, dtype=pl.String),
    )
    return rows.select(effects.columns)


def _scales(answers: Decisions) -> pl.DataFrame:
    """Each cell's mean lowest option, range, and answer as a share of the range."""
    floors, spans = np.array([(o.values.min(), np.ptp(o.values)) for o in answers.option_sets]).T
    level = positions_of(answers.answers, answers.option_set, answers.option_sets)
    figures = {"floor": floors[answers.option_set], "span": spans[answers.option_set]}
    rows = answers.rows.select(CELL).with_columns(**figures, level=level).fill_nan(None)
    return rows.group_by(CELL).mean()
