"""Who a proxy was fitted on, without keeping anyone's identifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.seeding import keyed, text_key

BITS_PER_ENTRY = 12
HASHES = 2
FALSE_ALARM_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Roster:
    """A Bloom filter over each person's identifier and first answer in each task.

    About one stranger in forty matches by chance. So it shows that a group of people was seen,
    and cannot show it of any one of them.
    """

    bits: NDArray[np.uint8]

    def __post_init__(self) -> None:
        if self.bits.dtype != np.uint8 or self.bits.ndim != 1 or not 0 < len(self.bits) <= 2**26:
            raise ValueError("a roster is not a row of bytes")

    @classmethod
    def of(cls, decisions: Decisions) -> "Roster":
        keys = _entries(decisions)
        bits = np.zeros(max(64, len(keys) * BITS_PER_ENTRY // 8 * 8), dtype=np.uint8)
        bits[_places(keys, len(bits))] = 1
        return cls(np.packbits(bits))

    def share_seen(self, decisions: Decisions) -> float:
        """The estimated share of these people who are on the roster; 0 if it could be chance."""
        return self._share(_entries(decisions))

    def _share(self, keys: Keys) -> float:
        from scipy.special import bdtrc

        bits = np.unpackbits(self.bits)
        matches = int(bits[_places(keys, len(bits))].all(axis=1).sum())
        by_chance = float(bits.mean()) ** HASHES
        if matches == 0 or bdtrc(matches - 1, len(keys), by_chance) > FALSE_ALARM_CHANCE:
            return 0.0
        return (matches / len(keys) - by_chance) / (1 - by_chance)


def largest_share(rosters: Sequence[Roster], decisions: Decisions) -> float:
    """The most that any one roster has seen. The people are hashed once for all of them."""
    if not rosters:
        return 0.0
    keys = _entries(decisions)
    return max(roster._share(keys) for roster in rosters)


def _entries(decisions: Decisions) -> Keys:
    firsts = (
        decisions.rows[decisions.order]
        .filter(pl.col("choice").is_not_null())
        .unique(["person", "task"], keep="first")
    )
    parts = (pl.col(name).fill_null("") for name in ("task", "person", "condition", "choice"))
    texts = firsts.select(pl.concat_str(parts, separator="\x1f")).to_series()
    return np.fromiter(map(text_key, texts), dtype=np.uint64, count=len(texts))


def _places(keys: Keys, size: int) -> Ints:
    return (keyed(keys[:, None], np.arange(HASHES)) % np.uint64(size)).astype(np.int64)
