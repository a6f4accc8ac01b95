"""Correct the online public goods pool by how it plays freely.

Small errors in one round's likelihood add up over a game. So a few parameters are moved until free
play gives the learning wave's contributions, as smoothed by a regression on the design.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from games.studies import training_rows

from benchmarks.games.problems import played
from likeus.core.arrays import Floats
from likeus.domains.games.minds.choice import PARAMETERS
from likeus.minds.mixture import MOST_SCORE, Mixture
from likeus.proxies.population.proxy import Population

POOL = "public-goods-360"
MOVED = ("duty", "sociability", "deterrence", "wariness", "precision")
DESIGNS, LARGEST_GROUP, PEOPLE = 36, 8, 160
STEP, RIDGE = 0.5, 0.0005


def corrected(mixture: Mixture) -> Mixture:
    designs = training_rows(POOL).partition_by("condition", maintain_order=True)
    features = np.array([_features(design) for design in designs])
    shares = np.array([design["choice"].cast(pl.Float64).mean() / 20 for design in designs])
    sizes = np.sqrt([design["person"].n_unique() for design in designs])
    smooth = features @ np.linalg.lstsq(features * sizes[:, None], shares * sizes)[0]
    small = [
        place
        for place, design in enumerate(designs)
        if design["seen_group_size"][0] <= LARGEST_GROUP and design.height >= 30
    ][:DESIGNS]
    steps = np.array([[p.name == name for p in PARAMETERS] for name in MOVED]) * STEP
    shift = mixture.model.pool_shifts()[POOL]

    def play(shift: Floats) -> Floats:
        population = Population(shipped=False)
        scores = (mixture.scores + shift).clip(-MOST_SCORE, MOST_SCORE)
        population.mixtures[mixture.model.name] = replace(mixture, scores=scores)
        problems = (played(designs[place], population, PEOPLE)[0] for place in small)
        return np.array([problem.mean(problem.predicted) for problem in problems])

    now = play(shift)
    slopes = np.column_stack([play(shift + step) - now for step in steps])
    for _ in range(2):
        print("RMSE from the smoothed learning wave:", np.sqrt(np.mean((smooth[small] - now) ** 2)))
        normal = slopes.T @ slopes + RIDGE * np.eye(len(MOVED))
        shift = shift + np.linalg.solve(normal, slopes.T @ (smooth[small] - now)) @ steps
        now = play(shift)
    print("After the correction:", np.sqrt(np.mean((smooth[small] - now) ** 2)))
    pools = mixture.model.pool_shifts() | {POOL: shift}
    return replace(mixture, model=replace(mixture.model, pools=pools))


def _features(design: pl.DataFrame) -> list[float]:
    row = design.row(0, named=True)
    size = row["seen_group_size"]
    switches = (bool(row[f"seen_{name}"]) for name in ("chat", "punishment", "reward"))
    return [1, *switches, row["seen_multiplier"] / size, np.log(size)]
