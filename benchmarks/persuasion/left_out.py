"""Each expert left out in turn: `rank`'s estimate for it, against what people really did."""

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.persuasion import paper
from benchmarks.persuasion.off_policy import no_worse
from likeus.api.rank import fitter
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.proxy import ProxyRequest
from likeus.domains.persuasion.rules.experts import STUDY, space
from likeus.engine.rank.free_play import GROUPS, Arena, PlayedRanking
from likeus.engine.rank.ranking import AgentLog
from likeus.engine.standin import StandIn, stand_in
from likeus.stats.resampling import mean_interval

PEOPLE = 2000
_WINS = 1


def experts(rows: pl.DataFrame, request: BenchRequest) -> Section:
    names = [name for name in STUDY if name in rows["condition"]]
    people = 50 if request.quick else PEOPLE
    asked = ProxyRequest(shipped=False, seed=request.seed)
    as_rank_does = fitter("population", asked, Decisions.of(rows))
    fits: dict[frozenset[str], StandIn] = {}

    def fit(decisions: Decisions) -> StandIn:
        # Two experts are left out together twice, once in each order.
        met = frozenset(decisions.rows["condition"].unique())
        if met not in fits:
            skipped = request.quick and fits
            fits[met] = stand_in("population", asked) if skipped else as_rank_does(decisions)
        return fits[met]

    whole = AgentLog.of(Decisions.of(rows), "go", GROUPS, request.seed)
    arena = Arena("go", people, request.seed, asked)
    estimates = []
    for name in track(names, "Leaving experts out"):
        log = AgentLog.of(whole.decisions.filter(~whole.under(name)), "go", GROUPS, request.seed)
        estimates += PlayedRanking(log, fit, arena, {}).estimates([name])
    real = np.array([whole.mean(whole.under(name)) for name in names])
    low, high = np.array([estimate.bounds() for estimate in estimates]).swapaxes(0, 1)
    wins = real[:, _WINS]
    rivals = {
        "the other five's mean": (wins.sum() - wins) / (len(wins) - 1),
        "the paper's heuristics": np.array(
            [paper.win_rate(np.full(people, space().place(name)), request.seed) for name in names]
        ),
    }
    ours = np.array([estimate.simulated for estimate in estimates])[:, _WINS]
    ranked = np.array([estimate.value for estimate in estimates])
    error, order = mean_interval(np.abs(ours - wins)), float(spearmanr(ours, wins).statistic)
    figures = [
        no_worse(
            Figure(
                "Mean error of the win rate",
                error.value,
                error.low and max(error.low, 0),
                error.high,
                beside={name: float(np.abs(r - wins).mean()) for name, r in rivals.items()},
            ),
            0.027,
            -1,
        ),
        Figure(
            "Rank correlation",
            order,
            beside={name: float(spearmanr(r, wins).statistic) for name, r in rivals.items()},
        ).at_least(0.8),
    ]
    for k, name in enumerate(names):
        beside = {"people": wins[k], "simulation alone": ours[k]}
        beside |= {rival: rates[k] for rival, rates in rivals.items()}
        limits = low[k, _WINS], high[k, _WINS]
        figures.append(
            Figure(f"rank's win rate against {name}", ranked[k, _WINS], *limits, beside=beside)
        )
    inside = (low <= real) & (real <= high)
    for k, measure in enumerate(("acceptance", "win rate")):
        figures.append(
            Figure(
                f"Share of rank's intervals that hold the real {measure}",
                float(inside[:, k].mean()),
                beside={
                    "mean width": float((high - low)[:, k].mean()),
                    "mean error": float(np.abs(ranked - real)[:, k].mean()),
                },
            )
        )
    method = (
        f"A population is fitted from scratch to the other five experts' rows, and {people:,} of "
        "its people play the sixth freely. The first two figures are from that simulation alone. "
        "The rest are likeus rank's, which corrects it by the five's own left-out errors and never "
        "sees the sixth expert's rows. The same people met all six."
    )
    return Section("Experts that nobody has met", method, figures)
