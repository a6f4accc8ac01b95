"""The rules of the grid, and the tables that compiled code reads them from."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from likeus.core.errors import InputError

MOVES = ("up", "down", "left", "right", "stay")
UP, DOWN, LEFT, RIGHT, STAY = range(5)
SHIFTS = ((-1, 0), (1, 0), (0, -1), (0, 1), (0, 0))
Partner = Literal["follow_stag", "closest", "random", "nearer_prey"]
SCRIPTS: tuple[str, ...] = get_args(Partner)
COLOURS = ("blue", "purple", "green", "orange")
PREY = ("stag", "hare")
MOST_STAGS, MOST_HARES = 4, 12
NOWHERE = -1
"""The cell of a piece that has left the field, is out of sight or is yet to be placed."""
NOTHING, HARE, STAG = range(3)
"""What a hunter caught."""

Cells = NDArray[np.int16]
"""Cells are numbered row by row. Pieces come in the order hunters, stags, hares."""

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        **{"hares": 2, "rounds": 20, "respawn": False, "must_move": False},
        **{"stag_approach": 0.0, "stag_roam": 0.0, "layout": ""},
    },
    "crowd": {
        **{"hares": 3, "rounds": 60, "respawn": True, "must_move": True},
        **{"stag_approach": 1 / 3, "stag_roam": 2 / 3 - 0.254, "layout": "a1 e1 c3"},
    },
}


class Rules(NamedTuple):
    """A task's parameters with its preset filled in."""

    size: int
    hunters: int
    stags: int
    hares: int
    rounds: int
    sight: int
    respawn: bool
    must_move: bool
    stag_reward: float
    hare_reward: float
    stag_approach: float
    stag_roam: float
    hare_roam: float

    @property
    def pieces(self) -> int:
        return self.hunters + self.stags + self.hares


class Ground(NamedTuple):
    """The field's geometry. It depends on the size and the walls only."""

    row: Cells
    col: Cells
    open: Cells
    """The cells that are not walls."""
    leads: Cells
    """By cell and move, where the move ends; NOWHERE if a wall or the edge is in the way."""
    choices: Cells
    """By cell: how many moves are possible, then those moves. Staying is the last."""
    steps: Cells
    """The length of the shortest walk between two cells."""
    toward: Cells
    """The first move of a shortest walk, closing the row gap before the column gap."""
    squared: Cells
    """The square of the straight-line distance."""
    gaps: NDArray[np.float32]
    """From a cell to another or to NOWHERE: down, right and steps as learners see them, and a
    number by which to sort pieces, nearest first."""


@lru_cache(maxsize=32)
def ground_of(size: int, walls: str) -> Ground:
    row, col = np.divmod(np.arange(size * size), size)
    is_open = np.ones(size * size, dtype=np.bool_)
    is_open[cells_named(walls, size, "walls", blanks=False)] = False
    down, right = np.array(SHIFTS).T
    to_row, to_col = row[:, None] + down, col[:, None] + right
    inside = (to_row >= 0) & (to_row < size) & (to_col >= 0) & (to_col < size)
    leads = np.where(inside, to_row * size + to_col, 0)
    leads = np.where(inside & is_open[leads], leads, NOWHERE)
    steps = _shortest_walks(leads)
    if (steps[np.ix_(is_open, is_open)] >= len(leads)).any():
        raise InputError("the walls cut the field in two")
    after = np.where(leads[:, :, None] < 0, 2 * len(leads), steps[leads])
    choices = np.column_stack([(leads >= 0).sum(axis=1), np.argsort(leads < 0, 1, kind="stable")])
    squared = (row[:, None] - row) ** 2 + (col[:, None] - col) ** 2
    tables = (row, col, np.flatnonzero(is_open), leads, choices, steps, after.argmin(1), squared)
    whole = [np.ascontiguousarray(table, dtype=np.int16) for table in tables]
    apart = np.dstack([row - row[:, None], col - col[:, None], steps])
    gaps = np.dstack([apart / (1 + abs(apart)), steps])
    gaps = np.hstack([gaps, np.tile([0, 0, -1, 1 << 20], (len(gaps), 1, 1))])
    return Ground._make([*whole, gaps.astype(np.float32)])


def _shortest_walks(leads: NDArray[Any]) -> NDArray[Any]:
    count = len(leads)
    neighbours = np.where(leads < 0, np.arange(count)[:, None], leads)
    steps = np.where(np.eye(count, dtype=np.bool_), 0, count)
    while ((shorter := np.minimum(steps, steps[neighbours].min(axis=1) + 1)) < steps).any():
        steps = shorter
    return steps


def cells_named(names: str, size: int, what: str, blanks: bool = True) -> list[int]:
    """Cells from names such as "a1 c2": a column's letter, then a row's number from the top."""
    cells = []
    for name in names.replace(",", " ").lower().split():
        found = re.fullmatch(r"([a-z])([1-9][0-9]?)", name)
        row, col = (int(found[2]) - 1, ord(found[1]) - ord("a")) if found else (size, size)
        if name == "?" and blanks:
            cells.append(NOWHERE)
        elif max(row, col) < size:
            cells.append(row * size + col)
        else:
            last = cell_name(size * size - 1, size)
            raise InputError(f"'{name}' in {what} is not a cell. They run from a1 to {last}")
    return cells


def cell_name(cell: int, size: int) -> str:
    return f"{chr(ord('a') + cell % size)}{cell // size + 1}"


def legal_moves(rules: Rules, ground: Ground, cells: Cells, seat: Any) -> NDArray[np.bool_]:
    """Which moves the hunter in each cell may choose. Only blue can be made to move."""
    legal = ground.leads[cells] >= 0
    legal[..., STAY] = (np.asarray(seat) > 0) | (not rules.must_move)
    return legal
