"""The people of a table, as the hashes by which a roster knows them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, Keys, groups_of
from likeus.core.columns import TIME
from likeus.core.seeding import text_key

NEIGHBOURS = 12
SHORTEST_PATTERN = 5
FEWEST_CHANGES = 16
"""A column of answers with fewer could come about by chance, or be guessed from its digest."""
COINCIDENCE = 1e-4
MOST_DIGESTS = 200
_WHO = ("task", "person")
_NAME = (*_WHO, "condition", "choice")


@dataclass(frozen=True, eq=False)
class Respondents:
    """One for each person in each task that they answered. `choice` must hold options' labels."""

    rows: pl.DataFrame

    def __len__(self) -> int:
        return self.firsts.height

    @cached_property
    def _timed(self) -> pl.DataFrame:
        """The answers, in order of time."""
        times = [pl.when(pl.col("weight").is_null()).then(name) for name in TIME]
        rows = self.rows.select(*_NAME, *times, "weight").with_row_index("row").drop_nulls("choice")
        used = [name for name in TIME if rows[name].count()]
        return rows.sort(used, maintain_order=True) if used else rows

    @cached_property
    def firsts(self) -> pl.DataFrame:
        """Each one's first answer. They are in the table's order within a task and condition."""
        firsts = self._timed.unique(_WHO, keep="first").select("row", pl.col(_NAME).cast(pl.String))
        return firsts.sort("task", "condition", "row")

    @cached_property
    def task(self) -> Ints:
        return self.firsts["task"].rle_id().to_numpy().astype(np.int64)

    @cached_property
    def condition(self) -> Ints:
        runs = self.firsts.select(pl.struct("task", "condition").rle_id())
        return runs.to_series().to_numpy().astype(np.int64)

    @cached_property
    def of_row(self) -> Ints:
        """Each row's respondent; -1 if its person gave no answer in that task."""
        return self.find(self.rows)

    def find(self, rows: pl.DataFrame) -> Ints:
        known = self.firsts.select(_WHO).with_row_index("place")
        found = rows.select(pl.col(_WHO).cast(pl.String)).join(
            known, _WHO, "left", nulls_equal=True, maintain_order="left"
        )
        return found["place"].cast(pl.Int64).fill_null(-1).to_numpy()

    @cached_property
    def names(self) -> Keys:
        """Each identifier with its first answer."""
        return _keys(self.firsts.select(_NAME))

    def swapped(self, members: Ints) -> Keys:
        """Members by neighbours: their names, had they given the answer of each of the next few."""
        sizes = np.bincount(self.task)
        size, start = (part[self.task[members], None] for part in (sizes, sizes.cumsum() - sizes))
        steps = 1 + np.arange(NEIGHBOURS) % np.maximum(size - 1, 1)
        donors = (start + (members[:, None] - start + steps) % size).ravel()
        rows = self.firsts.select(_NAME)[np.repeat(members, NEIGHBOURS)]
        return _keys(rows.with_columns(self.firsts["choice"][donors])).reshape(-1, NEIGHBOURS)

    @cached_property
    def _patterns(self) -> pl.DataFrame:
        """All of one respondent's answers, with how many respondents gave the same."""
        rows = self._timed.filter(pl.col("weight").is_null())
        long = rows.filter(pl.len().over(_WHO) >= SHORTEST_PATTERN)
        own = long.group_by(_WHO).agg(pl.col("choice").cast(pl.String).str.join("\x1f"))
        return own.with_columns(times=pl.len().over("choice"))

    @cached_property
    def patterns(self) -> tuple[Keys, Ints]:
        """The patterns of answers that only one respondent gave, and who did."""
        unique = self._patterns.filter(times=1)
        return _keys(unique.select("choice")), self.find(unique)

    @property
    def patterns_differ(self) -> bool:
        """By Good and Turing, whether a stranger would seldom give one of `patterns`."""
        once, twice = ((self._patterns["times"] == times).sum() for times in (1, 2))
        return once > 10 * twice

    @cached_property
    def digests(self) -> list[tuple[int, Ints]]:
        """What strangers would not reproduce, each with the respondents behind it.

        The first two are of the whole table: its column of answers, and the tally of first
        answers. Then come the tallies of tasks and conditions. 0 stands for one that says nothing.
        """
        everyone = np.arange(len(self))
        found = [(self._column(), everyone), (self._tally(everyone), everyone)]
        tallies = ((self._tally(members), members) for members in self._largest_samples())
        return found + [tally for tally in tallies if tally[0]]

    def _largest_samples(self) -> Iterator[Ints]:
        samples = {
            (members[0], len(members)): members
            for codes in (self.task, self.condition)
            for _, members in groups_of(codes)
            if len(members) < len(self)
        }
        yield from sorted(samples.values(), key=len, reverse=True)[:MOST_DIGESTS]

    def _column(self) -> int:
        answers = self.rows.select(pl.col("choice", "weight").cast(pl.String)).drop_nulls("choice")
        if len(answers["choice"].rle()) <= FEWEST_CHANGES:
            return 0
        text = "\x1e".join(column.str.join("\x1f").item() for column in answers)
        # Only 16 bits are of the answers, so that very many columns share each digest.
        return text_key(str(answers.height)) % 2**16 << 16 | text_key(text) % 2**16

    def _tally(self, members: Ints) -> int:
        tally = sorted(self.firsts["choice"][members].value_counts().rows())
        size = len(members)
        # No population gives this very tally more often than one with just these shares.
        chance = math.lgamma(size + 1) + sum(
            count * math.log(count / size) - math.lgamma(count + 1) for _, count in tally
        )
        return text_key(repr(tally)) % 2**32 if chance < math.log(COINCIDENCE) else 0


def _keys(rows: pl.DataFrame) -> Keys:
    texts = rows.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")).to_series()
    return np.fromiter(map(text_key, texts), dtype=np.uint64, count=len(texts))
