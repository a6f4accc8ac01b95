"""Texts as numbers, by their spelling alone."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Keys
from likeus.core.seeding import text_key

MAX_WORDS = 2_000
SKETCH_SIZE = 64
STEM_LETTERS = 6
# Scripts that are written without spaces are read one character at a time.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


def tfidf(texts: pl.Series) -> Any:
    """Sparse rows of unit length. A text with no word in it counts as one word."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    # Polars' \w, unlike Python's, keeps a word's combining marks in it.
    words = (texts.str.to_lowercase() + " ").str.extract_all(r"\w+|^\W*$").fill_null([" "])
    vectoriser = TfidfVectorizer(analyzer=list, binary=True, smooth_idf=False)
    return vectoriser.fit_transform(words.to_list())


def term_keys(terms: Iterable[str]) -> Keys:
    return np.fromiter(map(text_key, terms), dtype=np.uint64)


def hashed(terms: Iterable[str], size: int) -> NDArray[np.float32]:
    """A row with 1 in each term's bucket."""
    row = np.zeros(size, dtype=np.float32)
    row[term_keys(terms) % size] = 1
    return row


@lru_cache(maxsize=65_536)
def stem_keys(text: str) -> tuple[Keys, int]:
    """The hashes of a text's distinct word stems and pairs of stems, and its length in words."""
    stems = [word[:STEM_LETTERS] for word in _WORD.findall(text.casefold())]
    kept = stems[:MAX_WORDS]
    return term_keys(dict.fromkeys([*kept, *map(" ".join, pairwise(kept))])), len(stems)


@lru_cache(maxsize=65_536)
def sketch(text: str) -> Floats:
    """A unit vector of `SKETCH_SIZE` numbers (SimHash). Texts that share words lie close."""
    # Short words are mostly grammar, and say little of the topic.
    keys = term_keys({w[:STEM_LETTERS] for w in _WORD.findall(text.casefold()) if len(w) > 3})
    signs = ((keys[:, None] >> np.arange(SKETCH_SIZE, dtype=np.uint64)) & np.uint64(1)) - 0.5
    total = signs.sum(axis=0)
    return np.asarray(total / max(float(np.sqrt((total**2).sum())), 1e-9))


def letter_ngrams(text: str, size: int) -> Floats:
    """Signed counts of hashed runs of four letters. A word's early letters count for more."""
    vector = np.zeros(size)
    for word in re.findall(r"\w+", text.lower()):
        for start in range(max(len(word) - 2, 1)):
            key = text_key(f"^{word}"[start : start + 4])
            vector[key % size] += (1 if key >> 32 & 1 else -1) / (1 + start / 4)
    return vector
