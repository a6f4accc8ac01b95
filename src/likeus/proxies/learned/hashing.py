"""Labels and words as numbers, so that a saved model holds no one's text."""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.options import label_of
from likeus.core.seeding import keyed, text_key

MOST_WORDS = 2_000
SKETCH_SIZE = 64
STEM_LETTERS = 6
WORDS_IN_LABEL = 3
FEW_ROWS = 5_000
"""Up to here, a plain loop takes less time than Polars needs to start."""
# Scripts that are written without spaces are read one character at a time.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


@lru_cache(maxsize=65_536)
def label_key(label: object) -> int:
    return text_key(label_of(label).casefold())


def distinct_texts(rows: pl.DataFrame, column: str) -> tuple[list[str], Ints]:
    """A column's distinct values as text, the empty one first, and which one each row has."""
    if column not in rows.columns or rows[column].dtype.is_nested():
        return [""], np.zeros(rows.height, dtype=np.int64)
    texts = rows[column] if rows[column].dtype == pl.String else rows[column].cast(pl.String)
    if rows.height <= FEW_ROWS:
        places = {"": 0}
        which = [places.setdefault(text or "", len(places)) for text in texts.to_list()]
        return list(places), np.array(which, dtype=np.int64)
    texts = texts.fill_null("")
    distinct = list(dict.fromkeys(["", *texts.unique(maintain_order=True)]))
    return distinct, texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


def label_keys(rows: pl.DataFrame, column: str) -> Keys:
    """A hash of each row's value; 0 where it is empty or the column is absent."""
    distinct, which = distinct_texts(rows, column)
    return np.array([0, *map(label_key, distinct[1:])], dtype=np.uint64)[which]


@lru_cache(maxsize=65_536)
def _terms(text: str) -> tuple[Keys, int]:
    """The hashes of a text's word stems and pairs of stems, and its length in words."""
    stems = [word[:STEM_LETTERS] for word in _WORD.findall(text.casefold())]
    kept = stems[:MOST_WORDS]
    terms = dict.fromkeys([*kept, *map(" ".join, pairwise(kept))])
    return np.fromiter(map(text_key, terms), dtype=np.uint64), len(stems)


def word_counts(rows: pl.DataFrame, column: str) -> Floats:
    distinct, which = distinct_texts(rows, column)
    return np.array([_terms(text)[1] for text in distinct], dtype=np.float64)[which]


def is_prose(rows: pl.DataFrame, column: str) -> bool:
    """Whether a column's values are too wordy for labels, or are phrases that share words."""
    words = word_counts(rows, column)
    usual = words.sum() / max((words > 0).sum(), 1)
    if usual > WORDS_IN_LABEL or usual < 2 or not column.startswith("seen_"):
        return bool(usual > WORDS_IN_LABEL)
    texts = distinct_texts(rows, column)[0][1:]
    text, terms = terms_in(texts)
    _, term, uses = np.unique(terms, return_inverse=True, return_counts=True)
    return len(np.unique(text[uses[term] > 1])) > len(texts) / 2


def terms_in(texts: list[str]) -> tuple[Ints, Keys]:
    """Every term of some texts, each with the number of its text."""
    terms = [_terms(text)[0] for text in texts]
    return np.repeat(np.arange(len(texts)), [len(t) for t in terms]), np.concatenate(terms)


def sketches(rows: pl.DataFrame, column: str) -> Floats:
    """A short vector for each row's text. Texts that share rarer-looking words lie close."""
    distinct, which = distinct_texts(rows, column)
    return np.array([_sketch(text) for text in distinct])[which]


@lru_cache(maxsize=65_536)
def _sketch(text: str) -> Floats:
    # Short words are mostly grammar, and say little of the topic.
    stems = {word[:STEM_LETTERS] for word in _WORD.findall(text.casefold()) if len(word) > 3}
    keys = np.fromiter(map(text_key, stems), dtype=np.uint64)
    signs = ((keys[:, None] >> np.arange(SKETCH_SIZE, dtype=np.uint64)) & np.uint64(1)) - 0.5
    total = signs.sum(axis=0)
    return np.asarray(total / max(float(np.sqrt((total**2).sum())), 1e-9))


def short(keys: Keys) -> NDArray[np.uint32]:
    """The 32 bits of each key that are saved."""
    return (keyed(keys) >> np.uint64(32)).astype(np.uint32)


def find(known: NDArray[np.uint32], keys: Keys) -> Ints:
    """Each key's index in a sorted array of short keys; -1 if it is not there."""
    if not len(known):
        return np.full(keys.shape, -1, dtype=np.int64)
    wanted = short(keys)
    index = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[index] == wanted, index, -1)
