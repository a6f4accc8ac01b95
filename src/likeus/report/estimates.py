"""Estimates, each beside what the people alone would give."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from likeus.core.words import counted
from likeus.report.drawing import Chart
from likeus.report.figures import ALONE, NO_EFFECT, Key, dots, titled
from likeus.report.tables import Grid, Record, described, where
from likeus.report.view import ResultView, by_name
from likeus.scoring.effects.estimates import METHOD, Estimates

MOST_PLOTS = 100
MOST_ROWS = 20


def view(table: Estimates) -> ResultView:
    title = f"{counted(table.height, 'estimate')}, from people's answers and predictions"
    return ResultView(title, table, [grid(table)], charts=lambda: by_name(_charts(table)))


def _charts(table: Estimates) -> Iterator[Chart]:
    """For each question its effects, if it has any, and its means."""
    rows = table.with_columns(who=pl.format("With predictions from {}", "proxy"))
    key = Key(rows["who"].to_list())
    questions = rows.partition_by("task", "role", "item", maintain_order=True)
    parts = (
        part
        for own in questions
        for part in own.sort("quantity", maintain_order=True).partition_by(
            "quantity", maintain_order=True
        )
    )
    for part in islice(parts, MOST_PLOTS):
        first = part.row(0, named=True)
        effect, shares = first["quantity"] == "effect", first["option"] is not None
        named = pl.concat_str(
            "condition", pl.format("“{}”", "option"), separator=": ", ignore_nulls=True
        )
        part = part.with_columns(label=named)
        labels = part["label"].unique(maintain_order=True)
        once = part.unique("label", maintain_order=True).head(MOST_ROWS)
        alone = {name: f"alone_{name}" for name in ("value", "low", "high")}
        sides = [
            once.select("label", **alone, who=pl.lit(ALONE)),
            part.join(once, "label", "semi", maintain_order="left").select("label", *alone, "who"),
            *[once.select("label", value=0.0, who=pl.lit(NO_EFFECT))] * effect,
        ]
        asked, place = table.questions.asked(first), first | {"condition": None}
        axis = ("share of answers" if shares else "mean answer") + f" to “{asked}”" * bool(asked)
        axis = f"Difference in the {axis}" if effect else axis[0].upper() + axis[1:]
        spec = dots(pl.concat(sides, how="diagonal"), key, axis, percent=shares)
        note = f"Each condition minus the reference condition, {first['baseline']}. " * effect
        note += "Lines are 95% intervals."
        note += f" The first {MOST_ROWS} of {len(labels):,} are shown." * (len(labels) > MOST_ROWS)
        kind = "effects" if effect else "means"
        yield Chart(f"{where(place)} {kind}", titled(spec, f"{described(place)}: {kind}", note))


def grid(table: pl.DataFrame) -> Grid:
    names = [name for name in ("proxy", "task", "role", "item") if table[name].n_unique() > 1]
    rows = [
        [
            *(row[name] or "" for name in names),
            _quantity(row),
            _interval(row["value"], row["low"], row["high"]),
            _interval(row["alone_value"], row["alone_low"], row["alone_high"]),
            f"{row['people']:,}",
            f"{row['predicted']:,}",
            "" if row["worth"] is None else f"{row['worth']:+,.0f}",
        ]
        for row in table.iter_rows(named=True)
    ]
    header = (*names, "quantity", "estimate (95%)", "people alone", "people", "predicted", "worth")
    return Grid("Estimates", METHOD, header, rows)


def _quantity(row: Record) -> str:
    what = "mean" if row["option"] is None else f"share {row['option']}"
    if row["quantity"] == "effect":
        return f"{what}, {row['condition']} minus {row['baseline']}"
    return what if row["condition"] is None else f"{what}, {row['condition']}"


def _interval(value: float, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"{value:.4g}"
    places = next((n for n in range(6) if (high - low) * 10**n >= 20), 6)
    return f"{value:.{places}f} ({low:.{places}f} to {high:.{places}f})"
