"""A user's own environment with stand-ins in some seats, and a log of the people in others."""

import secrets
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from likeus.core import columns
from likeus.core.errors import InputError, nearest
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.engine.play.match import Match
from likeus.engine.play.room import Room, Seating
from likeus.engine.rl.distilling import DESCRIPTION
from likeus.engine.rl.external.running import Agent, Running
from likeus.engine.rl.external.task import PettingZooTask
from likeus.engine.rl.pickling import Picklable
from likeus.engine.rl.seats import episode_key, person_keys
from likeus.engine.standin import StandIn
from likeus.files.atomic import PathLike, at_home
from likeus.files.tables import write_table

People = Mapping[Agent, object] | None
Options = dict[str, Any] | None


class _Seated(Picklable):
    """The agents that stand-ins play are hidden. Each episode draws new people for them."""

    def __init__(self, env: Any, task: PettingZooTask, players: Mapping[Agent, StandIn]) -> None:
        self.env, self.task, self._players = env, task, players
        self.possible_agents = [agent for agent in task.actions if agent not in players]
        self.metadata, self.render_mode = env.metadata, getattr(env, "render_mode", None)
        self._seed, self._episodes = secrets.randbits(63), 0
        self._game: Any = None
        self._people: dict[Agent, str] = {}
        self._visits: Counter[str] = Counter()
        self._log: list[pl.DataFrame] = []
        self._written: set[Path] = set()

    @property
    def agents(self) -> list[Agent]:
        return [agent for agent in self.env.agents if agent not in self._players]

    def decisions(self, out: PathLike | None = None, source: str = columns.HUMAN) -> pl.DataFrame:
        """Every move so far of the `people` named at a reset. Invented ones need a `source`."""
        if not (parts := [part for part in (*self._log, self._episode_log()) if part.height]):
            raise InputError("No moves are logged. Say who plays: reset(people={AGENT: PERSON}).")
        rows = pl.concat(parts, how="diagonal_relaxed").with_columns(source=pl.lit(source))
        rows = columns.tidy(rows)
        if out is not None:
            if (path := at_home(out).resolve()).exists() and path not in self._written:
                raise InputError(f"{out} exists, and may hold people's moves. Name another file.")
            write_table(rows, out)
            self._written.add(path)
        return rows

    def _begin(self, seed: int | None, options: Options, people: People) -> None:
        if strays := [agent for agent in people or () if agent not in self.possible_agents]:
            hint = nearest(str(strays[0]), map(str, self.possible_agents))
            raise InputError(f"'{strays[0]}' is no free seat, so no person can take it. {hint}")
        named = {agent: str(person) for agent, person in (people or {}).items()}
        if len({*named.values()}) < len(named):
            raise InputError("One person cannot take two seats of an episode.")
        self._log += [self._episode_log()] if self._people else []
        self._people = named
        self._visits.update(named.values())
        if seed is not None:
            self._seed, self._episodes = seed, 0
        key, self._episodes = episode_key(self._seed, self._episodes), self._episodes + 1
        self._game = Running.of(self.env, self.possible_agents)
        self._game.reset(seed, options)
        self._match = Match(self.task, state=self.task.state_of([self._game], key))
        self._seat(key)
        self._play_on()

    def _seat(self, key: Any) -> None:
        seats, standins = np.arange(len(self.task.seats)), list(self._players.values())
        keys, held = person_keys(key, seats), list(self._players)
        rulebook, traits = Rulebook(), None
        numbers = (keys >> np.uint64(34)).astype(np.int64)
        for standin in standins:
            rulebook |= standin.rulebook
            traits = standin.traits(numbers, keyed(keys, "traits"), traits)
        rulebook |= Rulebook.of([self.task])
        self._room = Room([standin.proxy for standin in standins], keys, rulebook, traits)
        holders = [held.index(agent) if agent in held else -1 for agent in self.task.actions]
        self._seating = Seating(seats, np.array(holders))

    def _play(self, actions: Mapping[Agent, Any]) -> None:
        match, agents = self._match, list(self.task.actions)
        for position, seat in enumerate(match.coded.seats.tolist()):
            if (agent := agents[seat]) not in self._players:
                labels, space = self.task.actions[agent].labels, self.env.action_space(agent)
                place = -1 if actions.get(agent) is None else int(actions[agent]) - space.start
                offered = match.option_sets[match.option_set[position]]
                legal = 0 <= place < len(labels) and labels[place] in offered.labels
                match.given[position] = offered.labels.index(labels[place]) if legal else -1
        self._game.given = {a: own for a, own in actions.items() if a not in self._players}
        self._room.act(match, self._seating)
        self._room.advance(match, self._seating)

    def _play_on(self) -> None:
        """Until the caller must move, or has no agent left."""
        game, own = self._game, {*self.possible_agents}
        while game.due and own.isdisjoint(game.due) and (self.agents or own - game.ended):
            self._play({})

    def _running(self) -> Any:
        if self._game is None:
            raise InputError("Call reset() first.")
        self._game.rewards = {}
        return self._game

    def _episode_log(self) -> pl.DataFrame:
        if not self._people or not self._room.journal.played:
            return pl.DataFrame()
        people = {str(agent): person for agent, person in self._people.items()}
        first = min(people.values())
        rows = self._room.journal.rows()[1].filter(pl.col("role").is_in([*people]))
        rows = rows.with_columns(person=pl.col("role").replace(people)).with_columns(
            episode=pl.col("person").replace_strict({p: self._visits[p] for p in people.values()}),
            group=pl.lit(f"{first}-{self._visits[first]}"),
        )
        # Traits were drawn for the stand-ins, and say nothing of real people.
        kept = (name for name in columns.in_contract(rows.columns) if not name.startswith("trait_"))
        return rows.select(name for name in kept if name != DESCRIPTION)

    def _shown(self, values: Mapping[Agent, Any]) -> dict[Agent, Any]:
        return {agent: own for agent, own in values.items() if agent not in self._players}


class SeatedParallel(_Seated, BaseParallelWrapper):  # type: ignore[misc]
    def reset(self, seed: int | None = None, options: Options = None, people: People = None) -> Any:
        self._begin(seed, options, people)
        return self._shown(self._game.told[0]), self._shown(self._game.told[3])

    def step(self, actions: Mapping[Agent, Any]) -> Any:
        game = self._running()
        game.told = [{}, {}, {}, {}]
        if game.due:
            self._play(actions)
            self._play_on()
        return tuple(map(self._shown, (game.told[0], game.rewards, *game.told[1:])))


class SeatedAec(_Seated, BaseWrapper):  # type: ignore[misc]
    terminations = property(lambda self: self._shown(self.env.terminations))
    truncations = property(lambda self: self._shown(self.env.truncations))
    infos = property(lambda self: self._shown(self.env.infos))
    _cumulative_rewards = property(lambda self: self._shown(self.env._cumulative_rewards))

    @property
    def rewards(self) -> dict[Agent, float]:
        """From the last step, with the stand-ins' moves that followed it."""
        return {agent: self._game.rewards.get(agent, 0) for agent in self.agents}

    def reset(
        self, seed: int | None = None, options: Options = None, people: People = None
    ) -> None:
        self._begin(seed, options, people)

    def step(self, action: Any) -> None:
        if (game := self._running()).due:
            self._play({self.env.agent_selection: action})
        else:
            game.retire(action)
            self._match.resume(self._match.state)
        self._play_on()
