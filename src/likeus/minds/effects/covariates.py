"""Conditions, traits and seen values as columns of numbers."""

from collections.abc import Collection

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, distinct_rows, numbers_in
from likeus.core.extent import saved_hash
from likeus.core.options import label_of
from likeus.core.settings import Settings
from likeus.core.task import Task

MOST_CATEGORIES = 40
MOST_VARIANTS = 12
"""More are a collection of problems, which minds must tell apart by their rules alone."""
PARAMETER_REACH = 2.0
"""In standard deviations. Beyond it, only the rules say what a parameter does."""
PEOPLE_PER_CATEGORY = 3
"""A trait's category that fewer people share is theirs, and not a category."""


class Covariate(Settings):
    """A number as a standard score, or a category as centred indicators. Zero where unknown."""

    column: str
    centre: float = 0
    spread: float = 1
    default: float | None = None
    """What an empty cell means, for a task's parameter."""
    categories: tuple[int, ...] = ()
    """Hashes, so that a saved proxy gives away no text."""
    shares: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    def read(self, rows: pl.DataFrame) -> Floats:
        if self.categories:
            values = rows.get_column(self.column, default=pl.Series([None] * rows.height))
            which = _hashes(values)[:, None] == np.array(self.categories)
            return np.asarray((which - np.array(self.shares)) * which.any(axis=1, keepdims=True))
        scores = (_numbers(rows, self.column, self.default) - self.centre) / self.spread
        if self.default is not None:
            scores = scores.clip(-PARAMETER_REACH, PARAMETER_REACH)
        return np.asarray(np.nan_to_num(scores, posinf=0, neginf=0)[:, None])


def covariates_of(rows: pl.DataFrame, task: Task, played: Collection[str]) -> list[Covariate]:
    """Those that vary in the rows. What arises in play is left to the minds, who see it."""
    seen = sorted(n for n in rows.columns if n.startswith("seen_") and n not in played)
    traits = sorted(n for n in rows.columns if n.startswith("trait_"))
    found: list[Covariate] = []
    names = [*seen, "condition"]
    if distinct_rows(rows, task.parameter_columns())[0].height > MOST_VARIANTS:
        names = ["condition"] * (rows["condition"].n_unique() <= MOST_VARIANTS)
    for name in (*names, *traits):
        if (covariate := _learn(rows, name, task)) is None:
            continue
        # Arms that differ in a number are told apart by it, so that one can go between them.
        if name in traits or _rank([*found, covariate], rows) > _rank(found, rows):
            found.append(covariate)
    return found


def design(covariates: Collection[Covariate], rows: pl.DataFrame) -> Floats:
    """A column of ones, then each covariate's."""
    return np.hstack([np.ones((rows.height, 1)), *(c.read(rows) for c in covariates)])


def _learn(rows: pl.DataFrame, name: str, task: Task) -> Covariate | None:
    values, default = rows[name], None
    if values.dtype.is_nested():
        return None
    if name in task.parameter_columns():
        default = type(task).model_fields[name.removeprefix("seen_")].default
        if not isinstance(default, int | float):
            return None
    if values.dtype.is_numeric() or default is not None:
        numbers = _numbers(rows, name, default)
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers) or np.ptp(numbers) == 0:
            return None
        centre, spread = float(numbers.mean()), float(numbers.std())
        return Covariate(column=name, centre=centre, spread=spread, default=default)
    counted = (
        rows.select("person", key=_hashes(values), count=pl.col("weight").fill_null(1))
        .filter(pl.col("key") >= 0)
        .group_by("key")
        .agg(pl.col("count").sum(), people=pl.col("person").n_unique())
        .filter(pl.col("people") >= (PEOPLE_PER_CATEGORY if name.startswith("trait_") else 1))
        .sort("count", "key", descending=True)
        .head(MOST_CATEGORIES)
    )
    if counted.height < 2:
        return None
    shares = counted["count"] / counted["count"].sum()
    return Covariate(column=name, categories=tuple(counted["key"]), shares=tuple(shares))


def _rank(covariates: list[Covariate], rows: pl.DataFrame) -> int:
    return int(np.linalg.matrix_rank(design(covariates, rows)))


def _numbers(rows: pl.DataFrame, name: str, default: float | None) -> Floats:
    return numbers_in(rows, name, np.nan if default is None else default)


def _hashes(values: pl.Series) -> np.ndarray:
    """-1 where a cell is empty."""
    texts = values.cast(pl.String).fill_null("")
    keys = {t: saved_hash(label_of(t).casefold()) if t else -1 for t in texts.unique()}
    return texts.replace_strict(keys, return_dtype=pl.Int64).to_numpy()
