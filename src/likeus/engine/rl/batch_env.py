"""Gymnasium's vector interface: seeds, restarts and infos, for any games that go in arrays."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.engine.rl.pickling import Picklable
from likeus.engine.rl.seats import Numbers

Info = dict[str, Any]


class BatchEnv(Picklable, VectorEnv[Numbers, Any, Any]):
    """Game i under the seed s goes as the plain environment does under the seed s + i."""

    observation_names: list[str]

    def __init__(
        self, games: int, labels: tuple[str, ...], observations: gymnasium.spaces.Box
    ) -> None:
        self.num_envs, self.action_labels = games, labels
        self.single_action_space = gymnasium.spaces.Discrete(len(labels))
        self.single_observation_space = observations
        self.action_space = batch_space(self.single_action_space, games)
        self.observation_space = batch_space(observations, games)
        self._seeds = np.zeros(0, dtype=np.uint64)
        self._episodes = np.zeros(games, dtype=np.int64)
        """How many each game has begun under its seed."""
        self._ended = np.zeros(0, dtype=np.int64)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Numbers, Info]:
        count, chosen = self.num_envs, (options or {}).get("reset_mask")
        whole = isinstance(seed, int | np.integer)
        seeds = range(int(seed), int(seed) + count) if whole else seed  # type: ignore[arg-type]
        if any(given is not None and len(given) != count for given in (seeds, chosen)):  # type: ignore[arg-type]
            raise InputError(f"Give one seed, or one for each of the {count} games.")
        games = np.arange(count) if chosen is None else np.flatnonzero(chosen)
        given = {} if seeds is None else {game: seeds[game] for game in games.tolist()}  # type: ignore[index]
        if not len(self._seeds):
            self._seeds = self.np_random.integers(2**63, size=count).astype(np.uint64)
            games = np.arange(count)
        for game, own in given.items():
            if own is not None:
                self._seeds[game], self._episodes[game] = int(own) % 2**64, 0
        self._begin(games)
        self._ended = np.setdiff1d(self._ended, games)
        return self._observations(), self._info()

    def step(self, actions: Any) -> tuple[Numbers, Floats, Bools, Bools, Info]:
        mode, ended, final = self.metadata["autoreset_mode"], self._ended, Info()
        if not len(self._seeds) or (len(ended) and mode == AutoresetMode.DISABLED):
            raise gymnasium.error.ResetNeeded("Call reset() first, and for each game that ends.")
        rewards, terminated = self._advance(actions)
        if len(ended):
            rewards[ended], terminated[ended] = 0, False
            self._begin(ended)
        self._ended = terminated.nonzero()[0]
        if mode == AutoresetMode.SAME_STEP and len(self._ended):
            info = {k: v & terminated if k[0] == "_" else v for k, v in self._info().items()}
            final = {"final_obs": self._observations(), "_final_obs": terminated.copy()}
            final |= {"final_info": info, "_final_info": terminated.copy()}
            self._begin(self._ended)
            self._ended = self._ended[:0]
        truncated = np.zeros(self.num_envs, dtype=np.bool_)
        return self._observations(), rewards, terminated, truncated, self._info() | final

    def _checked(self, actions: Any) -> Ints:
        given, most = np.asarray(actions), len(self.action_labels) - 1
        whole = given.shape == (self.num_envs,) and given.dtype.kind in "iu"
        if not (whole and given[given.argmin()] >= 0 and given[given.argmax()] <= most):
            raise InputError(
                f"Give one action for each of the {self.num_envs} games. "
                f"An action is a whole number from 0 to {most}."
            )
        return given

    def _begin(self, games: Ints) -> None:
        if len(games):
            self._restart(games)
            self._episodes[games] += 1

    def _restart(self, games: Ints) -> None:
        """Open the episodes that `_seeds` and `_episodes` name."""
        raise NotImplementedError

    def _advance(self, actions: Any) -> tuple[Floats, Bools]:
        """Each game's reward, and whether it is over."""
        raise NotImplementedError

    def _observations(self) -> Numbers:
        raise NotImplementedError

    def _info(self) -> Info:
        raise NotImplementedError
