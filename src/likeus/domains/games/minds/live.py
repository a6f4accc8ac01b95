"""What people remember in play. It gives the contexts that a table of their rows would."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations_with_replacement, product
from typing import cast

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, put_rows, whole_rows
from likeus.core.coded import Codebook, Coded, CodedRows
from likeus.core.live import LiveSituations, PlayedTurn, Session
from likeus.core.memo import Memo, Memos
from likeus.core.options import MAX_OPTIONS, Options
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed, text_key
from likeus.domains.games.minds.experience import REMEMBERED, Contexts, Experience
from likeus.domains.games.minds.lookahead import Lookahead, look_at
from likeus.domains.games.minds.own_choice import MOST_BYTES, OwnChoice
from likeus.domains.games.minds.placing import NONE
from likeus.domains.games.minds.recall import IN_ORDER
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.game import Game

INFOSET, PEER, MEETING, OPENING, FIRST_MOMENT, LATER_MOMENT = range(6)
"""What a line says. `PEER` tells a stage's decision points apart. A moment is an information set
with its horizon, and a first one is for those who remember nothing."""
MOST_OBSERVATIONS, MOST_KIN = 200_000, 1_500
_SPAN = MAX_OPTIONS + 1
_RECENT, _OPENINGS = slice(1, 1 + REMEMBERED), slice(1 + REMEMBERED, None)


class LiveExperience(Experience):
    """All that has come up in one variant of a game, in any room."""

    def __init__(self, look: Lookahead) -> None:
        super().__init__(Rulebook())
        self.look, self.choice = look, OwnChoice(self)
        self._moments: dict[tuple[int, float, float], int] = {}
        self._listed = np.zeros((0, 3))
        self._observations = Memo(np.inf)
        self._kept = Memos(MOST_BYTES)

    def placed(self, rows: CodedRows, session: Session) -> Ints:
        compute = partial(self._place, rows.book, session)
        return rows.book.derived(self, compute, rows.lines)

    def observed(self, infosets: Ints, answers: Ints, told: CodedRows | None) -> Ints:
        keys = infosets * _SPAN + answers
        if told:
            keys += told.book.derived(_digests, partial(_digests, told.book), told.lines)
        new = partial(self._observe_new, infosets, answers, told, keys)
        return self._observations.get(keys, new)

    def contexts(self, keys: Ints) -> Contexts:
        """From each moment, whether it is with the same partners, and the observations."""
        infoset, horizon, skipped = self._listed[keys[:, 0]].T
        return Contexts(infoset.astype(np.int64), horizon, skipped, keys[:, 1] > 0, keys[:, 2:])

    def kept(
        self, kind: Hashable, observations: Ints, compute: Callable[[Ints], Floats], at: int = 0
    ) -> Floats:
        return self._kept.get(kind, observations + (at << 32), lambda new: compute(new % 2**32))

    def kin(self, keys: Ints) -> list[Ints]:
        """Every past of the same length, where there are few. One at a time they cost far more."""
        found, lengths = [], (keys[:, 2:] >= 0).sum(axis=1).tolist()
        for moment, partners, length in set(zip(*keys[:, :2].T.tolist(), lengths, strict=True)):
            met = np.flatnonzero(self.observation_infosets == self._listed[moment, 0]).tolist()
            first, rest = min(length, IN_ORDER), max(length - IN_ORDER, 0)
            if not met or len(met) ** first * math.comb(len(met) + rest - 1, rest) > MOST_KIN:
                continue
            blanks = (NONE,) * (REMEMBERED - length)
            pasts = product(product(met, repeat=first), combinations_with_replacement(met, rest))
            found += [(moment, partners, *latest, *blanks, *others) for latest, others in pasts]
        return [np.array(found)] if found else []

    def _observe_new(
        self, infosets: Ints, answers: Ints, told: CodedRows | None, keys: Ints, new: Ints
    ) -> Ints:
        order = keys.argsort()
        rows = order[keys[order].searchsorted(new)]
        self.observation_infosets = np.append(self.observation_infosets, infosets[rows])
        self.observation_answers = np.append(self.observation_answers, answers[rows])
        self._told += told.book.rows(told.lines[rows]) if told else [{}] * len(new)
        return np.arange(len(self._told) - len(new), len(self._told))

    def _place(self, book: Codebook, session: Session, lines: Ints) -> Ints:
        look, game, found = self.look, self.look.game, np.empty((len(lines), 6), dtype=np.int64)
        names = ("role", "item", "seen_target", *look.infosets.seen_columns)
        firsts, which = showing.distinct(np.column_stack([book.numbers(n, lines) for n in names]))
        rows = map(session.row, book.rows(lines[firsts]))
        infosets = [look.infosets.of_row(row, cast(Options, game.options(row))) for row in rows]
        stage = infosets[0].point.stage
        peers = [point for point in look.form.points if point.stage is stage]
        found[:, INFOSET] = np.array([self.infosets.number(look, own) for own in infosets])[which]
        found[:, PEER] = np.array([peers.index(own.point) for own in infosets])[which]
        rounds = book.numbers("round", lines)
        found[:, MEETING] = np.nan_to_num(book.numbers("episode", lines), nan=1)
        found[:, OPENING] = (rounds <= 1) | (game.matching == "stranger")
        horizon = game.rounds_ahead(rounds) * (not stage.aimed)
        # Every round has the first move, so only there does a lack of observations show a gap.
        skipped = (1 - 1 / rounds) * (stage is look.form.moving[0] and not stage.aimed)
        found[:, FIRST_MOMENT] = self._number_moments(found[:, INFOSET], horizon, skipped)
        found[:, LATER_MOMENT] = self._number_moments(found[:, INFOSET], horizon, 0 * skipped)
        return found

    def _number_moments(self, *parts: Ints | Floats) -> Ints:
        firsts, which = showing.distinct(moments := np.column_stack(parts).astype(float))
        known = self._moments
        numbers = [known.setdefault(tuple(row), len(known)) for row in moments[firsts].tolist()]
        if len(known) > len(self._listed):
            new = np.array(numbers) >= len(self._listed)
            self._listed = np.concatenate([self._listed, moments[firsts[new]]])
        return np.array(numbers)[which]


@lru_cache(maxsize=4)
def _shared(look: Lookahead) -> list[LiveExperience]:
    return [LiveExperience(look)]


@dataclass(eq=False, slots=True)
class _StageMemory:
    """What people remember of one stage, of one variant under one condition."""

    experience: LiveExperience
    peers: int
    partners: bool
    lines: NDArray[np.int32] | None
    """By person and decision point: the latest meeting, its rounds, and first rounds with anyone.
    None for aimed moves, which are many and take no account of the past."""


class Memories:
    """Of the people in one room. They take in only what is new since they were last asked."""

    def __init__(self, people: int, rulebook: Rulebook) -> None:
        self._people, self._rulebook, self._turns_read = people, rulebook, 0
        self._experiences: dict[Lookahead, LiveExperience] = {}
        self._stages: dict[tuple[Session, Codebook], _StageMemory | None] = {}
        self._by_stage: dict[tuple[object, str | None], _StageMemory] = {}
        self._pending: list[tuple[_StageMemory, Ints, Ints, Ints]] = []
        """Moves of rounds that have yet to bring anything: who, their placed lines, and answers."""
        self._told = np.full(people, NONE)

    def contexts(self, situations: LiveSituations) -> tuple[LiveExperience, Ints, Ints]:
        """Each situation's information set, and its key for `LiveExperience.contexts`."""
        rows, session, who = situations.coded, situations.session, situations.seats
        assert rows is not None
        assert who is not None
        memory = self._memory(session, rows)
        assert memory is not None
        placed = memory.experience.placed(rows, session)
        keys = np.empty((len(who), 2 + REMEMBERED), dtype=np.int64)
        if memory.lines is None:
            keys[:, 0], keys[:, 1], keys[:, 2:] = placed[:, FIRST_MOMENT], 0, NONE
            return memory.experience, placed[:, INFOSET], keys
        for played in situations.played[self._turns_read :]:
            self._read(played)
        self._turns_read = len(situations.played)
        lines = memory.lines.take(_slots(memory, who, placed), axis=0)
        if session.episodes_before:
            placed[:, MEETING] += session.episodes_before
        same = lines[:, 0] == placed[:, MEETING]
        if memory.partners and same.item(same.argmin()):
            keys[:, 2:], keys[:, 1], keys[:, 0] = lines[:, _RECENT], 1, placed[:, LATER_MOMENT]
        else:
            keys[:, 1] = same = same & memory.partners
            keys[:, 2:] = np.where(same[:, None], lines[:, _RECENT], lines[:, _OPENINGS])
            keys[:, 0] = np.where(keys[:, 2] < 0, placed[:, FIRST_MOMENT], placed[:, LATER_MOMENT])
        keys[:, 2 + IN_ORDER :].sort()  # So that far fewer contexts differ.
        return memory.experience, placed[:, INFOSET], keys

    def _memory(self, session: Session, rows: CodedRows) -> _StageMemory | None:
        if (session, rows.book) not in self._stages:
            ours = rows.book.own and isinstance(session.task, Game)
            self._stages[session, rows.book] = self._find(session, rows) if ours else None
        return self._stages[session, rows.book]

    def _find(self, session: Session, rows: CodedRows) -> _StageMemory:
        game = self._rulebook.variant(session.row(rows.book.rows(rows.lines[:1])[0]))
        assert isinstance(game, Game)
        if (look := look_at(game.form)) not in self._experiences:
            if len((shared := _shared(look))[0].observation_answers) > MOST_OBSERVATIONS:
                shared[0] = LiveExperience(look)
            self._experiences[look] = shared[0]
        experience = self._experiences[look]
        number = experience.placed(rows, session)[0, INFOSET]
        stage = experience.infosets.listed[number][1].point.stage
        # Habit must not carry an answer into another condition, or it would undo the effect.
        if (key := (stage, session.condition)) not in self._by_stage:
            peers, lines = sum(point.stage is stage for point in look.form.points), None
            if not stage.aimed:
                lines = np.full((self._people * peers, 1 + 2 * REMEMBERED), NONE, dtype=np.int32)
            self._by_stage[key] = _StageMemory(experience, peers, game.matching == "partner", lines)
        return self._by_stage[key]

    def _read(self, played: PlayedTurn) -> None:
        session, told, first = played.session, played.outcomes, 0
        for rows in played.turn.parts:
            answers, first = played.answers[first:][: len(rows.seats)], first + len(rows.seats)
            memory = self._memory(session, rows)
            if memory is None or memory.lines is None:
                continue
            if len(answers) and answers.item(answers.argmin()) < 0:
                rows, answers = rows.take(answers >= 0), answers[answers >= 0]
            who, placed = played.who[rows.seats], memory.experience.placed(rows, session)
            if session.episodes_before:
                placed[:, MEETING] += session.episodes_before
            if told and told.seats is rows.seats and not self._pending:
                _remember(memory, who, placed, answers, told)
            elif len(memory.experience.look.form.moving) > 1:
                self._pending.append((memory, who, placed, answers))
            else:
                # Only the last line of a list brings anything, and the others need not wait for it.
                for each in self._settled([(memory, who, placed, answers)], played):
                    _remember(*each, None)
        self._pending = self._settled(self._pending, played)

    def _settled(
        self, moves: list[tuple[_StageMemory, Ints, Ints, Ints]], played: PlayedTurn
    ) -> list[tuple[_StageMemory, Ints, Ints, Ints]]:
        """Remember the moves whose rounds have now ended, and give the rest."""
        if not (moves and (told := played.outcomes)):
            return moves
        people, rest = played.who[told.seats], []
        self._told[people] = np.arange(len(people))
        for memory, who, placed, answers in moves:
            over = self._told[who] >= 0
            news = told.take(self._told[who[over]])
            _remember(memory, who[over], placed[over], answers[over], news)
            if not over.all():
                rest.append((memory, who[~over], placed[~over], answers[~over]))
        self._told[people] = NONE
        return rest


