"""Training on any task by PPO, with the actions that are not on offer masked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

from likeus.core.errors import InputError
from likeus.core.progress import track
from likeus.core.seeding import keyed
from likeus.core.task import Task
from likeus.engine.rl.gymnasium_env import TaskEnv
from likeus.engine.rl.sb3_env import BatchVecEnv
from likeus.engine.rl.seats import Hosting
from likeus.engine.rl.vector_env import TaskVectorEnv
from likeus.engine.standin import StandIn
from likeus.proxies.trained.network import Network
from likeus.proxies.trained.policy import RolePolicy, TrainedAgent

GAMES, ROLLOUT = 256, 16
SETTINGS: dict[str, Any] = {"batch_size": 512, "n_epochs": 4, "gae_lambda": 0.9, "ent_coef": 0.01}
LEARNING_RATE = 0.003
LEAST_VARIANCE = 0.001
"""So that a number which never varied in training is not magnified when it does."""


def train(
    task: Task,
    seats: Sequence[int | None],
    partner: StandIn | None,
    steps: int,
    seed: int,
    team: bool,
) -> TrainedAgent:
    """A network for each of `seats`. With no partner, the others are the agent as it stands."""
    agent = TrainedAgent(task.label, {})
    other, learners = partner or StandIn("itself", agent), {}
    rollouts = -(-steps // (GAMES * ROLLOUT * len(seats)))
    with one_thread():
        for seat in seats:
            holders = [None if own == seat else other for own in range(len(task.seats))]
            env = TaskEnv(task, holders, seat)
            if seat is not None and ("outcome_payoff", None) not in env.interface.features:
                raise InputError(
                    f"'{task.label}' pays nothing, so there is no reward to train on. To copy "
                    "someone's answers instead, use likeus.fit or likeus.rl.distil."
                )
            env.interface.team, env.interface.as_recorded = team, True
            role = cast(Hosting, task).host.name if seat is None else task.seats[seat]
            learners[role] = _Learner(env, keyed(seed, role or "").item() % 2**31)
            agent.roles[role] = learners[role].policy()
        for done in track(range(rollouts), "Training"):
            for role, learner in learners.items():
                learner.improve(LEARNING_RATE * (1 - done / rollouts))
                agent.roles[role] = learner.policy()
    return agent


@contextmanager
def one_thread() -> Iterator[None]:
    """For so small a network, more threads only wait on each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def network_of(policy: Any) -> Network:
    layers = [*policy.mlp_extractor.policy_net[::2], policy.action_net]
    weights = [layer.weight.detach().numpy().T.copy() for layer in layers]
    return Network(weights, [layer.bias.detach().numpy().copy() for layer in layers])


class _Learner:
    def __init__(self, env: TaskEnv, seed: int) -> None:
        self._interface, self._rate = env.interface, LEARNING_RATE
        games = BatchVecEnv(TaskVectorEnv(env, GAMES, AutoresetMode.SAME_STEP))
        self._games = VecNormalize(games, clip_obs=np.inf, epsilon=LEAST_VARIANCE)
        self._ppo = MaskablePPO(
            "MlpPolicy",
            self._games,
            lambda _: self._rate,
            ROLLOUT,
            seed=seed,
            device="cpu",
            **SETTINGS,
        )
        self._ppo.set_logger(Logger(None, []))

    def improve(self, rate: float) -> None:
        self._rate = rate
        self._ppo.learn(GAMES * ROLLOUT, reset_num_timesteps=False)

    def policy(self) -> RolePolicy:
        """The scaling of observations goes into the first layer."""
        network, moments = network_of(self._ppo.policy), self._games.obs_rms
        network.weights[0] /= np.sqrt(moments.var + LEAST_VARIANCE)[:, None]
        network.biases[0] -= moments.mean @ network.weights[0]
        return RolePolicy(self._interface.actions, self._interface.features, network)
