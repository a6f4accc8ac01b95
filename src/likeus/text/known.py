"""Whether a text is like those in some data. A model fitted there cannot judge one that is not."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.seeding import text_key

USUAL = 0.995
"""The share of the data's texts that would pass, had each been left out."""
LEAST_LIMIT = 2.5
NEW_SHARES = np.array([[0.1, 0.2], [0.5, 0.7]])
"""The least and the most that the usual shares of new words and of new pairs are taken to be."""
SPREAD = 0.05
"""The variance that texts of any length have in those shares, relative to that of one word."""
ROOM = 1.25
"""How far a text may outdo the data in length or in repetition."""
_STEM_LETTERS, _HASH_BITS = 6, 26
# Scripts that are written without spaces are read one character at a time.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class KnownTexts:
    """A text is unlike these if it has more new words or new pairs of words than they have for one
    another, or if it is longer or more repetitive than any. Numbers and punctuation do not count.
    """

    terms: Ints
    """Sorted hashes of the words and pairs."""
    usual: Floats
    """The shares of a text's words and pairs that no other text has."""
    limits: Floats
    """For each of `_oddness`."""

    @classmethod
    def learn(cls, texts: Iterable[str]) -> "KnownTexts | None":
        """None if no text has a word."""
        read = [own for own in map(_read, set(texts)) if own[2]]
        if not read:
            return None
        every = np.concatenate([part for own in read for part in own[:2]])
        terms, uses = np.unique(every, return_counts=True)
        counts = _counts(read, terms[uses > 1])
        usual = (counts[:, :2].sum(axis=0) / counts[:, 2:4].sum(axis=0).clip(1)).clip(*NEW_SHARES)
        odd = _oddness(counts, usual)
        new = np.quantile(odd[:, :2], USUAL, axis=0).clip(LEAST_LIMIT)
        return cls(terms, usual, np.append(new, ROOM * odd[:, 2:].max(axis=0) + (2, 0)))

    def unlike(self, texts: Iterable[str]) -> Bools:
        """A text with no word says nothing, and is not unlike anything."""
        places: dict[str, int] = {}
        which = np.array([places.setdefault(text, len(places)) for text in texts], dtype=np.int64)
        counts = _counts([*map(_read, places)], self.terms)
        odd = (_oddness(counts, self.usual) > self.limits).any(axis=1)
        return np.asarray((counts[:, 4] > 0) & (odd | (counts[:, 0] == counts[:, 2])))[which]

    def joined(self, other: "KnownTexts | None") -> "KnownTexts":
        if other is None:
            return self
        # The larger vocabulary decides how much that is new to expect of the two together.
        larger = max(self, other, key=lambda known: len(known.terms))
        limits = np.append(larger.limits[:2], np.maximum(self.limits, other.limits)[2:])
        return KnownTexts(np.union1d(self.terms, other.terms), larger.usual, limits)

    def state(self) -> dict[str, Any]:
        steps = np.diff(self.terms, prepend=0).astype(np.int32)
        return {"steps": steps, "usual": self.usual, "limits": self.limits}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "KnownTexts":
        steps, usual, limits = (np.asarray(state[name]) for name in ("steps", "usual", "limits"))
        if (steps.ndim, usual.shape, limits.shape) != (1, (2,), (4,)) or not steps.min() >= 0:
            raise ValueError("its record of texts is out of range")
        return cls(np.cumsum(steps, dtype=np.int64), usual.clip(*NEW_SHARES), limits * 1.0)


_key = lru_cache(maxsize=65_536)(lambda word: text_key(word) >> (64 - _HASH_BITS))


@lru_cache(maxsize=32_768)
def _read(text: str) -> tuple[Ints, Ints, int]:
    """A text's distinct words and pairs, and its length."""
    words = [_key(word[:_STEM_LETTERS]) for word in _WORD.findall(text.casefold())]
    pairs = {(a * 0x9E3779B1 + b * 0x85EBCA6B >> 7) % 2**_HASH_BITS for a, b in pairwise(words)}
    return np.fromiter(set(words), np.int64), np.fromiter(pairs, np.int64), len(words)


def _counts(read: Sequence[tuple[Ints, Ints, int]], known: Ints) -> Ints:
    """For each text: new words, new pairs, all words, all pairs, and length."""
    new, sizes, ends = [], [], np.append(known, -1)
    for parts in ([own[0] for own in read], [own[1] for own in read]):
        terms = np.concatenate([known[:0], *parts])
        sizes.append(np.array([len(part) for part in parts], dtype=np.int64))
        owners = np.repeat(np.arange(len(read)), sizes[-1])
        new.append(np.bincount(owners[ends[known.searchsorted(terms)] != terms], None, len(read)))
    return np.column_stack([*new, *sizes, [own[2] for own in read]])


def _oddness(counts: Ints, usual: Floats) -> Floats:
    """The standard scores of the shares of new words and pairs, length, and uses of each pair."""
    sizes = counts[:, 2:4].clip(1)
    scores = (counts[:, :2] / sizes - usual) / np.sqrt(usual * (1 - usual) * (1 / sizes + SPREAD))
    return np.column_stack([scores, counts[:, 4], counts[:, 4] / (counts[:, 3] + 1)])
