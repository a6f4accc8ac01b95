"""What figures are stated against: the baseline condition, and which of two options is counted."""

from collections.abc import Sequence

import polars as pl

from likeus.core.errors import InputError, nearest

CONTROLS = ("control", "baseline", "base", "placebo")
_AFFIRMATIVE = ("true", "yes", "y", "agree", "accept")


def check_baseline(name: str | None, rows: pl.DataFrame) -> None:
    if name is None:
        return
    if name not in (conditions := rows["condition"].unique().drop_nulls().to_list()):
        hint = nearest(name, conditions) if conditions else "Name its column with --condition."
        raise InputError(f"There is no condition '{name}' to use as the baseline. {hint}")


def counted_of(two: Sequence[str]) -> str:
    """The affirmative option if there is one, and otherwise the first."""
    return next((label for label in two if label.casefold() in _AFFIRMATIVE), two[0])
