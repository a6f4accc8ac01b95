"""Play, in arrays: pools of groups going through turns, rounds and episodes."""

from functools import lru_cache

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.coded import CodedRows, CodedTurn
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.task import State
from likeus.domains.games.rules.form import Form, Stage
from likeus.domains.games.rules.lines import (
    ROUND,
    WHEN,
    OptionSets,
    OutcomeLines,
    TurnLines,
    complete,
)
from likeus.domains.games.rules.mistakes import NO_MOVE
from likeus.domains.games.rules.stages import Chance

MOST_LINES = 200_000
"""A codebook with more is left to those who still read it, and a new one is begun."""


class Machine:
    """A game's `CodedRules`.

    The state holds moves only. Chance follows from the pool's key, so it is never stored.
    """

    self_contained = True

    def __init__(self, form: Form) -> None:
        self.form, self.game, self._options = form, form.game, OptionSets(form)
        self._turns = [
            TurnLines(form, stage, slots, self._options)
            for stage in form.moving
            for slots in np.arange(len(stage.players)).reshape(
                form.players - 1 if stage.aimed else 1, -1
            )
        ]
        self._outcomes = OutcomeLines(form)
        self._chance = [stage for stage in form.stages if isinstance(stage.rule, Chance)]
        # As arrays, which NumPy need not convert at each use.
        self._episodes, self._rounds = np.array(self.game.episodes), np.array(self.game.rounds)
        self._opens_itself = form.moving[0].move.when is None

    def start(self, keys: Keys) -> State:
        groups = len(self.game.seats) // self.form.players
        state: State = {
            "key": keys.copy(),
            "episode": np.ones(len(keys), dtype=np.int64),
            "round": np.ones(len(keys), dtype=np.int64),
            "move": np.zeros(len(keys), dtype=np.int64),
            "slots": np.full((len(keys), groups, self.form.moves), np.nan),
        }
        if self.form.listed:
            state["line"] = np.zeros(len(keys), dtype=np.int64)
            state["counted"] = state["slots"].copy()
        self._open(state, np.arange(len(keys)))
        return state

    def turn(self, state: State) -> CodedTurn:
        playing = (state["episode"] <= self._episodes).nonzero()[0]
        if not len(playing):
            return CodedTurn.none()
        if len(due := self._by_turn(state, playing)) == 1:
            part, codes, cells = self._asked(state, *due[0])
            return CodedTurn([part], part.seats, self._options.listed, codes, (playing, cells))
        found = [self._asked(state, turn, pools) for turn, pools in due]
        parts, offered, places = zip(*found, strict=True)
        seats, kept = np.concatenate([p.seats for p in parts]), (playing, np.concatenate(places))
        return CodedTurn(parts, seats, self._options.listed, np.concatenate(offered), kept)

    def hear(self, state: State, notes: CodedRows) -> None:
        pass

    def step(self, state: State, turn: CodedTurn, answers: Ints) -> CodedRows | None:
        """Record the moves, NaN for a missing one, and go on to the next that are due."""
        form, game, (done, cells) = self.form, self.game, turn.kept
        state["slots"].put(cells, self._options.values(turn.option_set, answers))
        if len(self._turns) > 1:
            state["move"][done] += 1
            done = self._skip(state, done)
        if form.listed:
            done = self._next_line(state, done, form.listed)
        if not len(done):
            return None
        if self._outcomes.book.size > MOST_LINES:
            self._outcomes = OutcomeLines(form)
        outcomes, seats = self._outcomes, turn.seats
        lines = outcomes.after(self._so_far(state, done, len(form.stages))).ravel()
        if len(self._turns) > 1 or len(seats) != len(lines) or state["slots"].shape[1] > 1:
            seats = self.seating(state)[done].ravel()
        where = _index(state, done)
        rounds = state["round"][where]
        goes_on = rounds < self._rounds
        if game.continuation:
            goes_on |= uniform(self._now(state, done)) < game.continuation
        if not goes_on.item(goes_on.argmin()):
            state["episode"][where] += ~goes_on
            rounds = rounds * goes_on
        state["round"][where] = rounds + 1
        self._open(state, done)
        return CodedRows(seats, outcomes.book, lines)

    def seating(self, state: State) -> Ints:
        """The seat at each place of each group. People keep their role and change groups."""
        pools, groups, _ = state["slots"].shape
        seats = np.arange(pools * groups * self.form.players).reshape(pools, groups, -1)
        if groups == 1:
            return seats
        stranger = self.game.matching == "stranger"
        meeting = keyed(state["key"], state["episode"], state["round"] * stranger)
        lots = keyed(meeting[:, None, None], "lot", seats[0])
        return np.take_along_axis(seats, lots.argsort(axis=1), axis=1)

    def _by_turn(self, state: State, pools: Ints) -> list[tuple[int, Ints]]:
        if len(self._turns) == 1:
            return [(0, pools)]
        return [(turn, pools[members]) for turn, members in groups_of(state["move"][pools])]

    def _asked(self, state: State, turn: int, pools: Ints) -> tuple[CodedRows, Ints, Ints]:
        """The moves that are due, their options, and their places in the flattened `slots`."""
        own, groups = self._turns[turn], state["slots"].shape[1]
        if own.book.size > MOST_LINES:
            own = self._turns[turn] = TurnLines(self.form, own.stage, own.slots, self._options)
        found = self._lines(state, own, pools).ravel()
        lines, codes = found[::2], found[1::2]
        rows = (pools[:, None] * groups + np.arange(groups)).ravel() if groups > 1 else pools
        seats, cells = own.places(rows)
        if groups > 1 or own.stage.move.when is not None or turn:
            seats = self.seating(state).ravel()[seats] if groups > 1 else seats
            due = (lines >= 0).nonzero()[0]
            due = due[seats[due].argsort()] if groups > 1 else due
            seats, lines, codes, cells = seats[due], lines[due], codes[due], cells[due]
        return CodedRows(seats, own.book, lines), codes, cells

    def _lines(self, state: State, turn: TurnLines, pools: Ints) -> Ints:
        groups = state["slots"].shape[1]
        if turn.opens and groups == 1:
            # Nothing has happened yet in the round, so one number tells positions apart.
            where = _index(state, pools)
            return turn.at_times(state["episode"][where], state["round"][where])
        positions: Floats = np.zeros((len(pools), groups, ROUND + self.form.width))
        for column, name in enumerate(WHEN):
            if name in state:
                positions[:, :, column] = state[name][pools][:, None]
        if groups > 1:
            positions[:, :, ROUND - 1] = np.arange(groups)
        positions = positions.reshape(len(pools) * groups, -1)
        positions[:, ROUND:] = self._so_far(state, pools, turn.stage.index)
        return turn.at(positions)

    def _open(self, state: State, pools: Ints) -> None:
        where = _index(state, pools)
        state["move"][where], state["slots"][where] = 0, np.nan
        if self._opens_itself:
            return
        if len(self._skip(state, pools[state["episode"][pools] <= self.game.episodes])):
            raise self.form.mistake(NO_MOVE)

    def _next_line(self, state: State, pools: Ints, listed: Stage) -> Ints:
        """Keep the moves of the line that counts. Gives the pools that have ended the list."""
        odds = self.form.odds(self.form.blank(1), listed)
        drawn = pick(odds, uniform(keyed(self._luck(state, pools), listed.name, 0)))
        counts = drawn.reshape(-1, state["slots"].shape[1]) == state["line"][pools, None]
        kept = np.where(counts[:, :, None], state["slots"][pools], state["counted"][pools])
        state["counted"][pools] = kept
        state["line"][pools] = (state["line"][pools] + 1) % len(listed.outcomes)
        last = state["line"][pools] == 0
        state["slots"][pools[last]] = kept[last]
        self._open(state, pools[~last])
        return np.asarray(pools[last])

    def _skip(self, state: State, pools: Ints) -> Ints:
        """Pass over turns in which nobody moves. Gives the pools that have none left."""
        waiting = pools
        while len(waiting := waiting[state["move"][waiting] < len(self._turns)]):
            idle = []
            for turn, some in self._by_turn(state, waiting):
                lines = self._lines(state, self._turns[turn], some)[:, :, 0]
                idle.append(some[(lines < 0).reshape(len(some), -1).all(axis=1)])
            waiting = np.concatenate(idle)
            state["move"][waiting] += 1
        return np.asarray(pools[state["move"][pools] == len(self._turns)])

    def _now(self, state: State, pools: Ints) -> Keys:
        return keyed(state["key"][pools], state["episode"][pools], state["round"][pools])

    def _luck(self, state: State, pools: Ints) -> Keys:
        groups = np.arange(state["slots"].shape[1])
        return keyed(self._now(state, pools)[:, None], "luck", groups).ravel()

    def _so_far(self, state: State, pools: Ints, stages: int) -> Floats:
        """Each group's round, with the chance of its first stages. A missing answer stops it."""
        form, groups = self.form, state["slots"].shape[1]
        moves = state["slots"].take(pools, axis=0).reshape(-1, form.moves)
        if not self._chance:
            return moves
        rounds, whole, checked = form.blank(len(moves)), np.ones(len(moves), dtype=np.bool_), 0
        rounds[:, : form.moves] = moves
        for stage in (stage for stage in self._chance if stage.index < stages):
            complete(form, rounds, form.stages[checked : stage.index], whole)
            checked = stage.index
            if not whole.any():
                break
            if stage is form.listed and stages < len(form.stages):
                rounds[:, stage.first] = stage.outcomes.values[state["line"][pools]].repeat(groups)
                continue
            luck, odds = self._luck(state, pools)[whole], form.odds(rounds[whole], stage)
            for slot in range(len(stage.players)):
                drawn = pick(odds, uniform(keyed(luck, stage.name, slot)))
                rounds[whole, stage.first + slot] = stage.outcomes.values[drawn]
        return rounds


def _index(state: State, pools: Ints) -> Ints | slice:
    """Distinct pools in ascending order. A slice of them all is far quicker than their numbers."""
    return slice(None) if len(pools) == len(state["key"]) else pools


machine_of = lru_cache(maxsize=16)(Machine)
