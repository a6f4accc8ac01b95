"""What several benchmarks need."""

import time
from collections.abc import Callable

import polars as pl

from likeus.core.findings import BenchRequest
from likeus.engine.standin import ProxyLike, StandIn, stand_in


def fitted(
    spec: ProxyLike, rows: pl.DataFrame, request: BenchRequest, **options: object
) -> StandIn:
    """What `likeus fit --prior none` gives. A fitted file is used as it came."""
    standin = stand_in(spec, request.from_scratch(**options))
    return standin if standin.fitted else standin.fit(standin.read(rows))


def per_cpu_second(work: Callable[[], float]) -> float:
    """`work` returns how many things it did."""
    began = time.process_time()
    return float(work()) / max(time.process_time() - began, 1e-9)
