"""One task in play, for a batch of pools. It knows nothing of who holds the seats."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, Keys, groups_of
from likeus.core.errors import InputError, Origin
from likeus.core.rulebook import Rulebook
from likeus.core.task import State, Task

_WAITING = -2
_COLUMNS = (*columns.CELL, *columns.TIME, "group")
_BLANK = [pl.Series(name, [None], columns.SCHEMA[name]) for name in _COLUMNS[1:]]


@dataclass(frozen=True)
class Step:
    """A finished turn."""

    rows: pl.DataFrame
    """The turn's rows, with `choice`."""
    outcomes: pl.DataFrame | None
    """`seat` and `outcome_*`, for each seat's latest answer."""


class Match:
    """Collects a turn's answers in any order, and shows none of them until all have arrived.

    `turn` has a row for each seat that must move. Row i chooses among
    `option_sets[option_set[i]]`.
    """

    def __init__(self, task: Task, keys: Keys | None = None, state: State | None = None) -> None:
        if state is None:
            assert keys is not None
            state = task.start(keys)
        self.task, self.state = task, state
        self._rulebook = Rulebook.of([task])
        constants = {"task": task.label, **task.recorded_parameters()}
        single = pl.select(pl.lit(value).alias(name) for name, value in constants.items())
        self._defaults = {column.name: column for column in (*single, *_BLANK)}
        self._open_turn()

    @property
    def finished(self) -> bool:
        return self.turn.is_empty()

    @property
    def waiting(self) -> Ints:
        """The rows of `turn` that still lack an answer."""
        return np.flatnonzero(self._answers == _WAITING)

    @property
    def answers(self) -> Ints:
        """The turn's answers. They can be read only once all have arrived."""
        if len(self.waiting):
            raise RuntimeError("Some seats have yet to answer.")
        return self._answers

    def answer(self, positions: Ints, chosen: Ints) -> None:
        """Record an option's index, or -1 for a missing answer, for some rows of `turn`."""
        if (self._answers[positions] != _WAITING).any():
            raise InputError("This seat has already answered in this turn.")
        sizes = np.array([len(options) for options in self.option_sets])
        if ((chosen < -1) | (chosen >= sizes[self.option_set[positions]])).any():
            raise InputError("An answer is not among the options.")
        self._answers[positions] = chosen

    def advance(self) -> Step:
        """Resolve the turn and open the next."""
        answers = self.answers
        choice = self.option_sets[0].at(np.where(self.option_set == 0, answers, -1))
        for code, members in groups_of(self.option_set):
            if code:
                choice.scatter(members, self.option_sets[code].at(answers[members]))
        rows = self.turn.hstack([choice])
        outcomes = self.task.step(self.state, self.turn, answers)
        self._open_turn()
        return Step(rows, outcomes)

    def _open_turn(self) -> None:
        turn = self.task.turn(self.state)
        self._answers = np.full(turn.height, _WAITING, dtype=np.int64)
        if turn.is_empty():
            self.turn = turn
            return
        given = set(turn.columns)
        lacking = [column for name, column in self._defaults.items() if name not in given]
        turn = turn.hstack([column.new_from_index(0, turn.height) for column in lacking])
        self.turn = columns.complete(turn, [name for name in _COLUMNS if name in given])
        self.option_sets, self.option_set = self._rulebook.options(self.turn, Origin("In play"))
