"""Steps and people per CPU second, beside libraries that do a like job with simpler players."""

import contextlib
import io
import itertools
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

import likeus
from benchmarks.common import per_cpu_second
from likeus import rl
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import generator

ROUNDS, REPEATS = 10, 5
DILEMMA = "prisoners-dilemma", {"rounds": ROUNDS}
GRID = "stag-hunt-grid", {"preset": "crowd"}
OTHERS = (
    ("public-goods", {"rounds": ROUNDS}),
    ("trust", {"rounds": ROUNDS, "stakes": 10}),
    ("persuasion", {"reviews": "generated"}),
)
LIBRARIES = {
    "OpenSpiel": ("open_spiel", "open-spiel"),
    "Axelrod": ("axelrod", "axelrod"),
    "Gymnasium-Stag-Hunt": (
        "gymnasium_stag_hunt",
        "git+https://github.com/giorgiofranceschelli/Gymnasium-Stag-Hunt",
    ),
}
"""Each one's module, and what pip installs it from."""
Run = Callable[[], int]
Played = tuple[str, Mapping[str, Any]]


def _environments(request: BenchRequest) -> Section:
    games, steps = (16, 11) if request.quick else (512, 110)
    runs = {
        f"vector_env, {games} games": _vector(request, DILEMMA, games, steps),
        "gym_env": _single(request, DILEMMA, 10 * steps),
    }
    targets = dict(zip(runs, (10, 0.1), strict=True))
    runs["vector_env, tit-for-tat"] = _vector(request, DILEMMA, games, steps, "tit-for-tat")
    for task in OTHERS[-1:] if request.quick else OTHERS:
        runs[f"vector_env, {task[0]}"] = _vector(request, task, games, steps // 10)
    method = (
        f"A learner moves at random in {ROUNDS} rounds of the prisoner's dilemma with the "
        "population, unless stated. OpenSpiel's rl_environment plays the same game with both "
        "moves given. The trust game is for 10 points."
    )
    theirs = "OpenSpiel", lambda: _open_spiel(request, 10 * steps)
    return _compared(request, "environments", method, "steps", runs, theirs, targets)


def _people(request: BenchRequest) -> Section:
    sizes = (40, 20) if request.quick else (20_000, 200)
    runs = {
        f"simulate, {n:,} people": _simulate(request, n, sizes[0] // n // 10 + 1) for n in sizes
    }
    method = (
        f"likeus.simulate returns the table of {ROUNDS} rounds of the prisoner's dilemma, with a "
        "new seed each time. Axelrod plays a match of two stochastic memory-one players for each "
        "two people."
    )
    theirs = "Axelrod", lambda: _axelrod(request, 10 if request.quick else 300)
    targets = dict(zip(runs, (25, 3), strict=True))
    return _compared(request, "people", method, "people", runs, theirs, targets)


def _grid(request: BenchRequest) -> Section:
    games, steps = (16, 11) if request.quick else (4096, 122)
    pairs = list(itertools.product(("population", "hunter:nearer_prey"), ("blue", "purple")))
    runs = {
        f"{role} with {teammate}": _vector(request, GRID, games, steps, teammate, role)
        for teammate, role in pairs
    }
    method = (
        f"vector_env on {games:,} games of the crowd preset, with a learner of each colour. "
        "Gymnasium-Stag-Hunt plays its Hunt on as many cells, with coordinates as observations."
    )
    theirs = "Gymnasium-Stag-Hunt", lambda: _stag_hunt(request, 20 * steps)
    targets = dict.fromkeys(list(runs)[:2], 208.0)
    return _compared(request, "grid", method, "steps", runs, theirs, targets)


PARTS = {"environments": _environments, "people": _people, "grid": _grid}


def _compared(
    request: BenchRequest,
    title: str,
    method: str,
    unit: str,
    runs: Mapping[str, Run],
    theirs: tuple[str, Callable[[], Run]],
    targets: Mapping[str, float],
) -> Section:
    library, make = theirs
    module, source = LIBRARIES[library]
    every = {**runs, library: make()} if find_spec(module) else runs
    repeats = 1 if request.quick else REPEATS
    # Turn and turn about, so that a busy machine slows all alike.
    timed = [[per_cpu_second(run) for run in every.values()] for _ in range(repeats + 1)]
    first, rates = timed[0], dict(zip(every, np.transpose(timed[1:]), strict=True))
    figures = []
    for name, cold in zip(runs, first, strict=False):
        rate = float(np.median(rates[name]))
        figures.append(Figure(f"{name}: {unit} per CPU second", rate, beside={"first run": cold}))
        if library in rates and name in targets:
            ratio = float(np.median(rates[name] / rates[library]))
            beside = {f"its {unit} per CPU second": float(np.median(rates[library]))}
            figures.append(
                Figure(f"{name}: times {library}", ratio, beside=beside).at_least(targets[name])
            )
    method += f" Each is the median of {repeats} runs after a first, which fills caches."
    if library not in rates:
        method += f" {library} was not measured. To compare with it, run: pip install {source}"
    return Section(title, method, figures)


def _vector(
    request: BenchRequest,
    task: Played,
    games: int,
    steps: int,
    teammate: str = "population",
    role: str | None = None,
) -> Run:
    # Under SameStep every step is a move, and none only restarts a game.
    env = rl.vector_env(task[0], games, teammate, role=role, set=task[1], autoreset_mode="SameStep")
    env.reset(seed=request.seed)
    random, actions = generator(request.seed, "speed"), len(env.action_labels)  # type: ignore[attr-defined]

    def run() -> int:
        for moves in random.integers(actions, size=(steps, games)):
            env.step(moves)
        return steps * games

    return run


def _single(request: BenchRequest, task: Played, steps: int) -> Run:
    env, random = rl.gym_env(task[0], set=task[1]), generator(request.seed, "speed")
    env.reset(seed=request.seed)

    def run() -> int:
        for move in random.integers(len(env.action_labels), size=steps).tolist():
            if env.step(move)[2]:
                env.reset()
        return steps

    return run


def _simulate(request: BenchRequest, people: int, times: int) -> Run:
    seeds = itertools.count(request.seed)

    def run() -> int:
        with contextlib.redirect_stderr(io.StringIO()):
            for seed in itertools.islice(seeds, times):
                likeus.simulate(DILEMMA[0], people=people, set=DILEMMA[1], seed=seed)
        return people * times

    return run


def _open_spiel(request: BenchRequest, steps: int) -> Run:
    from open_spiel.python.rl_environment import Environment

    env = Environment(f"repeated_game(stage_game=matrix_pd(),num_repetitions={ROUNDS})")
    env.reset()
    random = generator(request.seed, "speed")

    def run() -> int:
        for moves in random.integers(2, size=(steps, 2)).tolist():
            if env.step(moves).last():
                env.reset()
        return steps

    return run


def _axelrod(request: BenchRequest, matches: int) -> Run:
    import axelrod

    players = [axelrod.MemoryOnePlayer(own) for own in ((0.9, 0.2, 0.7, 0.3), (0.8, 0.1, 0.6, 0.2))]

    def run() -> int:
        for number in range(matches):
            axelrod.Match(players, turns=ROUNDS, seed=request.seed + number).play()
        return 2 * matches

    return run


def _stag_hunt(request: BenchRequest, steps: int) -> Run:
    from gymnasium_stag_hunt.envs import HuntEnv

    env, random = HuntEnv(obs_type="coords", forage_quantity=3), generator(request.seed, "speed")

    def run() -> int:
        for step, moves in enumerate(random.integers(4, size=(steps, 2)).tolist()):
            if step % 60 == 0:
                env.reset()
            env.step(moves)
        return steps

    return run
