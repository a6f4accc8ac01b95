"""What commands print."""

import io
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from likeus.core.words import counted

if TYPE_CHECKING:
    import polars as pl

    from likeus.report.tables import Grid

LONGEST_LINE = 5000


def use_unicode() -> None:
    """Pipes and redirected files are UTF-8. On Windows they would be in a code page."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Input that has been read from already cannot be changed.
            with suppress(ValueError):
                encoding = stream.encoding if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")


def plain(text: str) -> str:
    """Without characters that would steer the terminal, since names come from users' files."""
    return "".join(c if c.isprintable() else " " for c in text)


def tell(message: str) -> None:
    for line in message.split("\n"):
        if len(line) > LONGEST_LINE:  # It quotes a huge cell.
            line = f"{line[:500]} ... {line[-500:]}"
        print(plain(line), file=sys.stderr)


def deliver(rows: "pl.DataFrame", out: Path | None) -> None:
    """Say where a table went, or print it as CSV if it went nowhere."""
    if out is not None:
        tell(f"Wrote {counted(rows.height, 'row')} to {out}.")
        return
    from likeus.files.tables import csv_text

    sys.stdout.write(csv_text(rows))


def show_grid(grid: "Grid") -> None:
    import polars as pl

    show_table(pl.DataFrame({grid.header[n]: [row[n] for row in grid.rows] for n in grid.used}))


def show_table(rows: "pl.DataFrame") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for place, name in enumerate(rows.columns):
        table.add_column(name.replace("_", " "), no_wrap=place == 0, overflow="fold")
    for row in rows.iter_rows():
        table.add_row(*(Text("" if cell is None else plain(str(cell))) for cell in row))
    console = Console()
    console.print(table) if console.is_terminal else Console(width=240).print(table)
