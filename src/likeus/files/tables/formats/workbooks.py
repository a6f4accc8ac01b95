"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from likeus.core.errors import InputError, nearest, warn
from likeus.core.spellings import key_of
from likeus.files.tables.names import distinct_names, listing
from likeus.files.tables.sheet import HEADER_WITHIN, Sheet, find_header

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(path: Path, expected: set[str], wanted: str | None) -> Sheet:
    try:
        _check_size(path)
        book = fastexcel.read_excel(path)
        titles = book.sheet_names
        if wanted is not None:
            titles = [title for title in titles if key_of(title) == key_of(wanted)]
            if not titles:
                hint = nearest(wanted, book.sheet_names)
                raise InputError(f"{path} has no sheet '{wanted}'. {hint}")
        grids = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in titles
        }
        title, above = _choose(grids, expected, str(path))
        cells = grids[title].slice(above + 1)
        if cells.height:
            cells = _with_exact_numbers(cells, book, title, above + 1)
    except (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError):
        raise InputError(
            f"{path} is not a readable xlsx file. It may be damaged, locked with a password, or "
            "in another format. Open it and save it again."
        ) from None
    cells.columns = distinct_names(grids[title].row(above))
    name = f"{path}, sheet '{title}'" if len(book.sheet_names) > 1 else str(path)
    return Sheet(cells, name, range(above + 2, above + 2 + cells.height))


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over the limit of 1 GB. Save it as CSV.")
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as member:
                last = _LAST_CELL.search(member.read(4096))
            if last:
                width = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(last[1])))
                if width * int(last[2]) > MAX_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches {(last[1] + last[2]).decode()}, over the "
                        f"limit of {MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                    )


def _choose(grids: dict[str, pl.DataFrame], expected: set[str], name: str) -> tuple[str, int]:
    """The sheet that holds the table, and how many rows lie above its header."""
    headers = {
        title: find_header(grid.head(HEADER_WITHIN).rows(), expected)
        for title, grid in grids.items()
        if not grid.is_empty()
    }
    if not headers:
        raise InputError(f"{name} is empty.")
    most = max(known for _, known in headers.values())
    best = [title for title, (_, known) in headers.items() if known == most]
    if most and len(best) > 1:
        raise InputError(f"{name} has tables on the sheets {listing(best)}. Pick one with --sheet.")
    title = max(best, key=lambda title: grids[title].height * grids[title].width)
    if len(best) > 1:
        warn(f"{name}: read the largest sheet, '{title}'. Pick another with --sheet.")
    return title, headers[title][0]


def _with_exact_numbers(
    texts: pl.DataFrame, book: fastexcel.ExcelReader, title: str, skipped: int
) -> pl.DataFrame:
    """Numbers lose digits as text, so columns of nothing else are read again as numbers."""
    numeric = [
        place
        for place, column in enumerate(texts)
        if column.cast(pl.Float64, strict=False).null_count() == column.null_count() < len(column)
    ]
    if not numeric:
        return texts
    try:
        sheet = book.load_sheet(
            title,
            header_row=None,
            skip_rows=skipped,
            schema_sample_rows=None,
            use_columns=lambda column: column.index in numeric,
        )
    except fastexcel.UnsupportedColumnTypeCombinationError:
        return texts
    return texts.with_columns(
        column
        for column in sheet.to_polars()
        if column.dtype == pl.Float64 and column.null_count() == texts[column.name].null_count()
    )
