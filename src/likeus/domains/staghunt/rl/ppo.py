"""Training with Stable-Baselines3's PPO on the batch of games."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed
from likeus.domains.staghunt.minds.perception import Singles
from likeus.domains.staghunt.proxies.observation import observation_size, observe
from likeus.domains.staghunt.proxies.training import TrainedPolicy
from likeus.domains.staghunt.rl.batch import Hunts
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, STAG
from likeus.engine.rl.seats import episode_keys
from likeus.proxies.trained.ppo import network_of, one_thread

LEARNERS = 1024
SETTINGS: dict[str, Any] = {
    **{"n_steps": 12, "batch_size": 2048, "n_epochs": 1},
    **{"gamma": 0.95, "gae_lambda": 0.8, "ent_coef": 0.02},
}
"""Steps are cheap here, so each is used once."""
LEARNING_RATE = 0.008
STAG_BONUS, BONUS_LASTS = 4.0, 0.5
"""At first a stag counts this many times extra, fading to nothing over this share of the steps.

People hunt only with a partner who has shown that it will, so without it a learner keeps to hares.
"""


def train(
    task: GridStagHunt, holders: Sequence[Proxy | None], steps: int, seed: int, team: bool
) -> TrainedPolicy:
    """One network plays every seat that has no holder, so with no holders this is self-play."""
    # The learning rate is read after each rollout, and has fallen to nothing after the last.
    steps = max(steps, 2 * LEARNERS * SETTINGS["n_steps"])
    with one_thread():
        games = _Games(task, holders, steps, seed, team)
        learner = PPO(
            "MlpPolicy",
            games,
            lambda left: LEARNING_RATE * max(left, 0),
            seed=seed % 2**32,
            device="cpu",
            **SETTINGS,
        )
        return TrainedPolicy(network_of(learner.learn(steps).policy))


class _Games(VecEnv):  # type: ignore[misc]
    """One slot for each learning seat of each game. A game restarts once all its learners end."""

    render_mode = None

    def __init__(
        self, task: GridStagHunt, holders: Sequence[Proxy | None], steps: int, seed: int, team: bool
    ) -> None:
        self._team, self._steps, self._taken = team, steps, 0
        self._seats = [seat for seat, proxy in enumerate(holders) if proxy is None]
        self._hunts = Hunts(task, holders, LEARNERS // len(self._seats))
        self._keys = keyed(seed, "training", self._hunts.everyone)
        self._episodes = np.zeros_like(self._hunts.everyone)
        seen = gymnasium.spaces.Box(-1, 1, (observation_size(task.rules),))
        slots = len(self._keys) * len(self._seats)
        super().__init__(slots, seen, gymnasium.spaces.Discrete(len(MOVES)))
        self._infos: list[dict[str, Any]] = [{}] * slots

    def reset(self) -> Singles:
        return self._restart(self._hunts.everyone)

    def step_async(self, actions: Ints) -> None:
        self._hunts.moves[:, self._seats] = actions.reshape(len(self._seats), -1).T

    def step_wait(self) -> tuple[Singles, Floats, Bools, list[dict[str, Any]]]:
        hunts = self._hunts
        hunts.advance()
        self._taken += self.num_envs
        extra = STAG_BONUS * max(1 - self._taken / (BONUS_LASTS * self._steps), 0)
        bonus = extra * hunts.rules.stag_reward * (hunts.caught >= STAG)
        earned = (hunts.rewards + bonus) / hunts.rules.hare_reward
        if self._team:
            earned[:] = earned.mean(axis=1, keepdims=True)
        rewards = earned[:, self._seats].T.ravel()
        over = np.array([hunts.over_for(seat) for seat in self._seats])
        return self._restart(np.flatnonzero(over.all(axis=0))), rewards, over.ravel(), self._infos

    def _restart(self, games: Ints) -> Singles:
        hunts = self._hunts
        if len(games):
            hunts.restart(games, episode_keys(self._keys[games], self._episodes[games]))
            self._episodes[games] += 1
        return np.vstack([observe(hunts.rules, hunts.ground, hunts.views[s]) for s in self._seats])

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError("The games are not separate environments.")

    env_method = set_attr

    def close(self) -> None:
        """Nothing is held open."""
