"""What the experiments share."""

from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest
from likeus.core.proxy import ProxyRequest
from likeus.core.registry import registry
from likeus.engine.standin import StandIn, stand_in
from likeus.stats.resampling import Clusters, Interval, mean_interval


def proxies(request: BenchRequest, *own: str) -> list[StandIn]:
    options = {k: v for k, v in request.options.items() if k in registry().proxy_options}
    asked = ProxyRequest(seed=request.seed, options=options)
    return [stand_in(name, asked) for name in dict.fromkeys([*own, *request.proxies])]


def bounded_mean(values: Floats, upper: float, seed: int, clusters: Clusters = None) -> Interval:
    """A mean of values from 0 to `upper`, with limits that stay in that range."""
    mean = mean_interval(values, clusters, seed=seed)
    if mean.low is None or mean.high is None:
        return mean
    return Interval(mean.value, max(mean.low, 0), min(mean.high, upper))
