"""Fixed strategies for the repeated games. The first option is the cooperative one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.coded import Coded, CodedRows
from likeus.core.errors import InputError
from likeus.core.live import LiveSituations, PlayedTurn, Session, is_coded
from likeus.core.options import Options
from likeus.core.proxy import Proxy
from likeus.core.situations import Situations

_MEETING = ("task", "condition", "episode")


@dataclass(frozen=True)
class _PartnerMoves:
    """For each situation, the partner's moves so far in this episode."""

    latest: Ints
    """The last one; -1 if there is none."""
    ever_second: Ints


class _Watch:
    """The same for the people in a room, from each turn as it is played."""

    def __init__(self, people: int, options: Options) -> None:
        self._options, self._turns_read = options, 0
        self._meeting, self._latest, self._worst = np.full((3, people), -1)
        self._unpaid = np.zeros(people, dtype=np.bool_)
        self._places: dict[tuple[str, str | None], int] = {}

    @classmethod
    def of(cls, situations: LiveSituations) -> "_Watch":
        session, key = situations.session, (cls, situations.options)
        if key not in session.room:
            session.room[key] = cls(session.people, situations.options)
        watch: _Watch = session.room[key]
        return watch

    def moves(self, situations: LiveSituations) -> _PartnerMoves:
        for played in situations.played[self._turns_read :]:
            self._read(played)
        self._turns_read, who = len(situations.played), situations.seats
        assert situations.coded is not None
        same = self._meeting[who] == self._meetings(situations.session, situations.coded)
        latest, worst = (np.where(same, own[who], -1) for own in (self._latest, self._worst))
        return _PartnerMoves(latest, (worst == 1).astype(np.int64))

    def _read(self, played: PlayedTurn) -> None:
        answered, who = played.answers >= 0, played.who[played.turn.seats]
        meetings = np.concatenate([self._meetings(played.session, p) for p in played.turn.parts])
        self._unpaid[who] = answered
        who, meetings = who[answered], meetings[answered]
        self._worst[who[self._meeting[who] != meetings]] = -1
        self._meeting[who], self._latest[who] = meetings, -1
        if told := played.outcomes:
            seats, book, lines = told.take(self._unpaid[played.who[told.seats]])
            who, moves = played.who[seats], book.column("outcome_other_choice", lines)
            if isinstance(moves, Coded):
                self._latest[who] = moves.looked_up(self._options.index, -1)
            self._worst[who] = np.maximum(self._worst[who], self._latest[who])
            self._unpaid[who] = False

    def _meetings(self, session: Session, rows: CodedRows) -> Ints:
        place = self._places.setdefault((session.task.label, session.condition), len(self._places))
        episodes = np.fmax(rows.book.numbers("episode", rows.lines), 1).astype(np.int64)
        return (place << 32) + episodes + (session.episodes_before or 0)


def _partner_moves(situations: Situations) -> _PartnerMoves:
    if len(situations.options) != 2:
        raise InputError(f"This strategy needs a game of two moves, not '{situations.task.label}'.")
    if is_coded(situations):
        return _Watch.of(situations).moves(situations)
    history = situations.past.history
    told = history.rows.get_column("outcome_other_choice", default=None)
    moves = np.full(len(history), -1) if told is None else situations.options.find(told)
    rows = history.rows.select(_MEETING).with_columns(who=history.who, move=moves)
    running = rows.with_columns(worst=pl.col("move").cum_max().over("who", *_MEETING))
    last = situations.past.latest(running)
    same = np.all([last[c].eq_missing(situations.rows[c]).to_numpy() for c in _MEETING], axis=0)
    latest, worst = (np.where(same, last[c].fill_null(-1), -1) for c in ("move", "worst"))
    return _PartnerMoves(latest, (worst == 1).astype(np.int64))


class TitForTat(Proxy):
    """Cooperates first, then repeats the partner's last move (Axelrod 1984)."""

    kind = "tit-for-tat"
    scripted = True

    def predict(self, situations: Situations) -> Floats:
        return np.eye(2)[np.maximum(_partner_moves(situations).latest, 0)]


class Grim(Proxy):
    """Cooperates until the partner defects once, and never again in that episode."""

    kind = "grim"
    scripted = True

    def predict(self, situations: Situations) -> Floats:
        return np.eye(2)[_partner_moves(situations).ever_second]
