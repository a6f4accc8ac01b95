"""The turns that play has produced so far. Their table is made only when someone asks for it."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import FEW_ROWS, Ints, rows_at
from likeus.core.coded import Codebook, CodedRows
from likeus.core.history import History, Past
from likeus.core.live import PlayedTurn, Session
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.engine.play.match import labels_at

_NO_ROWS = pl.DataFrame(
    schema={name: columns.SCHEMA[name] for name in (*columns.CELL, *columns.TIME, "choice")}
)
_News = tuple[Ints, Codebook, Ints]
"""The rows that some lines of outcomes belong to, with -1 for none."""


class Journal:
    """People are numbered from 0 to `size`. Rows are kept in the order in which they came."""

    def __init__(self, size: int, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.played: list[PlayedTurn] = []
        self.steps = np.zeros(size, dtype=np.int64)
        """How many times each person has been asked."""
        self._afresh: dict[int, list[Ints]] = defaultdict(list)
        self._latest = np.full(size, -1, dtype=np.int64)
        self._rows, self._turns_in_table = _NO_ROWS, 0
        self._codes = np.empty((3, 0), dtype=np.int64)
        """For each row: whose it is, its answer and its options."""
        self._option_sets: dict[Options, int] = {}

    def record(self, played: PlayedTurn) -> None:
        """Add one row each for distinct people."""
        self.played.append(played)
        self.steps[played.who[played.turn.seats]] += 1

    def start_afresh(self, who: Ints) -> None:
        """Begin a new task, so that its outcomes cannot attach to rows of the last."""
        self._afresh[len(self.played)].append(who)

    def rows(self) -> tuple[Ints, pl.DataFrame]:
        """Every row so far, and whose it is."""
        if new := self.played[self._turns_in_table :]:
            news, size = self._news(), self._codes.shape[1]
            codes = np.concatenate([self._codes_of(played) for played in new], axis=1)
            more = _table(new, codes[0]).hstack(
                [
                    labels_at(codes[1], codes[2], list(self._option_sets)),
                    pl.Series("proxy", np.concatenate([played.proxies for played in new])),
                ]
            )
            late: list[tuple[Ints, pl.DataFrame]] = []
            for targets, outcomes in _tables(news):
                fresh = not late and set(more.columns).isdisjoint(outcomes.columns)
                if fresh and np.array_equal(targets, np.arange(size, size + more.height)):
                    more = more.hstack(outcomes)
                else:
                    late.append((targets, outcomes))
            self._rows = _with_outcomes(_stacked(self._rows, more), late)
            self._codes = np.concatenate([self._codes, codes], axis=1)
            self._turns_in_table = len(self.played)
        return self._codes[0], self._rows

    def past(self, people: Ints) -> Past:
        who, rows = self.rows()
        _, answers, option_set = self._codes
        wanted = np.zeros(len(self.steps), dtype=np.bool_)
        wanted[people] = True
        kept = np.flatnonzero(wanted[who] & (answers >= 0))
        kept = kept[np.argsort(who[kept], kind="stable")]
        history = History(
            rows_at(rows[columns.known_after(rows.columns)], kept),
            who[kept],
            answers[kept],
            option_set[kept],
            list(self._option_sets),
            self.rulebook,
        )
        start = np.searchsorted(history.who, people)
        return Past(history, start, np.searchsorted(history.who, people, side="right"))

    def _codes_of(self, played: PlayedTurn) -> Ints:
        turn, known = played.turn, self._option_sets
        numbers = np.bincount(turn.option_set)
        for code in np.flatnonzero(numbers):
            numbers[code] = known.setdefault(turn.option_sets[code], len(known))
        return np.array([played.who[turn.seats], played.answers, numbers[turn.option_set]])

    def _news(self) -> list[_News]:
        """Outcomes go to each person's latest row, unless it has been paid already."""
        news, size, latest = [], self._codes.shape[1], self._latest
        for number in range(self._turns_in_table, len(self.played)):
            played = self.played[number]
            for who in self._afresh.pop(number, ()):
                latest[who] = -1
            latest[played.who[played.turn.seats]] = size + np.arange(len(played.answers))
            size += len(played.answers)
            for seats, book, lines in filter(None, [*played.notes, played.outcomes]):
                news.append((latest[who := played.who[seats]], book, lines))
                # Otherwise a round in which someone had no move would replace their last result.
                latest[who[~np.isnan(book.numbers("outcome_payoff", lines))]] = -1
        return news


def _table(turns: list[PlayedTurn], who: Ints) -> pl.DataFrame:
    """All the rows from one codebook are read at once."""
    alike: dict[tuple[Session, Codebook], list[tuple[CodedRows, Ints]]] = defaultdict(list)
    size = 0
    for played in turns:
        for part in played.turn.parts:
            alike[played.session, part.book].append((part, size + np.arange(len(part.seats))))
            size += len(part.seats)
    tables, order = [], []
    for (session, book), parts in alike.items():
        each = ((part.seats, part.lines, places) for part, places in parts)
        seats, lines, places = map(np.concatenate, zip(*each, strict=True))
        tables.append(session.table(CodedRows(seats, book, lines).table(), who[places]))
        order.append(places)
    if len(tables) == 1:
        return tables[0]
    return rows_at(pl.concat(tables, how="diagonal_relaxed"), np.concatenate(order).argsort())


def _tables(news: list[_News]) -> list[tuple[Ints, pl.DataFrame]]:
    found = []
    for book, run in groupby(news, key=lambda each: each[1]):
        targets, _, lines = zip(*run, strict=True)
        found.append((np.concatenate(targets), book.table(np.concatenate(lines))))
    return found


def _with_outcomes(rows: pl.DataFrame, late: list[tuple[Ints, pl.DataFrame]]) -> pl.DataFrame:
    if not late:
        return rows
    targets = np.concatenate([own for own, _ in late])
    news, merged = pl.concat([outcomes for _, outcomes in late], how="diagonal_relaxed"), []
    for name in news.columns:
        told = np.flatnonzero((targets >= 0) & news[name].is_not_null().to_numpy())
        source = np.full(rows.height, -1, dtype=np.int64)
        source[targets[told]] = told
        index = pl.Series(source).scatter(np.flatnonzero(source < 0), None)
        column = pl.lit(news[name].gather(index))
        merged.append((column.fill_null(pl.col(name)) if name in rows else column).alias(name))
    return rows.with_columns(merged)


def _stacked(rows: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    if rows.is_empty():
        return more
    if more.height <= FEW_ROWS and set(more.columns) == set(rows.columns):
        latest = more[rows.columns]
        if latest.dtypes == rows.dtypes:
            return rows.vstack(latest).rechunk()
    return pl.concat([rows, more], how="diagonal_relaxed")
