"""Any task behind Gymnasium's vector interface, with its games played as one table."""

import copy
import secrets
from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from likeus.core.errors import InputError
from likeus.engine.rl.episode import Episode, TableEpisode
from likeus.engine.rl.gymnasium_env import TaskEnv
from likeus.engine.rl.pools import Pools
from likeus.engine.rl.seats import Labels, episode_keys


class TaskVectorEnv(SyncVectorEnv):
    """Game i under the seed s goes as the plain environment does under the seed s + i.

    Every game's first episode shares one set of pools, every second episode another, and so on.
    """

    def __init__(self, env: TaskEnv, games: int, autoreset: AutoresetMode) -> None:
        self._members = [_Member(env, self, game) for game in range(games)]
        super().__init__([lambda m=m: m for m in self._members], autoreset_mode=autoreset)
        self._source = env.source
        self._seeds = np.array([secrets.randbits(63) for _ in range(games)], dtype=np.uint64)
        self._begun = np.zeros(games, dtype=np.int64)
        self._opened: list[dict[int, TableEpisode]] = [{} for _ in range(games)]

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        count = self.num_envs
        seeds = range(seed, seed + count) if isinstance(seed, int) else seed or [None] * count
        chosen = (options or {}).get("reset_mask", [True] * count)
        if len(seeds) != count or len(chosen) != count:
            raise InputError(f"Give one seed, or one for each of the {count} games.")
        for game, own in enumerate(seeds):
            if chosen[game] and own is not None:
                self._seeds[game], self._begun[game], self._opened[game] = own % 2**64, 0, {}
        return super().reset(options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if len(actions) != self.num_envs:
            raise InputError(f"Give one action for each of the {self.num_envs} games.")
        answers: dict[Pools, dict[int, Labels]] = defaultdict(dict)
        for member, action in zip(self._members, actions, strict=True):
            episode = member.episode
            assert isinstance(episode, TableEpisode)
            if not episode.finished:
                answers[episode.pools][episode.pool] = member.labels(action)
        for pools, labels in answers.items():
            pools.play(labels)
        return super().step(actions)

    def next_episode(self, game: int) -> Episode:
        number = int(self._begun[game])
        if number not in self._opened[game]:
            unopened = np.array([number not in opened for opened in self._opened])
            games = np.flatnonzero(unopened & (self._begun <= number))
            keys = episode_keys(self._seeds[games], np.full(len(games), number))
            for other, episode in zip(games, self._source.open_together(keys), strict=True):
                self._opened[other][number] = episode
        self._begun[game] += 1
        return self._opened[game].pop(number)


class _Member(TaskEnv):
    """One game, which only reports: the vector environment opens its episodes and plays them."""

    def __init__(self, env: TaskEnv, vector: TaskVectorEnv, game: int) -> None:
        vars(self).update(vars(env), metadata=copy.copy(env.metadata))
        self._vector, self._game = vector, game

    def _next_episode(self, seed: int | None) -> Episode:
        return self._vector.next_episode(self._game)

    def _play(self, action: Any) -> None:
        pass
