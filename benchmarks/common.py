"""What several benchmarks need."""

import time
from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.stats import wasserstein_distance

from likeus.core.arrays import Floats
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


def wasserstein(first: Floats, second: Floats, positions: Floats | None = None) -> float:
    """The distance between two histograms over the same options, as a share of their range.

    The histograms may be counts. `positions` are the options' values; evenly spaced by default.
    """
    places = np.arange(len(first)) if positions is None else positions
    return float(wasserstein_distance(places, places, first, second) / (np.ptp(places) or 1))


def total_variation(first: Floats, second: Floats) -> float:
    """The share of answers that must change to turn one histogram into the other."""
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)
