"""The trivial proxies that every other must beat."""

from collections import defaultdict
from functools import cache
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, distinct_rows
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.extent import Background, Extent, extents_of
from likeus.core.options import number_in
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.registry import registry
from likeus.core.roster import Roster
from likeus.core.situations import Situations
from likeus.core.task import Task

_Cell = tuple[str | None, ...]
_LEVELS = (("task", "role"), ("task", "role", "item"), ("task", "role", "item", "condition"))
PSEUDO_ANSWERS = 2.0


class Uniform(Proxy):
    kind = "uniform"

    def predict(self, situations: Situations) -> Floats:
        count = len(situations.options)
        return np.full((len(situations), count), 1 / count)


class Fixed(Proxy):
    """Always the same answer: a label, a number, or a percentage of the range."""

    kind = "fixed"
    scripted = True

    def __init__(self, answer: str) -> None:
        self.answer = answer

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if not request.argument:
            raise InputError(
                "Say which answer is fixed, as in fixed:30, fixed:50% or fixed:defect."
            )
        return cls(request.argument)

    def predict(self, situations: Situations) -> Floats:
        options = situations.options
        chosen = options.index(self.answer)
        percent = number_in(self.answer.removesuffix("%")) if self.answer.endswith("%") else None
        if chosen < 0 and percent is not None and options.numeric and 0 <= percent <= 100:
            chosen = int(np.abs(options.positions - percent / 100).argmin())
        if chosen < 0:
            raise InputError(
                f"fixed:{self.answer} is not among the options of '{situations.task.label}' "
                f"({options}). For options that vary, give a share such as fixed:50%."
            )
        return np.tile(np.arange(len(options)) == chosen, (len(situations), 1)).astype(np.float64)

    def state(self) -> dict[str, Any]:
        return {"answer": self.answer}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls(str(state["answer"]))


class BaseRate(Proxy):
    """The histogram of answers in the row's cell, leaning on wider cells where it is thin.

    Unfitted, it replays the shipped counts of training people.
    """

    kind = "base-rate"

    def __init__(self, shipped: bool = True) -> None:
        self.shipped = shipped
        self._counts: dict[_Cell, dict[tuple[str, float], float]] | None = None
        """For each cell, the weight of each (label, position in its range)."""

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(request.shipped)

    def fit(self, decisions: Decisions) -> None:
        self.shipped = False
        self._counts = _count(decisions)

    def predict(self, situations: Situations) -> Floats:
        if self._counts is None:
            self._counts = {}
            for name in registry().norms.summaries if self.shipped else ():
                self._counts |= _count(Decisions.of(registry().norms[name]("training")))
        cells, cell_of_row = distinct_rows(situations.rows, columns.CELL)
        rates = [self._rates(cell, situations) for cell in cells.iter_rows(named=True)]
        return np.asarray(np.array(rates)[cell_of_row])

    def _rates(self, cell: dict[str, Any], situations: Situations) -> Floats:
        assert self._counts is not None
        if (cell["task"],) not in self._counts:
            raise NeedsData(
                f"base-rate has no answers to '{cell['task']}' to count. Fit it on a pilot first."
            )
        options = situations.options
        rates = np.full(len(options), 1 / len(options))
        previous = np.zeros(len(options))
        for level in _LEVELS:
            counts = np.zeros(len(options))
            for (label, position), weight in self._counts.get(_key(cell, level), {}).items():
                place = options.index(label)
                if options.numeric and not options.learned and not np.isnan(position):
                    place = int(np.abs(options.positions - position).argmin())
                if place >= 0:
                    counts[place] += weight
            # A level that holds the same answers as the one above would count them twice.
            if np.abs(counts - previous).max() > 1e-8 * (1 + previous.max()):
                rates = (counts + PSEUDO_ANSWERS * rates) / (counts.sum() + PSEUDO_ANSWERS)
            previous = counts
        return rates

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        if not self.shipped:
            return ()
        return registry().proxies["population"]().has_seen  # type: ignore[no-any-return]

    def background(self, task: Task) -> Background:
        return Background(_extents_of_norms() if self.shipped else ())

    def state(self) -> dict[str, Any]:
        return {
            "counts": [
                [cell, [[*answer, weight] for answer, weight in counts.items()]]
                for cell, counts in (self._counts or {}).items()
            ]
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        proxy = cls(shipped=False)
        proxy._counts = {
            tuple(cell): {(label, float(position)): float(w) for label, position, w in counts}
            for cell, counts in state["counts"]
        }
        return proxy


@cache
def _extents_of_norms() -> tuple[Extent, ...]:
    tables = (registry().norms[name]("training") for name in registry().norms.summaries)
    return tuple(extent for rows in tables for extent in extents_of(Decisions.of(rows)))


def _key(cell: dict[str, Any], level: tuple[str, ...]) -> _Cell:
    return tuple(cell[name] for name in level)


def _count(decisions: Decisions) -> dict[_Cell, dict[tuple[str, float], float]]:
    tally = (
        decisions.rows.select(columns.CELL)
        .with_columns(set=decisions.option_set, answer=decisions.answers, n=decisions.weights)
        .filter(pl.col("answer") >= 0)
        .group_by(*columns.CELL, "set", "answer", maintain_order=True)
        .agg(pl.col("n").sum())
    )
    counts: dict[_Cell, dict[tuple[str, float], float]] = defaultdict(lambda: defaultdict(float))
    for row in tally.iter_rows(named=True):
        options = decisions.option_sets[row["set"]]
        # Rows that state their own options need not share a scale, so their labels are kept.
        position = options.positions[row["answer"]] if "options" not in decisions.rows else np.nan
        counts[row["task"],] = {}
        for level in _LEVELS:
            counts[_key(row, level)][options.labels[row["answer"]], float(position)] += row["n"]
    return dict(counts)
