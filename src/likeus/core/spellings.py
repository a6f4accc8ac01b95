"""Names match whatever their letter case: a table takes the spellings that are already known."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from likeus.core import columns
from likeus.core.seeding import text_key

MOST_CATEGORIES = 200
_FEWEST_PEOPLE = 2
_LONGEST_CATEGORY = 60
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
    capitals: Mapping[str, int] = field(default_factory=dict)
    """For a hash of a column and a category, a bit for each of the category's capital letters.
    So a saved proxy holds no one's traits as text."""

    @classmethod
    def of(cls, labels: Mapping[str, Iterable[str | None]]) -> "Spellings":
        return cls({name: frozenset(map(str, filter(None, own))) for name, own in labels.items()})

    @classmethod
    def learn(cls, rows: pl.DataFrame) -> "Spellings":
        facts = [name for name in rows.columns if name.startswith(_FACTS)]
        cells = {name: distinct_labels(rows[name]) for name in columns.CELL if name in rows}
        capitals = {
            _hashed(name, label): sum(letter.isupper() << n for n, letter in enumerate(label))
            for name in facts
            for label in _shared_categories(rows, name)
        }
        return cls(cls.of(cells | {name: [] for name in facts}).labels, capitals)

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
            merged[name] = theirs | {n for n in merged.get(name, ()) if folded(n) not in taken}
        return Spellings(merged, {**self.capitals, **other.capitals})

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        facts = [name for name in rows.columns if name.startswith(_FACTS)]
        rows = rows.rename(_respelling(facts, self.labels, key_of))
        for name, known in self.labels.items():
            by_hash = self.capitals and name.startswith(_FACTS)
            if not (known or by_hash) or name not in rows or (name == "choice" and "probs" in rows):
                continue
            if name == "choice" and rows.schema.get("options") == pl.List(pl.String):
                listed = distinct_labels(rows["options"].unique().explode())
                if changes := _respelling(listed, known):
                    each = pl.element().replace(changes)
                    rows = rows.with_columns(pl.col("options").list.eval(each))
            given = distinct_labels(rows[name])
            if changes := _respelling(given, known or self._as_fitted(name, given)):
                text = rows[name].cast(pl.String).replace(changes)
                coded = isinstance(rows.schema[name], pl.Categorical)
                rows = rows.with_columns(text.cast(pl.Categorical) if coded else text)
        return rows

    def _as_fitted(self, name: str, labels: list[str]) -> list[str]:
        return [
            "".join(letter.upper() if bits >> n & 1 else letter for n, letter in enumerate(lower))
            for lower in map(str.lower, labels)
            if (bits := self.capitals.get(_hashed(name, lower))) is not None
        ]

    def to_json(self) -> dict[str, Any]:
        labels = {name: sorted(own) for name, own in sorted(self.labels.items())}
        return {"spellings": labels, "capitals": dict(sorted(self.capitals.items()))}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Spellings":
        capitals = {key: int(bits) for key, bits in saved.get("capitals", {}).items()}
        return cls(cls.of(saved["spellings"]).labels, capitals)


def distinct_labels(column: pl.Series) -> list[str]:
    is_text = column.dtype == pl.String or isinstance(column.dtype, pl.Categorical)
    if not is_text or column.null_count() == len(column):
        return []
    # Comparing is cheaper than hashing, and a task's name is mostly the same throughout.
    same = column[0] == column[-1] and column.eq_missing(column[0]).all()
    return [column[0]] if same else column.unique().drop_nulls().to_list()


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


def _shared_categories(rows: pl.DataFrame, name: str) -> list[str]:
    labels = distinct_labels(rows[name]) if name != "outcome_text" and "person" in rows else []
    short = [n for n in _unambiguous(labels, folded).values() if len(n) <= _LONGEST_CATEGORY]
    if not 0 < len(short) <= MOST_CATEGORIES:
        return []
    met = rows.group_by(name).agg(people=pl.col("person").n_unique())
    return [label for label, people in met.rows() if people >= _FEWEST_PEOPLE and label in short]


def _hashed(name: str, label: str) -> str:
    return format(text_key(f"{key_of(name)}={folded(label)}"), "x")