def _remember(
    memory: _StageMemory, who: Ints, placed: Ints, answers: Ints, told: CodedRows | None
) -> None:
    if not len(who):
        return
    assert memory.lines is not None
    slots = _slots(memory, who, placed)
    lines = memory.lines.take(slots, axis=0)
    observations = memory.experience.observed(placed[:, INFOSET], answers, told)
    # Rows are moved far faster as single items.
    whole_rows(lines[:, 2 : 1 + REMEMBERED])[:] = whole_rows(lines[:, 1:REMEMBERED]).copy()
    lines[:, 1] = observations
    if len(new := (lines[:, 0] != placed[:, MEETING]).nonzero()[0]):
        lines[new, 0], lines[new, 2 : 1 + REMEMBERED] = placed[new, MEETING], NONE
    if len(first := placed[:, OPENING].nonzero()[0]):
        lines[first, 2 + REMEMBERED :] = lines[first, 1 + REMEMBERED : -1]
        lines[first, 1 + REMEMBERED] = observations[first]
    put_rows(memory.lines, slots, lines)


def _slots(memory: _StageMemory, who: Ints, placed: Ints) -> Ints:
    return who * memory.peers + placed[:, PEER] if memory.peers > 1 else who


def _digests(book: Codebook, lines: Ints) -> Ints:
    """Equal for equal outcomes in any codebook, and 0 where nothing is told."""
    total = np.zeros(len(lines), dtype=np.uint64)
    for name in book.names:
        if isinstance(column := book.column(name, lines), Coded):
            column = column.looked_up(lambda label: text_key(label) >> 11)
        total += keyed(name, (column + 0.0).view(np.uint64)) * (column == column)
    return total.view(np.int64)
