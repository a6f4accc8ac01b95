"""What a fit keeps of a pilot: known effects, and the ways of one city."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import likeus
from benchmarks.common import wasserstein
from benchmarks.twins.invented import ARMS, INVENTED, Invented
from benchmarks.twins.measures import load
from likeus.core.arrays import Floats
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.domains.games.rules.public_goods import PublicGoods
from likeus.engine.standin import ProxyLike
from likeus.scoring.effects.simulated import simulated_effects
from likeus.stats.resampling import mean_interval, share_interval

SIZES, PILOTS = (0.0, 0.5, 1.5), (30, 100)
DRAWS, CANDIDATES = 6, 20
SIMULATED = 12_000
GROUPS = 3


def known_effects(request: BenchRequest) -> Section:
    figures, covered, ratios = [], [], []
    for invented in INVENTED[: 1 if request.quick else None]:
        for people in PILOTS[: 1 if request.quick else None]:
            found = [_effects(invented, people, size, request) for size in SIZES]
            pilots, ours, held = np.transpose(found, (2, 0, 1))
            theirs, errors = ((effects - np.c_[list(SIZES)]) ** 2 for effects in (pilots, ours))
            name, beside = f"{invented.task}, {people} people", {"the pilot's": theirs.mean()}
            ratios.append(1 + (errors - theirs).ravel() / theirs.mean())
            kept = mean_interval(ours[-1] / SIZES[-1])
            figures += [
                Figure.of(f"Squared error, {name}", mean_interval(ratios[-1]), beside).at_most(1),
                Figure.of(f"Share kept, {name}", kept).at_least(0.8),
            ]
            covered += held.ravel().tolist()
    coverage = share_interval(round(sum(covered)), len(covered))
    return Section(
        "Known effects, in invented people",
        "Simulated data. Each pilot has two arms that differ by 0, 0.5 or 1.5 standard deviations. "
        "It is fitted by default, and the fit is simulated. Squared error is over that of the "
        "pilot's difference of means, and the share kept is of the largest effect. Pilots are a "
        "sample stratified by that difference, which the intervals ignore.",
        [
            Figure.of("Squared error, in the mean", mean_interval(np.concatenate(ratios))).at_most(
                1
            ),
            Figure.of("Coverage", coverage, {}, "0.93 to 0.97", 0.93 <= coverage.value <= 0.97),
            *figures,
        ],
    )


def _effects(invented: Invented, people: int, size: float, request: BenchRequest) -> Floats:
    """For each pilot: its own effect, that of its fit, and whether the interval holds the truth."""
    draws, random = request.draws(DRAWS), generator(request.seed, invented.task, people, str(size))
    drawn = [invented.pilot(people, size, random) for _ in range(draws * CANDIDATES)]
    drawn.sort(key=invented.effect)
    found = []
    for stratum in track(range(draws), "Pilots"):
        pilot = drawn[stratum * CANDIDATES + random.integers(CANDIDATES)]
        rows = _simulated(invented, pilot, int(random.integers(2**31)), request)
        effects = simulated_effects(rows).filter(pl.col("role").eq_missing(invented.role))
        low, high = effects.select("low", "high").row(0)
        held = low <= invented.truth(size, effects["item"][0]) <= high
        found.append([invented.effect(pilot), invented.effect(rows), held])
    return np.array(found)


def _simulated(
    invented: Invented, pilot: pl.DataFrame, seed: int, request: BenchRequest
) -> pl.DataFrame:
    lines = [f'[[tasks]]\nname = "{invented.task}"']
    lines += [f"{name} = {value}" for name, value in invented.parameters.items()]
    lines += [f'[[conditions]]\nname = "{arm}"' for arm in ARMS]
    with quietly(), TemporaryDirectory() as folder:
        fitted, study = likeus.fit(pilot, seed=request.seed), Path(folder, "study.toml")
        study.write_text("\n".join(lines))
        task = invented.task if invented.task in fitted.rulebook.tasks else study
        return likeus.simulate(task, fitted, people=120 if request.quick else SIMULATED, seed=seed)


def cities(request: BenchRequest) -> Section:
    rows = load("punishment-16-cities")
    game = PublicGoods().variant(rows.row(0, named=True))

    def played(proxy: ProxyLike) -> Floats:
        people = 40 if request.quick else 800
        return _counts(likeus.simulate(game, proxy, people=people, seed=request.seed))

    with quietly():
        shipped, found = played("population"), []
    for city in track(rows.partition_by("city")[: 2 if request.quick else None], "Cities"):
        groups = city["group"].unique().sort()
        chosen = generator(request.seed, city["city"][0]).choice(len(groups), GROUPS, replace=False)
        piloted = pl.col("group").is_in(groups.gather(chosen).implode())
        pilot, truth = city.filter(piloted), _counts(city.filter(~piloted))
        with quietly():
            guesses = played(likeus.fit(pilot)), _counts(pilot), shipped, np.ones(len(shipped))
        found.append([100 * wasserstein(guess, truth) for guess in guesses])
    ours, *rest = np.transpose(found)
    beside = dict(zip(("the pilot alone", "shipped", "uniform"), rest, strict=True))
    means = {name: float(values.mean()) for name, values in beside.items()}
    figures: list[Figure] = [Figure.of("Fitted on the pilot", mean_interval(ours), means)]
    for name in list(beside)[:2]:
        figures.append(Figure.of(f"Less {name}", mean_interval(ours - beside[name])).at_most(0))
    return Section(
        "Three groups from one city",
        "punishment-16-cities: one pilot a city, fitted by default and played freely. Wasserstein "
        "distance from the contributions of that city's other groups, in percent of the range. The "
        "shipped population was fitted on four in five of all these people, with no word of their "
        "cities. Intervals are over cities.",
        figures,
    )


def _counts(rows: pl.DataFrame) -> Floats:
    given = rows.filter(pl.col("item").ne_missing("punish"))["choice"].cast(pl.Float64)
    return np.bincount(given.cast(pl.Int64).to_numpy(), minlength=21).astype(np.float64)
