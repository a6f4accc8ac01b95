"""The columns of a decisions table, and who may see them."""

from collections.abc import Iterable

import polars as pl

from likeus.core.options import number_in

HUMAN = "human"
UNNAMED_TASK = "task"
CELL = ("task", "role", "condition", "item")
TIME = ("episode", "round")
SCHEMA: dict[str, type[pl.DataType]] = {
    "person": pl.String,
    "source": pl.String,
    "task": pl.String,
    "role": pl.String,
    "condition": pl.String,
    "item": pl.String,
    "episode": pl.Int64,
    "round": pl.Int64,
    "group": pl.String,
    "choice": pl.String,
    "weight": pl.Float64,
}
TRUST = (
    *("new_task_error", "new_task_error_low", "new_task_error_high"),
    *("effect_error", "effect_error_growth", "task_validated"),
)
"""What simulated rows say of how far to trust them."""
BEYOND_PILOT, PILOT_SUMMARY = "beyond_pilot", "pilot_summary"
"""What a fitted proxy's rows add: what its pilot did not reach, and what its pilot found."""
FITTED_ON = "fitted_on"
GUESS = "guess_"
SHOWN_PREFIXES = ("seen_", "trait_", GUESS)
_PREFIXES = ("seen_", "outcome_", "trait_", GUESS)


def known_before(columns: Iterable[str]) -> list[str]:
    """What a proxy may see of the row that it predicts."""
    return [c for c in columns if c in CELL or c in TIME or c.startswith(SHOWN_PREFIXES)]


def known_after(columns: Iterable[str]) -> list[str]:
    """What a proxy may see of a person's earlier rows."""
    return [c for c in columns if c in (*CELL, *TIME, "choice") or c.startswith(_PREFIXES)]


def in_contract(columns: Iterable[str]) -> list[str]:
    return [c for c in columns if c in SCHEMA or c == "options" or c.startswith(_PREFIXES)]


def complete(rows: pl.DataFrame, names: Iterable[str] = tuple(SCHEMA)) -> pl.DataFrame:
    """Give a table each named column in its type, filling in the default source and task."""
    defaults = {"source": HUMAN, "task": UNNAMED_TASK}
    columns = []
    for name in names:
        given = rows.get_column(name, default=None)
        typed = given is not None and given.dtype == SCHEMA[name]
        if typed and not (name in defaults and rows[name].has_nulls()):
            continue
        column = (pl.lit(None) if given is None else pl.col(name)).cast(SCHEMA[name])
        columns.append(
            (column.fill_null(defaults[name]) if name in defaults else column).alias(name)
        )
    return rows.with_columns(columns) if columns else rows.clone()


def tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """A table as users get it: the usual column order, no unused columns, numbers as numbers."""
    used = [
        name
        for name in rows.columns
        if name in ("person", "choice") or rows[name].null_count() < rows.height
    ]
    ordered = [name for name in SCHEMA if name in used]
    for prefix in _PREFIXES:
        ordered += sorted(name for name in used if name.startswith(prefix))
    rows = rows.select(*ordered, *(name for name in used if name not in ordered))
    return rows.with_columns(as_numbers_if_all(rows["choice"]))


def as_numbers_if_all(labels: pl.Series) -> pl.Series:
    """Labels as integers or floats where every one is a number, and otherwise unchanged."""
    if labels.dtype != pl.String:
        return labels
    numbers = [number_in(label) for label in labels.drop_nulls().unique()]
    if not numbers or None in numbers:
        return labels
    whole = all(n is not None and n.is_integer() and abs(n) < 2**53 for n in numbers)
    return labels.cast(pl.Float64).cast(pl.Int64 if whole else pl.Float64)
