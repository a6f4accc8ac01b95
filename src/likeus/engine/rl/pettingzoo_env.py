"""Any task as a PettingZoo parallel environment."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
from pettingzoo import ParallelEnv

from likeus.core.task import Task
from likeus.engine.rl.episode import Episode, Episodes
from likeus.engine.rl.gymnasium_env import info_of, render_metadata, rendered
from likeus.engine.rl.pickling import Picklable
from likeus.engine.rl.seats import Hosting, Numbers, seat_names
from likeus.engine.rl.spaces import interface_of
from likeus.engine.standin import StandIn

Infos = dict[str, dict[str, Any]]


class TaskParallelEnv(Picklable, ParallelEnv):  # type: ignore[misc]
    """Every seat without a stand-in is an agent, and all agents stay until the task ends.

    The action of an agent who is not asked to move is ignored; `info["asked"]` says which are.
    """

    def __init__(
        self, task: Task, holders: Sequence[StandIn | None], hosted: bool, render_mode: str | None
    ) -> None:
        self.task, self.render_mode = task, render_mode
        self.metadata = {"name": task.label, **render_metadata(task, render_mode)}
        seats = {name: s for s, name in enumerate(seat_names(task)) if holders[s] is None}
        one_of_each = {task.seats[seat]: seat for seat in seats.values()}
        by_role = {role: interface_of(task, seat) for role, seat in one_of_each.items()}
        self._interfaces = {name: by_role[task.seats[seat]] for name, seat in seats.items()}
        self._seats: dict[str, int | None] = {**seats}
        if hosted and isinstance(task, Hosting):
            self._seats = {task.host.name: None, **seats}
            self._interfaces[task.host.name] = interface_of(task, None)
        by_seat = {seat: self._interfaces[name] for name, seat in self._seats.items()}
        self._source = Episodes(task, holders, by_seat)
        self.possible_agents, self.agents = list(self._seats), list[str]()
        self.action_labels = {name: face.actions for name, face in self._interfaces.items()}
        self.observation_names = {name: face.names for name, face in self._interfaces.items()}
        self._action_spaces = {
            name: gymnasium.spaces.Discrete(len(labels))
            for name, labels in self.action_labels.items()
        }
        self._seed, self._episodes = secrets.randbits(63), 0
        self._episode: Episode | None = None

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        return self._interfaces[agent].observation_space

    def action_space(self, agent: str) -> gymnasium.spaces.Space[Any]:
        return self._action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Numbers], Infos]:
        if seed is not None:
            self._seed, self._episodes = seed, 0
        self._episodes += 1
        self._episode = self._source.open(self._seed, self._episodes - 1, self._episode)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Numbers], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        episode = self._current()
        asked = episode.offered
        if asked:
            episode.play(
                {
                    seat: self._interfaces[name].label(actions[name], asked[seat])
                    for name, seat in self._seats.items()
                    if seat in asked and actions.get(name) is not None
                }
            )
        rewards = {name: episode.collect(self._seats[name]) for name in self.agents}
        ended = dict.fromkeys(self.agents, episode.finished)
        result = self._observations(), rewards, ended, dict.fromkeys(ended, False), self._infos()
        if episode.finished:
            self.agents = []
        return result

    def render(self) -> Any:
        return rendered(self._current(), self.render_mode)

    def _observations(self) -> dict[str, Numbers]:
        episode = self._current()
        return {a: episode.observation(self._seats[a]) for a in self.agents}

    def _infos(self) -> Infos:
        episode = self._current()
        return {
            name: info_of(episode, self._seats[name])
            | {"asked": self._seats[name] in episode.offered}
            for name in self.agents
        }

    def _current(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._episode
