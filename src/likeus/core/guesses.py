"""The `guess_*` columns of a table, as distributions over a row's options."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, numbers_in
from likeus.core.columns import GUESS
from likeus.core.options import Options, labels_of

FEW_ANSWERS = 100
"""With fewer, a question's answers may lack some of its options."""


def guess_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(GUESS)]


def has_guess(rows: pl.DataFrame) -> pl.Series:
    given = (pl.col(name).is_not_null() for name in guess_columns(rows.columns))
    return rows.select(pl.any_horizontal(pl.repeat(False, pl.len()), *given)).to_series()


def guessed(rows: pl.DataFrame, options: Options) -> Floats:
    """The mean over the columns that have a guess which the options allow; else a row of NaN."""
    total = np.zeros((rows.height, len(options)))
    for name in guess_columns(rows.columns):
        total += chances_in(rows[name], options)
    with np.errstate(invalid="ignore"):
        return np.asarray(total / total.sum(axis=1, keepdims=True))


def chances_in(guesses: pl.Series, options: Options) -> Floats:
    """A guess is an option, a number between two, or a list with each option's probability."""
    chances = np.zeros((len(guesses), len(options)))
    if isinstance(guesses.dtype, pl.List):
        whole = (guesses.list.len() == len(options)).fill_null(False)
        given = guesses.filter(whole).explode().drop_nulls().cast(pl.Float64).to_numpy()
        chances[whole.to_numpy()] = np.nan_to_num(given.reshape(-1, len(options))).clip(0)
        return chances
    if not options.numeric:
        found = options.find(guesses)
        chances[found >= 0, found[found >= 0]] = 1
        return chances
    numbers, order = numbers_in(guesses.to_frame(), guesses.name), np.argsort(options.values)
    values = options.values[order]
    # Learned options may stop short of the real scale. Stated ones do not.
    inside = (numbers >= values[0]) & (numbers <= values[-1])
    rows = np.flatnonzero(np.isfinite(numbers) if options.learned else inside)
    place = np.interp(numbers[rows], values, np.arange(len(values)))
    below = place.astype(np.int64)
    chances[rows, order[np.minimum(below + 1, len(values) - 1)]] = place - below
    chances[rows, order[below]] += 1 - (place - below)
    return chances


def with_guesses_as_answers(rows: pl.DataFrame) -> pl.DataFrame:
    """For learning options: where a question has few answers, its guesses show the rest of them."""
    names = [name for name in guess_columns(rows.columns) if not rows[name].dtype.is_nested()]
    if not names:
        return rows
    question, rows = ("task", "role", "item"), rows.with_columns(labels_of(rows["choice"]))

    def whole(name: str) -> pl.Expr:
        return (pl.col(name).cast(pl.Float64, strict=False) % 1 == 0).fill_null(True)

    def numeric(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).is_not_null() | pl.col(name).is_null()

    answers = pl.col("choice").count().over(question)
    # A mean of several guesses, or a refusal among numbers, is not an option.
    alike = (whole("guess") | ~whole("choice").all().over(question)) & (
        numeric("guess") == numeric("choice").all().over(question)
    )
    parts = [
        rows.with_columns(guess=labels_of(rows[name]))
        .filter(pl.col("guess").is_not_null(), answers < FEW_ANSWERS, alike | (answers == 0))
        .with_columns(choice="guess")
        .drop("guess")
        for name in names
    ]
    return pl.concat([rows, *parts])
