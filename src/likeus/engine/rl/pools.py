"""Pools of any task, in which learners hold some seats and stand-ins hold the rest."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Keys
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.task import Row, State, Task
from likeus.engine.play.match import Match, Step
from likeus.engine.play.room import Room, Seating
from likeus.engine.rl.seats import Hosting, Labels, Written, person_keys
from likeus.engine.standin import StandIn

Holders = Sequence[StandIn | None]
"""By seat, with None for each learner's."""


@dataclass
class PoolStatus:
    """Where one pool has got to, by seat. The seat None is the task's own agent."""

    offered: dict[int | None, Options] = field(default_factory=dict)
    """The options of each seat that must move now."""
    seen: dict[int | None, Row] = field(default_factory=dict)
    news: dict[int | None, dict[str, Any]] = field(default_factory=dict)
    """The latest answer and outcomes."""
    latest: dict[str, Any] = field(default_factory=dict)
    """The pool's latest answered row, with its outcomes."""
    earned: dict[int | None, float] = field(default_factory=dict)
    """Since it was last collected."""

    def earn(self, seat: int | None, paid: object) -> None:
        if isinstance(paid, int | float) and not math.isnan(paid):
            self.earned[seat] = self.earned.get(seat, 0.0) + paid

    def only_standins_move(self, holders: Holders) -> bool:
        return bool(self.offered) and all(s is not None and holders[s] for s in self.offered)


class Pools:
    """One for each key. Each pauses whenever a learner must move, and any can go on together."""

    def __init__(
        self,
        task: Task,
        holders: Holders,
        keys: Keys,
        hosted: bool = False,
        on_turn: Callable[[State], None] | None = None,
    ) -> None:
        self.task, self.holders, self._on_turn = task, holders, on_turn
        self.host = task.host if hosted and isinstance(task, Hosting) else None
        self.state, self.statuses = task.start(keys), [PoolStatus() for _ in keys]
        people = person_keys(keys[:, None], np.arange(len(holders))).ravel()
        standins = list({id(held): held for held in holders if held}.values())
        places = {id(held): place for place, held in enumerate(standins)}
        self._proxies = np.array([places.get(id(held), -1) for held in holders])
        rulebook = Rulebook()
        for standin in standins:
            rulebook |= standin.rulebook
        # A number drawn from the key gives each episode other personas.
        numbers = (people >> np.uint64(34)).astype(np.int64)
        traits = standins[0].traits(numbers, keyed(people, "traits")) if standins else None
        rulebook |= Rulebook.of([task])
        self._room = Room([standin.proxy for standin in standins], people, rulebook, traits)
        self._open(list(range(len(keys))))
        self._refresh(self.host is not None)
        self._play_standins()

    def play(self, answers: Mapping[int, Labels]) -> None:
        """Answer for the learners of some pools. A label that is not on offer is missing."""
        agents = {
            p: own.get(None) for p, own in answers.items() if None in self.statuses[p].offered
        }
        if agents:
            self._hear_agents(agents)
        if len(agents) < len(answers):
            self._resolve({pool: own for pool, own in answers.items() if pool not in agents})
        self._play_standins()

    def decisions(self, pool: int) -> pl.DataFrame:
        who, rows = self._room.journal.rows()
        pools, seats = np.divmod(who, len(self.holders))
        rows = rows.with_columns(seat=seats) if len(seats) else rows
        return rows.filter(pools == pool).drop("proxy", strict=False)

    def _play_standins(self) -> None:
        while idle := [p for p in self._pools if self.statuses[p].only_standins_move(self.holders)]:
            self._resolve({pool: {} for pool in idle})

    def _open(self, pools: list[int], agent: Sequence[int | str] = ()) -> None:
        state, size = (
            {name: values[pools] for name, values in self.state.items()},
            len(self.holders),
        )
        if self.host and agent:
            self.host.acts(state, agent)
        who = (size * np.array(pools)[:, None] + np.arange(size)).ravel()
        self._pools, self._match = pools, Match(self.task, state=state)
        self._seating = Seating(who, self._proxies[who % size])

    def _hear_agents(self, answers: Mapping[int, str | None]) -> None:
        """An agent whose answer is missing says nothing."""
        pools, sent = sorted(answers), list[int | str]()
        for pool in pools:
            label, options = answers[pool] or Written(), self.statuses[pool].offered[None]
            place = options.index(label)
            sent.append(str(label) if isinstance(label, Written) else place if place >= 0 else "")
        self._open(pools, sent)
        self._write_back(self._match.state)
        self._refresh(False)

    def _resolve(self, answers: Mapping[int, Labels]) -> None:
        if (pools := sorted(answers)) != self._pools:
            self._open(pools)
        match, chosen = self._match, {}
        for place, number in enumerate(match.turn["seat"].to_list()):
            pool, seat = self._locate(number)
            if self.holders[seat] is None:
                options, label = self.statuses[pool].offered[seat], answers[pool].get(seat)
                chosen[place] = -1 if label is None else options.index(label)
        if chosen:
            match.answer(np.array(list(chosen)), np.array(list(chosen.values())))
        self._room.act(match, self._seating)
        self._record(self._room.advance(match, self._seating))
        self._write_back(match.state)
        self._refresh(self.host is not None)

    def _write_back(self, part: State) -> None:
        if len(self._pools) == len(self.statuses):
            self.state.update(part)
            return
        for name, values in part.items():
            # Text may have grown wider.
            whole = self.state[name].astype(np.result_type(self.state[name], values), copy=False)
            whole[self._pools], self.state[name] = values, whole

    def _record(self, step: Step) -> None:
        for row in step.rows.rows(named=True):
            self.statuses[self._locate(row["seat"])[0]].latest = row
        outcomes = [] if step.outcomes is None else step.outcomes.rows(named=True)
        for row in (*step.rows[["seat", "choice"]].rows(named=True), *outcomes):
            pool, seat = self._locate(row.pop("seat"))
            status = self.statuses[pool]
            status.news.setdefault(seat, {}).update(row)
            status.latest.update(row)
            status.earn(seat, row.get("outcome_payoff"))
            status.earn(None, row.get("outcome_agent_payoff"))

    def _refresh(self, agents_turn: bool) -> None:
        match = self._match
        for pool in self._pools:
            self.statuses[pool].offered, self.statuses[pool].seen = {}, {}
        if self.host:
            numbers, counts = self.host.sees(match.state), self.host.offered(match.state)
            for place, pool in enumerate(self._pools):
                self.statuses[pool].seen[None] = {name: own[place] for name, own in numbers.items()}
        for place, row in enumerate(match.turn.rows(named=True)):
            pool, seat = self._locate(row["seat"])
            status = self.statuses[pool]
            if self.host and agents_turn:
                count = counts[row["seat"] // len(self.holders)]
                status.offered[None] = Options(self.host.actions[:count])
            else:
                status.offered[seat] = match.option_sets[match.option_set[place]]
                status.seen[seat] = row
        if self._on_turn:
            self._on_turn(self.state)

    def _locate(self, seat: int) -> tuple[int, int]:
        """The pool, and the seat within it, of a seat in the open match."""
        place, seat = divmod(seat, len(self.holders))
        return self._pools[place], seat
