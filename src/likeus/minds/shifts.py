"""Minds as a row's condition, traits and seen values shift them, for any model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.coded import Coded
from likeus.core.history import History
from likeus.core.live import is_coded
from likeus.core.memo import MOST_BYTES, Memos
from likeus.core.minds import Act, Chances, MindModel, Steps
from likeus.core.situations import Situations
from likeus.minds.effects.effect import Effect, Shift, shifts_at, shifts_of, steps_of

_Shifts = tuple[list[Shift], Ints]
"""The distinct shifts of some rows, and which one each row has."""


def read(
    model: MindModel, effects: tuple[Effect, ...], history: History, situations: Situations | None
) -> Callable[[Floats], Steps]:
    """`model.read`, with the effects."""
    steps_of = model.read(history, situations)
    if not effects:
        return steps_of
    none: _Shifts = [], np.zeros(0, dtype=np.int64)
    past = history.derived(effects, lambda: shifts_of(effects, history.rows)) if history else none
    now = shifts_of(effects, situations.rows) if situations else none
    return partial(_ShiftedSteps, model, steps_of, past, now)


def in_play(model: MindModel, effects: tuple[Effect, ...], people: int) -> Act:
    """`model.actor`, with the effects."""
    act, memos = model.actor(people), Memos(MOST_BYTES)
    latest: deque[_ShiftedMinds] = deque(maxlen=4)

    def shifted(situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        shifts, shift_of = shifts_at(effects, _steps_in_play(effects, situations, memos))
        if not any(shift.scores.any() for shift in shifts):
            return act(situations, minds, mind_of_row)
        added = np.array([shift.scores for shift in shifts])
        wanted = mind_of_row * len(shifts) + shift_of
        # A model keeps what it has worked out for a set of minds, so the same set is given again.
        if not (found := next((own for own in latest if own.holds(minds, added, wanted)), None)):
            pairs = np.unique(wanted)
            mind, shift = np.divmod(pairs, len(shifts))
            moved = model.values(model.scores(minds[mind]) + added[shift])
            latest.appendleft(found := _ShiftedMinds(minds, added, pairs, moved))
        result = act(situations, found.moved, found.pairs.searchsorted(wanted))
        for number, alike in groups_of(shift_of):
            result[alike] = shifts[number].slid(result[alike])
        return result

    return shifted if effects else act


class _ShiftedMinds(NamedTuple):
    minds: Floats
    added: Floats
    pairs: Ints
    """Of a mind and a shift, ascending, with one for each of `moved`."""
    moved: Floats

    def holds(self, minds: Floats, added: Floats, pairs: Ints) -> bool:
        alike = self.minds is minds and np.array_equal(self.added, added)
        return alike and bool(np.isin(pairs, self.pairs).all())


def _steps_in_play(effects: tuple[Effect, ...], situations: Situations, memos: Memos) -> Floats:
    """A table is made only for a turn that holds something new to the effects."""
    if not is_coded(situations):
        return steps_of(effects, situations.rows)
    assert situations.coded is not None
    assert situations.seats is not None
    (_, book, lines), traits = situations.coded, situations.session.traits
    read = set().union(*(effect.columns for effect in effects))
    personal = traits is not None and not read.isdisjoint(traits.columns)
    given = {name: book.column(name, lines) for name in book.names if name in read}
    labels = tuple((name, *getattr(column, "labels", ())) for name, column in given.items())
    numbers = (column.places if isinstance(column, Coded) else column for column in given.values())
    keys = np.column_stack([situations.seats * float(personal), *numbers])

    def compute(new: Floats) -> Floats:
        places = {key.tobytes(): place for place, key in enumerate(keys)}
        return steps_of(effects, situations.rows[[places[key.tobytes()] for key in new]])

    return memos.get((situations.session, labels), keys, compute)


class _ShiftedSteps(Steps):
    """One set of minds for each shift."""

    def __init__(
        self,
        model: MindModel,
        steps_of: Callable[[Floats], Steps],
        past: _Shifts,
        now: _Shifts,
        minds: Floats,
    ) -> None:
        scores = model.scores(minds)

        @cache
        def under(added: tuple[float, ...]) -> Steps:
            return steps_of(model.values(scores + added) if any(added) else minds)

        self._under, self._past, self._now = under, past, now

    def observe(self, rows: Ints) -> Iterator[Chances]:
        return self._by_shift(self._past, rows, lambda steps: steps.observe)

    def foresee(self, places: Ints) -> Iterator[Chances]:
        return self._by_shift(self._now, places, lambda steps: steps.foresee)

    def _by_shift(
        self,
        shifts: _Shifts,
        moments: Ints,
        method: Callable[[Steps], Callable[[Ints], Iterable[Chances]]],
    ) -> Iterator[Chances]:
        for number, alike in groups_of(shifts[1][moments]):
            shift = shifts[0][number]
            for part in method(self._under(tuple(shift.scores)))(moments[alike]):
                yield part._replace(places=alike[part.places], table=shift.slid(part.table))
