"""How alike messages are, by the words that they share."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows
from likeus.core.seeding import generator
from likeus.text.features import tfidf

MOST_COMPARED = 2000
LEAST_NOVELTY = 0.05
"""Of a new message whose words are those of a known one: order and punctuation can matter."""
_ROUNDS = 8


def novelty(new: pl.Series, known: pl.Series) -> float:
    """The mean, over new messages, of one minus the cosine to the most similar known one."""
    new = _sample(new)
    known = known.unique(maintain_order=True)
    strangers = new.filter(~new.is_in(known.implode()))
    if strangers.is_empty():
        return 0.0
    known = _sample(known)
    vectors = tfidf(pl.concat([known, strangers]))
    alike = (vectors[len(known) :] @ vectors[: len(known)].T).max(axis=1).toarray()
    return float((1 - alike).clip(LEAST_NOVELTY).sum() / len(new))


def styles(texts: pl.Series, count: int, seed: int) -> Ints:
    """A number for each message's cluster, by k-means on the sphere."""
    distinct, which = distinct_rows(texts.to_frame("text"), ["text"])
    if distinct.height <= count:
        return which
    vectors = tfidf(distinct["text"])
    centres: Floats = vectors[
        generator(seed, "styles").permutation(distinct.height)[:count]
    ].toarray()
    for _ in range(_ROUNDS):
        style = np.asarray(vectors @ centres.T).argmax(axis=1)
        centres = (vectors.T @ np.eye(count)[style]).T
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    return np.asarray(style[which], dtype=np.int64)


def _sample(texts: pl.Series) -> pl.Series:
    return texts.gather(generator("compared").permutation(len(texts))[:MOST_COMPARED])
