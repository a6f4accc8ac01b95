import textwrap

import polars as pl

from likeus.cli.output import show_grid
from likeus.report.estimates import grid


def show(table: pl.DataFrame) -> None:
    show_grid(shown := grid(table))
    print(f"\n{textwrap.fill(shown.about, 100)}")
