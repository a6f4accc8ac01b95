"""A batch of moments of choice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from likeus.core.arrays import Ints, Keys
from likeus.core.history import Past
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.task import Task


@dataclass(frozen=True)
class Wording:
    """One situation as text."""

    instructions: str
    earlier: tuple[str, ...]
    """What happened so far in this task, oldest first."""
    question: str


@dataclass(frozen=True, eq=False)
class Situations:
    """Moments that share a task and a set of options.

    `rows` holds only what the person knew: `task`, `role`, `condition`, `item`, `episode`,
    `round`, `seen_*` and `trait_*`, with any `guess_*` at their answer.
    """

    rows: pl.DataFrame
    options: Options
    rulebook: Rulebook
    recall: Callable[[], Past]
    seats: Ints | None = None
    """In play only: each row's place among the people whom the `Players` were made for."""
    keys: Keys | None = None
    """In play only: each row's own random key, from the seed, the person and the step."""

    def __len__(self) -> int:
        return self.rows.height

    @cached_property
    def task(self) -> Task:
        """The task at its defaults. `rulebook.variant(row)` has a row's own parameters."""
        return self.rulebook.task(self.rows["task"][0])

    @cached_property
    def past(self) -> Past:
        """Each person's earlier answers. In play they are gathered only if a proxy asks."""
        return self.recall()

    def take(self, positions: Ints) -> "Situations":
        return replace(
            self,
            rows=self.rows[positions],
            recall=lambda: self.past.take(positions),
            seats=None if self.seats is None else self.seats[positions],
            keys=None if self.keys is None else self.keys[positions],
        )

    def wording(self, situation: int) -> Wording:
        row = self.rows.row(situation, named=True)
        task = self.rulebook.variant(row)
        instructions = task.instructions(row["role"])
        earlier = self.past.of(situation).filter(pl.col("task") == row["task"])
        recaps = (self.rulebook.variant(done).recap(done) for done in earlier.iter_rows(named=True))
        return Wording(instructions, tuple(recaps), task.question(row))
