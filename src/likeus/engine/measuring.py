"""What the domains' benchmarks share: fitting from scratch, figures with intervals, and rates."""

import time
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.scoring.intervals import Clusters, Interval, mean_interval


def unfitted(spec: ProxyLike, request: BenchRequest, **options: object) -> StandIn:
    """A proxy as `--prior none` starts it."""
    settings = {**request.options, **options}
    return stand_in(spec, ProxyRequest(shipped=False, seed=request.seed, options=settings))


def fitted(
    spec: ProxyLike, rows: pl.DataFrame, request: BenchRequest, **options: object
) -> StandIn:
    """What `likeus fit --prior none` gives. A fitted file is used as it came."""
    standin = unfitted(spec, request, **options)
    return standin if standin.fitted else standin.fit(standin.read(rows))


def figure(
    name: str,
    interval: Interval,
    beside: Mapping[str, float] | None = None,
    target: str | None = None,
    met: bool | None = None,
) -> Figure:
    return Figure(name, interval.value, interval.low, interval.high, target, met, beside or {})


def mean_figure(name: str, values: Floats, people: Clusters, **beside: Floats) -> Figure:
    """A mean with an interval that resamples people, beside the means of other values."""
    if not len(values):
        return Figure(name, None)
    others = {label.replace("_", " "): float(np.mean(other)) for label, other in beside.items()}
    return figure(name, mean_interval(values, people), others)


def percentiles(value: float, resampled: Floats) -> Interval:
    """A figure between the middle 95% of its resampled values."""
    return Interval(float(value), *np.nanquantile(resampled, [0.025, 0.975]).tolist())


def share_interval(count: int, total: int, whole: float = 1) -> Interval:
    """A share of `whole`, with its exact binomial limits."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci()
    return Interval(whole * count / total, whole * float(low), whole * float(high))


def per_cpu_second(work: Callable[[], float]) -> float:
    """`work` returns how many things it did."""
    began = time.process_time()
    return float(work()) / max(time.process_time() - began, 1e-9)
