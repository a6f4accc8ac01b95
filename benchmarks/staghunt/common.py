"""What several parts of the benchmark need."""

from importlib.util import find_spec

import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import held_out
from likeus.core.findings import BenchRequest, Section
from likeus.core.proxy import ProxyRequest
from likeus.core.registry import registry
from likeus.domains.staghunt.data.crowd import STAG_HUNT_GRID
from likeus.engine.standin import StandIn, stand_in
from likeus.scoring.intervals import Clusters, Interval, mean_interval


def people() -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of the training people, and of those held out."""
    rows = STAG_HUNT_GRID.read()
    held = held_out(rows["person"])
    return rows.filter(~held), rows.filter(held)


def proxies(request: BenchRequest, *own: str) -> list[StandIn]:
    options = {k: v for k, v in request.options.items() if k in registry().proxy_options}
    asked = ProxyRequest(seed=request.seed, options=options)
    return [stand_in(name, asked) for name in dict.fromkeys([*own, *request.proxies])]


def bounded_mean(values: Floats, most: float, seed: int, clusters: Clusters = None) -> Interval:
    """A mean of values from 0 to `most`, with limits that stay in that range."""
    mean = mean_interval(values, clusters, seed=seed)
    if mean.low is None or mean.high is None:
        return mean
    return Interval(mean.value, max(mean.low, 0), min(mean.high, most))


def lacking(title: str, module: str, extra: str) -> Section | None:
    """A section that says what to install, if a part cannot run without it."""
    if find_spec(module):
        return None
    return Section(title, f'Not measured. In the likeus folder, run: pip install ".[{extra}]"')
