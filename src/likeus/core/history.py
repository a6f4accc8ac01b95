"""People's earlier answers, laid out so that whole batches can read them at once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options, positions_of
from likeus.core.rulebook import Rulebook

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class History:
    """Answered rows, person by person and in order of time. The arrays align with `rows`."""

    rows: pl.DataFrame
    who: Ints
    """A number for the person, ascending. It means nothing outside this history."""
    answers: Ints
    """The index of the chosen option; -1 if learned options do not include the answer."""
    option_set: Ints
    option_sets: list[Options]
    rulebook: Rulebook
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.who)

    @cached_property
    def positions(self) -> Floats:
        return positions_of(self.answers, self.option_set, self.option_sets)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for all the batches that share this history."""
        if key not in self._derived:
            self._derived[key] = compute()
        result: T = self._derived[key]
        return result


@dataclass(frozen=True, eq=False)
class Past:
    """What each situation may know: situation i sees `history.rows[start[i]:stop[i]]` only."""

    history: History
    start: Ints
    stop: Ints

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    def take(self, positions: Ints) -> "Past":
        return Past(self.history, self.start[positions], self.stop[positions])

    def of(self, situation: int) -> pl.DataFrame:
        """One situation's earlier rows."""
        return self.history.rows[int(self.start[situation]) : int(self.stop[situation])]

    def latest(self, columns: pl.DataFrame, lag: int = 1) -> pl.DataFrame:
        """For each situation, the row of `columns` at its `lag`-th last answer, or nulls.

        `columns` aligns with the history: its own rows, or running figures computed from them.
        """
        index = pl.Series(self.stop - lag).scatter(np.flatnonzero(self.lengths < lag), None)
        if columns.is_empty():
            return columns.clear(len(index))
        return columns.select(pl.all().gather(index))
