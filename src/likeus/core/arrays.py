"""Array types, and the few array helpers that several packages need."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
FEW_ROWS = 256
"""Up to here a loop in Python costs less than setting up a Polars query, as in a single game."""


def distinct_rows(rows: pl.DataFrame, columns: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
    """The distinct values of `columns` in order of appearance, and which one each row has."""
    present = [column for column in columns if column in rows.columns]
    if not present or rows.is_empty():
        return rows.head(1), np.zeros(rows.height, dtype=np.int64)
    if rows.height <= FEW_ROWS and (found := _few_distinct(rows[present])):
        return found
    # In play most columns are constant, and to see that costs far less than to group by them.
    varying = [name for name in present if not _constant(rows[name])]
    if not varying:
        return rows[present].head(1), np.zeros(rows.height, dtype=np.int64)
    first = (
        rows.select(varying)
        .with_row_index("__row")
        .select(pl.col("__row").min().over(varying))
        .to_series()
        .to_numpy()
    )
    is_first = first == np.arange(rows.height)
    return rows.select(present)[np.flatnonzero(is_first)], (np.cumsum(is_first) - 1)[first]


def _constant(column: pl.Series) -> bool:
    if column.has_nulls() or column.dtype.is_nested():
        return column.null_count() == len(column)
    return column[0] == column[-1] and bool((column == column.head(1)).all())


def _few_distinct(rows: pl.DataFrame) -> tuple[pl.DataFrame, Ints] | None:
    """None for lists and NaN, which Python does not match as Polars does."""
    firsts: dict[tuple[object, ...], int] = {}
    try:
        first = [firsts.setdefault(row, place) for place, row in enumerate(rows.rows())]
    except TypeError:
        return None
    if any(value != value for row in firsts for value in row):
        return None
    kept = np.array(list(firsts.values()))
    return rows_at(rows, kept), kept.searchsorted(first)


def rows_at(rows: pl.DataFrame, positions: Ints) -> pl.DataFrame:
    """`rows[positions]`, without a copy where they lie side by side."""
    count = len(positions)
    first = int(positions[0]) if count else 0
    if 0 <= first <= rows.height - count and (positions[1:] - positions[:-1] == 1).all():
        return rows.slice(first, count)
    return rows[positions]


def whole_rows(array: NDArray[Any]) -> NDArray[np.void]:
    """A view of a matrix in which each row is one item. Each row must be contiguous."""
    return array.view(_row_type(array.shape[1] * array.itemsize))[:, 0]


@cache
def _row_type(size: int) -> np.dtype[Any]:
    return np.dtype((np.void, size))


def put_rows(array: NDArray[Any], rows: Ints, values: NDArray[Any]) -> None:
    """`array[rows] = values` for a matrix, without NumPy's slow loop along each row."""
    if len(rows) == 1:
        array[rows.item()] = values
    elif values.size:
        whole_rows(array)[rows] = whole_rows(np.ascontiguousarray(values, array.dtype))


def groups_of(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct code with the positions that hold it, both ascending."""
    if len(codes) == 1 or (len(codes) and not np.count_nonzero(codes != codes[0])):
        yield int(codes[0]), np.arange(len(codes))
    elif len(codes):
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
    numbers = rows[column].cast(pl.Float64, strict=False)
    if numbers.null_count() == len(numbers):
        return np.full(rows.height, default, dtype=np.float64)
    return (numbers.fill_null(default) if numbers.has_nulls() else numbers).to_numpy()
