"""The population in games and designs that it was not fitted on."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.games.problems import played, predicted
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.domains.games.evaluation.left_out import by_family, family_means, mean_distance, record
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.engine.standin import stand_in
from likeus.files.tables import read_table
from likeus.scoring.left_out import LEVEL, coverage
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import bootstrap, mean_interval

DRAWS = 2_000
STAND_INS_A_DESIGN = 240
_RECORDED = (
    "These are read from the shipped record, which `scripts/fit_games.py record` rebuilds by "
    "fitting the population afresh for each fold."
)


def families() -> Section:
    means, (overall, *each) = family_means(), by_family()
    figures = [
        replace(f, target="below a uniform guess", met=(f.value or 0) < f.beside["uniform guess"])
        for f in each
    ]
    ours, theirs = means["distance"].to_numpy(), means["hierarchy"].to_numpy()
    ratio = bootstrap(
        lambda at: ours[at].sum() / theirs[at].sum(), len(ours), 0, "ratio", draws=DRAWS
    )
    return Section(
        "Each family of games, left out in turn",
        f"{_RECORDED} Repeated games are played freely. The hierarchy is fitted on the matrix "
        "games outside the fold. Intervals resample problems, and for the mean, families. All "
        "families were in view while the minds were designed, so a really new one may go worse.",
        [overall, Figure.of("That, over the hierarchy's", ratio).at_most(0.8), *figures],
    )


def new_games(request: BenchRequest) -> list[Section]:
    covered, figures = coverage(GAME_MINDS.left_out), []
    for kind in ("distance", "effect"):
        shares = covered[f"{kind}_covered"].drop_nulls().to_numpy()
        width = 100 * float(covered[f"{kind}_width"].drop_nulls().to_numpy().mean())
        beside = {"promised": LEVEL, "width": width}
        figures.append(Figure.of(f"Share of {kind}s covered", mean_interval(shares), beside))
    method = "Each family's problems, against ranges that were built without that family."
    return [families(), Section("The stated error", method, figures)]


def matrix_studies(request: BenchRequest) -> Section:
    rows = record("studies")
    by_study = rows.group_by("study", maintain_order=True)
    return Section(
        "Matrix games of up to five moves, with each study left out",
        f"wright-matrix-games. {_RECORDED} A study takes with it the games that recur elsewhere. "
        "The hierarchy is the shipped one, whose fit included these games.",
        [
            mean_distance(f"All {rows.height} problems", rows).at_most(13),
            *(mean_distance(str(study), own) for (study,), own in by_study),
        ],
    )


def two_by_two(request: BenchRequest) -> Section:
    rows = read_table("zhu-2x2").rows
    rows = rows.filter(pl.col("game_id").cast(pl.Int64) % (100 if request.quick else 5) == 0)
    errors = {}
    for name in dict.fromkeys(["population", "hierarchy", *request.proxies, "uniform"]):
        problems = predicted(rows, stand_in(name).proxy)
        errors[name] = np.array([(p.predicted[0] - p.observed[0]) ** 2 for p in problems])
    errors["sampling noise"] = np.array(
        [p.observed.prod() / (p.counts.sum() - 1) for p in problems]
    )
    game_of = dict(rows.select("condition", "game_id").rows())
    games = codes_of(pl.Series([game_of[problem.row["condition"]] for problem in problems]))
    mean = mean_interval(errors.pop("population"), games)
    beside = {name: float(squares.mean()) for name, squares in errors.items()}
    error = Figure.of("Squared error of the rate", mean, beside)
    method = "zhu-2x2: the shipped population on the games whose `game_id` is divisible by 5."
    return Section("2x2 games never seen", method, [error.at_most(0.008)])


def public_goods(request: BenchRequest) -> Section:
    rows = read_table("public-goods-360").rows
    share = pl.col("choice").cast(pl.Float64) / pl.col("seen_stakes")
    learned = rows.filter(wave="learning").select(share.mean()).item()
    tested = rows.filter(wave="validation")
    designs = tested.partition_by("condition", maintain_order=True)[: 2 if request.quick else None]
    real = np.array([design.select(share.mean()).item() for design in designs])
    errors: dict[str, Floats] = {}
    for name in ("population:public-goods-360", "population"):
        proxy, people = stand_in(name).proxy, 4 if request.quick else STAND_INS_A_DESIGN
        each = (played(d, proxy, people, request.seed)[0] for d in track(designs, "Playing"))
        errors[name] = (np.array([p.mean(p.predicted) for p in each]) - real) ** 2
    own, usual = errors.values()
    beside = {
        "the learning wave's mean": float(np.sqrt(((learned - real) ** 2).mean())),
        "the usual pool": float(np.sqrt(usual.mean())),
    }
    error = bootstrap(lambda at: np.sqrt(own[at].mean()), len(own), 0, "error", draws=DRAWS)
    return Section(
        "Public goods designs never seen",
        f"public-goods-360: the {len(designs)} designs of the validation wave, played freely by "
        "`population:public-goods-360`, whose pool was fitted on the learning wave.",
        [Figure.of("RMSE of a design's mean share", error, beside).at_most(0.095)],
    )
