"""Play without tables. A row is a line of a codebook, and a table is made only on request."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, rows_at
from likeus.core.memo import GROWING, extended
from likeus.core.options import Options, label_of
from likeus.core.task import State

Array = NDArray[Any]


class Coded(NamedTuple):
    """A column of text, as places among `labels`, with NaN for nothing."""

    places: NDArray[Any]
    labels: Sequence[str | None]

    @classmethod
    def of(cls, numbers: NDArray[Any]) -> "Coded":
        distinct, places = np.unique(numbers, return_inverse=True)
        return cls(places, [None if n != n else label_of(n) for n in distinct.tolist()])

    def looked_up(self, function: Callable[[str], float], empty: float = np.nan) -> Floats:
        found = [empty if label is None else function(label) for label in self.labels]
        return np.array([*found, empty], dtype=np.float64)[_indices(self.places)]


Column = NDArray[Any] | Coded


class Codebook:
    """Rows that play has come to, a line each. A column of integers is one in the table too."""

    own = True
    """False where it only wraps a table."""

    def __init__(self, columns: Mapping[str, Column] | None = None) -> None:
        self.size = 0
        self._values: dict[str, Floats] = {}
        self._labels: dict[str, dict[str, int]] = {}
        self._integers: set[str] = set()
        self._derived: dict[Hashable, tuple[int, Any]] = {}
        if columns:
            self.add(columns)

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def add(self, columns: Mapping[str, Column]) -> Ints:
        """Gives the new lines. A column that has once held text holds its numbers as text too."""
        with GROWING:
            given = {name: self._stored(name, column) for name, column in columns.items()}
            blank = np.full(len(next(iter(given.values()))), np.nan)
            for name in [*self._values, *(name for name in given if name not in self._values)]:
                earlier = self._values.get(name)
                if earlier is None and self.size:
                    earlier = np.full(self.size, np.nan)
                self._values[name] = extended(earlier, self.size, given.get(name, blank))
            self.size += len(blank)
            return np.arange(self.size - len(blank), self.size)

    def column(self, name: str, lines: Ints) -> Column:
        """Numbers come as floats. A column that is not there is all NaN."""
        if name not in self._values:
            return np.full(len(lines), np.nan)
        values = self._values[name][lines]
        return Coded(values, list(self._labels[name])) if name in self._labels else values

    def numbers(self, name: str, lines: Ints) -> Floats:
        """With a number of its own for each text."""
        column = self.column(name, lines)
        return column.places if isinstance(column, Coded) else column

    def rows(self, lines: Ints) -> list[dict[str, Any]]:
        listed = []
        for name, values in self._values.items():
            spell: Callable[[float], Any] = int if name in self._integers else float
            if name in self._labels:
                spell = dict[float, str](enumerate(self._labels[name])).__getitem__
            listed.append([None if v != v else spell(v) for v in values[lines].tolist()])
        return [dict(zip(self._values, row, strict=True)) for row in zip(*listed, strict=True)]

    def table(self, lines: Ints) -> pl.DataFrame:
        if len(lines) > 4 * self.size:
            return Codebook.table(self, np.arange(self.size))[lines]
        columns = []
        for name, values in self._values.items():
            column = pl.Series(name, values[lines], nan_to_null=True)
            if name in self._labels:
                column = pl.Series(name, [*self._labels[name]], pl.String)[column.cast(pl.UInt32)]
            columns.append(column.cast(pl.Int64) if name in self._integers else column)
        return pl.DataFrame(columns)

    def derived(self, key: Hashable, compute: Callable[[Ints], Array], lines: Ints) -> Array:
        """Something that follows from each of some lines. It is computed once for every line."""
        size, values = self._derived.get(key, (0, None))
        if size < self.size:
            with GROWING:
                size, values = self._derived.get(key, (0, None))
                if size < self.size:
                    values = extended(values, size, compute(np.arange(size, self.size)))
                    self._derived[key] = self.size, values
        found: Array = values.take(lines, axis=0)
        return found

    def _stored(self, name: str, column: Column) -> Floats:
        if not isinstance(column, Coded):
            if name not in self._labels:
                if column.dtype.kind in "ib":
                    self._integers.add(name)
                return column.astype(np.float64, copy=False)
            column = Coded.of(column)
        if name not in self._labels:
            self._labels[name] = {}
            if name in self._values:
                self._values[name] = self._stored(name, self._values[name][: self.size])
        known = self._labels[name]
        return column.looked_up(lambda label: known.setdefault(label, len(known)))

    def count_in(self, *names: str) -> "Codebook":
        """Mark columns as integers, though they come as floats for the sake of NaN."""
        self._integers.update(names)
        return self


class TableCodebook(Codebook):
    """A table that a task or a player has made itself."""

    own = False

    def __init__(self, table: pl.DataFrame) -> None:
        super().__init__()
        self._table, self.size = table, table.height

    @property
    def names(self) -> list[str]:
        return self._table.columns

    def column(self, name: str, lines: Ints) -> Column:
        column = self._table.get_column(name, default=None)
        if column is None or column.dtype.is_nested():
            return np.full(len(lines), np.nan)
        if column.dtype == pl.String:
            labels: dict[str | None, int] = {None: 0}
            places = [labels.setdefault(text, len(labels)) for text in column[lines].to_list()]
            return Coded(np.where(places, places, np.nan), list(labels))
        return np.asarray(column.cast(pl.Float64).to_numpy()[lines])

    def rows(self, lines: Ints) -> list[dict[str, Any]]:
        return self.table(lines).rows(named=True)

    def table(self, lines: Ints) -> pl.DataFrame:
        return rows_at(self._table, lines)

    def derived(self, key: Hashable, compute: Callable[[Ints], Array], lines: Ints) -> Array:
        return compute(lines)


class CodedRows(NamedTuple):
    """A row for each of some seats."""

    seats: Ints
    book: Codebook
    lines: Ints

    def take(self, positions: NDArray[Any]) -> "CodedRows":
        return CodedRows(self.seats[positions], self.book, self.lines[positions])

    def table(self) -> pl.DataFrame:
        seats = pl.Series("seat", self.seats)
        return pl.DataFrame([seats, *self.book.table(self.lines).iter_columns()])

    @classmethod
    def of(cls, table: pl.DataFrame) -> "CodedRows":
        rest = table.clone()
        seats = rest.drop_in_place("seat").to_numpy().astype(np.int64, copy=False)
        return cls(seats, TableCodebook(rest), np.arange(table.height))


@dataclass(slots=True)
class CodedTurn:
    """The seats that must move, part after part. Row i is offered `option_sets[option_set[i]]`."""

    parts: Sequence[CodedRows]
    seats: Ints
    option_sets: list[Options]
    option_set: Ints
    kept: Any = None
    """Whatever the rules have worked out that will serve their `step`."""

    @classmethod
    def none(cls) -> "CodedTurn":
        return cls((), np.zeros(0, dtype=np.int64), [], np.zeros(0, dtype=np.int64))

    def table(self) -> pl.DataFrame:
        tables = [part.table() for part in self.parts] or [pl.DataFrame(schema={"seat": pl.Int64})]
        return tables[0] if len(tables) == 1 else pl.concat(tables, how="diagonal_relaxed")


class CodedRules(Protocol):
    """A task's `turn`, `hear` and `step` in arrays. It offers them as its attribute `coded`."""

    @property
    def self_contained(self) -> bool:
        """Whether `start` calls on nothing outside the task, such as a user's own adviser."""

    def turn(self, state: State) -> CodedTurn: ...

    def hear(self, state: State, notes: CodedRows) -> None: ...

    def step(self, state: State, turn: CodedTurn, answers: Ints) -> CodedRows | None: ...


def overrides(task: object, base: type) -> bool:
    """Whether a subclass plays in a way of its own, which its base's coded rules would ignore."""
    kind = type(task)
    return any(getattr(kind, name) is not getattr(base, name) for name in ("turn", "hear", "step"))


def _indices(places: NDArray[Any]) -> Ints:
    if places.dtype.kind != "f":
        return places
    return np.where(places != places, -1, places).astype(np.int64)
