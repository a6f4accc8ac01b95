"""The rows that play has produced so far, and each person's history among them."""

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import FEW_ROWS, Ints, rows_at
from likeus.core.history import History, Past
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook

_NO_ROWS = pl.DataFrame(
    schema={name: columns.SCHEMA[name] for name in (*columns.CELL, *columns.TIME, "choice")}
)


class Journal:
    """People are numbered from 0 to `size`. Rows are kept in the order in which they came."""

    def __init__(self, size: int, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.steps = np.zeros(size, dtype=np.int64)
        """How many times each person has been asked."""
        self._latest = np.full(size, -1, dtype=np.int64)
        self._rows = _NO_ROWS
        self._unmerged: list[pl.DataFrame] = []
        self._late: list[tuple[Ints, pl.DataFrame]] = []
        self._codes: list[Ints] = [np.empty((0, 3), dtype=np.int64)]
        self._option_sets: dict[Options, int] = {}
        self._size = 0

    def record(
        self, who: Ints, rows: pl.DataFrame, answers: Ints, option_set: Ints, sets: list[Options]
    ) -> None:
        """Add one row each for distinct people."""
        known = np.array([self._option_sets.setdefault(o, len(self._option_sets)) for o in sets])
        self._codes.append(np.column_stack([who, answers, known[option_set]]))
        self._unmerged.append(rows)
        self._latest[who] = self._size + np.arange(len(who))
        self._size += len(who)
        self.steps[who] += 1

    def add_outcomes(self, who: Ints, outcomes: pl.DataFrame) -> None:
        """Attach outcomes to each person's latest row, unless it has been paid already."""
        targets = self._latest[who]
        if "outcome_payoff" in outcomes.columns:
            # Otherwise a round in which someone had no move would replace their last one's result.
            self._latest[who[outcomes["outcome_payoff"].is_not_null().to_numpy()]] = -1
        if self._unmerged and not self._late:
            last = self._unmerged[-1]
            fresh = set(last.columns).isdisjoint(outcomes.columns)
            if fresh and np.array_equal(targets, np.arange(self._size - last.height, self._size)):
                self._unmerged[-1] = last.hstack(outcomes)
                return
        self._late.append((targets, outcomes))

    def start_afresh(self, who: Ints) -> None:
        """Begin a new task, so that its outcomes cannot attach to rows of the last."""
        self._latest[who] = -1

    def rows(self) -> tuple[Ints, pl.DataFrame]:
        """Every row so far, and whose it is."""
        if self._unmerged:
            self._rows = _stacked(self._rows, self._unmerged)
            self._codes, self._unmerged = [np.concatenate(self._codes)], []
        if self._late:
            self._merge_outcomes()
        return self._codes[0][:, 0], self._rows

    def past(self, people: Ints) -> Past:
        who, rows = self.rows()
        codes = self._codes[0]
        wanted = np.zeros(len(self.steps), dtype=np.bool_)
        wanted[people] = True
        kept = np.flatnonzero(wanted[who] & (codes[:, 1] >= 0))
        kept = kept[np.argsort(who[kept], kind="stable")]
        history = History(
            rows_at(rows[columns.known_after(rows.columns)], kept),
            who[kept],
            codes[kept, 1],
            codes[kept, 2],
            list(self._option_sets),
            self.rulebook,
        )
        start = np.searchsorted(history.who, people)
        return Past(history, start, np.searchsorted(history.who, people, side="right"))

    def _merge_outcomes(self) -> None:
        targets = np.concatenate([rows for rows, _ in self._late])
        news = pl.concat([outcomes for _, outcomes in self._late], how="diagonal_relaxed")
        self._late = []
        for name in news.columns:
            told = np.flatnonzero((targets >= 0) & news[name].is_not_null().to_numpy())
            source = np.full(self._size, -1, dtype=np.int64)
            source[targets[told]] = told
            index = pl.Series(source).scatter(np.flatnonzero(source < 0), None)
            column = pl.lit(news[name].gather(index))
            if name in self._rows.columns:
                column = column.fill_null(pl.col(name))
            self._rows = self._rows.with_columns(column.alias(name))


def _stacked(rows: pl.DataFrame, more: list[pl.DataFrame]) -> pl.DataFrame:
    if len(more) == 1 and more[0].height <= FEW_ROWS and set(more[0].columns) == set(rows.columns):
        latest = more[0][rows.columns]
        if latest.dtypes == rows.dtypes:
            return rows.vstack(latest).rechunk()
    return pl.concat([rows, *more], how="diagonal_relaxed")
