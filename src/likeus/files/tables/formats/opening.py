"""Which reader a path needs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.files.tables.formats import statistical
from likeus.files.tables.formats.delimited import read_delimited
from likeus.files.tables.formats.limits import check_stretches
from likeus.files.tables.formats.parquet import names_parquet, natural_order, read_parquet
from likeus.files.tables.formats.records import read_json, read_json_lines
from likeus.files.tables.names import ColumnNames, expected_in_header
from likeus.files.tables.narrow import Needed
from likeus.files.tables.sheet import FILE, Sheet

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
_JSON = (".json", ".jsonl", ".ndjson")
_EXCEL = (".xlsx", ".xlsm", ".xls")
READABLE = (*_TEXT, ".parquet", *_JSON, *_EXCEL, *statistical.SUFFIXES)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_file(
    path: Path,
    names: ColumnNames,
    needed: Needed | None,
    asked: Callable[[list[str]], list[str] | None],
) -> Sheet:
    suffix, expected = path.suffix.lower(), expected_in_header(names)
    if names_parquet(path):
        return read_parquet(path, needed)
    if suffix in statistical.SUFFIXES:
        return statistical.read_statistical(path, asked)
    if suffix not in READABLE:
        raise InputError(f"{path}: a table's name must end in {', '.join(READABLE)}.")
    with path.open("rb") as file:
        start = file.read(4096)
        # Many programs write text, and call it .xls so that Excel opens it.
        if suffix in _EXCEL and (suffix != ".xls" or start.startswith(_WORKBOOK_STARTS)):
            from likeus.files.tables.formats.workbooks import read_workbook

            sheet = read_workbook(path, expected, names.get("sheet"))
            return replace(sheet, only_asked=True) if suffix == ".xls" else sheet
        start = b"".join(start.removeprefix(b"\xef\xbb\xbf").split())
        if suffix == ".xls" and start.startswith(b"<"):
            raise InputError(f"{path} is a web page or XML. Open it in Excel, and save it as xlsx.")
        listed = start.startswith((b"[{", b"[[{"))
        as_json = suffix == ".json" or listed or (suffix in _JSON and b'"trial_type"' in start)
        file.seek(0)
        check_stretches(file, str(path), b'"' if as_json else b"\n\r")
    if as_json:
        return read_json(path)
    if suffix in _JSON:
        return read_json_lines(path)
    return read_delimited(path, expected, needed, names.get("sheet"))


def files_of_runs(folder: Path) -> list[Path]:
    """z-Tree writes a file for each session, among others, and jsPsych one for each person."""
    files = [path for path in folder.iterdir() if not path.name.startswith((".", "_", "~"))]
    if any(names_parquet(path) for path in files):
        return []
    for suffixes in ((".xls",), (".csv", *_JSON), (".txt",)):
        if found := [path for path in files if path.suffix.lower() in suffixes]:
            return sorted(found, key=natural_order)
    return []


def joined(folder: Path, sheets: dict[str, Sheet]) -> Sheet:
    """With each row's file as a column, and the rows numbered throughout."""
    parts = [sheet.cells.with_columns(pl.lit(name).alias(FILE)) for name, sheet in sheets.items()]
    cells = pl.concat(parts, how="diagonal_relaxed")
    return Sheet(cells, str(folder), range(1, cells.height + 1), only_asked=True)
