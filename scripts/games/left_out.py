"""Score a population on the family of games, or the study, that its fit left out."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from games.studies import OPENING, table

from benchmarks.games.problems import Problem, played, predicted
from likeus.core.proxy import Proxy

_ALL, _PUBLIC_GOODS = pl.lit(True), pl.col("task") == "public-goods"
ONE_SHOT = {
    # Not the games that are held out from the shipped population, which are scored only once.
    "zhu-2x2": pl.col("game_id").cast(pl.Int64) % 5 == 1,
    "wright-matrix-games": _ALL,
    "three-by-three": _ALL,
    "guessing-games": _ALL,
    "money-request": _ALL,
    "charness-rabin": _ALL,
    "centipede": _ALL,
    "social-preferences": _ALL,
    "five-games": _ALL,
    "moblab-joint": ~_PUBLIC_GOODS,
    "choices13k": (pl.col("condition") == "no-feedback") & (pl.col("item").cast(pl.Int64) % 8 == 1),
    "cpc18": OPENING,
}
REPEATED = {
    "selten-chmura": (_ALL, 80),
    "pd-30-designs": (_ALL, 1_000),
    "repeated-coordination": (_ALL, 1_000),
    "contests": (_ALL, 60),
    "punishment-16-cities": (_ALL, 400),
    "public-goods-360": ((pl.col("wave") == "validation") & pl.col("seen_chat").not_(), 80),
}
"""With the number of stand-ins who play each design."""


def records(family: str, population: Proxy, hierarchy: Proxy) -> Iterator[dict[str, Any]]:
    for name in (*ONE_SHOT, *REPEATED):
        keep, people = REPEATED.get(name) or (ONE_SHOT[name], 0)
        rows = table(name).filter(keep, family=family)
        if rows.height:
            ours, theirs = (
                played(rows, proxy, people) if people else predicted(rows, proxy)
                for proxy in (population, hierarchy)
            )
            for problem, beside in zip(ours, theirs, strict=True):
                yield {"family": family, "data_set": name} | _record(problem, beside)


def study_records(study: str, population: Proxy, hierarchy: Proxy) -> Iterator[dict[str, Any]]:
    rows = table("wright-matrix-games").filter(study=study, task="matrix")
    ours, theirs = (predicted(rows, proxy) for proxy in (population, hierarchy))
    for problem, beside in zip(ours, theirs, strict=True):
        yield {"study": study} | _record(problem, beside)


def _record(problem: Problem, hierarchy: Problem) -> dict[str, Any]:
    game = problem.game
    figures = {
        "distance": problem.distance(),
        "uniform": problem.uniform,
        "hierarchy": hierarchy.distance(),
        "noise": problem.noise(),
        "predicted": problem.mean(problem.predicted),
        "observed": problem.mean(problem.observed),
    }
    return {
        "task": game.label,
        "role": problem.row["role"],
        "item": game.random_play.point_of(problem.row).item,
        "ordered": problem.on_a_scale,
        "repeated": game.rounds != 1 or game.continuation > 0,
    } | {name: round(value, 3) for name, value in figures.items()}
