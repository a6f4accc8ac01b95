"""The user's own analysis: a function from a study's table to a p-value."""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints
from likeus.core.display import to_pandas
from likeus.core.errors import InputError
from likeus.scoring.planning.goal import Goal
from likeus.stats.power.simulation import OwnPower, SimulatedPower

MOST_ROWS = 100_000
"""Of one simulated study."""
MOST_FAILURES = 50


def own_power(
    design: SimulatedPower, goal: Goal, rows: pl.DataFrame, units: Ints, arms: Sequence[Ints]
) -> OwnPower:
    """`units` has each row's unit, and `arms` the units that each of the design's samples lists."""
    assert callable(goal.test)
    rows = rows.with_columns(unit=units, weight=None).sort("unit", maintain_order=True)
    within = (
        pl.col(name).rank("dense").over("unit").cast(pl.Int64) for name in ("person", "group")
    )
    rows = columns.tidy(rows.with_columns(within))
    counts = np.bincount(units)
    test = _OwnTest(
        goal.test, rows, np.cumsum(counts) - counts, counts, arms, _wants_pandas(goal.test)
    )
    each = sum(counts[arm].mean() * n for arm, n in zip(arms, design.units(1), strict=True))
    given = {own.name: getattr(design, own.name) for own in fields(design)}
    given["test"] = test.name
    return OwnPower(
        **given, p_value=test, most_units=max(int(MOST_ROWS / each), 10), aim=goal.power
    )


@dataclass(eq=False)
class _OwnTest:
    function: Callable[[Any], Any]
    rows: pl.DataFrame
    """In the order of their units, with people and groups numbered within each."""
    starts: Ints
    counts: Ints
    arms: Sequence[Ints]
    pandas: bool
    worked: bool = False
    failures: int = 0

    @property
    def name(self) -> str:
        return f"own function {getattr(self.function, '__name__', '')}".strip()

    def __call__(self, drawn: Sequence[Ints]) -> float:
        """A study in which the function fails, as it may on a tiny one, rejects nothing."""
        table = self._table(
            np.concatenate([arm[own] for arm, own in zip(self.arms, drawn, strict=True)][::-1])
        )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found = self.function(to_pandas(table) if self.pandas else table)
        except Exception as error:
            self.failures += 1
            if self.worked or self.failures < MOST_FAILURES:
                return math.nan
            kind = "pandas" if self.pandas else "Polars"
            raise InputError(
                f"Your {self.name} failed with {type(error).__name__}: {error!s:.300}\n"
                f"It is given a {kind} frame, with the columns {', '.join(table.columns)}."
            ) from error
        self.worked = True
        try:
            p = float(np.asarray(getattr(found, "pvalue", found), dtype=float).item())
        except (TypeError, ValueError):
            p = math.inf
        if p < 0 or p > 1 or found is None or isinstance(found, bool | np.bool_):
            raise InputError(f"Your {self.name} must give one p-value, not {found!r:.60}.")
        return p

    def _table(self, units: Ints) -> pl.DataFrame:
        """A unit that is drawn twice is new people each time."""
        counts = self.counts[units]
        ends, copy = np.cumsum(counts), np.repeat(np.arange(len(units)), counts)
        table = self.rows[np.arange(ends[-1]) + (self.starts[units] - ends + counts)[copy]]
        named = [name for name in ("person", "group") if name in table.columns]
        apart = (pl.Series(copy * (table[name].max() or 0)) + table[name] for name in named)  # type: ignore[operator]
        return table.with_columns(**dict(zip(named, apart, strict=True)), unit=copy + 1)


def _wants_pandas(function: Callable[[Any], Any]) -> bool:
    try:
        first = next(iter(inspect.signature(function).parameters.values()))
    except (ValueError, StopIteration):
        return False
    return any(name in str(first.annotation) for name in ("pandas.", "pd."))
