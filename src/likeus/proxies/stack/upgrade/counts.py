"""Counts of answers by cell and speaker, from which a histogram can be had on any options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.options import Options

KEY = ("task", "role", "item", "condition", "moment")
"""From wide to narrow. The moment is the round and all that was seen."""
Key = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class AnswerCounts:
    """The arrays have one entry for each key, speaker and answer."""

    keys: list[Key]
    labels: list[str]
    key: Ints
    speaker: Ints
    label: Ints
    position: Floats
    """The answer's place in its range, where it may be carried over to other stakes; else NaN."""
    count: Floats
    _places: dict[Options, Ints] = field(default_factory=dict, repr=False)

    def __contains__(self, key: Key) -> bool:
        return key in self._entries

    def keys_of(self, rows: pl.DataFrame) -> Iterator[tuple[Key, Ints]]:
        """The rows' keys with their positions. Moments that were never counted go together."""
        moment = pl.col("moment")
        known = moment.is_in(list({key[-1] for key in self.keys}))
        keys, key = distinct_rows(_keys(rows).with_columns(pl.when(known).then(moment)), KEY)
        return ((keys.row(code), positions) for code, positions in groups_of(key))

    def by_speaker(self, key: Key, options: Options) -> tuple[Ints, Floats]:
        """The speakers under a key, or the start of one, and how often each gave each option."""
        entries = self._entries.get(key, np.zeros(0, dtype=np.int64))
        places = self._place(options)[entries]
        entries, places = entries[places >= 0], places[places >= 0]
        speakers, row = np.unique(self.speaker[entries], return_inverse=True)
        size = len(speakers) * len(options)
        counts = np.bincount(row * len(options) + places, self.count[entries], size)
        return speakers, counts.astype(np.float64).reshape(-1, len(options))

    @cached_property
    def _entries(self) -> dict[Key, Ints]:
        found: dict[Key, list[Ints]] = {}
        for code, entries in groups_of(self.key):
            for length in range(1, len(KEY) + 1):
                found.setdefault(self.keys[code][:length], []).append(entries)
        return {key: np.concatenate(parts) for key, parts in found.items()}

    def _place(self, options: Options) -> Ints:
        if options not in self._places:
            places = np.array([options.index(label) for label in self.labels])[self.label]
            if options.numeric and not options.learned:
                movable = ~np.isnan(self.position)
                positions, which = np.unique(self.position[movable], return_inverse=True)
                gaps = np.abs(positions[:, None] - options.positions)
                places[movable] = gaps.argmin(axis=1)[which]
            self._places[options] = places
        return self._places[options]

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        counts = cls(
            [tuple(key) for key in state["keys"]],
            list(map(str, state["labels"])),
            np.asarray(state["key"], dtype=np.int64),
            np.asarray(state["speaker"], dtype=np.int64),
            np.asarray(state["label"], dtype=np.int64),
            np.asarray(state["position"], dtype=np.float64),
            np.asarray(state["count"], dtype=np.float64),
        )
        lengths = {len(a) for a in (counts.key, counts.speaker, counts.label, counts.count)}
        if not (
            lengths == {len(counts.position)}
            and 0 <= counts.key.min() <= counts.key.max() < len(counts.keys)
            and 0 <= counts.label.min() <= counts.label.max() < len(counts.labels)
            and counts.speaker.min() >= 0
            and (counts.count > 0).all()
        ):
            raise ValueError("its counts do not line up")
        return counts


def _keys(rows: pl.DataFrame) -> pl.DataFrame:
    parts = [pl.lit("")]
    for name in sorted(rows.columns):
        kind = rows.schema[name]
        if (name == "round" or name.startswith("seen_")) and not kind.is_nested():
            value = pl.col(name).cast(pl.Float64) if kind.is_numeric() else pl.col(name)
            parts.append(pl.lit(f"{name}=") + value.cast(pl.String))
    moment = pl.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return rows.select(*KEY[:-1], moment=moment)
