"""What commands print."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def plain(text: str) -> str:
    """Without characters that would steer the terminal, since names come from users' files."""
    return "".join(c if c.isprintable() else " " for c in text)


def tell(message: str) -> None:
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr)


def deliver(rows: "pl.DataFrame", out: Path | None) -> None:
    """Say where a table went, or print it as CSV if it went nowhere."""
    if out is not None:
        tell(f"Wrote {rows.height:,} rows to {out}.")
        return
    from likeus.files.tables import csv_text

    sys.stdout.write(csv_text(rows))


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
