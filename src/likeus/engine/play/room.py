"""A batch of people, the proxies that play them, and the tasks that they go through."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, Keys, groups_of
from likeus.core.coded import CodedRows
from likeus.core.live import LiveSituations, PlayedTurn, Session
from likeus.core.proxy import Players, Proxy
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed, keyed_further
from likeus.engine.play.journal import Journal
from likeus.engine.play.match import WAITING, Match, Step, check_answers
from likeus.engine.play.open_answers import answers_of


@dataclass(frozen=True)
class Seating:
    """Who sits where in a match. Both arrays have one entry for each seat of each pool."""

    who: Ints
    proxy: Ints
    """An index into the room's proxies; -1 where someone outside the room answers.

    Changing an entry between turns hands the seat over.
    """
    condition: str | None = None
    episodes_before: int | None = None
    """How many episodes of this task the people have played under earlier conditions."""


class Room:
    """People are numbered from 0, one for each key. The journal is all that they remember."""

    def __init__(
        self,
        proxies: Sequence[Proxy],
        keys: Keys,
        rulebook: Rulebook,
        traits: pl.DataFrame | None = None,
    ) -> None:
        self.journal = Journal(len(keys), rulebook)
        minds = keyed(keys, "mind")
        self._players: list[Players] = [proxy.players(minds) for proxy in proxies]
        self._observers = [
            place
            for place, players in enumerate(self._players)
            if type(players).observe is not Players.observe
        ]
        self._keys, self._traits = keyed(keys), traits
        self._sessions: dict[tuple[int, str | None, int | None], Session] = {}
        self._kept: dict[object, object] = {}
        self._notes: list[CodedRows] = []

    def play(self, match: Match, seating: Seating) -> None:
        """Play a match to its end."""
        self.journal.start_afresh(seating.who)
        while not match.finished:
            self.act(match, seating)
            self.advance(match, seating)

    def act(self, match: Match, seating: Seating) -> None:
        """Answer for every waiting seat that a proxy holds."""
        turn, journal, session = match.coded, self.journal, self._session(match, seating)
        holders, kinds, first = seating.proxy[turn.seats], len(turn.option_sets), 0
        due = (holders >= 0) & (match.given == WAITING)
        for part in turn.parts:
            waiting = due[first : first + len(part.seats)].nonzero()[0]
            groups = [(0, waiting)] if len(waiting) else []
            if kinds > 1 or len(self._players) > 1:
                codes = (holders * kinds + turn.option_set)[first:][waiting]
                groups = [(code, waiting[members]) for code, members in groups_of(codes)]
            for code, positions in groups:
                rows = part.take(positions)
                who, options = seating.who[rows.seats], turn.option_sets[code % kinds]
                situations = LiveSituations.of(
                    rows,
                    session,
                    journal.played,
                    options,
                    journal.rulebook,
                    partial(journal.past, who),
                    seats=who,
                    keys=keyed_further(self._keys[who], journal.steps[who]),
                )
                answers = answers_of(self._players[code // kinds], situations)
                check_answers(answers.chosen, options)
                match.given[first:][positions] = answers.chosen
                if (book := answers.coded_notes) is not None:
                    self._notes.append(CodedRows(rows.seats, book, np.arange(book.size)))
                    match.rules.hear(match.state, self._notes[-1])
            first += len(part.seats)

    def advance(self, match: Match, seating: Seating) -> Step:
        """Resolve a turn that every seat has answered, and let people learn what happened."""
        step, notes, self._notes = match.advance(), self._notes, []
        turn, told, session = step.turn, step.told, self._session(match, seating)
        proxies = seating.proxy[turn.seats]
        self.journal.record(
            PlayedTurn(session, seating.who, turn, step.answers, proxies, notes, told)
        )
        for proxy in self._observers:
            if told and len((own := told.take(seating.proxy[told.seats] == proxy)).seats):
                self._players[proxy].observe(seating.who[own.seats], own.book.table(own.lines))
        return step

    def _session(self, match: Match, seating: Seating) -> Session:
        key = id(match.task), seating.condition, seating.episodes_before
        if (session := self._sessions.get(key)) is None:
            session = self._sessions[key] = Session(
                match.task, *key[1:], traits=self._traits, people=len(self._keys), room=self._kept
            )
        return session
