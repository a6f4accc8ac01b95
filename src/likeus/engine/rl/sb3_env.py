"""A batch of games behind Stable-Baselines3's vector interface."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from likeus.core.arrays import Bools, Floats
from likeus.engine.rl.batch_env import BatchEnv, Info
from likeus.engine.rl.seats import Numbers


class BatchVecEnv(VecEnv):  # type: ignore[misc]
    """The batch must restart its games in the same step. All of them share every attribute."""

    def __init__(self, batch: BatchEnv) -> None:
        self.batch, self.action_labels = batch, batch.action_labels
        self.observation_names = batch.observation_names
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)

    def reset(self) -> Numbers:
        observations, self._info = self.batch.reset(seed=self._seeds)
        self._reset_seeds()
        self.reset_infos = _by_game(self._info)
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Numbers, Floats, Bools, list[Info]]:
        observations, rewards, ended, _, self._info = self.batch.step(self._actions)
        infos = _by_game(self._info)
        if ended.any():
            final, last_seen = _by_game(self._info["final_info"]), self._info["final_obs"]
            for game in np.flatnonzero(ended).tolist():
                self.reset_infos[game], infos[game] = infos[game], final[game]
                infos[game]["terminal_observation"] = last_seen[game]
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Bools:
        return np.asarray(self._info["action_mask"] > 0)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            found: Any = self.action_masks()
        elif hasattr(self.batch, "call"):
            found = self.batch.call(method_name, *args, **kwargs)
        else:
            raise AttributeError(f"The games of this batch have no method '{method_name}'.")
        return [found[game] for game in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        own = attr_name in ("action_masks", "action_space", "observation_space")
        return [getattr(self if own else self.batch, attr_name)] * len(self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("The games are played together, and cannot be changed singly.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * len(self._get_indices(indices))

    def get_images(self) -> Any:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()


def _by_game(info: Info) -> list[Info]:
    games: list[Info] = [{"TimeLimit.truncated": False} for _ in info["action_mask"]]
    for name, values in info.items():
        if not name.startswith(("_", "final_")):
            for own, value in zip(games, values, strict=True):
                own[name] = value
    return games
