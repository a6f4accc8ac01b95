"""Part of a table that a command sets aside before checking it."""

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import Origin
from likeus.files.tables import Table


def part_of(table: Table, positions: Ints) -> tuple[pl.DataFrame, Origin]:
    """Some rows, with an origin that still names them as the user sees them."""
    numbers = table.origin.row_numbers
    numbers = range(1, table.rows.height + 1) if numbers is None else numbers
    return table.rows[positions], Origin(table.origin.name, np.asarray(numbers)[positions].tolist())
