"""What a panel knows of a person, as numbers: their traits, what they see, and earlier answers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, spans
from likeus.core.history import Past
from likeus.proxies.calibrated.question import MOST_SDS
from likeus.proxies.keys import finite, label_keys, short

FEWEST_PEOPLE = 5
"""For a category. So a saved file holds nothing of one person's own words."""
MOST_CATEGORIES, MOST_FACTS = 30, 400
INDICATOR = 2.0
"""So that a category of half the people varies as a number in SDs does."""
MOST_EARLIER_ROWS = 1_000


@dataclass(frozen=True)
class Fact:
    """A `trait_*` or `seen_*` column of numbers, or one category of such a column."""

    column: str
    mean: float
    sd: float
    category: int | None = None

    @classmethod
    def in_column(cls, rows: pl.DataFrame, who: Ints, column: str) -> list[Self]:
        if rows[column].dtype.is_numeric():
            numbers = finite(rows, column)
            numbers = numbers[~np.isnan(numbers)]
            varies = len(numbers) and numbers.std() > 1e-12
            return [cls(column, float(numbers.mean()), float(numbers.std()))] if varies else []
        keys = label_keys(rows, column)
        given = pl.DataFrame({"category": short(keys), "who": who}).filter(keys > 0)
        counts = given.group_by("category").agg(people=pl.col("who").n_unique(), rows=pl.len())
        counts = counts.filter(pl.col("people") >= FEWEST_PEOPLE, pl.col("rows") < given.height)
        commonest = counts.sort("people", "category", descending=True).head(MOST_CATEGORIES)
        return [cls(column, n / given.height, 1 / INDICATOR, key) for key, _, n in commonest.rows()]

    def state(self) -> dict[str, Any]:
        return asdict(self)


def facts_in(rows: pl.DataFrame, who: Ints) -> list[Fact]:
    names = sorted(name for name in rows.columns if name.startswith(("trait_", "seen_")))
    facts = [fact for name in names for fact in Fact.in_column(rows, who, name)]
    return sorted(facts, key=lambda fact: fact.category is not None)[:MOST_FACTS]


def fact_values(facts: Sequence[Fact], rows: pl.DataFrame) -> Floats:
    """In SDs from the mean, and 0 where a row does not say."""
    values = np.zeros((len(facts), rows.height), dtype=np.float32)
    keys = {f.column: None for f in facts if f.category is not None}
    hashed = {name: (own := label_keys(rows, name), short(own)) for name in keys}
    for place, fact in enumerate(facts):
        if fact.category is None:
            numbers = finite(rows, fact.column)
        else:
            whole, brief = hashed[fact.column]
            numbers = np.where(whole > 0, brief == fact.category, np.nan)
        values[place] = np.nan_to_num((numbers - fact.mean) / fact.sd).clip(-MOST_SDS, MOST_SDS)
    return np.asarray(values.T)


def latest_rows(past: Past, question: Ints, count: int) -> Ints:
    """Where each situation's latest answer to each of `count` questions is in the history.

    `question` numbers the history's rows. Both have -1 for none.
    """
    start = np.maximum(past.start, past.stop - MOST_EARLIER_ROWS)
    earlier = spans(start, past.stop)
    latest = np.full((len(start), count + 1), -1, dtype=np.int64)
    owner = np.repeat(np.arange(len(start)), past.stop - start)
    np.maximum.at(latest, (owner, question[earlier]), earlier)
    return latest[:, :-1]
