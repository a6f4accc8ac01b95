import textwrap
from pathlib import Path
from typing import Any

from likeus.cli.flags import TableFlags, keywords
from likeus.cli.output import show_table, tell


def estimate(
    humans: str,
    /,
    *,
    predictions: str,
    baseline: str | None = None,
    json: Path | None = None,
    columns: TableFlags | None = None,
) -> None:
    """Estimate means and effects from few people and many predictions.

    Args:
        humans: A table of real answers, or a data set's name.
        predictions: What predict wrote, or a proxy's answers, for these people and further ones.
        baseline: The condition that effects are measured from. The default is the study's first,
            or else control, or else the table's first.
        json: A JSON file to write.
    """
    import polars as pl

    from likeus.api.estimate import METHOD, estimate

    table = estimate(humans, predictions, baseline=baseline, json=json, **keywords(columns))
    names = [name for name in ("proxy", "task", "role", "item") if table[name].n_unique() > 1]
    show_table(pl.DataFrame([_shown(row, names) for row in table.iter_rows(named=True)]))
    print(f"\n{textwrap.fill(METHOD, 100)}")
    if json is not None:
        tell(f"Wrote {json}.")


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
