"""Which earlier rounds bear on a moment: from a table's history, or from play as it goes."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl
from numba import njit

from likeus.core.arrays import Bools, Floats, Ints, rows_at, spans
from likeus.core.history import History
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.domains.games.minds.placing import NONE, Nodes, Placed, codes_of, kinds_of
from likeus.domains.games.minds.views import number_for

REMEMBERED = 8
TRACK, MEETING, TIME, OPENING, LESSON = range(5)
_ROUND = ["task", "condition", "episode", "round"]
_MULTIPLIERS = np.random.default_rng(0).integers(2**62, size=REMEMBERED + 4) * 2 + 1


@dataclass(frozen=True)
class Contexts:
    """All that a prediction depends on besides the mind. Alike rows share one."""

    node: Ints
    horizon: Floats
    skipped: Floats
    partners: Bools
    lessons: Ints
    """Latest first, and -1 where there is none."""

    def __len__(self) -> int:
        return len(self.node)

    def take(self, positions: Ints) -> "Contexts":
        return Contexts(*(getattr(self, field.name)[positions] for field in fields(self)))


class Memory:
    """Lessons. Each is a node, the answer given there, and what that round then brought."""

    def __init__(self, rulebook: Rulebook) -> None:
        self.nodes = Nodes(rulebook)
        self.lesson_nodes = self.lesson_answers = np.zeros(0, dtype=np.int64)
        self._told: list[dict[str, object]] = []
        self._numbers: dict[str, int] = {}

    def told(self, name: str, lessons: Ints) -> Floats:
        """One outcome of some lessons, as numbers."""
        return np.array([number_for(self._told[lesson].get(name)) for lesson in lessons.tolist()])

    def _read(self, history: History) -> tuple[Ints, Placed, Ints]:
        """The rows that are from games, where they stand, and the trail that they leave."""
        rows = np.flatnonzero(history.answers >= 0)
        placed = self.nodes.place(
            rows_at(history.rows, rows), history.option_set[rows], history.option_sets
        )
        if (placed.node == NONE).any():
            rows, placed = rows[placed.node != NONE], placed.take(placed.node != NONE)
        sources = rows
        if (placed.time != NONE).any():
            # What a round brought is told on the person's last row of it.
            stamps = codes_of(history.rows, _ROUND) + history.who
            ends = np.flatnonzero(np.diff(stamps, append=NONE))
            sources = np.where(placed.time == NONE, rows, ends[ends.searchsorted(rows)])
        lessons, used = np.full(len(rows), NONE), np.flatnonzero(placed.track != NONE)
        keys = pl.DataFrame({"node": placed.node[used], "answer": history.answers[rows[used]]})
        told = history.rows.select(pl.col("^outcome_.*$"))
        lessons[used] = self._learn(
            keys.hstack(rows_at(told, sources[used])) if told.width else keys
        )
        opening = (placed.round <= 1) | (placed.meeting == NONE)
        trail = np.column_stack([placed.track, placed.meeting, placed.time, opening, lessons])
        return rows, placed, trail

    def _learn(self, keys: pl.DataFrame) -> Ints:
        kinds, kind_of_row = kinds_of(keys)
        numbers, new = np.empty(kinds.height, dtype=np.int64), []
        for kind, lesson in enumerate(kinds.iter_rows(named=True)):
            numbers[kind] = self._numbers.setdefault(repr(lesson), len(self._told))
            if numbers[kind] == len(self._told):
                self._told.append(lesson)
                new.append(kind)
        self.lesson_nodes = np.append(self.lesson_nodes, kinds["node"].to_numpy()[new])
        self.lesson_answers = np.append(self.lesson_answers, kinds["answer"].to_numpy()[new])
        return numbers[kind_of_row]

    def _contexts(
        self, asked: Placed, trail: Ints, starts: Ints, stops: Ints
    ) -> tuple[Contexts, Ints]:
        """The distinct contexts of moments that follow a range of the trail, and each one's."""
        lessons, partners = _recall(trail, starts, stops, asked.track, asked.meeting, asked.time)
        # Every round has the first move, so only there does a lack of lessons show a gap.
        first = np.array(
            [node.spot.stage is look.form.moving[0] for look, node in self.nodes.listed]
        )
        gap = first[asked.node] * (lessons[:, 0] == NONE) * (asked.track != NONE)
        skipped = gap * (1 - 1 / np.maximum(asked.round, 1))
        horizon = asked.horizon * (asked.track != NONE)
        every = Contexts(asked.node, horizon, skipped, partners, lessons)
        numbers = (asked.node, np.round(horizon * 2**20), np.round(skipped * 2**20), partners)
        keys = lessons @ _MULTIPLIERS[:REMEMBERED]
        for values, multiplier in zip(numbers, _MULTIPLIERS[REMEMBERED:], strict=True):
            keys += values.astype(np.int64) * multiplier
        _, firsts, context_of_row = np.unique(keys, return_index=True, return_inverse=True)
        return every.take(firsts), context_of_row

    def place(self, situations: Situations) -> Placed:
        same = np.zeros(len(situations), dtype=np.int64)
        return self.nodes.place(situations.rows, same, [situations.options])


