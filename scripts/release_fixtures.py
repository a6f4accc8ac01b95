"""Have release d9cd1d7 write the small files in tests/games/release, with its own predictions.

PYTHONPATH=/tmp/release/src python scripts/release_fixtures.py
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import likeus
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.engine.standin import StandIn
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

OUT = Path(__file__).parents[1] / "tests/games/release"
MINDS = 128
"""The release's own files hold 2,048, and are too large to keep."""


def holding(mixture: Mixture) -> StandIn:
    population = Population(shipped=False)
    population.mixtures["games"] = mixture
    return StandIn("population", population)


def played(task: str, people: int, **values: Any) -> pl.DataFrame:
    rows = likeus.simulate(task, people=people, seed=1, set=values)
    person = pl.format(f"{task}-{{}}", "person")
    return rows.with_columns(
        pl.col("choice").cast(pl.String), person=person, source=pl.lit("human")
    )


def keep(name: str, fitted: StandIn, table: pl.DataFrame) -> None:
    fitted.save(OUT / f"{name}.likeus")
    table.hstack(fitted.predict(fitted.read(table))[["probs"]]).with_columns(
        pl.col("probs").list.eval(pl.element().round(4).cast(pl.Float32))
    ).write_parquet(OUT / f"{name}.parquet")


def main() -> None:
    shipped = Population().mixture(GAME_MINDS)
    drawn = shipped.scores[shipped.at_quantiles((np.arange(MINDS) + 0.5) / MINDS)]
    thinned = Mixture(GAME_MINDS, drawn, np.full(MINDS, 1 / MINDS), shipped.tasks)
    games = pl.concat((played(task, 4) for task in sorted(shipped.tasks)), how="diagonal_relaxed")
    keep("shipped", holding(thinned), games)
    unfitted = holding(Mixture.before_data(GAME_MINDS, MINDS))
    pilots = {
        "stag-hunt": ("population", played("stag-hunt", 60, stag=8, hare=5, rounds=4)),
        "hybrid": ("auto", played("prisoners-dilemma", 60, rounds=5)),
        "matrix": ("population", played("matrix", 60, row=[[8, 2], [5, 4]])),
    }
    for name, (proxy, pilot) in pilots.items():
        keep(name, likeus.fit(pilot, proxy, prior=unfitted), pilot)
    answers = np.random.default_rng(0).integers(1, 6, 40).astype(str)
    survey = pl.DataFrame({"person": np.arange(40).astype(str), "task": "mood", "choice": answers})
    keep("survey", likeus.fit(survey, "population", prior="none"), survey)


if __name__ == "__main__":
    main()
