from pathlib import Path

import polars as pl

from likeus.cli.output import tell
from likeus.core.words import counted


def show(rows: pl.DataFrame, out: Path) -> None:
    added = counted(rows.height, "row")
    tell(f"\nThank you. Added {added} for person {rows['person'][0]} to {out}.")
