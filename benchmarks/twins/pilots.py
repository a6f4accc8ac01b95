"""What a fit keeps of a pilot: known effects, and the ways of one city."""

import numpy as np
import polars as pl

from benchmarks.twins.invented import ARMS, INVENTED, Invented
from benchmarks.twins.measures import load
from likeus.core.arrays import Floats
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.domains.games.rules.public_goods import PublicGoods
from likeus.engine.measuring import figure
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study, stand_in
from likeus.files.study import Study, build_study
from likeus.scoring.intervals import mean_interval, wasserstein

SIZES, PILOTS = (0.0, 0.5, 1.5), (30, 100)
DRAWS, CANDIDATES = 6, 100
SIMULATED = 6_000
GROUPS, CITY_DRAWS = 3, 2


def known_effects(request: BenchRequest) -> Section:
    figures = []
    for invented in INVENTED[: 1 if request.quick else None]:
        for people in PILOTS[: 1 if request.quick else None]:
            pilots, ours = np.transpose(
                [_effects(invented, people, size, request) for size in SIZES], (2, 0, 1)
            )
            theirs, errors = ((found - np.c_[list(SIZES)]) ** 2 for found in (pilots, ours))
            name, beside = f"{invented.task}, {people} people", {"the pilot's": theirs.mean()}
            ratio = mean_interval(1 + (errors - theirs).ravel() / theirs.mean())
            figures += [
                figure(f"Squared error over the pilot's, {name}", ratio, beside).at_most(1),
                figure(f"Share kept, {name}", mean_interval(ours[-1] / SIZES[-1])).at_least(0.8),
            ]
    return Section(
        "Known effects, in invented people",
        "Simulated data. Each pilot has two arms that differ by 0, 0.5 or 1.5 standard deviations. "
        "It is fitted by default, and the fit is simulated. The share kept is of the largest "
        f"effect. {CANDIDATES} times as many pilots are drawn as are fitted, and those fitted are "
        "spread evenly over their own differences of means. Intervals ignore that.",
        figures,
    )


def _effects(invented: Invented, people: int, size: float, request: BenchRequest) -> Floats:
    """For each pilot, its own effect and that of its fit."""
    draws, random = request.draws(DRAWS), generator(request.seed, invented.task, people, str(size))
    drawn = [invented.pilot(people, size, random) for _ in range(draws * CANDIDATES)]
    found = []
    for pilot in track(sorted(drawn, key=invented.effect)[CANDIDATES // 2 :: CANDIDATES], "Pilots"):
        fitted = _fitted(pilot)
        tasks, arms = [{"name": invented.task, **invented.parameters}], [{"name": a} for a in ARMS]
        study = own_study(invented.task, fitted, {})
        study = study or build_study({"tasks": tasks, "conditions": arms}, "")
        rows = _played(study, fitted, SIMULATED, request, int(random.integers(2**31)))
        found.append([invented.effect(pilot), invented.effect(rows)])
    return np.array(found)


def cities(request: BenchRequest) -> Section:
    rows = load("punishment-16-cities")
    game = Study.of(PublicGoods().variant(rows.row(0, named=True)))
    shipped = _counts(_played(game, stand_in("population"), 2_000, request, request.seed))
    found, draws = [], request.draws(CITY_DRAWS)
    for city in track(rows.partition_by("city")[: 2 if request.quick else None], "Cities"):
        groups, distances = city["group"].unique().sort(), []
        for draw in range(1 if request.quick else draws):
            random = generator(request.seed, "city", city["city"][0], draw)
            chosen = groups.gather(random.choice(len(groups), GROUPS, replace=False))
            pilot, others = (
                city.filter(pl.col("group").is_in(chosen.implode()) == b) for b in (1, 0)
            )
            fitted = _counts(_played(game, _fitted(pilot), 1_000, request, request.seed))
            guesses = fitted, _counts(pilot), shipped, np.ones(len(shipped))
            distances.append([100 * wasserstein(guess, _counts(others)) for guess in guesses])
        found.append(np.mean(distances, axis=0))
    ours, *rest = np.transpose(found)
    beside = dict(zip(("the pilot alone", "shipped", "uniform"), rest, strict=True))
    means = {name: float(values.mean()) for name, values in beside.items()}
    figures: list[Figure] = [figure("Fitted on the pilot", mean_interval(ours), means)]
    for name in list(beside)[:2]:
        figures.append(figure(f"Less {name}", mean_interval(ours - beside[name])).at_most(0))
    return Section(
        "Three groups from one city",
        f"punishment-16-cities: {draws} pilots a city, each fitted by default and played freely. "
        "Wasserstein distance from the contributions of that city's other groups, in percent of "
        "the range. The shipped population was fitted on four in five of all these people, with "
        "no word of their cities. Intervals are over cities.",
        figures,
    )


def _fitted(pilot: pl.DataFrame) -> StandIn:
    with quietly():
        auto = stand_in("auto")
        return auto.fit(auto.read(pilot.cast({"choice": pl.String})))


def _played(
    study: Study, standin: StandIn, people: int, request: BenchRequest, seed: int
) -> pl.DataFrame:
    rows = Simulation(study, standin, 120 if request.quick else people, seed).run()
    return rows.cast({"choice": pl.Float64})


def _counts(rows: pl.DataFrame) -> Floats:
    given = rows.filter(pl.col("item").ne_missing("punish"))["choice"].cast(pl.Float64)
    return np.bincount(given.cast(pl.Int64).to_numpy(), minlength=21).astype(np.float64)
