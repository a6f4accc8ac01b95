"""Which earlier rounds bear on a moment, from a table's history."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, rows_at
from likeus.core.history import History
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.domains.games.minds.placing import NONE, InfoSetIndex, Placed, codes_of
from likeus.domains.games.minds.views import number_for

REMEMBERED = 8
_ROUND = ["task", "condition", "episode", "round"]
_MULTIPLIERS = np.random.default_rng(0).integers(2**62, size=REMEMBERED + 4) * 2 + 1


@dataclass(frozen=True)
class Contexts:
    """All that a prediction depends on besides the mind. Alike rows share one."""

    infoset: Ints
    horizon: Floats
    skipped: Floats
    partners: Bools
    observations: Ints
    """Latest first, and -1 where there is none."""

    def __len__(self) -> int:
        return len(self.infoset)

    def take(self, positions: Ints) -> "Contexts":
        return Contexts(*(getattr(self, field.name)[positions] for field in fields(self)))


class Experience:
    """Observations: an information set, the answer given there, and what that round brought."""

    def __init__(self, rulebook: Rulebook) -> None:
        self.infosets = InfoSetIndex(rulebook)
        self.observation_infosets = self.observation_answers = np.zeros(0, dtype=np.int64)
        self._told: list[dict[str, object]] = []
        self._numbers: dict[str, int] = {}

    def told(self, name: str, observations: Ints) -> Floats:
        """One outcome of some observations, as numbers."""
        return np.array(
            [number_for(self._told[observation].get(name)) for observation in observations.tolist()]
        )

    def kept(
        self, kind: Hashable, observations: Ints, compute: Callable[[Ints], Floats], at: int = 0
    ) -> Floats:
        """A row for each observation, `at` an information set. Rows of a kind are of one width.

        Those who will be asked again may keep them.
        """
        return compute(observations)

    def kin(self, keys: Ints) -> list[Ints]:
        """The keys of contexts that are worth working out together with these."""
        return []

    def _read(self, history: History) -> tuple[Ints, Placed, Ints]:
        """The rows that are from games, where they stand, and their lines of the log."""
        rows = np.flatnonzero(history.answers >= 0)
        placed = self.infosets.place(
            rows_at(history.rows, rows), history.option_set[rows], history.option_sets
        )
        if (placed.infoset == NONE).any():
            rows, placed = rows[placed.infoset != NONE], placed.take(placed.infoset != NONE)
        sources = rows
        if (placed.time != NONE).any():
            # What a round brought is told on the person's last row of it.
            stamps = codes_of(history.rows, _ROUND) + history.who
            ends = np.flatnonzero(np.diff(stamps, append=NONE))
            sources = np.where(placed.time == NONE, rows, ends[ends.searchsorted(rows)])
        observations, used = np.full(len(rows), NONE), np.flatnonzero(placed.point != NONE)
        keys = pl.DataFrame(
            {"infoset": placed.infoset[used], "answer": history.answers[rows[used]]}
        )
        told = history.rows.select(pl.col("^outcome_.*$"))
        observations[used] = self._observe(
            keys.hstack(rows_at(told, sources[used])) if told.width else keys
        )
        opening = (placed.round <= 1) | (placed.meeting == NONE)
        log = np.column_stack([placed.point, placed.meeting, placed.time, opening, observations])
        return rows, placed, log

    def _observe(self, keys: pl.DataFrame) -> Ints:
        kinds, kind_of_row = distinct_rows(keys, keys.columns)
        numbers, new = np.empty(kinds.height, dtype=np.int64), []
        for kind, observation in enumerate(kinds.iter_rows(named=True)):
            numbers[kind] = self._numbers.setdefault(repr(observation), len(self._told))
            if numbers[kind] == len(self._told):
                self._told.append(observation)
                new.append(kind)
        self.observation_infosets = np.append(
            self.observation_infosets, kinds["infoset"].to_numpy()[new]
        )
        self.observation_answers = np.append(
            self.observation_answers, kinds["answer"].to_numpy()[new]
        )
        return numbers[kind_of_row]

    def _contexts(
        self, asked: Placed, log: Ints, starts: Ints, stops: Ints
    ) -> tuple[Contexts, Ints]:
        """The distinct contexts of moments that follow a range of the log, and each one's."""
        from likeus.domains.games.minds.search import remembered  # Numba is slow to import.

        when = asked.point, asked.meeting, asked.time
        observations, partners = remembered(log, starts, stops, *when, REMEMBERED)
        # Every round has the first move, so only there does a lack of observations show a gap.
        first = np.array(
            [infoset.point.stage is look.form.moving[0] for look, infoset in self.infosets.listed]
        )
        gap = first[asked.infoset] * (observations[:, 0] == NONE) * (asked.point != NONE)
        skipped = gap * (1 - 1 / np.maximum(asked.round, 1))
        horizon = asked.horizon * (asked.point != NONE)
        every = Contexts(asked.infoset, horizon, skipped, partners, observations)
        numbers = (asked.infoset, np.round(horizon * 2**20), np.round(skipped * 2**20), partners)
        keys = observations @ _MULTIPLIERS[:REMEMBERED]
        for values, multiplier in zip(numbers, _MULTIPLIERS[REMEMBERED:], strict=True):
            keys += values.astype(np.int64) * multiplier
        _, firsts, context_of_row = np.unique(keys, return_index=True, return_inverse=True)
        return every.take(firsts), context_of_row

    def place(self, situations: Situations) -> Placed:
        same = np.zeros(len(situations), dtype=np.int64)
        return self.infosets.place(situations.rows, same, [situations.options])


class RecordedExperience(Experience):
    """The game rows of a whole history."""

    def __init__(self, history: History) -> None:
        super().__init__(history.rulebook)
        self.rows, self.placed, self._log = self._read(history)
        self.who, self.answers = history.who[self.rows], history.answers[self.rows]

    @classmethod
    def of(cls, history: History) -> "RecordedExperience":
        return history.derived(__name__, lambda: cls(history))

    def before(self, places: Ints) -> Ints:
        """How many of its rows come before each place in the history."""
        return self.rows.searchsorted(places)

    def contexts(self, asked: Placed, starts: Ints, stops: Ints) -> tuple[Contexts, Ints]:
        return self._contexts(asked, self._log, starts, stops)

    def contexts_at(self, rows: Ints) -> tuple[Contexts, Ints]:
        """The contexts in which some of its own rows were answered."""
        return self.contexts(self.placed.take(rows), self.who.searchsorted(self.who[rows]), rows)
