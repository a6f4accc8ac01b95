"""Moving games on, and asking programs for their moves. Nothing here touches the database.

Games of one part are pools of one `Match`, so a busy lab pays for a turn once, not once a game.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.page import Result
from likeus.core.questionnaire import Questionnaire
from likeus.core.seeding import keyed
from likeus.core.task import State
from likeus.engine.play.match import Match
from likeus.files import archive
from likeus.lab.plan import Conversation, Part, Plan
from likeus.lab.prompts import asking, payoffs_for, prompt_for
from likeus.lab.store import Row
from likeus.lab.surveys import survey_prompt

Facts = dict[str, Any]
"""A row of the decisions table, without its empty cells."""


@dataclass(frozen=True)
class SeatMove:
    id: int
    facts: Facts
    choice: str | None = None
    notes: Facts = field(default_factory=dict)
    open: bool = True
    """Whether it belongs to the turn that is being resolved."""


@dataclass(frozen=True)
class ReadyGame:
    """A game in which every seat has answered, or which has yet to begin and has no state."""

    id: int
    state: bytes | None
    latest: dict[int, SeatMove]
    """Each seat's latest move."""
    people: frozenset[int]
    """The seats that people hold, which need wording."""
    recent: dict[int, list[Facts]] = field(default_factory=dict)
    """For those seats, the rows since the last payoff."""


@dataclass
class Progress:
    state: bytes | None = None
    learned: dict[int, Facts] = field(default_factory=dict)
    """By move: its row with the new outcomes."""
    results: dict[int, Result] = field(default_factory=dict)
    """By seat: what its person is told."""
    paid: dict[int, float] = field(default_factory=dict)
    """By seat. A seat can be paid in a round that ended before it moved."""
    turn: dict[int, tuple[Facts, dict[str, Any] | None]] = field(default_factory=dict)
    """By seat: the row and the prompt of its next move. Empty once the game is over."""


@dataclass(frozen=True)
class Asked:
    """A program's seat that must move."""

    move: int
    game: int
    seat: int
    rows: list[Facts]
    """The seat's earlier answers, whoever gave them, and last the row to answer."""


def advance(plan: Plan, part: Part, games: Sequence[ReadyGame]) -> list[Progress]:
    """The games must all have begun, or all have yet to."""
    if part.conversation is not None:
        return [_converse(part.conversation, game) for game in games]
    size, progress = len(part.holders), [Progress() for _ in games]
    if games[0].state is None:
        numbers = np.array([game.id for game in games])
        keys = keyed(plan.seed, "pool", numbers)
        match = Match(
            part.task, state=part.task.enrol(keys, (numbers - 1).clip(0), plan.seed, True)
        )
    else:
        match = _answered(part, games)
        outcomes = match.advance().outcomes
        for told in () if outcomes is None else outcomes.iter_rows(named=True):
            pool, seat = divmod(told.pop("seat"), size)
            _learn(part, games[pool], seat, _filled(told), progress[pool])
    for position, row in enumerate(match.turn.iter_rows(named=True)):
        pool, seat = divmod(row.pop("seat"), size)
        if part.condition is not None:
            row["condition"] = part.condition
        if part.episodes_before is not None:
            row["episode"] = (row["episode"] or 1) + part.episodes_before
        options, prompt = match.option_sets[match.option_set[position]], None
        if seat in games[pool].people and isinstance(part.task, Questionnaire):
            prompt = survey_prompt(part.task, _own_state(match, pool), options)
        elif seat in games[pool].people:
            rows = round_rows(part, [*games[pool].recent.get(seat, ()), row])
            prompt = prompt_for(part.page, rows[-1], options)
            prompt["payoffs"] = payoffs_for(part.page, plan.settings.payoffs, rows, seat, {})
        progress[pool].turn[seat] = (_filled(row), prompt)
    for pool, made in enumerate(progress):
        _close_turn(match, pool, games[pool], made)
    return progress


def _own_state(match: Match, pool: int) -> State:
    return {name: array[pool : pool + 1] for name, array in match.state.items()}


def round_rows(part: Part, rows: Sequence[Facts]) -> list[Facts]:
    """Those in the round of the last one, as a page takes them: a part's games count from 1."""
    now = [_as_row(row) for row in rows if all(row.get(c) == rows[-1].get(c) for c in columns.TIME)]
    for row in now:
        if part.episodes_before and row["episode"]:
            row["episode"] -= part.episodes_before
    return now


def _learn(part: Part, game: ReadyGame, seat: int, told: Facts, made: Progress) -> None:
    if "outcome_payoff" in told:
        made.paid[seat] = told["outcome_payoff"]
    move, rows = game.latest.get(seat), []
    # A round in which a seat had no move must not replace the outcome of its last one.
    if move is not None and (move.open or "outcome_payoff" not in move.facts):
        made.learned[move.id] = move.facts | told
        last = made.learned[move.id] | {"choice": move.choice}
        rows = round_rows(part, [*game.recent.get(seat, [])[:-1], last])
    else:
        played = next(other.facts for other in game.latest.values() if other.open)
        (told,) = round_rows(part, [{name: played.get(name) for name in columns.TIME} | told])
    if seat in game.people and (result := part.page.result(rows, (rows or [told])[-1], seat)):
        made.results[seat] = result


