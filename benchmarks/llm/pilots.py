"""How far a few real people, or many, correct a stand-in on the seven MobLab roles."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from benchmarks.common import wasserstein
from likeus.core import columns
from likeus.core.arrays import Floats, distinct_rows, groups_of
from likeus.core.decisions import Decisions, held_out
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.proxy import ProxyRequest
from likeus.core.seeding import generator
from likeus.core.situations import Situations
from likeus.engine.standin import StandIn, stand_in
from likeus.files.tables import read_table
from likeus.proxies.calibrated.calibration import shipped
from likeus.proxies.population.proxy import Population
from likeus.proxies.stack.auto import Auto
from likeus.stats.resampling import mean_interval

DRAWS = 200
PILOT_TARGETS = {10: 5.5, 30: 4.0}
GUESSED = "auto with GPT-4o's guesses"


@dataclass(frozen=True)
class Role:
    people: Decisions
    stranger: Situations
    """The role's question, put to someone of whom nothing is known."""

    @property
    def task(self) -> str:
        return self.stranger.task.label

    def counts(self, people: Decisions | None = None) -> Floats:
        answers = (self.people if people is None else people).answers
        return np.bincount(answers, minlength=len(self.stranger.options)).astype(np.float64)

    def distance(self, first: Floats, second: Floats) -> float:
        return 100 * wasserstein(first, second, self.stranger.options.positions)

    def own(self, recorded: Decisions) -> Decisions:
        same = pl.col("role").eq_missing(self.stranger.rows["role"][0])
        return recorded.filter(same & (pl.col("task") == self.task))

    def plain(self, recorded: Decisions) -> Floats:
        counts = self.counts(self.own(recorded))
        return np.asarray(counts / counts.sum())

    def with_guesses(self, pilot: Decisions, recorded: Decisions) -> Decisions:
        guesses = self.own(recorded).rows.with_columns(guess_model="choice", choice=None)
        return Decisions.of(pl.concat([pilot.rows, guesses], how="diagonal_relaxed"))


def roles_of(people: Decisions) -> Iterator[Role]:
    for _, rows in groups_of(distinct_rows(people.rows, ["task", "role"])[1]):
        yield Role(people.take(rows), next(people.take(rows[:1]).situations())[1])


@cache
def answers_of(source: str, table: str = "moblab-joint") -> Decisions:
    return Decisions.of(read_table(table).rows.filter(pl.col("source") == source))


def prior_without(game: str, request: BenchRequest) -> StandIn:
    """A population fitted from scratch on the training people's other games."""
    people = answers_of(columns.HUMAN, "moblab-joint:training")
    population = Population(shipped=False, seed=request.seed, effort=0.05 if request.quick else 0.5)
    return StandIn("population", population).fit(people.filter(pl.col("task") != game))


def pilots(request: BenchRequest) -> Section:
    draws = request.draws(DRAWS)
    names = request.proxies or ("auto", "population", GUESSED)
    gpt = answers_of("gpt-4o")
    priors: dict[str, StandIn] = {}
    found: dict[tuple[int, str], list[float]] = defaultdict(list)
    roles = list(roles_of(answers_of(columns.HUMAN)))
    for number, role in enumerate(track(roles[:1] if request.quick else roles, "Pilots")):
        prior = priors[role.task] = priors.get(role.task) or prior_without(role.task, request)
        start = ProxyRequest(None, False, prior.proxy, request.seed, request.options, prior.rosters)
        unpiloted = prior.proxy.predict(role.stranger)[0]
        drawable = np.flatnonzero(held_out(role.people.rows["person"]))
        for size in PILOT_TARGETS:
            random = generator(request.seed, "pilot", number, size)
            for _ in track(range(draws), f"{size} people"):
                pilot = role.people.take(random.choice(drawable, size, replace=False))
                guesses = {"the prior alone": unpiloted, **_plain_blends(role, pilot, gpt)}
                for name in names:
                    made = name == GUESSED
                    proxy = Auto(start) if made else stand_in(name, start).proxy
                    proxy.fit(role.with_guesses(pilot, gpt) if made else pilot)
                    guesses[name] = proxy.predict(role.stranger)[0]
                others = role.counts() - role.counts(pilot)
                for name, guess in guesses.items():
                    found[size, name].append(role.distance(guess, others))
    figures = []
    for size, target in PILOT_TARGETS.items():
        means = {name: float(np.mean(v)) for (n, name), v in found.items() if n == size}
        beside = {name: value for name, value in means.items() if name not in names}
        for name in names:
            by_draw = np.reshape(found[size, name], (-1, draws)).mean(axis=0)
            label = f"A pilot of {size}, {name}"
            figure = Figure.of(label, mean_interval(by_draw, seed=request.seed), beside)
            figures.append(figure if name == GUESSED else figure.at_most(target))
    return Section(
        "A small pilot, with a prior that never saw the game",
        "Wasserstein distance in percent of the range, averaged over the MobLab roles. The prior "
        "is a population fitted from scratch on training people in the other four games. "
        f"{draws} pilots a role are drawn from held-out people, and each fit is compared with "
        "everyone outside its pilot. Intervals are over the draws. The plain blends count GPT-4o, "
        "or the uniform guess, as three more people.",
        figures,
    )


def _plain_blends(role: Role, pilot: Decisions, gpt: Decisions) -> dict[str, Floats]:
    counts = role.counts(pilot)
    return {
        "the pilot alone": counts,
        "blended with GPT-4o": counts + 3 * role.plain(gpt),
        "blended with a uniform guess": counts + 3 / len(counts),
    }


def personas(request: BenchRequest) -> Section:
    sources = {
        "GPT-4o": answers_of("gpt-4o"),
        "GPT-4o with personas": answers_of("gpt-4o-personas", "moblab-joint:personas"),
    }
    roles = list(roles_of(answers_of(columns.HUMAN, "moblab-joint:held-out")))
    uniform = [role.distance(np.ones(len(role.counts())), role.counts()) for role in roles]
    figures = []
    for name, recorded in sources.items():
        raw, calibrated = [], []
        for role in roles:
            spread = shipped().spread(role.plain(recorded)[None], role.stranger.options)[0]
            raw.append(role.distance(role.plain(recorded), role.counts()))
            calibrated.append(role.distance(spread, role.counts()))
        beside = {"raw": float(np.mean(raw)), "a uniform guess": float(np.mean(uniform))}
        interval = mean_interval(np.array(calibrated), seed=request.seed)
        figures.append(Figure.of(f"{name}, calibrated", interval, beside))
    return Section(
        "The survey calibration in games",
        "Wasserstein distance to held-out people in percent of the range, averaged over the seven "
        "MobLab roles, with no human answer seen. The personas were written by the data's authors "
        "to bring about each possible answer. Intervals resample roles.",
        figures,
    )
