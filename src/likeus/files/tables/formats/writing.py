"""Writing tables, so that text stays text in a spreadsheet."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.errors import InputError
from likeus.files.atomic import PathLike, replacing
from likeus.files.tables.cells import distinct_values, respelled
from likeus.files.tables.formats.delimited import FORMULA
from likeus.files.tables.formats.statistical import write_stata
from likeus.files.tables.lists import BATCH_NUMBERS, as_json

FORMATS = (".csv", ".parquet", ".jsonl", ".xlsx", ".dta")
XLSX_ROWS, XLSX_COLUMNS, XLSX_CELL = 1_048_575, 16_384, 32_767
_HARMLESS = r"^(?:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[=+\-@])$"
_QUOTED_NUMBER = r'([\[,])"(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)"'


def check_format(path: PathLike | None) -> None:
    if path is not None and Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a table's name must end in {', '.join(FORMATS)}.")


def write_table(rows: pl.DataFrame, path: PathLike) -> None:
    check_format(path)
    with replacing(path) as scratch:
        match scratch.suffix.lower():
            case ".parquet":
                rows.write_parquet(scratch, row_group_size=_rows_in_a_group(rows))
            case ".jsonl":
                rows.write_ndjson(scratch)
            case ".csv":
                _guarded(_flat(rows)).write_csv(scratch)
            case ".dta":
                write_stata(_flat(rows), scratch)
            case _:
                _write_workbook(_flat(rows), scratch, str(path))


def write_batches(batches: Iterator[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    """One batch in memory at a time, where the format allows."""
    from polars.io.plugins import register_io_source

    if (suffix := path.suffix.lower()) in (".xlsx", ".dta"):
        write_table(pl.concat(batches), path)
        return
    with replacing(path) as scratch:
        if suffix == ".parquet":
            register_io_source(lambda *_: batches, schema=schema).sink_parquet(scratch)
            return
        with scratch.open("w", encoding="utf-8", newline="") as file:
            for place, rows in enumerate(batches):
                file.write(csv_text(rows, not place) if suffix == ".csv" else rows.write_ndjson())


def csv_text(rows: pl.DataFrame, header: bool = True) -> str:
    return _guarded(_flat(rows)).write_csv(include_header=header)


def _rows_in_a_group(rows: pl.DataFrame) -> int | None:
    """A reader holds a whole group in memory, so long lists make for short groups."""
    if "probs" not in rows or rows["probs"].dtype != pl.List:
        return None
    return BATCH_NUMBERS // max(
        int(rows["probs"].list.len().fill_null(0).to_numpy().max(initial=0)), 4
    )


def _flat(rows: pl.DataFrame) -> pl.DataFrame:
    """Every column as numbers, truth values or text."""
    flat = []
    for column in rows:
        if column.dtype.is_nested():
            column = as_json(column)
            if column.name == "options":
                distinct = distinct_values(column)
                plain = distinct.str.replace_all(_QUOTED_NUMBER, "$1$2")
                column = respelled(column, distinct, plain)
        elif column.dtype == pl.Duration:
            column = column.dt.to_string()
        elif not column.dtype.is_numeric() and column.dtype != pl.Boolean:
            column = column.cast(pl.String)
        flat.append(column)
    return pl.DataFrame(flat)


def _guarded(rows: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe before each text that a spreadsheet would run. Reading takes it off again."""
    for name in rows.select(pl.col(pl.String)).columns:
        risky = distinct_values(rows[name].filter(rows[name].str.contains(FORMULA)))
        risky = risky.filter(~risky.str.contains(_HARMLESS))
        rows = rows.with_columns(respelled(rows[name], risky, "'" + risky))
    return rows.rename(lambda name: re.sub(FORMULA, r"'\1", name))


def _write_workbook(rows: pl.DataFrame, scratch: Path, name: str) -> None:
    import xlsxwriter

    longest = rows.select(pl.col(pl.String).str.len_chars().max().fill_null(0))
    if rows.height > XLSX_ROWS or rows.width > XLSX_COLUMNS:
        raise InputError(
            f"{name}: xlsx holds {XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns, and this table "
            f"has {rows.height:,} and {rows.width:,}. Write .csv or .parquet."
        )
    if too_long := [column.name for column in longest if column[0] > XLSX_CELL]:
        raise InputError(
            f"{name}: '{too_long[0]}' has cells longer than the {XLSX_CELL:,} characters that "
            "xlsx holds. Write .csv or .parquet."
        )
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, title in enumerate(rows.columns):
            sheet.set_column(place, place, min(max(len(title) + 2, 10), 40))
            sheet.write_string(0, place, title, bold)
        for number, row in enumerate(rows.iter_rows(), 1):
            for place, value in enumerate(row):
                _write_cell(sheet, number, place, value)
    scratch.write_bytes(packed.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    """The library's general `write` would turn some text into formulas and links."""
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, str) or abs(value) >= 10**15:
        sheet.write_string(row, column, str(value))
    else:
        sheet.write_number(row, column, value)
