"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path

import fastexcel
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from likeus.core.errors import InputError, nearest, warn
from likeus.core.spellings import key_of
from likeus.files.tables.formats import ztree
from likeus.files.tables.formats.limits import MAX_CELL_BYTES, check_stretches
from likeus.files.tables.names import distinct_names, listing
from likeus.files.tables.sheet import HEADER_WITHIN, Sheet, find_header

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_Merge = tuple[range, range]
"""The rows and the columns of a merged cell."""


def read_workbook(path: Path, expected: set[str], wanted: str | None) -> Sheet:
    try:
        if path.suffix.lower() != ".xls" or zipfile.is_zipfile(path):
            _check_size(path)
        # From its bytes, since an .xls may be an xlsx under that name.
        book = fastexcel.read_excel(content := path.read_bytes())
        titles = book.sheet_names
        first = _grid(book, titles[0], 1).rows()
        if first and ztree.separator_of("\t".join(cell or "" for cell in first[0])):
            return ztree.read_ztree(_grid(book, titles[0]).iter_rows(), str(path), wanted)
        if wanted is not None:
            titles = [title for title in titles if key_of(title) == key_of(wanted)]
            if not titles:
                hint = nearest(wanted, book.sheet_names)
                raise InputError(f"{path} has no sheet '{wanted}'. {hint}")
        grids = {title: _grid(book, title) for title in titles}
        title, top = _choose(grids, expected, str(path))
        merges = _merges(content, title)
        # A header may be two rows high, with some names merged over both.
        above = max([top, *(rows[-1] for rows, _ in merges if top in rows)])
        heads = _filled(
            grids[title].head(above + 1), [(rows, over[:1]) for rows, over in merges], 0
        )
        cells = grids[title].slice(above + 1)
        if cells.height:
            cells = _filled(_with_exact_numbers(cells, book, title, above + 1), merges, above + 1)
    except (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError, CalamineError):
        raise InputError(
            f"{path} is not a readable workbook. It may be damaged, locked with a password, or "
            "in another format. Open it and save it again."
        ) from None
    cells.columns = distinct_names(heads.slice(top).select(pl.all().drop_nulls().last()).row(0))
    name = f"{path}, sheet '{title}'" if len(book.sheet_names) > 1 else str(path)
    return Sheet(cells, name, range(above + 2, above + 2 + cells.height))


def _grid(book: fastexcel.ExcelReader, title: str, rows: int | None = None) -> pl.DataFrame:
    sheet = book.load_sheet(title, header_row=None, skip_rows=0, n_rows=rows, dtypes="string")
    return sheet.to_polars()


def _merges(content: bytes, title: str) -> list[_Merge]:
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_name(title)
    left = (sheet.start or (0, 0))[1]
    return [
        (range(top, bottom + 1), range(first - left, last - left + 1))
        for (top, first), (bottom, last) in sheet.merged_cell_ranges or ()
        # One row across the whole table is a heading or a note.
        if first >= left and (bottom > top or last - first + 1 < sheet.width)
    ]


def _filled(cells: pl.DataFrame, merges: list[_Merge], start: int) -> pl.DataFrame:
    """Rows from `start` on, with a merged cell's value in every cell that it spans."""
    copies: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for rows, over in merges:
        if start <= rows[0]:
            spanned = range(rows[0] - start, min(rows.stop - start, cells.height))
            for column in range(over[0], min(over.stop, cells.width)):
                copies[over[0], column] += [(row, spanned[0]) for row in spanned]
    found = cells.get_columns()
    for (source, target), pairs in copies.items():
        values = cells[:, source].gather([origin for _, origin in pairs])
        kind = values.dtype if values.dtype == found[target].dtype else pl.String
        whole = found[target].cast(kind).clone()
        found[target] = whole.scatter([row for row, _ in pairs], values.cast(kind))
    return pl.DataFrame(found)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over the limit of 1 GB. Save it as CSV.")
        for name in archive.namelist():
            if name.endswith(".xml") and archive.getinfo(name).file_size > MAX_CELL_BYTES:
                with archive.open(name) as member:
                    check_stretches(member, str(path), b"<", quotes=False)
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
