"""What figures are stated against: the baseline condition, and which of two options is counted."""

from collections.abc import Sequence

import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.core.rulebook import Rulebook

CONTROLS = ("control", "baseline", "base", "placebo")
_AFFIRMATIVE = ("true", "yes", "y", "agree", "accept")


def check_baseline(name: str | None, rows: pl.DataFrame) -> None:
    if name is None:
        return
    if name not in (conditions := rows["condition"].unique().drop_nulls().to_list()):
        hint = nearest(name, conditions) if conditions else "Name its column with --condition."
        raise InputError(f"There is no condition '{name}' to use as the baseline. {hint}")


def baselines(name: str | None, study: Rulebook, rows: pl.DataFrame) -> list[str]:
    """The table's conditions, the likeliest baseline first.

    That is the one named, or else the study's first, or one called control, or the table's first.
    """
    check_baseline(name, rows)
    found = rows["condition"].unique(maintain_order=True).drop_nulls().to_list()
    controls = (condition for condition in found if condition.casefold() in CONTROLS)
    ranked = dict.fromkeys([name, *(c for _, c in study.conditions), *controls, *found])
    present = set(found)
    return [str(condition) for condition in ranked if condition in present]


def counted_of(two: Sequence[str]) -> str:
    """The affirmative option if there is one, and otherwise the first."""
    return next((label for label in two if label.casefold() in _AFFIRMATIVE), two[0])
