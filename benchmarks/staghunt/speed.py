"""Steps per CPU second of the batch environment, beside plain Python."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.common import per_cpu_second
from benchmarks.staghunt.common import lacking
from benchmarks.staghunt.plain import PlainHunt
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import Proxy
from likeus.core.seeding import generator
from likeus.core.task import Task
from likeus.domains.staghunt.data.crowd import CROWD
from likeus.domains.staghunt.proxies.policies import Script
from likeus.domains.staghunt.rl.kit import GridKit
from likeus.engine.standin import StandIn
from likeus.proxies.population.proxy import Population

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv

GAMES = 4096
REPEATS = 5
Run = Callable[[], int]


def speed(request: BenchRequest) -> Section:
    title = "Speed"
    if missing := lacking(title, "gymnasium", "rl"):
        return missing
    games, repeats = (64, 1) if request.quick else (GAMES, REPEATS)
    actions = generator(request.seed, "speed").integers(4, size=(122, games))
    singles = {
        "gym_env with a script": (CROWD, Script("follow_stag")),
        "gym_env with the population": (CROWD, Population()),
    }
    others = {name: _single(*case, actions[:games, 0].tolist()) for name, case in singles.items()}
    runs = {
        "plain": _plain(actions[:, : games // 16].ravel().tolist()),
        **others,
        "a scripted teammate": _batched(Script("follow_stag"), actions),
        "a population teammate": _batched(Population(), actions),
    }
    # Turn and turn about, so that a busy machine slows all alike. The first turn compiles.
    timed = [[per_cpu_second(run) for run in runs.values()] for _ in range(repeats + 1)][1:]
    rates = dict(zip(runs, np.median(timed, axis=0).tolist(), strict=True))
    beside = {"plain Python": rates.pop("plain")}
    rest = [Figure(f"Steps per CPU second, {name}", rates.pop(name)) for name in others]
    figures = []
    for (name, rate), least in zip(rates.items(), (100, 20), strict=True):
        ratio = rate / beside["plain Python"]
        figures += [
            Figure(f"Times plain Python, with {name}", ratio).at_least(least),
            Figure(f"Steps per CPU second, with {name}", rate, beside=beside),
        ]
    method = (
        f"{games:,} games of the crowd preset on one thread, through Gymnasium's vector interface, "
        "with observations and restarts. The plain Python loop plays the same game with the "
        f"scripted teammate and builds the same observations. Each is the median of {repeats} runs."
    )
    return Section(title, method, [*figures, *rest])


def _plain(actions: list[int]) -> Run:
    def run() -> int:
        game = PlainHunt()
        game.reset()
        for action in actions:
            if game.step(action)[2]:
                game.reset()
        return len(actions)

    return run


def _single(task: Task, teammate: Proxy, actions: list[int]) -> Run:
    from likeus.engine.rl.gymnasium_env import TaskEnv

    env = TaskEnv(task, [None, StandIn("teammate", teammate)], 0)

    def run() -> int:
        env.reset(seed=0)
        for action in actions:
            if env.step(action % len(env.action_labels))[2]:
                env.reset()
        return len(actions)

    return run


def _batched(teammate: Proxy, actions: np.ndarray) -> Run:
    from gymnasium.vector import AutoresetMode

    env = GridKit(CROWD).vector_env(
        [None, teammate], actions.shape[1], AutoresetMode.SAME_STEP, None
    )
    return _stepping(env, actions)


def _stepping(env: "VectorEnv[Any, Any, Any]", actions: np.ndarray) -> Run:
    env.reset(seed=0)

    def run() -> int:
        for moves in actions:
            env.step(moves)
        return int(actions.size)

    return run
