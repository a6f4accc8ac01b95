"""The columns that hold lists: `options` and `probs`."""

import ast
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.options import MAX_OPTIONS, label_of
from likeus.files.tables.sheet import SPACES, Sheet

_LONGEST_PYTHON_LIST = 100_000
_EMPTY = ["", "NA", "NaN", "nan", "null"]
BATCH_NUMBERS = 1_000_000


def as_json(column: pl.Series) -> pl.Series:
    """Lists or records as JSON text."""
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return text.set(column.is_null(), None).alias(column.name)


def repeated_json(column: pl.Series) -> pl.Series:
    """`as_json` for a column that has few distinct values."""
    hashes = column.hash()
    first = hashes.arg_unique()
    texts = as_json(column.gather(first))
    return hashes.replace_strict(hashes.gather(first), texts, return_dtype=pl.String)


def read_options(sheet: Sheet, name: str) -> tuple[pl.Series, frozenset[str]]:
    """Each row's options as labels, and all the labels."""
    column = sheet.cells[name]
    texts = _texts(repeated_json(column) if column.dtype.is_nested() else column)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    lists = []
    for text in distinct:
        values = _list_in(text)
        if values is None or not all(isinstance(v, str | int | float) for v in values):
            example = 'such as [1, 2, 3] or ["yes", "no"]'
            raise sheet.error(texts == text, f"'{name}' must be a JSON list of answers, {example}.")
        if len(values) > MAX_OPTIONS:
            cause = f"there are {len(values):,} options, and the limit is {MAX_OPTIONS:,}."
            raise sheet.error(texts == text, cause)
        lists.append([label_of(value) for value in values])
    labels = pl.Series(name, [*lists, None], pl.List(pl.String))
    which = texts.replace_strict(
        distinct, pl.int_range(len(lists), eager=True), default=len(lists), return_dtype=pl.Int64
    )
    return labels.gather(which), frozenset(label for each in lists for label in each)


def read_probs(sheet: Sheet, name: str) -> pl.Series:
    column = sheet.cells[name]
    kind = column.dtype
    if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
        return column.cast(pl.List(pl.Float64))
    texts = _texts(column)
    cause = f"'{name}' must be a JSON list of numbers, such as [0.25, 0.75]."
    unbracketed = ~(texts.str.starts_with("[") & texts.str.ends_with("]"))
    if unbracketed.any():
        raise sheet.error(unbracketed, cause)
    parts = texts.str.slice(1).str.strip_suffix("]")
    parts = parts.str.replace_all(" ", "", literal=True) if _spaced(parts) else parts
    probs = parts.str.split(",").cast(pl.List(pl.Float64), strict=False)
    if (unread := probs.list.drop_nulls().list.len() < probs.list.len()).any():
        raise sheet.error(unread, cause)
    return probs


def has_list(column: pl.Series) -> pl.Expr:
    """Which cells of a column that starts like this one are not empty."""
    cells = pl.col(column.name)
    if column.dtype.is_nested():
        return cells.is_not_null()
    return ~cells.cast(pl.String).str.strip_chars(SPACES).is_in(_EMPTY).fill_null(True)


def probs_in_batches(opening: Sheet, scan: pl.LazyFrame, places: Ints) -> Iterator[pl.Series]:
    """The lists at some places of a scan of one column, whose first rows are in `opening`."""
    name = opening.cells.columns[0]
    width = _texts(opening.cells[name]).str.count_matches(",").fill_null(0).to_numpy().max() + 1
    start = 0
    for batch in scan.collect_batches(chunk_size=max(1, BATCH_NUMBERS // max(int(width), 4))):
        low, high = np.searchsorted(places, [start, start + batch.height])
        if low < high:
            numbers = opening.numbers[start : start + batch.height]
            sheet = replace(opening, cells=batch, numbers=numbers)
            sheet = sheet if high - low == batch.height else sheet.take(places[low:high] - start)
            yield read_probs(sheet, name)
        start += batch.height


def _spaced(texts: pl.Series) -> bool:
    return texts.str.contains(", ", literal=True).any()


def _texts(column: pl.Series) -> pl.Series:
    texts = as_json(column) if column.dtype.is_nested() else column.cast(pl.String)
    texts = texts.str.strip_chars(SPACES)
    return texts.set(texts.is_in(_EMPTY).fill_null(False), None)


def _list_in(text: str) -> list[Any] | None:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        # pandas writes lists as Python does, with single quotes.
        try:
            values = ast.literal_eval(text) if len(text) < _LONGEST_PYTHON_LIST else None
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return None
    return values if isinstance(values, list) else None
