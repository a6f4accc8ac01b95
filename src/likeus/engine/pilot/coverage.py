"""What the people of a pilot met in one task, and in words what other rows add to that."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from likeus.core.columns import complete
from likeus.core.decisions import Decisions
from likeus.core.extent import Reach
from likeus.core.options import Options, number_in
from likeus.core.settings import Settings
from likeus.core.task import Row, UnknownTask
from likeus.engine.design.privacy import FEWEST_PEOPLE, private_texts, savable, shared_values

LABELS = ("role", "condition", "item")


class Coverage(Settings):
    labels: dict[str, tuple[str | None, ...]]
    """The roles, conditions and items, in the table's order."""
    columns: dict[str, Reach | None]
    """`seen_*` and `trait_*`, other than the task's parameters. None where it is free text."""
    options: Reach
    gaps: dict[str, tuple[tuple[str | None, ...], ...]] = Field(default_factory=dict)
    """For each `seen_*` column, the roles, conditions and items in which it was ever blank."""

    @classmethod
    def learn(cls, decisions: Decisions) -> "Coverage":
        """From the answered rows of one task."""
        task = decisions.rulebook.task(decisions.rows["task"][0])
        shown = decisions.rows.select("^(seen|trait)_.*$")
        shown = savable(shown.drop(task.parameter_columns(), strict=False))
        rows = decisions.rows.select("weight", *shown, who=decisions.who)
        private = private_texts(decisions.rows)
        offered = (decisions.option_sets[code] for code in np.unique(decisions.option_set))
        cells = decisions.rows.select(LABELS)
        return cls(
            labels={n: tuple(decisions.rows[n].unique(maintain_order=True)) for n in LABELS},
            columns={name: _reach(rows, name, private) for name in shown.columns},
            options=Reach.of([_value(label) for label in {x for o in offered for x in o.labels}]),
            gaps={
                seen.name: tuple(cells.filter(seen.is_null()).unique(maintain_order=True).rows())
                for seen in shown.select("^seen_.*$")
            },
        )

    def new_labels(self, row: Row) -> dict[str, str]:
        """Why each of a row's role, condition and item is a guess, if it is."""
        return {
            name: f"guess: no {name}" if row.get(name) is None else remark(name, row[name], Reach())
            for name, known in self.labels.items()
            if row.get(name) not in known
        }

    def new_option(self, options: Options) -> str | None:
        new = (label for label in options.labels if not self.options.holds(_value(label)))
        return next((remark("option", label, Reach()) for label in new), None)

    def remarks(self, rows: pl.DataFrame, task: object) -> Iterator[pl.Series]:
        """For each `seen_*` and `trait_*` column, what is new in each row; null if nothing is."""
        for column in savable(rows.select("^(seen|trait)_.*$")):
            name = column.name
            if name not in self.columns:
                # A game shows much that a table need not record.
                if name.startswith("trait_") or isinstance(task, UnknownTask):
                    lacking = pl.lit(f"guess: new column {name}")
                    yield pl.select(pl.when(column.is_not_null()).then(lacking).alias(name))[name]
            elif (reach := self.columns[name]) is not None:
                values = column.drop_nulls().unique()
                if reach.span and column.dtype.is_numeric():
                    values = values.filter(~values.is_between(*reach.span))
                if new := [value for value in values if not reach.holds(_value(value))]:
                    said = [remark(name, _value(value), reach) for value in new]
                    yield column.replace_strict(new, said, default=None, return_dtype=pl.String)

    def blanks(self, rows: pl.DataFrame) -> Iterator[pl.Series]:
        """For each `seen_*` column, a remark where a row lacks what the pilot always showed."""
        cells = complete(rows).select(LABELS).cast(pl.String)
        for name, gaps in self.gaps.items():
            if name in rows.columns and not rows[name].has_nulls():
                continue
            usual = pl.DataFrame(gaps, cells.schema, orient="row").with_columns(usual=True)
            found = cells.join(usual, LABELS, "left", nulls_equal=True, maintain_order="left")
            lacking = found["usual"].is_null() & (name not in rows or rows[name].is_null())
            yield pl.select(pl.when(lacking).then(pl.lit(f"guess: no {name}")).alias(name))[name]


def remark(name: str, value: Any, reach: Reach) -> str:
    if reach.span is None or isinstance(value, bool) or not isinstance(value, int | float):
        return f"guess: new {name} '{shown(value)}'"
    ends = " to ".join(map(shown, dict.fromkeys(reach.span)))
    return f"extrapolated: {name} {shown(value)} is beyond {ends}"


def shown(value: object) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 30 else f"{text[:27]}..."


def _value(value: Any) -> Any:
    """One form for a value, whatever type its column was read as."""
    if isinstance(value, bool):
        return str(value).lower()
    number = number_in(value) if isinstance(value, str) else None
    return value if number is None else number


def _reach(rows: pl.DataFrame, name: str, private: pl.Series) -> Reach | None:
    column = rows[name]
    if column.dtype.is_numeric():
        return Reach(span=(_end(rows, name, -1), _end(rows, name, 1)))
    shared = shared_values(rows, name, private).drop_nulls()
    if 2 * len(shared) <= column.count():
        return None
    return Reach.of([_value(value) for value in shared.unique()])


def _end(rows: pl.DataFrame, name: str, side: int) -> float:
    """The lowest or highest value. One that few people had is rounded outward, to hide it."""
    values = side * rows[name].drop_nulls().to_numpy().astype(np.float64)
    end = values.max()
    if rows.filter(pl.col(name) == side * end)["who"].n_unique() < FEWEST_PEOPLE and end:
        digits = 1 - math.floor(math.log10(np.ptp(values) or abs(end)))
        end = max(end, round(math.ceil(end * 10.0**digits - 1e-9) / 10.0**digits, digits))
    return float(side * end + 0.0)
