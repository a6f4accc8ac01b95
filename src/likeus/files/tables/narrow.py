"""Tables that are only counted, in little memory: each text is kept once, and rows hold codes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError
from likeus.files.tables.lists import has_list, probs_in_batches, repeated_json
from likeus.files.tables.names import standard_name
from likeus.files.tables.sheet import SAMPLE, Sheet, is_text, texts_of

Needed = Callable[[Sheet], list[str] | None]
"""From a table's first rows, the columns to keep, the person's first; None to read it whole."""
_FEW = 200
"""Codes of one byte, with room for a default and for the texts that a column is compared with."""


def narrowed(opening: Sheet, scan: pl.LazyFrame, needed: Needed | None) -> Sheet | None:
    """Stream a table that starts as `opening` does. None if it has to be read whole."""
    if needed is None or (kept := needed(opening)) is None:
        return None
    wanted = [_kept(opening.cells[name]) for name in kept]
    # A row with no person may be a note or a total. Looking at every cell also makes Polars
    # notice rows with too many of them.
    filled = pl.lit(False) if opening.typed else pl.any_horizontal(pl.all().is_not_null())
    odd = (pl.col(kept[0]).is_null() & filled).alias("")
    cells = scan.select(*wanted, odd).collect(engine="streaming")
    if cells[""].any():
        return None
    numbers = opening.numbers
    if isinstance(numbers, range):
        numbers = range(numbers.start, numbers.start + cells.height)
    first_rows, read_probs = opening.cells.head(SAMPLE), None
    for name in (name for name in kept if standard_name(name) == "probs"):
        place = pl.int_range(pl.len(), dtype=pl.UInt32)
        cells = cells.with_columns(pl.when(cells[name]).then(place).alias(name))
        first = replace(opening, cells=first_rows.select(name), numbers=numbers)
        read_probs = partial(probs_in_batches, first, scan.select(name))
    return replace(
        opening, cells=cells.drop(""), numbers=numbers, opening=first_rows, read_probs=read_probs
    )


def _kept(first: pl.Series) -> pl.Expr:
    column = pl.col(first.name)
    if standard_name(first.name) == "probs":
        return has_list(first)
    if standard_name(first.name) == "options" and first.dtype.is_nested():
        column = column.map_batches(repeated_json, pl.String, is_elementwise=True)
    elif not is_text(first):
        return column
    return column.cast(pl.String).cast(_codes(pl.UInt32))


@dataclass(frozen=True, eq=False, kw_only=True)
class Values(Sheet):
    """The distinct cells of a coded column, to be read once each. Errors still name the rows."""

    whole: Sheet
    codes: pl.Series
    """Each row's place among the values."""

    @classmethod
    def of(cls, whole: Sheet, name: str) -> "Values":
        column = whole.cells[name]
        texts, codes = texts_of(column), column.to_physical()
        if column.has_nulls():
            texts, codes = texts.extend_constant(None, 1), codes.fill_null(len(texts))
        used = np.zeros(len(texts), dtype=np.bool_)
        used[codes.to_numpy()] = True
        if not used.all():
            texts, codes = texts.filter(used), pl.Series(used.cumsum() - 1, dtype=pl.Int32)[codes]
        written = whole.typed, whole.separator, whole.opening
        cells = texts.to_frame(name)
        return cls(cells, whole.name, range(len(texts)), *written, whole=whole, codes=codes)

    def error(self, rows: pl.Series, cause: str) -> InputError:
        return self.whole.error(self.by_row(rows), cause)

    def by_row(self, column: pl.Series) -> pl.Series:
        found = self.cells.to_series()
        if len(found) > _FEW and column.dtype == pl.String and column.equals(found):
            return self.whole.cells[found.name]
        return _narrow(column).gather(self.codes)


def completed(rows: pl.DataFrame, fixed: dict[str, str]) -> pl.DataFrame:
    """`columns.complete`, with codes for text and the smallest types for whole numbers."""
    defaults = columns.complete(pl.DataFrame({"person": [None]})).row(0, named=True) | fixed
    found = []
    for name, kind in columns.SCHEMA.items():
        if name not in rows:
            small = _codes(pl.UInt8) if kind == pl.String else pl.Int8 if kind == pl.Int64 else kind
            found.append(pl.lit(defaults[name], small).alias(name))
        elif defaults[name] is None:
            found.append(pl.lit(_narrow(rows[name])))
        else:
            found.append(pl.lit(_narrow(rows[name])).fill_null(defaults[name]))
    return rows.with_columns(found)


def _narrow(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.cast(_codes(pl.UInt8 if len(column) <= _FEW else pl.UInt32))
    return column.shrink_dtype() if column.dtype == pl.Int64 else column


def _codes(kind: type[pl.DataType]) -> pl.Categorical:
    return pl.Categorical(pl.Categories.random(physical=kind))
