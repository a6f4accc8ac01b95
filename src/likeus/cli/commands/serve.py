from pathlib import Path

import polars as pl

from likeus.cli.output import deliver, tell


def show(rows: pl.DataFrame, export: Path | None) -> None:
    if export is not None:
        deliver(rows, export)
    else:
        tell(f"Stopped, with {rows.height:,} rows kept. Get them with --export TABLE.csv.")
