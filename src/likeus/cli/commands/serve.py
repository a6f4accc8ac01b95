from pathlib import Path

import polars as pl

from likeus.cli.output import deliver, tell
from likeus.core.words import counted


def show(rows: pl.DataFrame, export: Path | None) -> None:
    if export is not None:
        deliver(rows, export)
    else:
        tell(f"Stopped, with {counted(rows.height, 'row')} kept. Get them with --export TABLE.csv.")
