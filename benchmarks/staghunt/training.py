"""How fast Stable-Baselines3 trains on each kind of environment."""

from typing import Any

import numpy as np

from benchmarks.common import per_cpu_second
from benchmarks.staghunt.common import lacking
from likeus import rl
from likeus.core.findings import BenchRequest, Figure, Section

TASK, VALUES = "prisoners-dilemma", {"rounds": 10}
GAMES, REPEATS = 512, 3
BATCHED: dict[str, Any] = {"n_steps": 16, "batch_size": 2048, "n_epochs": 4}


def speed(request: BenchRequest) -> Section:
    title = "Speed of training"
    if missing := lacking(title, "sb3_contrib", "train"):
        return missing
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    from likeus.proxies.trained.ppo import one_thread

    games, repeats = (8, 1) if request.quick else (GAMES, REPEATS)
    single = rl.gym_env(TASK, set=VALUES)
    cases = {
        "gym_env, PPO's defaults": (single, {"n_steps": 64} if request.quick else {}),
        "one gym_env for each game": (DummyVecEnv([single.__copy__] * games), BATCHED),
        "sb3_env": (rl.sb3_env(TASK, games, set=VALUES), BATCHED),
    }

    def rate(learner: Any) -> float:
        steps = learner.n_steps * learner.n_envs
        return per_cpu_second(lambda: learner.learn(steps, reset_num_timesteps=False) and steps)

    with one_thread():
        learners = [
            PPO("MlpPolicy", env, seed=request.seed, device="cpu", **settings)
            for env, settings in cases.values()
        ]
        # In turn, so that a busy machine slows all alike. The first turn compiles.
        timed = np.array([[*map(rate, learners)] for _ in range(repeats + 1)][1:])
    figures = [
        Figure(
            f"Steps per CPU second, {name}",
            float(np.median(own)),
            beside={"slowest": float(own.min()), "fastest": float(own.max())},
        )
        for name, own in zip(cases, timed.T, strict=True)
    ]
    method = (
        "PPO on ten rounds of the dilemma with the population, on one thread, with its updates. "
        f"The last two play {games} games at once under the same settings. Each is the median of "
        f"{repeats} rollouts."
    )
    return Section(title, method, figures)
