"""CSV files, whatever their separator, encoding and preamble.

Python's parser is forgiving and says where a file is broken, so it reads small files and those
that Polars refuses.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.files.encodings import decode
from likeus.files.tables.names import distinct_names
from likeus.files.tables.narrow import Needed, narrowed
from likeus.files.tables.sheet import HEADER_WITHIN, SAMPLE, Sheet, check_width, find_header

LARGE_BYTES = 1_000_000
MAX_CELL = 1_000_000
FORMULA_GUARD = r"^'('*\s*[=+\-@])"
"""The apostrophe that keeps a spreadsheet from running a cell."""
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class _Layout:
    separator: str
    above: int
    """Records above the header."""
    header: list[str]


def read_delimited(path: Path, expected: set[str], needed: Needed | None = None) -> Sheet:
    name = str(path)
    with _long_cells():
        with path.open("rb") as file:
            start = file.read(LARGE_BYTES)
        large = len(start) == LARGE_BYTES and b"\n" in start
        if large and b"\0" not in start:
            with suppress(UnicodeDecodeError):
                opening = start[: start.rindex(b"\n")].decode("utf-8-sig")
                if (sheet := _quickly(path, opening, name, expected, needed)) is not None:
                    return sheet
        text = decode(path.read_bytes(), name)
        if not text.strip():
            raise InputError(f"{name} is empty.")
        text = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
        if large and (sheet := _quickly(text.encode(), text[:LARGE_BYTES], name, expected, needed)):
            return sheet
        return _carefully(text, name, expected)


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(MAX_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(opening: str, name: str, expected: set[str]) -> _Layout:
    stated = re.match(r'"?sep=(.)"?\s*\n', opening)
    ranked = []
    for separator in stated[1] if stated else _SEPARATORS:
        records: list[list[str]] = []
        with suppress(csv.Error):
            records.extend(islice(_records(opening, separator), HEADER_WITHIN))
        if stated and records:
            records[0] = []
        place, known = find_header(records, expected)
        widths = Counter(len(record) for record in records if len(record) > 1)
        header = records[place] if records else []
        fit = (len(header) > 1, known, max(widths.values(), default=0))
        ranked.append((fit, _Layout(separator, place, header)))
    best = max(ranked, key=lambda entry: entry[0])[1]
    check_width(len(best.header), name)
    return best


def _sheet(cells: pl.DataFrame, layout: _Layout, name: str) -> Sheet:
    cells.columns = distinct_names(re.sub(FORMULA_GUARD, r"\1", cell) for cell in layout.header)
    first = layout.above + 2
    return Sheet(cells, name, range(first, first + cells.height), separator=layout.separator)


def _quickly(
    source: Path | bytes, opening: str, name: str, expected: set[str], needed: Needed | None
) -> Sheet | None:
    layout = _layout(opening, name, expected)
    if f'{layout.separator} "' in opening or re.search(r"\r[^\n]", opening):
        return None
    try:
        scan = pl.scan_csv(
            source,
            has_header=False,
            separator=layout.separator,
            skip_rows=layout.above + 1,
            schema={str(place): pl.String for place in range(len(layout.header))},
            glob=False,
        )
        first = _sheet(scan.head(SAMPLE).collect(), layout, name)
        named = scan.rename({str(place): name for place, name in enumerate(first.cells.columns)})
        return narrowed(first, named, needed) or _sheet(scan.collect(), layout, name)
    except pl.exceptions.PolarsError:
        return None


def _carefully(text: str, name: str, expected: set[str]) -> Sheet:
    text = re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\n\1", text, flags=re.DOTALL)
    layout = _layout(text[:LARGE_BYTES], name, expected)
    try:
        records = _parse(text, layout, name)
    except InputError:
        spaced = rf'" +(?={re.escape(layout.separator)}|$)'
        records = _parse(re.sub(spaced, '"', text, flags=re.MULTILINE), layout, name)
    width = len(layout.header)
    for number, record in enumerate(records, layout.above + 2):
        if len(record) > width and "".join(record[width:]).strip():
            raise InputError(
                f"{name}, row {number}: it has {len(record)} cells, and the header has {width}. "
                f"A cell that holds {layout.separator!r} must be in double quotes."
            )
    by_column = islice(zip_longest([None] * width, *records), width)
    cells = pl.DataFrame(
        [pl.Series(str(place), values[1:], pl.String) for place, values in enumerate(by_column)]
    )
    return _sheet(cells.select(pl.all().replace("", None)), layout, name)


def _parse(text: str, layout: _Layout, name: str) -> list[list[str]]:
    records: list[list[str]] = []
    try:
        records.extend(_records(text, layout.separator, strict=True))
    except csv.Error as error:
        cause = "a double quote is not closed, or is followed by more text."
        if "limit" in str(error):
            cause = f"a cell is over the limit of {MAX_CELL:,} characters. Is a quote left open?"
        raise InputError(f"{name}, row {len(records) + 1}: {cause}") from None
    return records[layout.above + 1 :]
