"""Estimates, each beside what the people alone would give."""

import polars as pl

from likeus.core.words import counted
from likeus.report.tables import Grid, Record
from likeus.report.view import View


def view(table: pl.DataFrame) -> View:
    return View(counted(table.height, "estimate"), table, [grid(table)])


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
    return Grid("Estimates", "", header, rows)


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
