"""Situations in play, for players who can do without tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, Keys
from likeus.core.coded import CodedRows, CodedTurn
from likeus.core.history import Past
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.core.task import Row, Task

_COLUMNS = (*columns.CELL, *columns.TIME, "group")
_BLANK = [pl.Series(name, [None], columns.SCHEMA[name]) for name in _COLUMNS[1:]]


@dataclass(frozen=True, eq=False)
class Session:
    """One task under one condition: what all its rows share, which no codebook holds."""

    task: Task
    condition: str | None = None
    episodes_before: int | None = None
    traits: pl.DataFrame | None = None
    """By person."""
    people: int = 0
    room: dict[Any, Any] = field(default_factory=dict)
    """For players to keep what they have worked out. All the sessions of a room share it."""

    @cached_property
    def constants(self) -> dict[str, Any]:
        return {"task": self.task.label, **self.task.recorded_parameters()}

    def row(self, coded: Row) -> dict[str, Any]:
        """A line in full, but for traits."""
        row = dict.fromkeys(_COLUMNS) | self.constants | dict(coded)
        if self.condition is not None:
            row["condition"] = self.condition
        if self.episodes_before is not None:
            row["episode"] = (row["episode"] or 1) + self.episodes_before
        return row

    def table(self, coded: pl.DataFrame, who: Ints | None = None) -> pl.DataFrame:
        """Lines in full. Traits need to know `who` each is of."""
        given = set(coded.columns)
        lacking = (column for name, column in self._defaults.items() if name not in given)
        rows = coded.hstack([column.new_from_index(0, coded.height) for column in lacking])
        rows = columns.complete(rows, [name for name in _COLUMNS if name in given])
        if self.condition is not None:
            rows = rows.with_columns(condition=pl.lit(self.condition))
        if self.episodes_before is not None:
            rows = rows.with_columns(pl.col("episode").fill_null(1) + self.episodes_before)
        if self.traits is not None and who is not None:
            # A task may supply a trait itself, as an interview does.
            traits = self.traits.drop(rows.columns, strict=False)
            rows = rows.hstack(traits[who]) if traits.width else rows
        return rows

    @cached_property
    def _defaults(self) -> dict[str, pl.Series]:
        single = pl.select(pl.lit(value).alias(name) for name, value in self.constants.items())
        return {column.name: column for column in (*single, *_BLANK)}


class PlayedTurn(NamedTuple):
    """A finished turn. `who` gives the person in each seat."""

    session: Session
    who: Ints
    turn: CodedTurn
    answers: Ints
    proxies: Ints
    notes: list[CodedRows]
    outcomes: CodedRows | None


class LiveSituations(Situations):
    """Its table is made when `rows` is first read. A copy with other fields has no `coded`."""

    coded: CodedRows | None = None
    session: Session
    played: list[PlayedTurn]
    """Every turn so far, of everyone in the room. The list only grows."""

    @classmethod
    def of(
        cls,
        coded: CodedRows,
        session: Session,
        played: list[PlayedTurn],
        options: Options,
        rulebook: Rulebook,
        recall: Callable[[], Past],
        seats: Ints,
        keys: Keys,
    ) -> "LiveSituations":
        situations = object.__new__(cls)
        vars(situations).update(
            coded=coded,
            session=session,
            played=played,
            options=options,
            rulebook=rulebook,
            recall=recall,
            seats=seats,
            keys=keys,
        )
        return situations

    def __len__(self) -> int:
        return self.rows.height if self.coded is None else len(self.coded.lines)

    @cached_property
    def rows(self) -> pl.DataFrame:
        assert self.coded is not None
        rows = self.session.table(self.coded.table(), self.seats)
        return rows[columns.known_before(rows.columns)]

    @property
    def task(self) -> Task:
        if self.coded is None:
            return self.rulebook.task(self.rows["task"][0])
        if (session := self.session) not in session.room:
            session.room[session] = self.rulebook.task(session.task.label)
        task: Task = session.room[session]
        return task

    def take(self, positions: Ints) -> Situations:
        if self.coded is None:
            return super().take(positions)
        assert self.seats is not None
        assert self.keys is not None
        return self.of(
            self.coded.take(positions),
            self.session,
            self.played,
            self.options,
            self.rulebook,
            lambda: self.past.take(positions),
            self.seats[positions],
            self.keys[positions],
        )


def is_coded(situations: Situations) -> TypeGuard[LiveSituations]:
    """Whether they come from a task's own coded rules, so that its codebooks can be read."""
    coded = getattr(situations, "coded", None)
    return coded is not None and coded.book.own
