import textwrap
from typing import Any

import polars as pl

from likeus.api.estimate import METHOD
from likeus.cli.output import show_table


def show(table: pl.DataFrame) -> None:
    names = [name for name in ("proxy", "task", "role", "item") if table[name].n_unique() > 1]
    show_table(pl.DataFrame([_shown(row, names) for row in table.iter_rows(named=True)]))
    print(f"\n{textwrap.fill(METHOD, 100)}")


def _shown(row: dict[str, Any], names: list[str]) -> dict[str, str]:
    what = "mean" if row["option"] is None else f"share {row['option']}"
    if row["quantity"] == "effect":
        what += f", {row['condition']} minus {row['baseline']}"
    elif row["condition"] is not None:
        what += f", {row['condition']}"
    return {name: row[name] or "" for name in names} | {
        "quantity": what,
        "estimate (95%)": _interval(row["value"], row["low"], row["high"]),
        "people alone": _interval(row["alone_value"], row["alone_low"], row["alone_high"]),
        "people": f"{row['people']:,}",
        "predicted": f"{row['predicted']:,}",
        "worth": "" if row["worth"] is None else f"+{row['worth']:,.0f}",
    }


def _interval(value: float, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"{value:.4g}"
    places = next((n for n in range(6) if (high - low) * 10**n >= 20), 6)
    return f"{value:.{places}f} ({low:.{places}f} to {high:.{places}f})"
