from pathlib import Path

import polars as pl

from likeus.cli.output import deliver


def show(rows: pl.DataFrame, out: Path | None) -> None:
    deliver(rows, out)
