"""The games' minds, as the population sees them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numba import njit

from likeus.core.arrays import Floats, Ints, groups_of, spans
from likeus.core.history import History
from likeus.core.minds import Actor, LogLikelihood, MindModel, Shift, Shifts
from likeus.core.situations import Situations
from likeus.domains.games.minds.blocks import Block, blocks
from likeus.domains.games.minds.choice import PARAMETERS, Weights, chances
from likeus.domains.games.minds.cues import Singles
from likeus.domains.games.minds.reading import Contexts, Diary, Memory, Reading

CELLS_AT_ONCE = 500_000
"""Options times minds in one step, few enough to stay in the processor's cache."""
ROWS_AT_ONCE = 4_096
_UNMOVED = Shift(np.zeros(len(PARAMETERS)))


@dataclass(frozen=True, eq=False)
class GameMinds(MindModel):
    name = "games"
    parameters = PARAMETERS
    shipped = Path(__file__).with_name("population.likeus")
    left_out = Path(__file__).with_name("left_out.json")

    shifts: dict[str, Floats] = field(default_factory=dict)
    """For a game or move that people were seen in, what it adds to every mind's standard scores."""
    pools: dict[str, Floats] = field(default_factory=dict)
    """Likewise for the people of a data set who differed from the rest."""
    by_row: Shifts | None = None

    def likelihood(self, history: History, people: Ints) -> LogLikelihood:
        reading = Reading.of(history)
        starts, stops = (reading.who.searchsorted(people, side) for side in ("left", "right"))
        rows, owners = spans(starts, stops), np.repeat(np.arange(len(people)), stops - starts)
        return lambda minds: _Cast(self, minds).evidence(history, rows, owners, len(people))

    def predict(self, situations: Situations, minds: Floats, weights: Floats) -> Floats:
        past, cast = situations.past, _Cast(self, minds)
        reading = Reading.of(past.history)
        asked, (shifts, shift_of) = reading.place(situations), self.shifts_of(situations.rows)
        twins = np.empty((len(situations), len(situations.options)))
        prior = np.log(np.maximum(weights, 1e-300))
        for some in _by_person(past.start, past.stop):
            starts, stops = reading.before(past.start[some]), reading.before(past.stop[some])
            shares = prior + cast.evidence_before(past.history, starts, stops)
            shares = np.exp(shares - shares.max(axis=1, keepdims=True)).astype(np.float32)
            for shift, alike in groups_of(shift_of[some]):
                contexts = reading.contexts(asked.take(some[alike]), starts[alike], stops[alike])
                for rows, local, each in cast.chances(reading, *contexts, shifts[shift]):
                    twins[some[alike[rows]]] = _blend(each, local, shares, alike[rows])
        return np.asarray(twins / twins.sum(axis=1, keepdims=True))

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        past, reading = situations.past, Reading.of(situations.past.history)
        starts, stops = reading.before(past.start), reading.before(past.stop)
        contexts = reading.contexts(reading.place(situations), starts, stops)
        return _Cast(self, minds).act(reading, *contexts, mind_of_row, situations.rows)

    def actor(self, minds: Floats, people: int) -> Actor:
        cast, diaries = _Cast(self, minds), list[Diary]()

        def act(situations: Situations, mind_of_row: Ints) -> Floats:
            assert situations.seats is not None
            if not diaries:
                diaries.append(Diary(situations.rulebook, people))
            contexts = diaries[0].contexts(situations, situations.seats)
            return cast.act(diaries[0], *contexts, mind_of_row, situations.rows)

        return act

    def shifted(self, shifts: Shifts) -> "GameMinds":
        return replace(self, by_row=shifts)

    def shifts_of(self, rows: pl.DataFrame) -> tuple[list[Shift], Ints]:
        if self.by_row is None or rows.is_empty():
            return [_UNMOVED], np.zeros(rows.height, dtype=np.int64)
        return self.by_row(rows)

    def pool_shifts(self) -> dict[str, Floats]:
        return self.pools

    def state(self) -> dict[str, Any]:
        return {"shifts": self.shifts, "pools": self.pools}

    def restore(self, state: dict[str, Any]) -> "GameMinds":
        shifts, pools = state.get("shifts", {}), state.get("pools", {})
        arrays = [*shifts.values(), *pools.values()]
        if not all(isinstance(array, np.ndarray) and np.isfinite(array).all() for array in arrays):
            raise ValueError("what its minds share is out of range")
        return GameMinds(shifts, pools)

    def upgrade(self, saved: dict[str, Any]) -> dict[str, Any]:
        if "shared" in saved:
            return saved
        from likeus.domains.games.minds.upgrade.convert import upgraded

        return upgraded(self, saved)