def _close_turn(match: Match, pool: int, game: ReadyGame, made: Progress) -> None:
    state = _own_state(match, pool)
    if made.turn:
        plain = {n: a.astype(str) if a.dtype == object else a for n, a in state.items()}
        made.state = archive.pack(plain)
    elif isinstance(match.task, Questionnaire) and state["unread"][0] and game.latest:
        # What follows the last question, such as a debriefing, is the page at the end.
        made.results[0] = Result(state["unread"][0])


def act(plan: Plan, holder: str, asked: Sequence[Asked]) -> list[tuple[str | None, Facts]]:
    """A program's choice and notes for each seat. A seat keeps its mind from move to move."""
    standin = plan.programs[holder]
    lengths = np.array([len(seat.rows) for seat in asked])
    who = np.repeat(np.arange(len(asked)), lengths)
    games, seats = np.array([(seat.game, seat.seat) for seat in asked]).T
    keys = keyed(plan.seed, "seat", games, seats)
    rows = frame_of([row for seat in asked for row in seat.rows]).with_columns(person=who)
    traits = standin.traits(games + seats, keyed(keys, "traits"))
    if traits is not None:
        rows = rows.hstack(traits[who])
    decisions = Decisions.of(rows, standin.rulebook | plan.study.rulebook)
    players = standin.proxy.players(keyed(keys, "mind"))
    moves: list[tuple[str | None, Facts]] = [(None, {})] * len(asked)
    for positions, situations in decisions.situations():
        wanted = np.flatnonzero(np.isin(positions, np.cumsum(lengths) - 1))
        if not len(wanted):
            continue
        own = who[positions[wanted]]
        now = replace(situations.take(wanted), seats=own, keys=keyed(keys[own], lengths[own]))
        answers = players.act(now)
        for place, choice in enumerate(now.options.at(answers.chosen)):
            notes = {} if answers.notes is None else answers.notes.row(place, named=True)
            if traits is not None:
                notes |= traits.row(int(own[place]), named=True)
            moves[own[place]] = (choice, _filled(notes))
    return moves


def with_choices(moves: Sequence[Row]) -> list[Facts]:
    return [json.loads(move["facts"]) | {"choice": move["choice"]} for move in moves]


def frame_of(rows: Sequence[Facts]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def conversation_state(state: bytes) -> Any:
    return archive.unpack(state, "A saved conversation")["conversation"]


def _answered(part: Part, games: Sequence[ReadyGame]) -> Match:
    states = [archive.unpack(game.state or b"", "A saved game") for game in games]
    if hasattr(part.task, "upgraded"):
        states = [part.task.upgraded(state) for state in states]
    joined = {name: np.concatenate([state[name] for state in states]) for name in states[0]}
    match = Match(part.task, state=joined)
    chosen = np.full(match.turn.height, -1)
    for position, number in enumerate(match.turn["seat"]):
        pool, seat = divmod(number, len(part.holders))
        move = games[pool].latest[seat]
        if move.choice is not None:
            chosen[position] = match.option_sets[match.option_set[position]].index(move.choice)
        if move.choice and match.option_sets[match.option_set[position]].binned:
            typed = frame_of([{"outcome_text": move.choice}])
            part.task.hear(match.state, np.array([number]), typed)
        if move.notes:
            part.task.hear(match.state, np.array([number]), frame_of([move.notes]))
    match.answer(np.arange(len(chosen)), chosen)
    return match


def _converse(conversation: Conversation, game: ReadyGame) -> Progress:
    if game.state is None:
        state = conversation.begin()
    else:
        state = conversation.hears(conversation_state(game.state), game.latest[0].choice or "")
    progress = Progress(archive.pack({"conversation": state}))
    if (question := conversation.asks(state)) is not None:
        prompt = asking(question["text"], question.get("options"))
        if "at_most" in question:
            most = f"{'at most ' * (question['number'] < question['at_most'])}{question['at_most']}"
            prompt["when"] = f"Question {question['number']} of {most}"
        progress.turn[0] = ({}, prompt | {"optional": True})
    return progress


def _filled(row: Facts) -> Facts:
    return {name: value for name, value in row.items() if value is not None}


class _Row(dict[str, Any]):
    def __missing__(self, name: str) -> None:
        return None


def _as_row(facts: Facts) -> Facts:
    """A stored row as wording expects it, with its empty cells back."""
    return _Row(dict.fromkeys((*columns.CELL, *columns.TIME)) | facts)
