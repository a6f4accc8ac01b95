"""Tables in text files, whatever their separator, encoding and preamble."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError, quietly
from likeus.core.words import counted
from likeus.files.tables.formats import r_tables, ztree
from likeus.files.tables.names import distinct_names
from likeus.files.tables.narrow import Needed, narrowed
from likeus.files.tables.sheet import HEADER_WITHIN, SAMPLE, SPACES, Sheet, check_width, find_header
from likeus.files.text import decode

LARGE_BYTES = 1_000_000
FORMULA = r"^('*\s*[=+\-@])"
FORMULA_GUARD = FORMULA.replace("^", "^'")
"""The apostrophe that keeps a spreadsheet from running a cell."""
_SNIFFED = 20_000


def read_delimited(
    path: Path, expected: set[str], needed: Needed | None = None, table: str | None = None
) -> Sheet:
    name = str(path)
    with path.open("rb") as file:
        start = file.read(LARGE_BYTES)
    # A large file that starts clean is streamed from where it lies, to save time and memory.
    if len(start) == LARGE_BYTES and path.suffix.lower() != ".xls":
        with suppress(InputError, pl.exceptions.PolarsError), quietly():
            opening = decode(start := start[: start.rfind(b"\n") + 1], name)
            separator = _separator(opening, path)
            untidy = f'{separator} "' in opening or re.search(r"\r[^\n]", opening)
            other = ztree.separator_of(opening) or _is_from_r(opening, separator)
            if opening and start.endswith(opening.encode()) and not (untidy or other):
                return _scanned(path, opening, separator, name, expected, needed)
    text = re.sub(r"\r\n?", "\n", decode(path.read_bytes(), name))
    text = re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\n\1", text, flags=re.DOTALL)
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if own := ztree.separator_of(text):
        return ztree.read_ztree(ztree.records_in(text, own), name, table)
    separator = _separator(text, path)
    if from_r := _is_from_r(text[:LARGE_BYTES], separator):
        row_names = r_tables.has_row_names(text[:LARGE_BYTES], separator)
        text, needed = r_tables.as_csv(text, separator, row_names), None
    text = _well_quoted(text, separator, name) if '"' in text else text
    return replace(_scanned(None, text, separator, name, expected, needed), only_asked=from_r)


def _is_from_r(opening: str, separator: str) -> bool:
    return separator == " " or r_tables.has_row_names(opening, separator)


def _separator(text: str, path: Path) -> str:
    from clevercsv import Sniffer

    sample = "".join(islice(io.StringIO(text[:_SNIFFED].replace("\0", "")), HEADER_WITHIN))
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\r?\n', sample):
        return " "  # R's header, under any extension.
    if header := re.match(r'[^,;\t|"\n]+([,;\t|])(?:[^,;\t|"\n]+\1){8}', sample):
        return header[1]  # Long quoted texts below it mislead the sniffer.
    spaces = [" "] * (path.suffix.lower() in (".txt", ".dat"))
    dialect = Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|", *spaces])
    return (dialect and dialect.delimiter) or ","


def _scanned(
    path: Path | None, text: str, separator: str, name: str, known: set[str], needed: Needed | None
) -> Sheet:
    """`text` is the opening of the file at `path`, or else the whole table."""
    first_rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = io.StringIO(text[:LARGE_BYTES] if path else text, newline="")
        first_rows.extend(islice(csv.reader(lines, delimiter=separator), HEADER_WITHIN))
    above = find_header(first_rows, known)[0]
    header = first_rows[above] if first_rows else [""]
    check_width(len(header), name)
    if path is None:
        _check_row_widths(text, separator, above, len(header), name)
    names = distinct_names(re.sub(FORMULA_GUARD, r"\1", cell.strip()) for cell in header)
    scan = pl.scan_csv(
        path or text.encode(),
        has_header=False,
        separator=separator,
        skip_rows=above + 1,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="raise" if path else "ignore",
        raise_if_empty=False,
        glob=False,
    )

    def sheet(cells: pl.DataFrame) -> Sheet:
        return Sheet(cells, name, range(above + 2, above + 2 + cells.height), separator=separator)

    return narrowed(sheet(scan.head(SAMPLE).collect()), scan, needed) or sheet(scan.collect())


def _well_quoted(text: str, separator: str, name: str) -> str:
    """Without spaces around quoted cells, and with quotes around cells such as 5" tall."""
    end = re.escape(separator) + r"\n"

    def mended(cell: re.Match[str]) -> str:
        if cell[1]:
            return cell[1]
        if cell[2].lstrip().startswith('"'):
            row = _records(text[: cell.start()]).len()
            raise InputError(
                f"{name}, row {row}: a double quote is not closed, or is followed by more text."
            )
        return '"' + cell[2].replace('"', '""') + '"'

    pad = "" if separator == " " else " *+"
    quoted, stray = f'{pad}("(?:[^"]++|"")*+"){pad}', f'([^"{end}]*+"[^{end}]*+)'
    return re.sub(f"(?<![^{end}])(?:{quoted}|{stray})(?![^{end}])", mended, text)


def _records(text: str) -> pl.Series:
    """One text for each row, with an x for whatever is in quotes."""
    return pl.Series([text]).str.replace_all('"[^"]*"', "x").str.split("\n").explode()


def _check_row_widths(text: str, separator: str, above: int, width: int, name: str) -> None:
    filled = _records(text).slice(above).str.strip_chars_end(separator + SPACES)
    cells = filled.str.count_matches(separator, literal=True) + 1
    for place in (cells > width).arg_true().head(1):
        raise InputError(
            f"{name}, row {above + place + 1}: it has {counted(cells[place], 'cell')}, and the "
            f"header has {width}. A cell that holds {separator!r} must be in double quotes."
        )
