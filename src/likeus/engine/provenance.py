"""What a stand-in's table says of the people whom it was fitted on."""

import polars as pl

from likeus.engine.standin import StandIn


def stamped(rows: pl.DataFrame, *standins: StandIn) -> pl.DataFrame:
    return rows
