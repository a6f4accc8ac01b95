"""A checked table of answers, and the situations in which they were given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, groups_of
from likeus.core.errors import Origin
from likeus.core.guesses import has_guess
from likeus.core.history import History, Past
from likeus.core.options import Options, label_of
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations

BATCH_CELLS = 4_000_000
_CODE, _MOST_CODES = re.compile(r"-\d+|[6-9]+"), 4


@dataclass(frozen=True, eq=False)
class Decisions:
    """One row per answer, in the input's order. The arrays align with `rows`.

    `rows` has every column of `columns.SCHEMA`, and any `options`, `seen_*`, `outcome_*`,
    `trait_*` and `guess_*`. Other columns are left behind, so that they cannot reach a proxy.
    """

    rows: pl.DataFrame
    answers: Ints
    """The index of the chosen option; -1 if it is empty, or outside options that were learned."""
    option_set: Ints
    option_sets: list[Options]
    rulebook: Rulebook

    @classmethod
    def of(
        cls, table: pl.DataFrame, rulebook: Rulebook | None = None, origin: Origin | None = None
    ) -> "Decisions":
        """Check a table against the rules. Without a rulebook, scales are learned from it."""
        origin = origin or Origin()
        rows = columns.complete(table.select(columns.in_contract(table.columns)))
        spelled = {choice: label_of(choice) for choice in rows["choice"].drop_nulls().unique()}
        rows = rows.with_columns(pl.col("choice").replace(spelled))
        rulebook = rulebook or Rulebook().learn(rows)
        option_sets, option_set = rulebook.options(rows, origin)
        answers = np.full(rows.height, -1, dtype=np.int64)
        choices = rows["choice"].clone()
        for code, positions in groups_of(option_set):
            options, given = option_sets[code], rows["choice"].gather(positions)
            answers[positions] = found = options.find(given)
            outside = (found < 0) & given.is_not_null().to_numpy()
            if outside.any() and not options.learned:
                example = given[int(outside.argmax())]
                cause = f"the answer '{example}' is not among the options ({options})."
                cause += " If it is a code for one, pass --recode OLD=NEW."
                codes = given.filter(outside).unique(maintain_order=True)
                if len(codes) <= _MOST_CODES and all(map(_CODE.fullmatch, codes)):
                    flag = "--recode=" if example.startswith("-") else "--recode "
                    cause += f" If it means no answer, pass {flag}{'=,'.join(codes)}= instead."
                raise origin.error(positions[outside], cause)
            if not options.learned and not (respelled := options.at(found)).equals(given):
                choices.scatter(positions, respelled)
        return cls(rows.with_columns(choices), answers, option_set, option_sets, rulebook)

    def __len__(self) -> int:
        return self.rows.height

    def take(self, positions: Ints) -> "Decisions":
        return replace(
            self,
            rows=self.rows[positions],
            answers=self.answers[positions],
            option_set=self.option_set[positions],
        )

    def filter(self, keep: pl.Expr | Bools) -> "Decisions":
        if isinstance(keep, pl.Expr):
            keep = self.rows.select(keep.fill_null(False)).to_series().to_numpy()
        return self.take(np.flatnonzero(keep))

    def with_guessed_rows(self) -> "Decisions":
        """People's rows, and others' that have a guess. Only people's keep their answers."""
        human = pl.col("source") == columns.HUMAN
        kept = self.filter(human | has_guess(self.rows))
        rows = kept.rows.with_columns(pl.when(human).then("choice"))
        return replace(
            kept, rows=rows, answers=np.where(rows["choice"].is_null(), -1, kept.answers)
        )

    @cached_property
    def answered(self) -> Bools:
        return self.rows["choice"].is_not_null().to_numpy()

    @cached_property
    def weights(self) -> Floats:
        """How many answers each row stands for."""
        return self.rows["weight"].fill_null(1.0).to_numpy()

    @cached_property
    def who(self) -> Ints:
        """A number for each source's person, from 0. A weighted row is a person of its own."""
        alone = pl.when(pl.col("weight").is_not_null()).then(pl.int_range(pl.len()))
        people = self.rows.select("source", "person", alone=alone)
        return distinct_rows(people, people.columns)[1]

    @cached_property
    def order(self) -> Ints:
        """The rows' positions, person by person and in order of time."""
        keys = self.rows.select("task", *columns.TIME, who=self.who).with_row_index("row")
        began = pl.col("row").min().over("who", "task")
        ordered = keys.with_columns(began=began).sort("who", "began", *columns.TIME, "row")
        return ordered["row"].to_numpy().astype(np.int64)

    @cached_property
    def past(self) -> Past:
        """What each row may know."""
        order = self.order
        counts = self.answered[order]
        kept = order[counts]
        history = History(
            self.rows.select(columns.known_after(self.rows.columns))[kept],
            self.who[kept],
            self.answers[kept],
            self.option_set[kept],
            self.option_sets,
            self.rulebook,
        )
        stop = np.empty(len(self), dtype=np.int64)
        stop[order] = np.cumsum(counts) - counts
        return Past(history, np.searchsorted(history.who, self.who), stop)

    def situations(self) -> Iterator[tuple[Ints, Situations]]:
        """Every row as a situation, in batches, each with the positions of its rows."""
        visible = self.rows.select(columns.known_before(self.rows.columns))
        task = distinct_rows(self.rows, ["task"])[1]
        for _, members in groups_of(task * len(self.option_sets) + self.option_set):
            options = self.option_sets[self.option_set[members[0]]]
            batches = -(-len(members) * len(options) // BATCH_CELLS)
            if batches > 1:
                # Keeps a person's rows together, so that their history is read once.
                members = members[np.argsort(self.who[members], kind="stable")]
            for positions in np.array_split(members, batches):
                recall = partial(self._recall, positions)
                yield positions, Situations(visible[positions], options, self.rulebook, recall)

    def _recall(self, positions: Ints) -> Past:
        return self.past.take(positions)


def held_out(people: pl.Series) -> Bools:
    """Who is kept out of shipped fits: identifiers divisible by 5, or else every fifth."""
    people = people.cast(pl.String)
    numbers = people.cast(pl.Int64, strict=False)
    if numbers.null_count() == 0:
        return (numbers % 5 == 0).to_numpy()
    return ((people.rank("dense") - 1) % 5 == 0).to_numpy()
