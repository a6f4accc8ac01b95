"""Mistakes that show only when rows are compared."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.words import counted, plural
from likeus.files.tables.names import quoted, session_columns
from likeus.files.tables.sheet import SAMPLE, Sheet, is_text

MOMENT = ("source", "person", *columns.CELL, *columns.TIME)
"""The columns that together identify one answer."""
_CHECKED_ROWS = 500_000
_WITHIN_INT64 = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)


def check_duplicates(rows: pl.DataFrame, sheet: Sheet, person: str) -> None:
    """Two answers at one stated moment. Without a round, repeats are taken in file order."""
    stated = rows["round"].is_not_null() & rows["choice"].is_not_null() & rows["weight"].is_null()
    if not stated.any():
        return
    # A move that is aimed at others is made once for each of them.
    named = [*MOMENT, *["seen_target"] * ("seen_target" in rows.columns)]
    moments = rows.select(pl.col(varying(rows, named) or "round").to_physical())
    if all_differ(moments if stated.all() else moments.filter(stated)):
        return
    repeated = moments.with_columns(stated=stated).is_duplicated() & stated
    if not repeated.any():
        return
    first, moment = (table.row(repeated.arg_true()[0], named=True) for table in (rows, moments))
    same = moments.select(
        pl.all_horizontal(pl.col(name).eq_missing(moment[name]) for name in moments.columns)
    ).to_series()
    others = int((repeated & ~same).sum())
    more = f", and {counted(others, 'other row')} {plural(others, 'is')} repeated too" * (
        others > 0
    )
    afresh = "".join(
        f" If each '{name}' numbers its own people, pass --person {quoted(f'{name},{person}')}."
        for name in session_columns(sheet.cells.columns, {})[:1]
    )
    raise sheet.error(
        same & repeated,
        f"duplicate answers: person '{first['person']}' answers round {first['round']} more than "
        f"once{more}. Delete the "
        "extra rows, or name the column that tells them apart with --episode, --item or --role."
        + afresh,
    )


def varying(rows: pl.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if not _constant(rows[name])]


def all_differ(moments: pl.DataFrame) -> bool:
    """A quick check, which may rarely say no for rows that do."""
    moments = moments.select(pl.all().to_physical())
    if all(column.dtype in _WITHIN_INT64 and not column.has_nulls() for column in moments):
        codes = [column.to_numpy() for column in moments]
        lows = [int(code.min()) for code in codes]
        spans = [int(code.max()) - low + 1 for code, low in zip(codes, lows, strict=True)]
        # Where most moments have an answer, ticking them off is quicker than sorting.
        if math.prod(spans) <= 8 * moments.height:
            place, met = np.zeros(moments.height, np.int64), np.zeros(math.prod(spans), np.bool_)
            for code, low, span in zip(codes, lows, spans, strict=True):
                place *= span
                place += code
                place -= low
            met[place] = True
            return bool(np.count_nonzero(met) == moments.height)
    hashes = moments.hash_rows().to_numpy(writable=True)
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _constant(column: pl.Series) -> bool:
    if column.null_count() == len(column):
        return True
    column = column.to_physical()
    return all(part.eq_missing(column[0]).all() for part in (column.head(SAMPLE), column))


def remark_on_stray_text(rows: pl.DataFrame, meaning: str, name: str, sheet: Sheet) -> None:
    """One typo would turn a scale of numbers into unordered categories."""
    column = rows[meaning].head(_CHECKED_ROWS)
    if not is_text(column):
        return
    column = column.cast(pl.String)
    number = column.cast(pl.Float64, strict=False).is_not_null()
    text = column.is_not_null() & ~number
    if not (number.any() and text.any()):
        return
    cells = rows.head(_CHECKED_ROWS).select("task", "role", "item", number=number, text=text)
    rare = pl.col("number").sum() >= 2 * pl.col("text").sum()
    stray = cells.select(pl.col("text") & rare.over("task", "role", "item")).to_series()
    if stray.any():
        sheet.remark(
            stray,
            f"'{name}' has text such as '{column.filter(stray)[0]:.40}' among numbers, so its "
            f"values are taken as categories. To mend them, pass --recode {meaning}:OLD=NEW.",
        )
