"""What a proxy was fitted on: which tasks and roles, and how far their parameters reached."""

import inspect
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.questionnaire import Questionnaire
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import text_key
from likeus.core.settings import Settings
from likeus.core.task import Row, Task, UnknownTask

_ROUNDING = 1e-9


class Reach(Settings):
    """The values that one parameter took: the range of its numbers, and the set of all else."""

    span: tuple[float, float] | None = None
    others: tuple[int, ...] = ()
    """Sorted hashes, so that a saved proxy gives away no text."""

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Reach":
        numbers = [value for value in values if _is_number(value)]
        others = {saved_hash(value) for value in values if not _is_number(value)}
        span = (min(numbers), max(numbers)) if numbers else None
        return cls(span=span, others=tuple(sorted(others)))

    def holds(self, value: Any) -> bool:
        if _is_number(value):
            slack = _ROUNDING * max(1, abs(value))
            return self.span is not None and self.span[0] - slack <= value <= self.span[1] + slack
        place = bisect_left(self.others, key := saved_hash(value))
        return self.others[place : place + 1] == (key,)


class Extent(Settings):
    """The variants of one task that people in one role met, in one table."""

    task: str
    role: str | None
    rules: str
    """Tells apart tasks that share a name."""
    minds: str | None
    """The name of the task's model of minds."""
    reaches: dict[str, Reach]
    source: str = ""
    """The data set, for a shipped population."""

    def outside(self, particulars: Mapping[str, Any]) -> list[str]:
        """The names of those that people never met here."""
        names = dict.fromkeys([*particulars, *self.reaches])
        return [n for n in names if not self.reaches.get(n, _ABSENT).holds(particulars.get(n))]


@dataclass(frozen=True)
class Background:
    """What stands behind a proxy's answers to a task."""

    extents: tuple[Extent, ...] = ()
    from_shipped: bool = False
    """It is the shipped population or began as that, so `MindModel.left_out` speaks of it."""
    errors: tuple[float, ...] = ()
    """Or else the figures that `columns.TRUST` names, from tasks that it had not seen."""


def extents_of(decisions: Decisions, source: str = "") -> tuple[Extent, ...]:
    """The record of one table, from the rows that people answered."""
    human = (decisions.rows["source"] == columns.HUMAN).to_numpy()
    rows = decisions.rows.filter(human & decisions.answered & (decisions.weights > 0))
    met: dict[tuple[str, str | None, str, str | None], list[Mapping[str, Any]]] = defaultdict(list)
    for task, row, _ in variants_in(rows, decisions.rulebook):
        minds = task.minds.name if task.minds else None
        met[task.label, row["role"], _rules(type(task)), minds].append(task.particulars(row))
    return tuple(
        Extent(task=task, role=role, rules=rules, minds=minds, reaches=_reaches(own), source=source)
        for (task, role, rules, minds), own in met.items()
    )


def beyond(extents: Iterable[Extent], task: Task, row: Row) -> dict[str, Any] | None:
    """The particulars that lie outside the nearest extent; None if none is of this task and role.

    So it is empty just when one table that was fitted on reached this variant in every respect.
    """
    key = (task.label, row.get("role"), _rules(type(task)))
    if not (own := [e for e in extents if (e.task, e.role, e.rules) == key]):
        return None
    particulars = task.particulars(row)
    names = min((extent.outside(particulars) for extent in own), key=len)
    return {name: particulars.get(name) for name in names}


def variants_in(rows: pl.DataFrame, rulebook: Rulebook) -> Iterator[tuple[Task, Row, Ints]]:
    """Each distinct cell and set of parameters: its task, its first row and its positions."""
    names, task_of_row = distinct_rows(rows, ["task"])
    for code, positions in groups_of(task_of_row):
        task = rulebook.task(names["task"][code])
        keys = [name for name in (*columns.CELL, *task.parameter_columns()) if name in rows.columns]
        part = rows.select(keys) if names.height == 1 else rows.select(keys)[positions]
        members = [positions[own] for _, own in groups_of(distinct_rows(part, keys)[1])]
        firsts = rows.select(columns.known_before(rows.columns))[np.array([m[0] for m in members])]
        for row, own in zip(firsts.iter_rows(named=True), members, strict=True):
            yield rulebook.variant(row), row, own


def extents_to_json(extents: Iterable[Extent]) -> list[dict[str, Any]]:
    return [extent.model_dump(mode="json", exclude_defaults=True) for extent in extents]


def extents_from_json(saved: Iterable[Mapping[str, Any]]) -> tuple[Extent, ...]:
    return tuple(Extent.parse(entry, "the record of what it was fitted on") for entry in saved)


def saved_hash(value: object) -> int:
    """What a saved proxy keeps in place of a text. Its 53 bits are exact in any reader of JSON."""
    return text_key(str(value)) >> 11


def _reaches(met: Sequence[Mapping[str, Any]]) -> dict[str, Reach]:
    names = dict.fromkeys(name for particulars in met for name in particulars)
    return {name: Reach.of([particulars.get(name) for particulars in met]) for name in names}


@cache
def _rules(kind: type[Task]) -> str:
    """A registered class goes by its name. Any other goes by its code, so that an edit shows."""
    if issubclass(kind, UnknownTask):
        return "table"
    name, tasks = getattr(kind, "name", None), registry().tasks
    if kind is Questionnaire or (name in tasks and tasks[kind.name] is kind):
        return kind.name
    try:
        code = inspect.getsource(kind)
    except (OSError, TypeError):
        code = kind.__qualname__
    return f"own {text_key(code):x}"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


_ABSENT = Reach.of([None])
