"""A column's values as hashed keys or as numbers, so that a saved model holds no one's text.

Saved files hold the keys of both `label_keys` and `exact_keys`, so neither hash may change.
"""

from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys, numbers_in
from likeus.core.options import label_of
from likeus.core.seeding import keyed, text_key

ShortKeys = NDArray[np.uint32]
FEW_ROWS = 5_000
"""Up to here, a plain loop takes less time than Polars needs to start."""


def distinct_texts(rows: pl.DataFrame, column: str) -> tuple[list[str], Ints]:
    """A column's distinct values as text, the empty one first, and which one each row has."""
    if not _is_readable(rows, column):
        return [""], np.zeros(rows.height, dtype=np.int64)
    texts = rows[column] if rows[column].dtype == pl.String else rows[column].cast(pl.String)
    if rows.height <= FEW_ROWS:
        places = {"": 0}
        which = [places.setdefault(text or "", len(places)) for text in texts.to_list()]
        return list(places), np.array(which, dtype=np.int64)
    texts = texts.fill_null("")
    distinct = list(dict.fromkeys(["", *texts.unique(maintain_order=True)]))
    return distinct, texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


@lru_cache(maxsize=65_536)
def label_key(label: object) -> int:
    return text_key(label_of(label).casefold())


def label_keys(rows: pl.DataFrame, column: str) -> Keys:
    """Each row's value, hashed as an option's label is: in any case. 0 where there is none."""
    distinct, which = distinct_texts(rows, column)
    return np.array([0, *map(label_key, distinct[1:])], dtype=np.uint64)[which]


def exact_keys(rows: pl.DataFrame, column: str) -> Keys:
    """The same, but case matters and a number keeps all its digits, in any type."""
    keys = np.zeros(rows.height, dtype=np.uint64)
    if not _is_readable(rows, column):
        return keys
    values = rows[column]
    if not values.dtype.is_numeric():
        distinct, which = distinct_texts(rows, column)
        keys = np.fromiter(map(text_key, distinct), dtype=np.uint64)[which]
        keys *= values.is_not_null().to_numpy()
        if not column.startswith(("seen_", "trait_")):
            return keys
    numbers = written_numbers(values)
    return np.where(np.isnan(numbers), keys, keyed(numbers.view(np.uint64)))


def written_numbers(values: pl.Series) -> Floats:
    """NaN for all that is not written as a number, such as a date or true."""
    if not values.dtype.is_numeric():
        values = values.cast(pl.String)
    return np.asarray(values.cast(pl.Float64, strict=False).to_numpy() + 0.0)


def finite(rows: pl.DataFrame, column: str) -> Floats:
    """NaN wherever the row has no usable number."""
    if not _is_readable(rows, column):
        return np.full(rows.height, np.nan)
    numbers = numbers_in(rows, column)
    return np.where(np.abs(numbers) < 1e100, numbers, np.nan)


def short(keys: Keys) -> ShortKeys:
    """32 bits of each key, for tables that have many."""
    return (keyed(keys) >> np.uint64(32)).astype(np.uint32)


def find(known: Keys | ShortKeys, keys: Keys) -> Ints:
    """Each key's index among sorted ones, which may be `short`; -1 if it is not there."""
    if not len(known):
        return np.full(keys.shape, -1, dtype=np.int64)
    wanted = short(keys) if known.dtype == np.uint32 else keys
    index = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[index] == wanted, index, -1)


def _is_readable(rows: pl.DataFrame, column: str) -> bool:
    if column not in rows.columns:
        return False
    return not rows[column].dtype.is_nested() and rows[column].null_count() < rows.height
