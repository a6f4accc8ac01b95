from pathlib import Path

import polars as pl

from likeus.cli.output import deliver, tell
from likeus.files.datasets import find_data_set


def show(rows: pl.DataFrame, name: str, out: Path | None) -> None:
    data_set, part = find_data_set(name)
    tell(data_set.credit)
    if part is None and data_set.parts:
        tell(f"Parts, each written as {name}:PART: {', '.join(data_set.parts)}")
    deliver(rows, out)
