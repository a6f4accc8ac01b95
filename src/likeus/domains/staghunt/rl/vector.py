"""The batch environment behind Gymnasium's vector interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy
from likeus.domains.staghunt.minds.perception import Singles
from likeus.domains.staghunt.proxies.observation import observation_size, observe
from likeus.domains.staghunt.rl.batch import Hunts, frame_of
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, legal_moves
from likeus.engine.rl.seats import FRAMES_PER_SECOND, Frame, episode_keys


class HuntVectorEnv(VectorEnv[Singles, Any, Any]):
    """Game i under the seed s goes as the plain environment does under the seed s + i."""

    def __init__(
        self,
        task: GridStagHunt,
        holders: Sequence[Proxy | None],
        games: int,
        autoreset: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"The batch environment can be shown as rgb_array, not {render_mode}.")
        self.task, self.num_envs, self.render_mode = task, games, render_mode
        self.metadata = {
            "autoreset_mode": autoreset,
            "render_modes": ["rgb_array"],
            "render_fps": FRAMES_PER_SECOND,
        }
        self.action_labels = MOVES
        self.single_action_space = gymnasium.spaces.Discrete(len(MOVES))
        self.single_observation_space = gymnasium.spaces.Box(-1, 1, (observation_size(task.rules),))
        self.action_space = batch_space(self.single_action_space, games)
        self.observation_space = batch_space(self.single_observation_space, games)
        self._hunts, self._seat = Hunts(task, holders, games), list(holders).index(None)
        self._view = self._hunts.views[self._seat]
        everywhere = np.arange(task.size**2, dtype=np.int16)
        legal = legal_moves(task.rules, task.ground, everywhere, self._seat)
        # The extra row is for a hunter who has left the field, whose cell is -1.
        self._masks = np.vstack([legal, np.ones(len(MOVES))]).astype(np.int8)
        self._seeds = np.zeros(0, dtype=np.uint64)
        self._episodes = np.zeros(games, dtype=np.int64)
        self._ended = np.zeros(0, dtype=np.int64)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask")
        games = self._hunts.everyone if chosen is None else np.flatnonzero(chosen)
        if not len(self._seeds):
            self._seeds = self.np_random.integers(2**63, size=self.num_envs).astype(np.uint64)
            self._restart(self._hunts.everyone)
        if seed is not None:
            listed = seed if isinstance(seed, Sequence) else range(seed, seed + self.num_envs)
            if len(listed) != self.num_envs:
                raise InputError(f"Give one seed, or one for each of the {self.num_envs} games.")
            self._seeds[games] = np.array([s % 2**64 for s in listed], dtype=np.uint64)[games]
            self._episodes[games] = 0
        self._restart(games)
        self._ended = np.setdiff1d(self._ended, games)
        return self._observations(), self._info()

    def step(self, actions: Any) -> tuple[Singles, Floats, Bools, Bools, dict[str, Any]]:
        if not len(self._seeds):
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        hunts, mode = self._hunts, self.metadata["autoreset_mode"]
        hunts.moves[:, self._seat] = self._checked(actions)
        hunts.advance()
        rewards, final = hunts.rewards[:, self._seat].copy(), {}
        rewards[self._ended] = 0
        if mode == AutoresetMode.NEXT_STEP and len(self._ended):
            self._restart(self._ended)
        terminated = hunts.over_for(self._seat)
        self._ended = np.flatnonzero(terminated)
        if mode == AutoresetMode.SAME_STEP and len(self._ended):
            final = {"final_obs": self._observations(), "_final_obs": terminated.copy()}
            self._restart(self._ended)
            self._ended = self._ended[:0]
        return (
            self._observations(),
            rewards,
            terminated,
            np.zeros_like(terminated),
            self._info() | final,
        )

    def render(self) -> tuple[Frame, ...] | None:
        if self.render_mode is None:
            return None
        state = self._hunts.state
        return tuple(
            frame_of(self.task, {name: values[game : game + 1] for name, values in state.items()})
            for game in range(self.num_envs)
        )

    def _checked(self, actions: Any) -> NDArray[Any]:
        moves = np.asarray(actions)
        whole = moves.shape == (self.num_envs,) and moves.dtype.kind in "iu"
        if not (whole and moves.min() >= 0 and moves.max() < len(MOVES)):
            raise InputError(f"Give {self.num_envs} actions, each a whole number from 0 to 4.")
        return moves

    def _restart(self, games: Ints) -> None:
        self._hunts.restart(games, episode_keys(self._seeds[games], self._episodes[games]))
        self._episodes[games] += 1

    def _observations(self) -> Singles:
        return observe(self._hunts.rules, self._hunts.ground, self._view)

    def _info(self) -> dict[str, Any]:
        masks = self._masks.take(self._view.scenes[:, 0], axis=0)
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, dtype=np.bool_)}
