"""What figures are stated against: the baseline condition, and which of two options is counted."""

from collections.abc import Sequence

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.errors import InputError, nearest
from likeus.core.rulebook import Rulebook

_CONTROLS = ("control", "baseline", "base", "placebo")
_AFFIRMATIVE = ("true", "yes", "y", "agree", "accept")


def baselines(name: str | None, study: Rulebook, rows: pl.DataFrame) -> list[str]:
    """The table's conditions, the likeliest baseline first.

    That is the one named, or else the study's first, or one called control, or the table's first.
    A simulated table is in its study's order already.
    """
    found = rows["condition"].unique(maintain_order=True).drop_nulls().to_list()
    named = [c for c in found if name is not None and c.casefold() == name.casefold()]
    if name is not None and not named:
        hint = nearest(name, found) if found else "Name its column with --condition."
        raise InputError(f"There is no condition '{name}' to use as the baseline. {hint}")
    real = (rows["source"].cast(pl.String) == HUMAN).any()
    rest = controls_first(found) if real else found
    ranked = dict.fromkeys([*named, *(c for _, c in study.conditions), *rest])
    present = set(found)
    return [str(condition) for condition in ranked if condition in present]


def controls_first(conditions: Sequence[str]) -> list[str]:
    return sorted(conditions, key=lambda condition: condition.casefold() not in _CONTROLS)


def counted_of(two: Sequence[str]) -> str:
    """The affirmative option if there is one, and otherwise the first."""
    return next((label for label in two if label.casefold() in _AFFIRMATIVE), two[0])
