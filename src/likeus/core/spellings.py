"""Names match whatever their letter case: a table takes the spellings that are already known."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from likeus.core import columns

MOST_CATEGORIES = 200
FEWEST_PEOPLE = 3
"""A category is kept only if this many people share it, since spellings are saved."""
_LONGEST_CATEGORY = 40
_FACTS = ("seen_", "trait_", "outcome_")


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def key_of(name: str) -> str:
    """What is left of a column's name without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", folded(name).strip())


@dataclass(frozen=True)
class Spellings:
    labels: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each known column, with any of its values that are known."""

    @classmethod
    def of(cls, labels: Mapping[str, Iterable[str | None]]) -> "Spellings":
        return cls({name: frozenset(map(str, filter(None, own))) for name, own in labels.items()})

    @classmethod
    def learn(cls, rows: pl.DataFrame) -> "Spellings":
        found = {name: distinct_labels(rows[name]) for name in columns.CELL if name in rows}
        for name in (name for name in rows.columns if name.startswith(_FACTS)):
            found[name] = [] if name.startswith("outcome_") else _categories(rows, name)
        return cls.of(found)

    @classmethod
    def of_answers(cls, rows: pl.DataFrame) -> "Spellings":
        """Only what is needed to set two tables side by side. It is not fit to be saved."""
        return cls.of({name: distinct_labels(rows[name]) for name in (*columns.CELL, "choice")})

    def __or__(self, other: "Spellings") -> "Spellings":
        """Where the two spell a name differently, `other` stands."""
        names = _respelling(self.labels, other.labels, key_of)
        merged = {names.get(name, name): own for name, own in self.labels.items()}
        for name, theirs in other.labels.items():
            taken = set(map(folded, theirs))
            merged[name] = theirs | {
                own for own in merged.get(name, ()) if folded(own) not in taken
            }
        return Spellings(merged)

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        facts = [name for name in rows.columns if name.startswith(_FACTS)]
        rows = rows.rename(_respelling(facts, self.labels, key_of))
        for name, known in self.labels.items():
            if not known or name not in rows or (name == "choice" and "probs" in rows):
                continue
            if name == "choice" and rows.schema.get("options") == pl.List(pl.String):
                listed = distinct_labels(rows["options"].unique().explode())
                if changes := _respelling(listed, known):
                    each = pl.element().replace(changes)
                    rows = rows.with_columns(pl.col("options").list.eval(each))
            if changes := _respelling(distinct_labels(rows[name]), known):
                text = rows[name].cast(pl.String).replace(changes)
                coded = isinstance(rows.schema[name], pl.Categorical)
                rows = rows.with_columns(text.cast(pl.Categorical) if coded else text)
        return rows


def _respelling(
    given: Iterable[str], known: Iterable[str], key: Callable[[str], str] = folded
) -> dict[str, str]:
    """Names that either side tells apart by their case alone stay as they are."""
    mine, theirs = _unambiguous(given, key), _unambiguous(known, key)
    return {name: theirs[k] for k, name in mine.items() if theirs.get(k, name) != name}


def _unambiguous(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    keys = {name: key(name) for name in names}
    counts = Counter(keys.values())
    return {own: name for name, own in keys.items() if counts[own] == 1}


def distinct_labels(column: pl.Series) -> list[str]:
    if column.dtype != pl.String and not isinstance(column.dtype, pl.Categorical):
        return []
    if column.null_count() == len(column):
        return []
    # Comparing is cheaper than hashing, and a task's name is mostly the same throughout.
    same = column[0] == column[-1] and column.eq_missing(column[0]).all()
    return [column[0]] if same else column.unique().drop_nulls().to_list()


def _categories(rows: pl.DataFrame, name: str) -> list[str]:
    if rows.schema[name] != pl.String or "person" not in rows:
        return []
    short = [label for label in distinct_labels(rows[name]) if len(label) <= _LONGEST_CATEGORY]
    if not 0 < len(short) <= MOST_CATEGORIES:
        return []
    met = rows.select("person", label=name).filter(pl.col("label").is_in(short)).unique()
    shared = met["label"].value_counts().filter(pl.col("count") >= FEWEST_PEOPLE)["label"]
    named = [rows[n].cast(pl.String) for n in ("person", "group", "outcome_text") if n in rows]
    return shared.filter(~shared.is_in(pl.concat(named).implode())).to_list()
