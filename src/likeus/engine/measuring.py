"""Moved: use `Figure.of`, `stats.resampling` and the benchmarks' own `common`."""

import polars as pl

from likeus.core.findings import BenchRequest, Figure
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.stats.resampling import percentiles, share_interval

__all__ = ["figure", "fitted", "percentiles", "share_interval"]
figure = Figure.of


def fitted(spec: ProxyLike, rows: pl.DataFrame, request: BenchRequest) -> StandIn:
    standin = stand_in(spec, request.from_scratch())
    return standin if standin.fitted else standin.fit(standin.read(rows))
