"""Pools of any task, in which learners hold some seats and stand-ins hold the rest."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, Keys
from likeus.core.coded import CodedRows
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.task import State, Task
from likeus.engine.play.match import Match, Step
from likeus.engine.play.room import Room, Seating
from likeus.engine.rl.seats import Hosting, person_keys
from likeus.engine.rl.views import SeatView
from likeus.engine.standin import StandIn

if TYPE_CHECKING:
    from likeus.engine.rl.spaces import Interface

Holders = Sequence[StandIn | None]
"""By seat, with None for each learner's."""
Interfaces = Mapping[int | None, "Interface"]
"""By each learner's seat. The seat None is the task's own agent."""
_PAYOFFS = ("outcome_payoff", "outcome_agent_payoff")


def opens_ahead(task: Task) -> bool:
    """Whether pools may be opened that are never played, since that asks nothing of anyone."""
    return bool(getattr(getattr(task, "coded", None), "self_contained", False))


class Pools:
    """One for each key. Each pauses whenever a learner must move, and any can go on together.

    Pools are named by their places, in ascending order.
    """

    def __init__(
        self,
        task: Task,
        holders: Holders,
        interfaces: Interfaces,
        keys: Keys,
        on_turn: Callable[[State], None] | None = None,
    ) -> None:
        self.task, self.holders, self._on_turn = task, holders, on_turn
        self._host = task.host if None in interfaces and isinstance(task, Hosting) else None
        self.views = {seat: SeatView(own, len(keys)) for seat, own in interfaces.items()}
        self._seated = {seat: view for seat, view in self.views.items() if seat is not None}
        self.finished = np.zeros(len(keys), dtype=np.bool_)
        self.endings = np.full(len(keys), "", dtype=object)
        """Why each ended: in the task's word, if it has `ending(row)`. Empty until then."""
        self._ending = getattr(task, "ending", None)
        people = person_keys(keys[:, None], np.arange(len(holders))).ravel()
        standins = list({id(held): held for held in holders if held}.values())
        places = {id(held): place for place, held in enumerate(standins)}
        self._proxies = np.tile([places.get(id(held), -1) for held in holders], len(keys))
        self._people = np.arange(len(people)).reshape(len(keys), -1)
        rulebook = Rulebook()
        for standin in standins:
            rulebook |= standin.rulebook
        # A number drawn from the key gives each episode other personas.
        numbers = (people >> np.uint64(34)).astype(np.int64)
        traits = standins[0].traits(numbers, keyed(people, "traits")) if standins else None
        rulebook |= Rulebook.of([task])
        self._room = Room([standin.proxy for standin in standins], people, rulebook, traits)
        self.state = task.start(keys)
        """That of the pools which moved last is up to date only if they are all of them."""
        self._pools = np.zeros(0, dtype=np.int64)
        self._match = Match(task, state=self.state, opened=False)
        self._latest: Step | None = None
        self._seats: Ints | None = None

    def begin(self, pools: Ints) -> None:
        self._open(pools)
        self._latest = None
        self._settle(self._host is not None)

    def play(self, pools: Ints, answers: Mapping[int, Ints]) -> None:
        """By seat, each pool's answer: an option's index, or -1. Those not asked are ignored."""
        self._open(pools)
        for seat, (positions, own) in self._asked.items():
            self._match.given[positions] = answers[seat][own]
        self._resolve()
        self._settle(self._host is not None)

    def send(self, pools: Ints, answers: Ints | Sequence[int | str]) -> None:
        """Answer for the task's own agent, with the place of an action or with words."""
        assert self._host is not None
        self._open(pools)
        self._host.acts(self._match.state, answers)
        self._match.resume(self._match.state)
        self._find_learners()
        self._settle(False)

    def decisions(self, pool: int) -> pl.DataFrame:
        who, rows = self._room.journal.rows()
        pools, seats = np.divmod(who, len(self.holders))
        rows = rows.with_columns(seat=seats) if len(seats) else rows
        return rows.filter(pools == pool).drop("proxy", strict=False)

    def _open(self, pools: Ints) -> None:
        """Make these the pools of the match."""
        if pools is self._pools or np.array_equal(pools, self._pools):
            self._pools = pools
            return
        if len(self._pools) and self._match.state is not self.state:
            for name, values in self._match.state.items():
                if values.dtype != self.state[name].dtype:  # Text may have grown wider.
                    self.state[name] = self.state[name].astype(
                        np.result_type(self.state[name], values)
                    )
                self.state[name][self._pools] = values
        whole = len(pools) == len(self.finished)
        self._match.resume(
            self.state if whole else {n: own.take(pools, axis=0) for n, own in self.state.items()}
        )
        who = self._people.take(pools, axis=0).ravel()
        self._pools, self._seating = pools, Seating(who, self._proxies[: len(who)])
        self._find_learners()

    def _find_learners(self) -> None:
        """For each learner's seat, its rows of the turn and their pools' places in the match."""
        if (seats := self._match.coded.seats) is not self._seats:
            self._seats, (self._places, self._asked) = seats, self._learners(seats)

    def _learners(self, seats: Ints) -> tuple[Ints, dict[int, tuple[Ints, Ints]]]:
        places, found = seats // len(self.holders), {}
        seats = seats - places * len(self.holders)
        for seat in self._seated:
            positions = (seats == seat).nonzero()[0]
            found[seat] = positions, places[positions]
        return places, found

    def _resolve(self) -> None:
        self._room.act(self._match, self._seating)
        step, pools = self._room.advance(self._match, self._seating), self._pools
        for seat, (positions, own) in self._asked.items():
            if len(own):
                self._seated[seat].note_answers(pools[own], step.answers[positions])
        if (told := step.told) is not None:
            same = told.seats is self._seats
            places, learners = (self._places, self._asked) if same else self._learners(told.seats)
            for learner, view in self.views.items():
                shared = ("outcome_agent_payoff",) if learner is None else ()
                for name in _PAYOFFS if view.interface.team else shared:
                    paid = told.book.numbers(name, told.lines)
                    np.add.at(view.earned, pools[places], np.where(paid == paid, paid, 0))
            for seat, (positions, own) in learners.items():
                if len(own):
                    self._seated[seat].note_outcomes(pools[own], told.book, told.lines[positions])
        self._find_learners()
        self._latest = step

    def _settle(self, agents_turn: bool) -> None:
        """Show learners what they see, and play on wherever only stand-ins must move."""
        while len(idle := self._show(agents_turn)):
            self._open(idle)
            self._resolve()
            agents_turn = self._host is not None

    def _show(self, agents_turn: bool) -> Ints:
        match, pools, turn = self._match, self._pools, self._match.coded
        if self._on_turn:
            self._on_turn(self.state)
        everywhere = False
        for seat, (positions, own) in self._asked.items():
            if agents_turn or len(own) < len(pools):
                self._seated[seat].clear(pools)
            if not agents_turn and len(own):
                self._seated[seat].show(pools[own], match.session, turn, positions)
                everywhere |= len(own) == len(pools)
        if everywhere and not self._host:
            return pools[:0]
        playing = np.zeros(len(pools), dtype=np.bool_)
        playing[self._places] = True
        if len(over := (~playing).nonzero()[0]):
            self._finish(over)
        if self._host:
            asked = playing.nonzero()[0] if agents_turn else pools[:0]
            if agents_turn or self._seated:
                self.views[None].show_hosted(pools, self._host, match.state, asked)
            playing[asked] = False
        for _, own in self._asked.values():
            playing[own] = False
        return np.asarray(pools[playing])

    def _finish(self, places: Ints) -> None:
        pools = self._pools[places]
        self.finished[pools], self.endings[pools] = True, "finished"
        if self._ending and (step := self._latest):
            for place, row in self._last_rows(step, places).items():
                self.endings[self._pools[place]] = self._ending(row) or "finished"

    def _last_rows(self, step: Step, places: Ints) -> dict[int, dict[str, Any]]:
        """Each of some pools' latest answered row, with its outcomes."""
        size, turn, first = len(self.holders), step.turn, 0
        found: dict[int, dict[str, Any]] = {}

        def read(part: CodedRows) -> list[tuple[int, int, dict[str, Any]]]:
            own = np.flatnonzero(np.isin(part.seats // size, places))
            where = own.tolist(), (part.seats[own] // size).tolist()
            return list(zip(*where, part.book.rows(part.lines[own]), strict=True))

        for part in turn.parts:
            for position, place, row in read(part):
                answer, code = step.answers[first + position], turn.option_set[first + position]
                choice = None if answer < 0 else turn.option_sets[code].labels[answer]
                found[place] = step.session.row(row) | {"choice": choice}
            first += len(part.seats)
        for _, place, row in read(step.told) if step.told else ():
            found.setdefault(place, {}).update(row)
        return found
