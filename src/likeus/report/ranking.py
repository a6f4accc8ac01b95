"""A ranking of agents, as a table and as plots."""

import polars as pl

from likeus.core.words import counted
from likeus.engine.rank.ranking import MEASURES
from likeus.report.drawing import Spec
from likeus.report.figures import Key, dots, titled
from likeus.report.tables import Grid, Record
from likeus.report.view import ResultView

MOST_PLOTTED = 20
_AXES = ("Share of people who accept", "People's mean payoff", "The agent's mean payoff")


def view(table: pl.DataFrame) -> ResultView:
    title = f"Ranking of {counted(table.height, 'agent')}, best first"
    return ResultView(title, table, [grid(table)], charts=lambda: _charts(table))


def grid(table: pl.DataFrame) -> Grid:
    first, *others = (name for name in MEASURES if name in table.columns)
    compared = f"{first}_difference" in table.columns

    def against(row: Record) -> str:
        return "baseline" if row["baseline"] else _interval(row, f"{first}_difference", "+")

    rows = [
        [
            *(row["agent"], _interval(row, first), against(row) if compared else ""),
            *(_interval(row, name) for name in others),
            row["basis"] + (", unlike the data" if row["unlike_data"] else ", far" * row["far"]),
        ]
        for row in table.iter_rows(named=True)
    ]
    header = ("agent", first, "against baseline", *others, "basis")
    return Grid("Agents", "Intervals are 95%.", [name.replace("_", " ") for name in header], rows)


def _interval(row: Record, name: str, sign: str = "") -> str:
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if value is None:
        return ""
    return f"{value:{sign}.2f}" + ("" if low is None else f" ({low:{sign}.2f} to {high:{sign}.2f})")


def _charts(table: pl.DataFrame) -> dict[str, Spec]:
    shown = table.filter((pl.int_range(pl.len()) < MOST_PLOTTED) | pl.col("baseline"))
    label = pl.col("agent")
    for column, words in (("baseline", " (reference)"), ("far", " (far from the log)")):
        label += pl.when(column).then(pl.lit(words)).otherwise(pl.lit(""))
    key, found = Key(["observed", "simulated", "conditioned", *shown["basis"]]), {}
    note = "Lines are 95% intervals."
    note += f" The best {MOST_PLOTTED} of {len(table):,} are shown." * (len(shown) < len(table))
    for name, axis in zip(MEASURES, _AXES, strict=True):
        if name in table.columns:
            ends = {end: f"{name}_{end}" for end in ("low", "high")}
            rows = shown.select(label=label, who="basis", value=name, **ends)
            spec = dots(rows, key, axis, percent=name == "acceptance")
            found[name.replace("_", " ")] = titled(spec, "How people respond to each agent", note)
    return found
