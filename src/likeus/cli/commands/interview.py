from pathlib import Path

import polars as pl

from likeus.cli.output import tell


def show(rows: pl.DataFrame, out: Path) -> None:
    tell(f"\nThank you. Added {rows.height} rows for person {rows['person'][0]} to {out}.")
