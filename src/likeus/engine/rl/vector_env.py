"""Any task behind Gymnasium's vector interface, with its games played together."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, groups_of
from likeus.engine.rl.batch_env import BatchEnv, Info
from likeus.engine.rl.episode import PoolEpisode
from likeus.engine.rl.gymnasium_env import TaskEnv
from likeus.engine.rl.pools import Pools
from likeus.engine.rl.seats import Numbers, episode_keys
from likeus.engine.rl.views import SeatView

EPISODES_AHEAD = 8


@dataclass(frozen=True)
class _Cohort:
    """Pools that were opened together: `EPISODES_AHEAD` for each game, from its `first`."""

    seeds: NDArray[np.uint64]
    first: Ints


class TaskVectorEnv(BatchEnv):
    def __init__(self, env: TaskEnv, games: int, autoreset: AutoresetMode) -> None:
        self._env, self._interface, self._seat = env, env.interface, env.seat
        super().__init__(games, env.action_labels, env.interface.observation_space)
        self.task, self.observation_names = env.task, env.observation_names
        self.metadata = env.metadata | {"autoreset_mode": autoreset}
        self.render_mode = env.render_mode
        self._every = np.ones(games, dtype=np.bool_)
        self._newest: _Cohort | None = None
        self._opened: dict[int, Pools] = {}
        self._cohort_of, self._pool_of = np.zeros((2, games), dtype=np.int64)
        self._groups: list[tuple[Pools, SeatView, Ints, Ints]] = []
        """The games of each cohort that is in play, and their pools in it."""

    @property
    def envs(self) -> list[TaskEnv]:
        """Each game as it stands, to be looked at and not played."""
        envs = [copy.copy(self._env) for _ in range(self.num_envs)]
        for pools, _, games, places in self._groups:
            for game, pool in zip(games.tolist(), places.tolist(), strict=True):
                envs[game].episode = PoolEpisode(self.task).among(pools, pool)
        return envs

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        found = (getattr(env, name) for env in self.envs)
        return tuple(own(*args, **kwargs) if callable(own) else own for own in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def _restart(self, games: Ints) -> None:
        source, seeds, episodes = self._env.source, self._seeds, self._episodes
        number = max(self._opened, default=0)
        places = self._waiting(games)
        if places is None and not source.ahead:
            number += 1
            self._opened[number] = source.pools(episode_keys(seeds[games], episodes[games]))
            places = np.arange(len(games))
        elif places is None:
            number += 1
            keys = episode_keys(seeds[:, None], episodes[:, None] + np.arange(EPISODES_AHEAD))
            self._opened[number] = source.pools(keys.ravel())
            self._newest, places = _Cohort(seeds.copy(), episodes.copy()), games * EPISODES_AHEAD
        self._cohort_of[games], self._pool_of[games] = number, places
        self._opened[number].begin(places)
        self._opened = {number: self._opened[number] for number, _ in groups_of(self._cohort_of)}
        self._groups = [
            (pools := self._opened[number], pools.views[self._seat], own, self._pool_of[own])
            for number, own in groups_of(self._cohort_of)
        ]

    def _waiting(self, games: Ints) -> Ints | None:
        """The pools of the newest cohort for some games' next episodes, if it has them all."""
        if (cohort := self._newest) is None or (cohort.seeds[games] != self._seeds[games]).any():
            return None
        later = self._episodes[games] - cohort.first[games]
        # A game that is seeded anew starts from 0, which may have been played here already.
        fits = (later >= 0) & (later < EPISODES_AHEAD) & (self._episodes[games] > 0)
        return games * EPISODES_AHEAD + later if fits.all() else None

    def _advance(self, actions: Any) -> tuple[Floats, Bools]:
        interface = self._interface
        written = interface.writes and any(isinstance(action, str) for action in _listed(actions))
        given = np.fromiter(actions, object) if written else self._checked(actions)
        if written:
            self._checked([0 if isinstance(action, str) else action for action in given])
        rewards, over = np.empty(self.num_envs), np.empty(self.num_envs, dtype=np.bool_)
        for pools, view, games, places in self._groups:
            playing, own = places, given[games]
            if np.count_nonzero(finished := pools.finished[places]):
                playing, own = places[~finished], own[~finished]
            if len(playing) and self._seat is None:
                pools.send(playing, interface.sent(view.offered[playing], own))
            elif len(playing) and self._seat is not None:
                pools.play(playing, {self._seat: interface.answers(view.offered[playing], own)})
            rewards[games], over[games] = view.earned[places], pools.finished[places]
            view.earned[places] = 0
        return rewards, over

    def _observations(self) -> Numbers:
        return self._gathered(lambda _, view, places: view.observations(places))

    def _info(self) -> Info:
        offered = self._gathered(lambda _, view, places: view.offered[places])
        info: Info = {"action_mask": self._interface.masks.take(offered, axis=0)}
        info["ending"] = self._gathered(lambda pools, _, places: pools.endings[places])
        for name in dict.fromkeys(name for _, view, _, _ in self._groups for name in view.told):
            info[name] = self._gathered(partial(_told, name))
        always = "action_mask", "text", "ending"
        return info | {f"_{n}": self._every.copy() if n in always else offered >= 0 for n in info}

    def _gathered(self, read: Callable[[Pools, SeatView, Ints], NDArray[Any]]) -> NDArray[Any]:
        parts = [read(pools, view, places) for pools, view, _, places in self._groups]
        if len(parts) == 1:
            return parts[0]
        whole = np.empty((self.num_envs, *parts[0].shape[1:]), dtype=parts[0].dtype)
        for (_, _, games, _), part in zip(self._groups, parts, strict=True):
            whole[games] = part
        return whole


def _told(name: str, pools: Pools, view: SeatView, places: Ints) -> NDArray[Any]:
    return view.told[name][places] if name in view.told else np.full(len(places), None)


def _listed(actions: Any) -> Any:
    """Nothing for an array of numbers, which can hold no words."""
    numbers = isinstance(actions, np.ndarray) and actions.dtype.kind not in "UO"
    return actions if np.iterable(actions) and not numbers else ()
