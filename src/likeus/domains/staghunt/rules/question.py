"""One question about a layout: would you go for the stag or for a hare?"""

from typing import ClassVar, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from likeus.core.arrays import Ints, Keys, numbers_in
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.task import Row, State
from likeus.domains.staghunt.rules import wording
from likeus.domains.staghunt.rules.hunt import Hunt
from likeus.domains.staghunt.rules.scenes import as_columns
from likeus.domains.staghunt.rules.world import COLOURS, PREY, Cells

LAYOUTS = (
    *("a3 b4 a4 e2 d1", "c4 a5 b3 a1 e2", "a5 a2 c5 d5 e5", "a1 b5 c2 d2 c4", "b4 b1 c3 a3 c1"),
    *("c1 e1 b3 a1 a2", "a4 a5 d4 c4 b4", "e1 d5 b2 c5 a3", "c5 a5 c1 d1 c3", "c3 c1 b5 c4 a4"),
    *("c1 d1 a4 d3 a5", "e2 a3 d5 e5 a4", "e4 d1 b2 c2 e3", "b1 e2 e4 d5 c2", "e5 d5 a2 e3 d4"),
)
"""Our own: blue, purple, the stag and two hares. By the planner's margin they run from clearly the
stag, through ambiguous, to clearly a hare."""
OPTIONS = Options(PREY)


class StagOrHare(Hunt):
    """The first experiment of Justus and Baber (2025). The items are layouts, numbered from 1."""

    name: ClassVar[str] = "stag-or-hare"
    unrecorded: ClassVar[tuple[str, ...]] = ("layouts",)

    layouts: tuple[str, ...] = Field(LAYOUTS, min_length=1)

    @model_validator(mode="after")
    def _places_everything(self) -> Self:
        if (self.cells < 0).any():
            raise ValueError(f"each layout must name a cell for all {self.rules.pieces} pieces")
        return self

    @property
    def cells(self) -> Cells:
        return np.array([self.cells_of(layout) for layout in self.layouts])

    def scenes(self, rows: pl.DataFrame) -> Cells:
        """A table of answers need only give the layout's number."""
        if not np.isnan(numbers_in(rows, "seen_row")).any():
            return super().scenes(rows)
        items = numbers_in(rows, "item")
        if not np.isin(items, 1 + np.arange(len(self.layouts))).all():
            raise InputError(f"In {self.name}, item is a layout from 1 to {len(self.layouts)}.")
        return self.cells[items.astype(np.int64) - 1]

    def start(self, keys: Keys) -> State:
        return {"answered": np.zeros(len(keys), dtype=np.int64)}

    def turn(self, state: State) -> pl.DataFrame:
        seats = np.flatnonzero(state["answered"] < len(self.layouts))
        asked = state["answered"][seats]
        rows = pl.DataFrame({"seat": seats, "item": (asked + 1).astype(str)})
        return rows.hstack(as_columns(self.rules, self.ground, self.cells[asked]))

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> None:
        state["answered"][turn["seat"].to_numpy()] += 1

    def options(self, row: Row) -> Options:
        return OPTIONS

    def instructions(self, role: str | None) -> str:
        return wording.rules_text(self.rules, COLOURS[0])

    def question(self, row: Row) -> str:
        scene = self._scene(row)
        told = wording.scene_text(self.rules, self.ground, scene, COLOURS[0], directions=False)
        return f"{told} Which do you go for?"

    def recap(self, row: Row) -> str:
        return f"On an earlier grid you went for the {row['choice']}."
