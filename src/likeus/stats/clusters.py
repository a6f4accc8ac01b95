"""Who counts as one independent draw: a person, or people whom groups connect."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Ints, Keys
from likeus.core.seeding import keyed

MOST_CLUSTERS = 10_000
BUCKETS = 1_000
_SLICE = 500_000


def numbered(rows: pl.DataFrame, names: Iterable[str]) -> tuple[Ints, Ints]:
    """The first row of each distinct value of some columns, and which value each row has.

    Like `distinct_rows`, by 64-bit hashes and runs of equal rows, for tables of millions.
    """
    used = [n for n in dict.fromkeys(names) if n in rows and rows[n].null_count() < rows.height]
    if not used:
        return np.arange(min(rows.height, 1)), np.zeros(rows.height, dtype=np.int64)
    keys = pl.DataFrame([rows[name].to_physical() for name in used])
    codes, heads = np.empty(rows.height, dtype=np.int64), []
    firsts: list[Ints] = []
    # Slice by slice, so that the working arrays stay small.
    slices = [slice(start, start + _SLICE) for start in range(0, rows.height, _SLICE)]
    for part in slices:
        hashes = keys[part].hash_rows().to_numpy()
        first, own = _by_appearance(hashes)
        codes[part] = own + sum(map(len, firsts))
        firsts.append(part.start + first)
        heads.append(hashes[first])
    if len(slices) == 1:
        return firsts[0], codes
    first, merged = _by_appearance(np.concatenate(heads))
    for part in slices:
        codes[part] = merged[codes[part]]
    return np.concatenate(firsts)[first], codes


def _by_appearance(hashes: Keys) -> tuple[Ints, Ints]:
    starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]]))
    heads = pl.Series(hashes[starts])
    first = heads.arg_unique().to_numpy()
    codes = np.arange(len(first))
    if len(first) < len(heads):
        codes = heads.replace_strict(heads.gather(first), pl.Series(codes)).to_numpy()
    return starts[first], np.repeat(codes, np.diff(starts, append=len(hashes)))


def connected(rows: pl.DataFrame, who: Ints) -> Ints:
    """For each person, a number from 0 that is shared along any chain of groups.

    A group's name holds within its source, task and condition. Where a name comes back for other
    people in the same condition, people are joined who never met, which only widens intervals.
    """
    people = int(who.max(initial=-1)) + 1
    grouped = (rows["group"].is_not_null() & rows["weight"].is_null()).to_numpy()
    if not grouped.any():
        return np.arange(people)
    first, group = numbered(rows, ["source", "task", "condition", "group"])
    new = grouped & np.concatenate([[True], (who[1:] != who[:-1]) | (group[1:] != group[:-1])])
    new[1:] |= grouped[1:] & ~grouped[:-1]
    if grouped.all() and new.sum() == people:
        # Nobody changes group, so the groups are the chains.
        cluster = np.empty(people, dtype=np.int64)
        cluster[who[new]] = group[new]
        return cluster
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = (who[new], people + group[new])
    links = coo_array((np.ones(len(ends[0]), np.bool_), ends), (people + len(first),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][:people], dtype=np.int64)


def codes_of(labels: pl.Series | NDArray[Any]) -> Ints:
    """A number from 0 for each distinct label."""
    ranks = pl.Series(labels).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return np.asarray(ranks - ranks.min(initial=1))


def bucketed(clusters: Ints, seed: int = 0) -> Ints:
    """Cluster numbers as they are, or hashed into buckets where there are very many."""
    if clusters.max(initial=0) < MOST_CLUSTERS:
        return clusters
    return (keyed(seed, "bucket", clusters) % np.uint64(BUCKETS)).astype(np.int64)