class _Cast:
    """A set of minds at work."""

    def __init__(self, model: GameMinds, minds: Floats) -> None:
        self._model, self._minds = model, minds
        self._weights: dict[tuple[object, ...], Weights] = {}

    def act(
        self, memory: Memory, contexts: Contexts, context_of: Ints, minds: Ints, rows: pl.DataFrame
    ) -> Floats:
        shifts, shift_of = self._model.shifts_of(rows)
        if not any(shift.scores.any() for shift in shifts):
            return self._act(memory, contexts, context_of, minds)
        pairs, own = np.unique(minds * len(shifts) + shift_of, return_inverse=True)
        added = np.array([shift.scores for shift in shifts])[pairs % len(shifts)]
        cast = _Cast(self._model, self._model.values(self._scores[pairs // len(shifts)] + added))
        result = cast._act(memory, contexts, context_of, own)
        for shift, alike in groups_of(shift_of):
            result[alike] = shifts[shift].slid(result[alike])
        return result

    def _act(
        self, memory: Memory, contexts: Contexts, context_of: Ints, mind_of_row: Ints
    ) -> Floats:
        options = len(memory.nodes.listed[contexts.node[0]][1].options)
        result, size = np.empty((len(context_of), options)), max(CELLS_AT_ONCE // options, 1)
        for block, rows, local in _with_rows(memory, contexts, context_of, CELLS_AT_ONCE // 10):
            for start in range(0, len(rows), size):
                some, own = rows[start : start + size], local[start : start + size]
                dot = partial(_own_mind, own, mind_of_row[some])
                result[some] = chances(np, block, self._of(block), dot)[..., 0]
        return np.asarray(result / result.sum(axis=1, keepdims=True))

    def chances(
        self, reading: Reading, contexts: Contexts, context_of: Ints, shift: Shift
    ) -> Iterator[tuple[Ints, Ints, Singles]]:
        """Some rows, the place of each one's context, and chances by context, option and mind."""
        cells = max(CELLS_AT_ONCE // len(self._minds), 1)
        for block, rows, local in _with_rows(reading, contexts, context_of, cells):
            yield rows, local, shift.slid(chances(np, block, self._of(block, shift)))

    def evidence(self, history: History, rows: Ints, owners: Ints, count: int) -> Singles:
        """The log-likelihood of the reading's rows under each mind, summed for each owner."""
        total, reading = np.zeros((count, len(self._minds)), dtype=np.float32), Reading.of(history)
        shifts, shift_of = history.derived(self._model, lambda: self._model.shifts_of(history.rows))
        for shift, alike in groups_of(shift_of[reading.rows[rows]]):
            answers, contexts = reading.answers[rows[alike]], reading.lived(rows[alike])
            for some, local, each in self.chances(reading, *contexts, shifts[shift]):
                given, which = np.unique(local * each.shape[1] + answers[some], return_inverse=True)
                logs = np.log(each.reshape(-1, each.shape[2])[given] + np.float32(1e-30))
                _add_rows(total, owners[alike[some]], logs, which)
        return total

    def evidence_before(self, history: History, starts: Ints, stops: Ints) -> Floats:
        """The log-likelihood of each range of rows. Ranges that overlap share their start."""
        firsts, person = np.unique(starts, return_inverse=True)
        reach = np.zeros(len(firsts), dtype=np.int64)
        np.maximum.at(reach, person, stops - starts)
        rows = spans(firsts, firsts + reach)
        edges = np.unique(np.concatenate([starts, stops]))
        pieces = self.evidence(history, rows, np.searchsorted(edges, rows, "right"), len(edges))
        running = np.cumsum(pieces, axis=0, dtype=np.float64)
        return np.asarray(running[edges.searchsorted(stops)] - running[edges.searchsorted(starts)])

    @cached_property
    def _scores(self) -> Floats:
        return self._model.scores(self._minds)

    def _of(self, block: Block, shift: Shift = _UNMOVED) -> Weights:
        shifts = self._model.shifts
        names = [name for name in shifted_by(block.move) if name in shifts]
        if (key := (*names, shift.scores.tobytes())) not in self._weights:
            minds, total = self._minds, shift.scores + sum(shifts[name] for name in names)
            if total.any():
                minds = self._model.values(self._scores + total)
            self._weights[key] = Weights.of(np, minds.astype(np.float32))
        return self._weights[key]


def shifted_by(move: str) -> tuple[str, str]:
    """A move takes the shift of its game, and its own."""
    return move.partition("/")[0], move


def _own_mind(
    contexts: Ints, minds: Ints, cues: Singles, of: Ints | None, weights: Singles
) -> Singles:
    """As `choice.for_all`, where each row has one context and one mind."""
    sums = _paired(cues, contexts if of is None else of[contexts], weights, minds)
    return np.asarray(sums).transpose(1, 0, 2)


def _with_rows(
    memory: Memory, contexts: Contexts, context_of: Ints, cells: int
) -> Iterator[tuple[Block, Ints, Ints]]:
    order = np.argsort(context_of, kind="stable")
    edges = np.searchsorted(context_of[order], np.arange(len(contexts) + 1))
    for block in blocks(memory, contexts, cells):
        starts, stops = edges[block.members], edges[block.members + 1]
        yield block, order[spans(starts, stops)], np.repeat(np.arange(len(starts)), stops - starts)


def _by_person(starts: Ints, stops: Ints) -> list[Ints]:
    """Situations in lots that keep each person's together, so that a past is weighed once."""
    order = np.lexsort((stops, starts))
    return np.split(order, np.arange(ROWS_AT_ONCE, len(order), ROWS_AT_ONCE))


@njit(cache=True, fastmath=True)
def _paired(cues: Singles, rows: Ints, weights: Singles, minds: Ints) -> Singles:
    """Each row's cues times its own mind's weights, by option and row."""
    sums = np.empty((cues.shape[1], len(rows), 1), dtype=np.float32)
    for i in range(len(rows)):
        for option in range(cues.shape[1]):
            total = np.float32(0)
            for term in range(cues.shape[2]):
                total += cues[rows[i], option, term] * weights[minds[i], term]
            sums[option, i, 0] = total
    return sums


@njit(cache=True, fastmath=True)
def _add_rows(total: Singles, owners: Ints, values: Singles, which: Ints) -> None:
    for i in range(len(owners)):
        for mind in range(total.shape[1]):
            total[owners[i], mind] += values[which[i], mind]


@njit(cache=True, fastmath=True)
def _blend(each: Singles, contexts: Ints, shares: Singles, rows: Ints) -> Floats:
    blended = np.zeros((len(rows), each.shape[1]))
    for i in range(len(rows)):
        for option in range(each.shape[1]):
            total = 0.0
            for mind in range(each.shape[2]):
                total += each[contexts[i], option, mind] * shares[rows[i], mind]
            blended[i, option] = total
    return blended


GAME_MINDS = GameMinds()
