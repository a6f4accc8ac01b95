"""One task in play, for a batch of pools. It knows nothing of who holds the seats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, Keys, groups_of
from likeus.core.coded import CodedRows, CodedRules, CodedTurn
from likeus.core.errors import InputError, Origin
from likeus.core.live import Session
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.task import State, Task

WAITING = -2


@dataclass(eq=False)
class Step:
    """A finished turn. Its tables are made on request."""

    session: Session
    turn: CodedTurn
    answers: Ints
    told: CodedRows | None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The turn's rows, with `choice`."""
        choice = labels_at(self.answers, self.turn.option_set, self.turn.option_sets)
        return self.session.table(self.turn.table()).hstack([choice])

    @cached_property
    def outcomes(self) -> pl.DataFrame | None:
        """`seat` and `outcome_*`, for each seat's latest answer."""
        return self.told and self.told.table()


class Match:
    """Collects a turn's answers in any order, and shows none of them until all have arrived.

    `turn` has a row for each seat that must move. Row i chooses among
    `option_sets[option_set[i]]`. `coded` is the same turn without a table.
    """

    def __init__(
        self, task: Task, keys: Keys | None = None, state: State | None = None, opened: bool = True
    ) -> None:
        """One that is not `opened` waits for `resume`."""
        if state is None:
            assert keys is not None
            state = task.start(keys)
        self.task, self.session = task, Session(task)
        self.rules: CodedRules = getattr(task, "coded", None) or _TableRules(self.session)
        if opened:
            self.resume(state)

    def resume(self, state: State) -> None:
        """Go on from any state of the task."""
        self.state, self.coded = state, self.rules.turn(state)
        self.given = np.empty(len(self.coded.seats), dtype=np.int64)
        """The answers so far, with `WAITING` for the rest. Those written here are not checked."""
        self.given.fill(WAITING)
        self._table: pl.DataFrame | None = None

    @property
    def turn(self) -> pl.DataFrame:
        if self._table is None:
            table = self.coded.table()
            self._table = table if self.finished else self.session.table(table)
        return self._table

    @property
    def option_sets(self) -> list[Options]:
        return self.coded.option_sets

    @property
    def option_set(self) -> Ints:
        return self.coded.option_set

    @property
    def finished(self) -> bool:
        return not self.coded.parts

    @property
    def waiting(self) -> Ints:
        """The rows of `turn` that still lack an answer."""
        return np.flatnonzero(self.given == WAITING)

    @property
    def answers(self) -> Ints:
        """The turn's answers. They can be read only once all have arrived."""
        if len(self.given) and self.given.item(self.given.argmin()) == WAITING:
            raise RuntimeError("Some seats have yet to answer.")
        return self.given

    def answer(self, positions: Ints, chosen: Ints) -> None:
        """Record an option's index, or -1 for a missing answer, for some rows of `turn`."""
        if (self.given[positions] != WAITING).any():
            raise InputError("This seat has already answered in this turn.")
        for code, members in groups_of(self.option_set[positions]):
            check_answers(chosen[members], self.option_sets[code])
        self.given[positions] = chosen

    def advance(self) -> Step:
        """Resolve the turn and open the next."""
        turn, answers = self.coded, self.answers
        told = self.rules.step(self.state, turn, answers)
        self.resume(self.state)
        return Step(self.session, turn, answers, told)


def check_answers(chosen: Ints, options: Options) -> None:
    if chosen.item(chosen.argmin()) < -1 or chosen.item(chosen.argmax()) >= len(options):
        raise InputError("An answer is not among the options.")


def labels_at(answers: Ints, option_set: Ints, option_sets: list[Options]) -> pl.Series:
    """The column `choice`."""
    used = np.flatnonzero(np.bincount(option_set))
    if len(used) == 1:
        return option_sets[int(used[0])].at(answers)
    labels = [label for code in used for label in (None, *option_sets[code].labels)]
    sizes = np.array([len(option_sets[code]) + 1 for code in used])
    starts = (sizes.cumsum() - sizes)[used.searchsorted(option_set)]
    return pl.Series("choice", labels, pl.String).gather(starts + answers + 1)


class _TableRules:
    """The coded rules of a task that has none, and makes tables itself."""

    self_contained = False

    def __init__(self, session: Session) -> None:
        self._session, self._task = session, session.task
        self._rulebook = Rulebook.of([session.task])

    def turn(self, state: State) -> CodedTurn:
        if (table := self._task.turn(state)).is_empty():
            return CodedTurn.none()
        part = CodedRows.of(table := self._session.table(table))
        return CodedTurn(
            [part], part.seats, *self._rulebook.options(table, Origin("In play")), table
        )

    def hear(self, state: State, notes: CodedRows) -> None:
        self._task.hear(state, notes.seats, notes.book.table(notes.lines))

    def step(self, state: State, turn: CodedTurn, answers: Ints) -> CodedRows | None:
        outcomes = self._task.step(state, turn.kept, answers)
        return None if outcomes is None or outcomes.is_empty() else CodedRows.of(outcomes)
