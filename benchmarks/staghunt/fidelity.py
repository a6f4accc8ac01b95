"""How close the minds are to the real people, move by move and over whole games."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.common import fitted
from benchmarks.staghunt.common import people
from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed
from likeus.domains.staghunt.data.crowd import CROWD, SCRIPTED_PARTNERS
from likeus.domains.staghunt.evaluation.common import proxies
from likeus.domains.staghunt.proxies.policies import Script
from likeus.domains.staghunt.rl.batch import Hunts, tally
from likeus.domains.staghunt.rules.pictures import heat_maps
from likeus.domains.staghunt.rules.world import Cells
from likeus.engine.standin import StandIn, stand_in
from likeus.proxies.baselines import Uniform
from likeus.proxies.population.proxy import Population
from likeus.scoring.metrics import row_scores
from likeus.stats.resampling import mean_interval, resample

MOST_LOG_LOSS = 0.72
GAMES = 4000
RESAMPLES = 20_000
_STATISTICS = ("mean stags", "mean bushes", "SD of stags", "SD of bushes")


def next_move(request: BenchRequest) -> Section:
    training, held = people()
    tested = Decisions.of(held)

    def losses(standin: StandIn) -> Floats:
        predicted = standin.predict(tested)
        scores = row_scores(held["choice"], predicted["options"], predicted["probs"])
        return scores["log_loss"].to_numpy()

    def from_scratch(name: str) -> StandIn:
        return fitted(name, training, replace(request, options={}))

    beside = {"a random legal move": float(losses(stand_in("uniform")).mean())}
    if not request.quick:
        beside["boosting (learned)"] = float(losses(from_scratch("learned")).mean())
    figures = []
    for standin in [
        *proxies(request, "population"),
        *map(from_scratch, ["auto"] * (not request.quick)),
    ]:
        loss = mean_interval(losses(standin), held["person"], seed=request.seed)
        figures.append(Figure.of(f"Log loss: {standin.name}", loss, beside).at_most(MOST_LOG_LOSS))
    method = (
        f"All {held.height:,} moves of the {held['person'].n_unique()} held-out people, each "
        "predicted from that person's earlier moves. The population is the shipped one, and auto "
        "and learned are fitted from scratch, on the training people. Intervals resample people."
    )
    return Section("The next move", method, figures)


def left_out_partners(request: BenchRequest) -> Section:
    training, held = people()
    everyone = pl.concat([training, held])
    humans = [catches_in(everyone.filter(condition=partner)) for partner in SCRIPTED_PARTNERS]
    lows, highs = simultaneous_limits(humans, request.seed)
    keys = keyed(request.seed, "left out", np.arange(200 if request.quick else GAMES))
    figures, visits = [], {}
    for place, partner in enumerate(SCRIPTED_PARTNERS):
        population = Population(shipped=False, seed=request.seed)
        others = training.filter(pl.col("condition") != partner)
        population.fit(Decisions.of(others.head(300) if request.quick else others))
        simulated, walker = (catches_of(proxy, partner, keys) for proxy in (population, Uniform()))
        limits = simultaneous_limits([simulated], request.seed, 400, together=False)
        for k, name in enumerate(_STATISTICS):
            value, low, high = _statistics(simulated)[k], lows[place, k], highs[place, k]
            beside = {
                "people": _statistics(humans[place])[k],
                "random walk": _statistics(walker)[k],
            }
            own = limits[0][0, k], limits[1][0, k]
            aim = f"{low:.2f} to {high:.2f}", bool(low <= value <= high)
            figures.append(Figure(f"{partner}: {name}", value, *own, *aim, beside))
        visits[f"{partner}: people"] = CROWD.scenes(everyone.filter(condition=partner))[:, 0]
        visits[f"{partner}: minds"] = _visits(population, partner, keys[:500])
    inside = sum(bool(found.met) for found in figures)
    total = Figure("Inside the people's intervals", inside, target="all 12", met=inside == 12)
    method = (
        "For each scripted partner, a population is fitted from scratch to the training people who "
        f"met the other four, and plays {len(keys):,} simulated games with it. Each target is one "
        "of 12 simultaneous 95% bootstrap intervals, from all the people who met that partner."
    )
    visits = dict(sorted(visits.items(), key=lambda panel: panel[0].endswith("minds")))
    chart = heat_maps(CROWD, visits, "Where people and simulated people stood") | {"columns": 3}
    return Section("Partners left out of fitting", method, [total, *figures], [chart])


def catches_in(rows: pl.DataFrame) -> Floats:
    """Each person's stags and bushes."""
    sums = rows.group_by("person", maintain_order=True).agg(pl.sum("outcome_stag", "outcome_hare"))
    return sums.drop("person").to_numpy().astype(np.float64)


def catches_of(proxy: Proxy, partner: str, keys: np.ndarray) -> Floats:
    totals = tally(CROWD, [proxy, Script(partner)], keys)
    return np.column_stack([totals["stags"][:, 0], totals["hares"][:, 0]])


def simultaneous_limits(
    samples: list[Floats], seed: int, resamples: int = RESAMPLES, together: bool = True
) -> tuple[Floats, Floats]:
    """Percentile limits for each sample's means and SDs, cut so that 95% of resamples meet all."""
    picks = (s[resample(len(s), resamples, seed, "simultaneous", k)] for k, s in enumerate(samples))
    drawn = np.hstack([_statistics(picked) for picked in picks])
    ranks = (drawn.argsort(axis=0).argsort(axis=0) + 0.5) / resamples
    tail = np.quantile(np.minimum(ranks, 1 - ranks).min(axis=1), 0.05) if together else 0.025
    lows, highs = np.quantile(drawn, [tail, 1 - tail], axis=0).reshape(2, len(samples), -1)
    return lows, highs


def _statistics(catches: Floats) -> Floats:
    return np.concatenate([catches.mean(axis=-2), catches.std(axis=-2, ddof=1)], axis=-1)


def _visits(proxy: Proxy, partner: str, keys: np.ndarray) -> Cells:
    hunts = Hunts(CROWD, [proxy, Script(partner)], len(keys))
    hunts.restart(hunts.everyone, keys)
    cells = []
    for _ in range(CROWD.rules.rounds):
        cells.append(hunts.cells[:, 0].copy())
        hunts.advance()
    return np.concatenate(cells)
