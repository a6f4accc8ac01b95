"""A PettingZoo environment as a task. Each pool is one episode, in an environment of its own."""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from likeus.core.arrays import Ints, Keys
from likeus.core.errors import InputError, nearest
from likeus.core.options import Options, label_of
from likeus.core.registry import registry
from likeus.core.seeding import keyed
from likeus.core.task import Row, State, UnknownTask
from likeus.engine.rl.distilling import DESCRIPTION
from likeus.engine.rl.external.observations import legal_places, named_values
from likeus.engine.rl.external.running import Agent, Running

Actions = Sequence[object] | Mapping[Any, Sequence[object]] | None


class PettingZooTask(UnknownTask):
    """Each agent is a role, and a row's `options` are the legal actions.

    Its log is read as an unknown task's, and being one too lets a fit to the log count here.
    """

    unrecorded = ("title", "env", "actions", "describe", "extract", "rules")  # type: ignore[assignment]

    env: Any
    """An environment to copy, or a function that makes one."""
    actions: dict[Any, Any]
    """Each agent's `Options`, in the order of its action space."""
    describe: Callable[[Any], str] | None = None
    extract: Callable[[Any], Mapping[str, Any]] | None = None
    rules: str = ""

    @classmethod
    def of(cls, env: Any, name: str | None = None, actions: Actions = None, **more: Any) -> Self:
        sample = env() if callable(env) else env
        if not isinstance(sample, AECEnv | ParallelEnv):
            raise InputError(
                f"Give a PettingZoo environment, or a function that makes one, not {sample!r:.60}."
            )
        name = (
            name or getattr(sample, "metadata", {}).get("name") or type(sample.unwrapped).__name__
        )
        if name in registry().tasks:
            raise InputError(f"'{name}' is a built-in task. Give rl.from_pettingzoo another name.")
        agents = list(sample.possible_agents)
        named = actions if isinstance(actions, Mapping) else dict.fromkeys(agents, actions)
        if strays := [agent for agent in named if agent not in agents]:
            hint = nearest(str(strays[0]), map(str, agents))
            raise InputError(f"'{name}' has no agent '{strays[0]}'. {hint}")
        options = {a: _options(a, sample.action_space(a), named.get(a)) for a in agents}
        values = {"title": name, "env": env, "actions": options, **more}
        return cls.parse(values, "rl.from_pettingzoo")

    @property
    def seats(self) -> list[str]:
        return [str(agent) for agent in self.actions]

    def new_env(self) -> Any:
        if callable(self.env):
            return self.env()
        try:
            return copy.deepcopy(self.env)
        except TypeError as error:
            raise InputError(
                f"'{self.title}' cannot be copied ({error}). Give a function that makes it."
            ) from None

    def start(self, keys: Keys) -> State:
        games = [Running.of(self.new_env()) for _ in keys]
        for game, key in zip(games, keys.tolist(), strict=True):
            game.reset(key % 2**31)
        return self.state_of(games, keys)

    def state_of(self, games: Sequence[Running], keys: Keys) -> State:
        return {"game": np.fromiter(games, object, len(games)), "key": keys}

    def turn(self, state: State) -> pl.DataFrame:
        rows = [
            {"seat": pool * len(self.actions) + place, **self._row(game, agent)}
            for pool, game in enumerate(state["game"])
            for place, agent in enumerate(self.actions)
            if agent in game.due
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame:
        agents, actions = list(self.actions), defaultdict[int, dict[Agent, int]](dict)
        for seat, answer in zip(turn["seat"].to_list(), answers.tolist(), strict=True):
            pool, place = divmod(seat, len(agents))
            game, agent = state["game"][pool], agents[place]
            legal = legal_places(len(self.actions[agent]), *game.due[agent])
            if answer < 0:  # The row stays empty, but the environment needs some action.
                answer = keyed(state["key"][[pool]], place, game.moves[agent]).item() % len(legal)
            actions[pool][agent] = int(game.env.action_space(agent).start + legal[answer])
        paid = [
            (pool * len(agents) + agents.index(agent), reward)
            for pool, own in actions.items()
            for agent, reward in state["game"][pool].step(own).items()
        ]
        return pl.DataFrame(sorted(paid), ["seat", "outcome_payoff"], orient="row")

    def options(self, row: Row) -> Options | None:  # type: ignore[override]
        return dict(zip(self.seats, self.actions.values(), strict=True)).get(row.get("role") or "")

    def fixed_options(self, role: str | None) -> dict[None, Options | None]:
        return {None: self.options({"role": role})}

    def instructions(self, role: str | None) -> str:
        if self.describe is None:
            raise InputError(
                f"'{self.title}' has no wording. For a language model, give rl.from_pettingzoo "
                "`describe`, a function from an observation to words."
            )
        return self.rules or f"You are {role} in a game."

    def question(self, row: Row) -> str:
        return str(row.get(DESCRIPTION) or "")

    def recap(self, row: Row) -> str:
        paid = row.get("outcome_payoff")
        earned = f" Your reward was {label_of(paid)}." if paid else ""
        return f"Move {row['round']}: you chose {row['choice']}.{earned}"

    def _row(self, game: Running, agent: Agent) -> dict[str, Any]:
        (observation, info), labels = game.due[agent], self.actions[agent].labels
        if self.extract is None:
            seen = dict(named_values(game.env.observation_space(agent), observation))
        elif not isinstance(seen := self.extract(observation), Mapping):  # type: ignore[assignment]
            raise InputError(f"`features` must give a dict of named values, not {seen!r:.60}.")
        row = {
            **{"role": str(agent), "episode": 1, "round": game.moves[agent] + 1, "group": "1"},
            "options": [labels[place] for place in legal_places(len(labels), observation, info)],
            **{f"seen_{name}": _plain(value) for name, value in seen.items()},
        }
        return row | ({DESCRIPTION: str(self.describe(observation))} if self.describe else {})


def _plain(value: Any) -> str | float | None:
    return value if value is None or isinstance(value, str) else float(value)


def _options(agent: Agent, space: Any, names: Sequence[object] | None) -> Options:
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"The actions of '{agent}' are {space!s:.60}, and must be Discrete.")
    if names is None:
        # Bare numbers would be taken for amounts.
        names = [f"action {space.start + place}" for place in range(space.n)]
    if len(names) != space.n:
        raise InputError(f"'{agent}' has {space.n} actions, and `actions` names {len(names)}.")
    return Options.of(names)
