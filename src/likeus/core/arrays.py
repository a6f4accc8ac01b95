"""Array types, and the few array helpers that several packages need."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def distinct_rows(rows: pl.DataFrame, columns: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
    """The distinct values of `columns` in order of appearance, and which one each row has."""
    present = [column for column in columns if column in rows.columns]
    if not present or rows.is_empty():
        return rows.head(1), np.zeros(rows.height, dtype=np.int64)
    first = (
        rows.select(present)
        .with_row_index("__row")
        .select(pl.col("__row").min().over(present))
        .to_series()
        .to_numpy()
    )
    is_first = first == np.arange(rows.height)
    return rows.select(present)[np.flatnonzero(is_first)], (np.cumsum(is_first) - 1)[first]


def groups_of(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct code with the positions that hold it, both ascending."""
    if len(codes):
        order = np.argsort(codes, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[positions[0]]), positions


def spans(starts: Ints, stops: Ints) -> Ints:
    """The ranges `start..stop`, laid end to end."""
    lengths = stops - starts
    offsets = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(offsets + np.arange(lengths.sum()), dtype=np.int64)


def numbers_in(rows: pl.DataFrame, column: str, default: float = np.nan) -> Floats:
    """A column as floats, with `default` where it is absent, empty or not a number."""
    if column not in rows.columns:
        return np.full(rows.height, default, dtype=np.float64)
    return rows[column].cast(pl.Float64, strict=False).fill_null(default).to_numpy()
