"""How far to trust simulated rows: the columns that say it, and the same in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from likeus.core.columns import CELL, TRUST
from likeus.core.errors import first_few

SCHEMA: dict[str, Any] = {
    **dict.fromkeys(CELL, pl.String),
    **dict.fromkeys(TRUST, pl.Float64),
    "task_validated": pl.Boolean,
    "outside": pl.String,
}
"""Marks have a row for each cell. `outside` has the parameters that fitting did not reach."""
_ERRORS = [name for name in TRUST if name != "task_validated"]
_DISTANCE = ("new_task_error", "new_task_error_low", "new_task_error_high")


def marks_in(rows: pl.DataFrame) -> pl.DataFrame:
    """What one source's rows say of themselves. Rows that say nothing are not validated."""
    said = rows.select(name for name in (*CELL, *TRUST) if name in rows.columns).unique(
        maintain_order=True
    )
    text = said.cast(pl.String).with_columns(
        pl.lit(None, pl.String).alias(name) for name in SCHEMA if name not in said.columns
    )
    read = text.with_columns(
        pl.col(_ERRORS).cast(pl.Float64, strict=False),
        pl.col("task_validated").str.to_lowercase().is_in(["true", "1"]).fill_null(False),
    )
    sound = (pl.when(pl.col(name).is_between(0, 1e3)).then(name) for name in _ERRORS)
    return worst(read.with_columns(sound))


def worst(marks: pl.DataFrame, by: Sequence[str] = CELL) -> pl.DataFrame:
    """One mark for several variants, which claims no more than any of them."""
    low, unchecked = "new_task_error_low", ~pl.col("task_validated")
    unknown = (unchecked & pl.col("new_task_error").is_null()).any()
    return marks.group_by(by, maintain_order=True).agg(
        *(
            pl.when(~unknown).then(pl.col(name).min() if name == low else pl.col(name).max())
            for name in _ERRORS
        ),
        pl.col("task_validated").all(),
        pl.col("outside").drop_nulls().first(),
    )


def statements(marks: pl.DataFrame, who: str) -> Iterator[tuple[str, bool, str]]:
    """Each task's name, whether it is validated throughout, and what to tell the user."""
    for (task,), own in marks.group_by("task", maintain_order=True):
        lacking = own.filter(~pl.col("task_validated"))
        where = str(task)
        if 0 < lacking.height < own.height:
            named = [name for name in CELL[1:] if own[name].n_unique() > 1]
            alone = (
                n for n in named if not own.filter("task_validated", _among(lacking, n)).height
            )
            if (name := next(alone, None)) is not None:
                values = lacking[name].unique(maintain_order=True).fill_null("none")
                where += f" ({name} {first_few(values)})"
            else:
                where = f"parts of {where}"
        judged, rest = lacking if lacking.height else own, ""
        known = judged.drop_nulls("new_task_error")
        unknown = judged.filter(pl.col("new_task_error").is_null())["item"]
        if known.height and len(unknown) and not known["item"].is_in(unknown.implode()).any():
            judged = known
            rest = f" Its error is unknown in {first_few(unknown.unique(maintain_order=True))}."
        mark = worst(judged, ["task"]).row(0, named=True)
        yield str(task), lacking.is_empty(), statement(mark, who, where) + rest


def statement(mark: Mapping[str, Any], who: str, where: str) -> str:
    if mark["task_validated"]:
        return (
            f"{who} was fitted to people in {where}, with parameters like these. Only a score "
            "against other people shows how close it comes."
        )
    lead = f"Not validated: {who} has no record of a fit to people in {where}"
    lead += f" with {mark['outside']}." if mark["outside"] else ", as it is set up here."
    if any(mark[name] is None for name in _DISTANCE):
        return f"{lead} Its error here is unknown, in effects between conditions too."
    mean, low, high = (f"{100 * mark[name]:.0f}" for name in _DISTANCE)
    return (
        f"{lead} What likeus ships for it was, in tasks that it had not seen, off by {mean}, from "
        f"{low} to {high} (percent of the range, or of the answers where they have no order)."
    )


def by_task(marks: pl.DataFrame, who: str) -> pl.DataFrame:
    """One mark for each task, with the same in words."""
    told = pl.Series([sentence for *_, sentence in statements(marks, who)], dtype=pl.String)
    return worst(marks, ["task"]).drop("outside").with_columns(trust=told)


def matched(marks: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A mark for each cell of `rows`. One that `marks` lacks takes the worst of its task's."""
    cells = rows.select(CELL).cast(pl.String).unique(maintain_order=True)
    exact = cells.join(marks, CELL, nulls_equal=True, maintain_order="left")
    rest = cells.join(marks, CELL, "anti", nulls_equal=True, maintain_order="left")
    rest = rest.join(worst(marks, ["task"]), "task", "left", maintain_order="left")
    return pl.concat([exact, rest.with_columns(pl.col("task_validated").fill_null(False))])


def with_validated(records: pl.DataFrame, marks: pl.DataFrame, pooled: bool) -> pl.DataFrame:
    """A pooled record is validated if all its cells are. With no task, it pools everything."""
    keys = ("task", "role") if pooled else CELL
    flags = marks.group_by(keys).agg(validated=pl.col("task_validated").all())
    found = records.select(keys).cast(pl.String)
    found = found.join(flags, keys, "left", nulls_equal=True, maintain_order="left")
    everything = pl.col("task").is_null() & marks["task_validated"].all()
    return records.with_columns(found.select(pl.col("validated").fill_null(everything)))


def with_expected(effects: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """A scorecard's effects, with the interval that the proxy alone would have given for people."""
    effect, limits = pl.col("effect"), (pl.col("effect_low"), pl.col("effect_high"))
    low, high = (end.clip(-1, 1) for end in with_error(effect, *limits, effect_error(effect)))
    known = effects.hstack(effect_errors(marks, effects, "versus"))
    return known.select(*effects.columns, expected_low=low, expected_high=high)


def effect_errors(marks: pl.DataFrame, effects: pl.DataFrame, versus: str) -> pl.DataFrame:
    """One mark for each of `effects`, for its `condition` and the one in the column `versus`."""
    cells = effects.select(*CELL, other=versus).cast(pl.String).with_row_index("row")
    sides = pl.concat([cells, cells.with_columns(condition=pl.coalesce("other", "condition"))])
    joined = sides.join(marks, CELL, "left", nulls_equal=True, maintain_order="left")
    return worst(joined.with_columns(pl.col("task_validated").fill_null(False)), ["row"]).drop(
        "row"
    )


def with_error(effect: pl.Expr, low: pl.Expr, high: pl.Expr, error: pl.Expr) -> list[pl.Expr]:
    """An interval for sampling alone, widened by a stand-in's own error, which is independent."""
    below, above = ((limit - effect) ** 2 + error**2 for limit in (low, high))
    return [effect - below.sqrt(), effect + above.sqrt()]


def effect_error(effect: pl.Expr) -> pl.Expr:
    """Half the width that the stand-in's error adds, for an effect as a share of the range."""
    return pl.col("effect_error") + pl.col("effect_error_growth") * effect.abs()


def _among(marks: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name).is_in(marks[name].implode(), nulls_equal=True)
