"""z-Tree's output: many tables in one file, each line led by its session, treatment and table."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.files.tables.names import distinct_names, matches
from likeus.files.tables.sheet import Record, Sheet, check_width

SESSION, TREATMENT = "ztree.session", "ztree.treatment"
_START = re.compile(r"[^\t,;\n]+([\t,;])\d+\1\w+\1Period(?:\1|\s*$)", re.MULTILINE)
_Lines = list[tuple[int, dict[str, str | None]]]


def separator_of(text: str) -> str | None:
    """Set if the text is z-Tree's. It writes tabs, and a spreadsheet may have saved it again."""
    return start[1] if (start := _START.match(text)) else None


def records_in(text: str, separator: str) -> Iterable[Record]:
    # z-Tree puts quotes around text, and leaves those within it as they are.
    if separator == "\t":
        return (line.split("\t") for line in text.split("\n"))
    return csv.reader(io.StringIO(text), delimiter=separator)


def read_ztree(records: Iterable[Record], name: str, wanted: str | None) -> Sheet:
    """One table across treatments, with each period's `globals` beside it."""
    tables = _tables(records)
    title = next(iter(matches(wanted or "subjects", list(tables))), None)
    if title is None:
        hint = nearest(wanted or "subjects", tables)
        raise InputError(f"{name} has no rows in a table '{wanted or 'subjects'}'. {hint}")
    cells, keys = _frame(tables[title]), [SESSION, TREATMENT, "Period"]
    if "globals" in tables and "Period" in cells:
        shared = _frame(tables["globals"]).unique(keys, keep="last")
        shared = shared.select(*keys, pl.exclude(cells.columns))
        cells = cells.join(shared, keys, "left", maintain_order="left")
    check_width(cells.width, name)
    numbers = np.array([number for number, _ in tables[title]])
    return Sheet(cells, name, numbers, separator="\t", only_asked=True)


def _tables(records: Iterable[Record]) -> dict[str, _Lines]:
    tables: dict[str, _Lines] = defaultdict(list)
    headers: dict[str, list[str]] = {}
    for number, record in enumerate(records, 1):
        cells = [(cell or "").strip() for cell in record]
        if len(cells) < 4:
            continue
        session, treatment, table, *values = cells
        # A table starts with a number, such as the period, so a word there begins a header.
        if values[0][:1].isalpha():
            headers[table] = distinct_names(values)
        elif table in headers:
            pairs = zip(headers[table], values, strict=False)
            row = {key: _text(value) for key, value in pairs if value not in ("", "-")}
            tables[table].append((number, {SESSION: session, TREATMENT: treatment, **row}))
    return tables


def _text(value: str) -> str | None:
    return value.removeprefix('"').removesuffix('"') or None


def _frame(lines: _Lines) -> pl.DataFrame:
    names = dict.fromkeys(name for _, row in lines for name in row)
    return pl.DataFrame([row for _, row in lines], dict.fromkeys(names, pl.String))
