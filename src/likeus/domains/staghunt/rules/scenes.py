"""What one hunter sees, as cells and as the `seen_*` columns of a table.

A scene lists the cell of the hunter, the other hunters, the stags and the hares, with NOWHERE for
a piece that is gone or out of sight.
"""

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, numbers_in
from likeus.core.errors import InputError
from likeus.domains.staghunt.rules.world import NOWHERE, Cells, Ground, Rules


def scenes_of(rules: Rules, ground: Ground, cells: Cells, seats: Ints) -> Cells:
    """The scene of one hunter in each game."""
    order = np.tile(np.arange(rules.pieces), (len(cells), 1))
    order -= order <= seats[:, None]
    order[:, 0] = seats
    scenes = np.take_along_axis(cells, order, axis=1)
    scenes[~in_sight(rules, ground, scenes[:, :1], scenes)] = NOWHERE
    return scenes


def in_sight(rules: Rules, ground: Ground, here: Cells, there: Cells) -> Cells:
    apart = abs(ground.row[here] - ground.row[there]) + abs(ground.col[here] - ground.col[there])
    return np.asarray(apart <= rules.sight)


def piece_names(rules: Rules) -> list[str]:
    """The name in a table of each piece but the hunter."""
    counts = {"other": rules.hunters - 1, "stag": rules.stags, "hare": rules.hares}
    return [f"{kind}{i + 1}" for kind, count in counts.items() for i in range(count)]


def as_columns(rules: Rules, ground: Ground, scenes: Cells) -> pl.DataFrame:
    """The hunter's row and column from 0, and how far down and right of it each piece is."""
    here, hares = scenes[:, :1], scenes[:, rules.hunters + rules.stags :]
    closest = np.where(hares < 0, len(ground.row), ground.steps[here, hares]).argmin(axis=1)
    pieces = np.column_stack([scenes[:, 1:], hares[np.arange(len(scenes)), closest]])
    columns = {"seen_row": ground.row[here[:, 0]], "seen_col": ground.col[here[:, 0]]}
    down, right = (
        np.where(pieces < 0, np.nan, axis[pieces] - axis[here]) for axis in (ground.row, ground.col)
    )
    for place, name in enumerate([*piece_names(rules), "nearest_hare"]):
        columns[f"seen_{name}_down"] = down[:, place]
        columns[f"seen_{name}_right"] = right[:, place]
    return pl.DataFrame(columns, nan_to_null=True).cast(pl.Int64)


def from_columns(rules: Rules, ground: Ground, rows: pl.DataFrame) -> Cells:
    row, col = (
        np.column_stack(
            [np.zeros(rows.height)]
            + [numbers_in(rows, f"seen_{name}_{way}") for name in piece_names(rules)]
        )
        + numbers_in(rows, f"seen_{own}")[:, None]
        for own, way in (("row", "down"), ("col", "right"))
    )
    cells = row * rules.size + col
    absent = np.isnan(cells)
    on_field = (col >= 0) & (col < rules.size) & (col % 1 == 0) & np.isin(cells, ground.open)
    if absent[:, 0].any() or not (on_field | absent).all():
        raise InputError(
            "A row of the grid Stag Hunt needs seen_row and seen_col, and every piece on an open "
            f"cell of the {rules.size}x{rules.size} field. `likeus simulate stag-hunt-grid` shows "
            "the columns."
        )
    return np.where(absent, NOWHERE, cells).astype(np.int16)
