"""What R's `write.table` does unlike CSV: spaces between cells, \\" and no name for row names."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice

from likeus.files.tables.names import ROW
from likeus.files.tables.sheet import HEADER_WITHIN

_QUOTED = r'"(?:\\"|""|[^"])*+"'


def has_row_names(text: str, separator: str) -> bool:
    """Every first row has one cell more than the header, and a first cell of its own."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = csv.reader(io.StringIO(text), delimiter=separator, escapechar="\\")
        rows.extend(filter(None, islice(lines, HEADER_WITHIN)))
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    # An editor may have ended every line with a separator.
    header, *body = rows if any(row[-1] for row in rows) else [row[:-1] for row in rows]
    names = [row[0] for row in body]
    # Without quotes, a decimal comma would add a cell too.
    return (
        (separator != "," or bool(re.match(r'".*"\r?\n"', text)))
        and all(len(row) == len(header) + 1 for row in body)
        and any(row[-1] for row in body)
        and len(set(names)) == len(names)
    )


def as_csv(text: str, separator: str, row_names: bool) -> str:
    """Row names become the column `row`, and the bare NA an empty cell."""
    edge = f"[^{re.escape(separator)}\n]"
    text = re.sub(
        f"(?<!{edge})(?:({_QUOTED})|NA)(?!{edge})",
        lambda cell: (cell[1] or "").replace('\\"', '""'),
        text,
    )
    return f"{ROW}{separator}{text}" if row_names else text
