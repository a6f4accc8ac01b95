"""Checks of the machinery: the experts against the data, and the simulator's speed."""

import numpy as np
import polars as pl

from benchmarks.common import per_cpu_second
from benchmarks.persuasion.plain import plain_totals
from likeus.core.arrays import Ints
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.persuasion.minds.simulator import Crowd, Simulator
from likeus.domains.persuasion.rules.experts import situation_code, space
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.proxies.population.proxy import Population

AUTHORS_SPEED = 7000


def replayed_reviews(rows: pl.DataFrame) -> Ints:
    """The review that each row's expert shows by its rule, given the game's real course."""
    task = Persuasion(reviews="study")
    hotel = rows["hotel"].to_numpy() - 1
    before = rows.with_columns(good=task.good[hotel], went=pl.col("choice") == "go").select(
        pl.col("good").shift(fill_value=True).over("person", "episode"),
        pl.col("went").shift(fill_value=False).over("person", "episode"),
        ahead=pl.col("seen_points") > pl.col("seen_expert_points"),
    )
    code = situation_code(task.good[hotel], *before.to_numpy().T)
    rule = rows["condition"].replace_strict(space().places).to_numpy()
    shown = task.hotels.picks[hotel, space().actions[rule, code]]
    return np.asarray(task.hotels.reviews["review"].to_numpy()[shown])


def replay(rows: pl.DataFrame) -> Section:
    same = int((replayed_reviews(rows) == rows["review"].to_numpy()).sum())
    figure = Figure("Reviews reproduced", same, target=f"all {len(rows):,}", met=same == len(rows))
    method = "Each expert's rule is given the real hotels and decisions, and must show the same."
    return Section("Replay of the experts", method, [figure])


def speed(request: BenchRequest) -> Section:
    simulator = Simulator(Persuasion(reviews="study", games=30), threads=1)
    everyone = np.arange(len(space().rules))
    few, many = (Crowd.of(Population(), n, request.seed) for n in (2, 2 if request.quick else 200))
    simulator.totals(few, everyone[:1])
    compiled = per_cpu_second(lambda: simulator.totals(many, everyone)[:, :, 0].sum())
    some = everyone[:: 100 if request.quick else 1]
    plain = per_cpu_second(lambda: plain_totals(simulator, few, some)[:, :, 0].sum())
    times, aim = compiled / plain, 1000 * AUTHORS_SPEED
    figures = [
        Figure("Times a plain Python loop", times).at_least(100),
        Figure(
            "Rounds per CPU second",
            compiled,
            target=f"at least {aim:,}",
            met=compiled >= aim,
            beside={"plain Python": plain},
        ),
    ]
    method = (
        "People play all 1,179 experts on one thread, after compilation. The Python loop makes the "
        "same keyed draws and gives the same totals."
    )
    return Section("Speed of the simulator", method, figures)
