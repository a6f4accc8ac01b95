from typing import Any

import polars as pl

from likeus.api.rank import best, highest
from likeus.cli.output import plain, show_table


def show(table: pl.DataFrame, top: int = 12) -> None:
    """Print the first agents, the baseline, and the best by each measure.

    Args:
        top: How many agents to print. The JSON file has them all.
    """
    leaders, winners = highest(table), best(table)
    shown = table.filter(
        (pl.int_range(pl.len()) < top)
        | pl.col("baseline")
        | pl.col("agent").is_in([row["agent"] for row in leaders.values()])
    )
    show_table(pl.DataFrame([_shown(row, [*winners]) for row in shown.iter_rows(named=True)]))
    hidden = table.height - shown.height
    print("\nIntervals are 95%." + f" {hidden:,} more agents are not shown." * (hidden > 0))
    for measure, row in leaders.items():
        name, low = row["agent"], row[f"{measure}_low"]
        what = measure.replace("_", " ") + ", where it is known" * table[measure].has_nulls()
        if winners[measure] is None:
            print(plain(f"No winner in {what}: {name} leads, but the log cannot judge it."))
            continue
        rivals = table.filter(pl.col("agent") != name)[f"{measure}_high"].drop_nulls()
        unclear = " Its interval overlaps another's." * bool(
            low is not None and (rivals >= low).any()
        )
        unclear += " It is far from the log, so this is a guess." * row["far"]
        print(plain(f"Highest {what}: {name}.{unclear} {row['description'] or ''}").rstrip())


def _shown(row: dict[str, Any], measures: list[str]) -> dict[str, str]:
    cells = {"agent": row["agent"]} | {name: _interval(row, name, "") for name in measures}
    if (difference := f"{measures[0]}_difference") in row:
        cells["against baseline"] = (
            "baseline" if row["baseline"] else _interval(row, difference, "+")
        )
        cells = {name: cells[name] for name in ("agent", measures[0], "against baseline")} | cells
    mark = ", unlike the data" if row["unlike_data"] else ", far" * row["far"]
    return cells | {"basis": row["basis"] + mark}


def _interval(row: dict[str, Any], name: str, sign: str) -> str:
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if value is None:
        return ""
    if low is None:
        return f"{value:{sign}.2f}"
    return f"{value:{sign}.2f} ({low:{sign}.2f} to {high:{sign}.2f})"
