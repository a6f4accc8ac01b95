"""Any task as a Gymnasium environment, with stand-ins in the other seats."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.errors import InputError
from likeus.core.task import Task
from likeus.engine.rl.episode import Episode, Episodes
from likeus.engine.rl.pickling import Picklable
from likeus.engine.rl.seats import FRAMES_PER_SECOND, Frame, Numbers, kit_of
from likeus.engine.rl.spaces import interface_of
from likeus.engine.standin import StandIn


def render_metadata(task: Task, render_mode: str | None) -> dict[str, Any]:
    modes = ["ansi", "rgb_array"] if kit_of(task) else ["ansi"]
    if render_mode not in (None, *modes):
        raise InputError(f"'{task.label}' can be shown as {' or '.join(modes)}, not {render_mode}.")
    return {"render_modes": modes, "render_fps": FRAMES_PER_SECOND}


def rendered(episode: Episode, render_mode: str | None) -> Frame | str | None:
    if render_mode == "ansi":
        return "\n".join(episode.told(seat)["text"] for seat in episode.offered)
    kit = kit_of(episode.task)
    return kit.frame(episode.state) if kit and render_mode else None


def info_of(episode: Episode, seat: int | None) -> dict[str, Any]:
    told = episode.told(seat) if seat in episode.offered else {"text": ""}
    return {"action_mask": episode.mask(seat), **told, "ending": episode.ending}


class TaskEnv(Picklable, gymnasium.Env[Numbers, Any]):
    """The learner holds one seat. Each episode is a whole task, with newly drawn people.

    The reward is the seat's `outcome_payoff` since its last move.
    """

    def __init__(
        self,
        task: Task,
        holders: Sequence[StandIn | None],
        seat: int | None,
        render_mode: str | None = None,
    ) -> None:
        self.task, self.render_mode = task, render_mode
        self.metadata = render_metadata(task, render_mode)
        self.seat, self.interface = seat, interface_of(task, seat)
        self.source = Episodes(task, holders, {seat: self.interface})
        self.action_space = self.interface.action_space
        self.observation_space = cast("gymnasium.Space[Any]", self.interface.observation_space)
        self.action_labels = self.interface.actions
        self.observation_names = self.interface.names
        self._seed: int | None = None
        self._episodes = 0
        self._episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Numbers, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._episodes = 0
        self._episodes += 1
        self._episode = self.source.open(self._seed, self._episodes - 1, self._episode)
        return self._episode.observation(self.seat), info_of(self._episode, self.seat)

    def step(self, action: Any) -> tuple[Numbers, float, bool, bool, dict[str, Any]]:
        episode, seat = self.episode, self.seat
        # A task can end before the learner is asked at all, as when a first mover stops it.
        if not episode.finished:
            episode.play({seat: self.interface.label(action, episode.offered[seat])})
        reward, info = episode.collect(seat), info_of(episode, seat)
        return episode.observation(seat), reward, episode.finished, False, info

    def render(self) -> Any:
        return rendered(self.episode, self.render_mode)

    def action_masks(self) -> NDArray[np.bool_]:
        return self.episode.mask(self.seat).astype(np.bool_)

    def decisions(self) -> pl.DataFrame:
        """Every seat's answers so far in this episode."""
        return self.episode.decisions()

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._episode

    @episode.setter
    def episode(self, episode: Episode) -> None:
        self._episode = episode
