"""Taking out of a design whatever could be one participant's own."""

import numpy as np
import polars as pl

FEWEST_PEOPLE = 3
"""How many people must have met a value for it to be kept as it is."""
_SHORTEST_IDENTIFIER = 5


def savable(rows: pl.DataFrame) -> pl.DataFrame:
    """The columns that hold any plain value, as integers, floats, truth values or text."""
    plain = []
    for column in rows:
        kind = column.dtype
        if kind.is_numeric() and not kind.is_integer():
            numbers = column.cast(pl.Float64)
            plain.append(numbers.set(~numbers.is_finite().fill_null(True), None))
        elif not kind.is_nested():
            target = pl.Int64 if kind.is_integer() else kind if kind == pl.Boolean else pl.String
            plain.append(column.cast(target, strict=False))
    return pl.DataFrame([column for column in plain if column.count()])


def private_texts(rows: pl.DataFrame) -> pl.Series:
    """Identifiers and what people wrote. Short numbers are too common to count as either."""
    names = [name for name in ("person", "group", "outcome_text") if name in rows.columns]
    texts = pl.concat([rows[name].cast(pl.String).drop_nulls().unique() for name in names])
    is_number = texts.cast(pl.Float64, strict=False).is_not_null()
    return texts.filter(~is_number | (texts.str.len_chars() >= _SHORTEST_IDENTIFIER))


def shared_values(rows: pl.DataFrame, name: str, private: pl.Series) -> pl.Series:
    """A column with rare text left empty, and each rare number replaced by a mean of its like.

    `rows` needs `who` and `weight`.
    """
    values = rows[name]
    met = (pl.col("weight").fill_null(1) * pl.col("who").is_first_distinct()).sum().over(name)
    rare = rows.select(met < FEWEST_PEOPLE).to_series() & values.is_not_null()
    hidden = values.cast(pl.String).is_in(private.implode()).fill_null(False)
    if not values.dtype.is_numeric():
        return values.clone().scatter((rare | hidden).arg_true(), None)
    blurred = (rare & ~hidden).arg_true()
    numbers = values.gather(blurred).cast(pl.Float64).to_numpy()
    values = values.clone().scatter((rare | hidden).arg_true(), None)
    distinct, which = np.unique(numbers, return_inverse=True)
    if groups := min(len(distinct) // FEWEST_PEOPLE, 200):
        group = np.arange(len(distinct)) * groups // len(distinct)
        means = pl.Series((np.bincount(group, distinct) / np.bincount(group))[group[which]])
        means = means.round() if values.dtype.is_integer() else means.round_sig_figs(6)
        values.scatter(blurred, means.cast(values.dtype, strict=False))
    return values
