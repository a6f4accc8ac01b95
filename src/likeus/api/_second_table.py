"""A table of a proxy's answers that is read beside the people's own."""

from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import InputError, Origin
from likeus.files.tables import ColumnNames, Table, TableLike, read_table


def read_beside(source: TableLike, names: ColumnNames) -> Table:
    """Under the user's column names as far as it has them, and otherwise under the usual ones."""
    plain = {name: v for name, v in names.items() if name not in ("seen", "outcome", "trait")}
    fallbacks = [
        plain,
        {name: value for name, value in plain.items() if name != "choice"},
        {name: value for name, value in plain.items() if name == "task"},
    ]
    try:
        return read_table(source, names)
    except InputError:
        for fewer in fallbacks:
            if fewer != names:
                with suppress(InputError):
                    return read_table(source, cast(ColumnNames, fewer))
        raise


def part_of(table: Table, positions: Ints) -> tuple[pl.DataFrame, Origin]:
    """Some rows, with an origin that still names them as the user sees them."""
    numbers = table.origin.row_numbers
    numbers = range(1, table.rows.height + 1) if numbers is None else numbers
    return table.rows[positions], Origin(table.origin.name, np.asarray(numbers)[positions].tolist())