class Reading(Memory):
    """The game rows of a whole history."""

    def __init__(self, history: History) -> None:
        super().__init__(history.rulebook)
        self.rows, self.placed, self._trail = self._read(history)
        self.who, self.answers = history.who[self.rows], history.answers[self.rows]

    @classmethod
    def of(cls, history: History) -> "Reading":
        return history.derived(__name__, lambda: cls(history))

    def before(self, places: Ints) -> Ints:
        """How many of its rows come before each place in the history."""
        return self.rows.searchsorted(places)

    def contexts(self, asked: Placed, starts: Ints, stops: Ints) -> tuple[Contexts, Ints]:
        return self._contexts(asked, self._trail, starts, stops)

    def lived(self, rows: Ints) -> tuple[Contexts, Ints]:
        """The contexts in which some of its own rows were answered."""
        return self.contexts(self.placed.take(rows), self.who.searchsorted(self.who[rows]), rows)


class Diary(Memory):
    """People in play, who take in only what is new since they were last asked."""

    def __init__(self, rulebook: Rulebook, people: int) -> None:
        super().__init__(rulebook)
        self._rows_read, self._lengths = np.zeros((2, people), dtype=np.int64)
        self._trails = np.zeros((people, 0, 5), dtype=np.int64)

    def contexts(self, situations: Situations, seats: Ints) -> tuple[Contexts, Ints]:
        asked = self.place(situations)
        # Aimed moves are many and take no account of the past, so it is not even gathered.
        if (asked.track != NONE).any():
            self._catch_up(situations, seats, asked)
        starts = seats * self._trails.shape[1]
        trail = self._trails.reshape(-1, 5)
        return self._contexts(asked, trail, starts, starts + self._lengths[seats])

    def _catch_up(self, situations: Situations, seats: Ints, asked: Placed) -> None:
        past, history = situations.past, situations.past.history
        starts, stops = past.start + self._rows_read[seats], past.stop
        new, owners = spans(starts, stops), np.repeat(np.arange(len(seats)), stops - starts)
        if (asked.time != NONE).any():
            # The round in progress has yet to bring anything, so it is left for later.
            now = codes_of(situations.rows, _ROUND) * (asked.time != NONE)
            over = codes_of(rows_at(history.rows, new), _ROUND) != now[owners]
            stops = starts.copy()
            np.maximum.at(stops, owners[over], new[over] + 1)
            new, owners = new[new < stops[owners]], owners[new < stops[owners]]
        self._rows_read[seats] = stops - past.start
        if not len(new):
            return
        parts = history.answers[new], history.option_set[new], history.option_sets
        rows, _, trail = self._read(
            History(rows_at(history.rows, new), owners, *parts, history.rulebook)
        )
        owners, trail = owners[rows][trail[:, TRACK] != NONE], trail[trail[:, TRACK] != NONE]
        places = self._lengths[seats[owners]] + np.arange(len(owners)) - owners.searchsorted(owners)
        if (lacking := int(places.max(initial=-1)) + 1 - self._trails.shape[1]) > 0:
            more = max(lacking, self._trails.shape[1] // 2)
            self._trails = np.pad(self._trails, ((0, 0), (0, more), (0, 0)))
        self._trails[seats[owners], places] = trail
        self._lengths[seats] += np.bincount(owners, minlength=len(seats))


@njit(cache=True)
def _recall(
    trail: Ints, starts: Ints, stops: Ints, track: Ints, meeting: Ints, time: Ints
) -> tuple[Ints, Bools]:
    """The latest rounds with the present partners or, failing those, first rounds with others."""
    lessons = np.full((len(starts), REMEMBERED), NONE)
    partners = np.zeros(len(starts), dtype=np.bool_)
    for i in range(len(starts)):
        count = 0
        for row in range(stops[i] - 1, starts[i] - 1, -1):
            if track[i] == NONE or count == REMEMBERED:
                break
            if trail[row, TRACK] != track[i] or (time[i] != NONE and trail[row, TIME] == time[i]):
                continue
            same = meeting[i] != NONE and trail[row, MEETING] == meeting[i]
            if same and (partners[i] or not count):
                partners[i] = True
            elif partners[i]:
                break
            elif not trail[row, OPENING]:
                continue
            lessons[i, count] = trail[row, LESSON]
            count += 1
    return lessons, partners
