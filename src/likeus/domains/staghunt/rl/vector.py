"""The batch environment behind Gymnasium's vector interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy
from likeus.domains.staghunt.minds.perception import Singles
from likeus.domains.staghunt.proxies.observation import observation_names, observation_size, observe
from likeus.domains.staghunt.rl.batch import Hunts, frame_of
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, legal_moves
from likeus.engine.rl.batch_env import BatchEnv
from likeus.engine.rl.seats import FRAMES_PER_SECOND, Frame, episode_keys


class HuntVectorEnv(BatchEnv):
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
        super().__init__(games, MOVES, gymnasium.spaces.Box(-1, 1, (observation_size(task.rules),)))
        self.task, self.render_mode = task, render_mode
        self.observation_names = observation_names(task.rules)
        self.metadata = {
            "autoreset_mode": autoreset,
            "render_modes": ["rgb_array"],
            "render_fps": FRAMES_PER_SECOND,
        }
        self._hunts, self._seat = Hunts(task, holders, games), list(holders).index(None)
        self._view = self._hunts.views[self._seat]
        everywhere = np.arange(task.size**2, dtype=np.int16)
        legal = legal_moves(task.rules, task.ground, everywhere, self._seat)
        # The extra row is for a hunter who has left the field, whose cell is -1.
        self._masks = np.vstack([legal, np.ones(len(MOVES))]).astype(np.int8)

    def render(self) -> tuple[Frame, ...] | None:
        if self.render_mode is None:
            return None
        state = self._hunts.state
        return tuple(
            frame_of(self.task, {name: values[game : game + 1] for name, values in state.items()})
            for game in range(self.num_envs)
        )

    def _advance(self, actions: Any) -> tuple[Floats, Bools]:
        hunts = self._hunts
        hunts.moves[:, self._seat] = self._checked(actions)
        hunts.advance()
        return hunts.rewards[:, self._seat].copy(), hunts.over_for(self._seat)

    def _restart(self, games: Ints) -> None:
        self._hunts.restart(games, episode_keys(self._seeds[games], self._episodes[games]))

    def _observations(self) -> Singles:
        return observe(self._hunts.rules, self._hunts.ground, self._view)

    def _info(self) -> dict[str, Any]:
        masks = self._masks.take(self._view.scenes[:, 0], axis=0)
        masks[self._ended] = 1
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, dtype=np.bool_)}
