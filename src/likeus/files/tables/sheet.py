"""A table as it was found, with the row numbers that its owner sees."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import InputError, Origin, warn
from likeus.core.spellings import key_of

MAX_COLUMNS = 20_000
HEADER_WITHIN = 50
"""The header is looked for in this many rows."""
SAMPLE = 1000
"""So many first rows show how a table is written."""
SPACES = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
FILE = "file"
"""The column that says which file of a folder a row is from."""
Record = Sequence[str | None]
ReadProbs = Callable[[Ints], Iterator[pl.Series]]
"""From ascending places in a file to the `probs` there, a batch at a time."""


class _SheetOrigin(Origin):
    def error(self, positions: Iterable[int], cause: str) -> InputError:
        """Names a row once, though in a wide sheet it holds several answers."""
        places = np.fromiter(positions, np.int64)
        numbers = np.unique(_array(cast("range | Ints", self.row_numbers))[places])
        return Origin(self.name, numbers.tolist()).error(range(len(numbers)), cause)


@dataclass(frozen=True)
class ValueLabels:
    words: dict[str, str]
    """For each code."""
    measure: str
    """SPSS's level of measurement, such as "ordinal"."""


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: pl.DataFrame
    name: str
    numbers: range | Ints
    typed: bool = False
    """Whether its columns came with types. Otherwise they are found from the text."""
    separator: str | None = None
    """Set for a CSV file."""
    opening: pl.DataFrame | None = None
    """Set if only some columns were kept, and text as codes: the first rows as they were."""
    read_probs: ReadProbs | None = None
    """Set if `probs` was left in the file, and its column holds each row's place there."""
    made: tuple[str, ...] = ()
    """Columns that were put together from the user's own."""
    only_asked: bool = False
    """Whether columns that have no meaning are left behind, as they may identify people."""
    labels: dict[str, ValueLabels] = field(default_factory=dict)

    @property
    def origin(self) -> Origin:
        return _SheetOrigin(self.name, cast(Sequence[int], self.numbers))

    def holding(self, cells: pl.DataFrame) -> "Sheet":
        return replace(self, cells=cells)

    def take(self, positions: Any) -> "Sheet":
        places = np.asarray(positions, dtype=np.int64)
        return replace(self, cells=self.cells[places], numbers=_array(self.numbers)[places])

    def text(self, column: str) -> pl.Series:
        """A column in lower case and without stray spaces, for comparing; "" where it is empty."""
        values = self.cells[column].cast(pl.String).str.strip_chars(SPACES).str.to_lowercase()
        return values.str.replace(r"^(-?\d+)\.0$", "$1").fill_null("")

    def by_row(self, column: pl.Series) -> pl.Series:
        """What was found for each of `cells`, with one entry for each row of the file."""
        return column

    def error(self, rows: pl.Series, cause: str) -> InputError:
        return self.origin.error(rows.arg_true(), cause)

    def remark(self, rows: pl.Series, cause: str) -> None:
        if rows.any():
            warn(str(self.error(rows, cause)))

    def without(self, rows: pl.Series, why: str) -> "Sheet":
        """Leave rows out, and say so."""
        rows = rows.fill_null(False)
        if not rows.any():
            return self
        self.remark(rows, f"left out: {why}.")
        return self.take((~rows).arg_true())

    def without_blanks(self) -> "Sheet":
        """Drop rows that hold nothing, and such columns if they have no name either."""
        cells = self.cells.drop(
            name
            for name in self.cells.columns
            if name.startswith("unnamed ") and _blank(self.cells[name]).all()
        )
        suspects = None
        # A coded column is the quicker to search the fewer texts it has.
        for column in cells if self.opening is None else sorted(cells, key=_variety):
            if suspects is None:
                suspects = _blank(column).arg_true()
            else:
                suspects = suspects.filter(_blank(column.gather(suspects)))
            if suspects.is_empty():
                break
        if suspects is None or suspects.is_empty():
            return self.holding(cells)
        return self.holding(cells).take(np.delete(np.arange(cells.height), suspects.to_numpy()))


def stack(sheets: Sequence[Sheet]) -> Sheet:
    """Blocks cut from one sheet, as one long sheet in which each row's blocks stay together."""
    cells = pl.concat([sheet.cells for sheet in sheets], how="diagonal_relaxed")
    numbers = np.concatenate([_array(sheet.numbers) for sheet in sheets])
    return replace(sheets[0], cells=cells, numbers=numbers).take(np.argsort(numbers, kind="stable"))


def is_coded(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.Categorical)


def is_text(column: pl.Series) -> bool:
    return column.dtype == pl.String or is_coded(column)


def texts_of(coded: pl.Series) -> pl.Series:
    """What each code stands for."""
    assert isinstance(coded.dtype, pl.Categorical)
    return coded.dtype.categories.to_series()


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def find_header(records: Sequence[Record], expected: set[str]) -> tuple[int, int]:
    """The header's place below any titles and notes, and how many expected names it has."""
    filled = [[cell for cell in record if cell and cell.strip(SPACES)] for record in records]
    widest = max(map(len, filled), default=0)
    known = [
        len(expected & {key_of(cell) for cell in cells if len(cell) < 200})
        if 2 * len(cells) >= widest
        else 0
        for cells in filled
    ]
    if any(known):
        return known.index(max(known)), max(known)
    return next((place for place, cells in enumerate(filled) if 3 * len(cells) >= 2 * widest), 0), 0


def _variety(column: pl.Series) -> int:
    return column.head(SAMPLE).n_unique()


def _blank(column: pl.Series) -> pl.Series:
    if is_coded(column):
        texts = texts_of(column)
        spaces = texts.filter(_blank(texts)).to_list()
        return column.is_in(spaces).fill_null(True) if spaces else column.is_null()
    if column.dtype != pl.String:
        return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()
    # Only text that sorts before "!" can be all spaces, and comparing is far quicker than trimming.
    suspect = (column < "!").fill_null(True)
    return (column.str.strip_chars(SPACES) == "").fill_null(True) if suspect.any() else suspect


def _array(numbers: range | Ints) -> Ints:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop)
    return np.asarray(numbers)
