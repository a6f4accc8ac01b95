"""Trained teammates with partners that none has met."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import polars as pl

from benchmarks.staghunt.common import lacking, people
from benchmarks.staghunt.fidelity import catches_in, catches_of
from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed
from likeus.domains.staghunt.data.crowd import CROWD
from likeus.domains.staghunt.proxies.imitation import Imitation
from likeus.domains.staghunt.proxies.policies import Planner, Script
from likeus.domains.staghunt.rl.batch import tally
from likeus.domains.staghunt.rl.kit import GridKit
from likeus.engine.rl.episode import film
from likeus.engine.standin import StandIn
from likeus.proxies.population.proxy import Population
from likeus.stats.resampling import mean_interval, paired_interval

SEEDS = 5
STEPS = 1_200_000
GAMES = 2000
_WITH_POPULATION, _HELD_OUT = "trained with the population", "imitations of held-out people"


def trained(request: BenchRequest) -> Section:
    title = "Trained teammates"
    if missing := lacking(title, "stable_baselines3", "train"):
        return missing
    seeds, steps, games = (2, 10_000, 50) if request.quick else (SEEDS, STEPS, GAMES)
    training, held = people()
    trainers: dict[str, Proxy | None] = {
        _WITH_POPULATION: Population(),
        "trained by self-play": None,
        "trained with follow_stag": Script("follow_stag"),
    }
    results = []
    for seed in track(range(request.seed, request.seed + seeds), "Training teammates"):
        copy = Imitation(seed)
        copy.fit(Decisions.of(held))
        partners = {_HELD_OUT: copy, "closest": Script("closest"), "planner": Planner()}
        partners["random"] = Script("random")
        agents = {
            name: GridKit(CROWD).train([by, None], steps, seed, True)
            for name, by in trainers.items()
        }
        agents |= {name: Script(name) for name in ("closest", "follow_stag")}
        keys = keyed(seed, "teammates", np.arange(games))
        results += [
            (name, met, *tally(CROWD, [partner, agent], keys)["reward"].mean(axis=0))
            for name, agent in agents.items()
            for met, partner in partners.items()
        ]
    rewards = pl.DataFrame(results, ["agent", "partner", "theirs", "own"], orient="row")
    rewards = rewards.with_columns(team=pl.col("own") + pl.col("theirs"))
    figures = _comparisons(rewards, list(trainers), request.seed)
    for partner in ("follow_stag", "closest"):
        real = catches_in(pl.concat([training, held]).filter(condition=partner)).mean(axis=0)
        copied = catches_of(copy, partner, keys).mean(axis=0)
        figures += [
            Figure(
                f"The last imitation with {partner}: {prey}", copied[k], beside={"people": real[k]}
            )
            for k, prey in enumerate(("stags", "bushes"))
        ]
    method = (
        f"PPO trains purple for {steps:,} steps of the crowd preset, on both hunters' points, "
        "with the same settings and "
        f"{seeds} seeds for each kind of partner. Each agent then plays {games:,} games with "
        "partners that none has met. These partners are models, not people: the imitations are "
        "networks fitted to the held-out people's moves, one for each seed. Figures are points a "
        "game, and intervals are over seeds, paired for differences."
    )
    pair = [StandIn("imitation", copy), StandIn("agent", agents[_WITH_POPULATION])]
    caption = f"A simulated game: an imitation of people (blue) and an agent {_WITH_POPULATION}."
    return Section(
        title, method, figures, images=[(caption, film(CROWD, GridKit(CROWD), pair, keys[:1]))]
    )


def _comparisons(rewards: pl.DataFrame, agents: list[str], seed: int) -> list[Figure]:
    def of(agent: str, partner: str = _HELD_OUT, whose: str = "team") -> Floats:
        return rewards.filter(agent=agent, partner=partner)[whose].to_numpy()

    def means(names: list[str], partner: str, whose: str = "team") -> Mapping[str, float]:
        return {name: float(of(name, partner, whose).mean()) for name in names}

    scripts, figures = ["closest", "follow_stag"], []
    for whose, rival in product(("team", "own"), agents[1:]):
        gain = paired_interval(of(agents[0], whose=whose), of(rival, whose=whose), seed=seed)
        aim = "above 0", gain.low is not None and gain.low > 0
        figures.append(
            Figure.of(f"Gain in {whose} reward over the agent {rival}", gain, None, *aim)
        )
    for whose, label in (
        ("team", "Team reward"),
        ("own", "Own reward"),
        ("theirs", "The imitation's reward"),
    ):
        for agent in agents:
            reward = mean_interval(of(agent, whose=whose), seed=seed)
            figures.append(Figure.of(f"{label}: {agent}", reward, means(scripts, _HELD_OUT, whose)))
    for partner in ("closest", "planner", "random"):
        reward = mean_interval(of(agents[0], partner), seed=seed)
        name = f"Team reward with {partner}: {agents[0]}"
        figures.append(Figure.of(name, reward, means(agents[1:], partner)))
    return figures
