"""The columns that hold lists: `options` and `probs`."""

import ast
import json
from typing import Any

import polars as pl

from likeus.core.options import MAX_OPTIONS, label_of
from likeus.files.tables.sheet import SPACES, Sheet

_LONGEST_PYTHON_LIST = 100_000
_EMPTY = ["", "NA", "NaN", "nan", "null"]


def as_json(column: pl.Series) -> pl.Series:
    """Lists or records as JSON text."""
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return text.set(column.is_null(), None).alias(column.name)


def read_options(sheet: Sheet, name: str) -> tuple[pl.Series, frozenset[str]]:
    """Each row's options as labels, and all the labels."""
    texts = _texts(sheet.cells[name])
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
