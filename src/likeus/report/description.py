"""People's types and traits, person by person or for the sample."""

import polars as pl

from likeus.core.words import counted
from likeus.report.drawing import Spec
from likeus.report.figures import INK, WIDTH, Key, data, dots, quantity, titled
from likeus.report.tables import Grid, Record
from likeus.report.view import ROWS_IN_HTML, ResultView

MOST_PLOTTED = 300
_CAVEAT = "These describe a model of each person, and are no psychological assessment."


def view(table: pl.DataFrame) -> ResultView:
    personal = "person" in table.columns
    traits = table.partition_by("trait", maintain_order=True) if table.height else []

    def charts() -> dict[str, Spec]:
        return {own["trait"][0]: (_people if personal else _sample)(own) for own in traits}

    whose = counted(table["person"].n_unique(), "person") if personal else "the sample"
    shown = _person_grid(table) if personal else sample_grid(table)
    return ResultView(
        f"{counted(len(traits), 'trait')} of {whose}", table, [shown], [_CAVEAT], charts
    )


def sample_grid(table: pl.DataFrame) -> Grid:
    rows = [
        [
            row["trait"],
            row["type"] or "mean",
            *_figures(row, bool(row["type"])),
            f"{row['people']:,}",
        ]
        for row in table.iter_rows(named=True)
    ]
    return Grid("Traits", "", ("trait", "figure", "estimate", "95% interval", "people"), rows)


def _person_grid(table: pl.DataFrame) -> Grid:
    rows = [
        [row["person"], row["trait"], *_figures(row), row["words"] or ""]
        for row in table.head(ROWS_IN_HTML).iter_rows(named=True)
    ]
    header = ("person", "trait", "estimate", "95% interval", "in words")
    return Grid("Traits", "", header, rows, table.height - len(rows))


def _figures(row: Record, share: bool = False) -> tuple[str, str]:
    form = ".0%" if share else ".2f"
    limits = "" if row["low"] is None else f"{row['low']:{form}} to {row['high']:{form}}"
    return "only bounds" * bool(limits) if row[
        "value"
    ] is None else f"{row['value']:{form}}", limits


def _sample(rows: pl.DataFrame) -> Spec:
    trait, typed = rows["trait"][0], rows["type"].count() > 0
    note = f"Among {counted(rows['people'][0], 'person')}. Lines are 95% intervals."
    rows = rows.drop_nulls("type") if typed else rows
    rows = rows.select(
        "value", "low", "high", label=pl.col("type").fill_null(""), who=pl.lit("Estimate")
    )
    axis = "Share of people of each type" if typed else f"Mean {trait}"
    return titled(dots(rows, Key(["Estimate"]), axis, percent=typed), f"The sample's {trait}", note)


def _people(rows: pl.DataFrame) -> Spec:
    trait, count = rows["trait"][0], rows.height
    rows = rows.sort("value", "low").select("value", "low", "high")
    rows = rows.with_columns(place=(pl.int_range(pl.len()) + 0.5) / count)
    rows = rows.gather_every(step := -(-count // MOST_PLOTTED))
    x, y = quantity("place", "People, from lowest to highest", True), quantity("value", trait)
    limits = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    layers = [
        {"mark": {"type": "rule", "color": INK, "opacity": 0.25}, "encoding": limits},
        {"mark": {"type": "circle", "color": INK, "size": 16}, "encoding": {"x": x, "y": y}},
    ]
    note = "Each point is a person's estimate, with its 95% interval."
    note += f" One in {step} is shown." * (step > 1)
    spec = {"width": WIDTH - 64, "height": 200, "data": data(rows), "layer": layers}
    return titled(spec, f"The {trait} of {counted(count, 'person')}", note)
