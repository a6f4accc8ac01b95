"""What the game and the single question about it share."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from likeus.core.errors import InputError
from likeus.core.task import Row, Task
from likeus.domains.staghunt.rules import scenes
from likeus.domains.staghunt.rules.icons import ICONS
from likeus.domains.staghunt.rules.world import (
    COLOURS,
    MOST_HARES,
    MOST_STAGS,
    NOWHERE,
    PRESETS,
    Cells,
    Ground,
    Rules,
    cells_named,
    ground_of,
)

KEYS = {
    "ArrowUp": "up",
    "ArrowDown": "down",
    "ArrowLeft": "left",
    "ArrowRight": "right",
    " ": "stay",
}


class Hunt(Task):
    """The field and its rewards."""

    mind_model = "staghunt"

    size: int = Field(5, ge=3, le=20)
    hunters: int = Field(2, ge=2, le=len(COLOURS))
    stags: int = Field(1, ge=1, le=MOST_STAGS)
    hares: int | None = Field(None, ge=1, le=MOST_HARES)
    stag_reward: float = Field(5, gt=0, le=1e6)
    """What a stag pays each of its hunters."""
    hare_reward: float = Field(1, gt=0, le=1e6)
    walls: str = ""
    """Cells that nothing can enter, such as "b2 c2"."""

    @cached_property
    def rules(self) -> Rules:
        values = {"sight": 2 * self.size, "hare_roam": 0.0} | self._filled_in()
        return Rules(*(kind(values[name]) for name, kind in Rules.__annotations__.items()))

    @property
    def ground(self) -> Ground:
        return ground_of(self.size, self.walls)

    def scenes(self, rows: pl.DataFrame) -> Cells:
        return scenes.from_columns(self.rules, self.ground, rows)

    def cells_of(self, layout: str) -> Cells:
        """Where a layout puts each piece; NOWHERE for those that it leaves to chance."""
        named = cells_named(layout, self.size, "the layout")
        if len(named) > self.rules.pieces:
            raise InputError(f"the layout has {len(named)} cells for {self.rules.pieces} pieces")
        if not np.isin(named, [NOWHERE, *self.ground.open]).all():
            raise InputError("the layout puts a piece on a wall")
        return np.array(named + [NOWHERE] * (self.rules.pieces - len(named)), dtype=np.int16)

    def board(self, row: Row) -> dict[str, Any]:
        """A plain description of what the player sees in a turn's row, for a page to draw."""
        scene, role = self._scene(row), row.get("role") or COLOURS[0]
        names = [role, *(colour for colour in COLOURS[: self.hunters] if colour != role)]
        names += ["stag"] * self.stags + ["hare"] * self.rules.hares
        cells = np.arange(self.size**2, dtype=np.int16)
        hidden = cells[~scenes.in_sight(self.rules, self.ground, scene[:1], cells)]
        return {
            "rows": self.size,
            "columns": self.size,
            "walls": [divmod(int(c), self.size) for c in np.setdiff1d(cells, self.ground.open)],
            "hidden": [divmod(int(cell), self.size) for cell in hidden],
            "pieces": [
                {
                    "label": f"{name} hunter" if name in COLOURS else name,
                    "symbol": name[0].upper(),
                    "icon": ICONS.get(name),
                    "colour": name if name in COLOURS else None,
                    "you": place == 0,
                    "row": int(cell) // self.size,
                    "column": int(cell) % self.size,
                }
                for place, (name, cell) in enumerate(zip(names, scene, strict=True))
                if cell >= 0
            ],
            "keys": {key: move for key, move in KEYS.items() if self._offers(row, move)},
        }

    def _offers(self, row: Row, move: str) -> bool:
        options = self.options(row)
        return options is not None and move in options.labels

    def _scene(self, row: Row) -> Cells:
        shown = {name: [value] for name, value in row.items() if name.startswith(("seen_", "item"))}
        return np.asarray(self.scenes(pl.DataFrame(shown))[0])

    def _filled_in(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True)
        return PRESETS[given.get("preset", "paper")] | given

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if len(self.ground.open) <= self.rules.pieces:
            raise ValueError(f"the field has no room for {self.rules.pieces} pieces")
        return self
