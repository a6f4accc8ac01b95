"""How alike messages are, by the words that they share."""

import warnings
from collections.abc import Iterable

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from likeus.core.arrays import Ints, distinct_rows
from likeus.core.seeding import generator
from likeus.text.features import tfidf

MAX_COMPARED = 2000
MIN_NOVELTY = 0.05
"""Of a new message whose words are those of a known one: order and punctuation can matter."""


def novelty(new: pl.Series, known: pl.Series) -> float:
    """The mean, over new messages, of one minus the cosine to the most similar known one."""
    new = _sample(new)
    known = known.unique(maintain_order=True)
    unseen = new.filter(~new.is_in(known.implode()))
    if unseen.is_empty():
        return 0.0
    known = _sample(known)
    vectors = tfidf(pl.concat([known, unseen]))
    alike = (vectors[len(known) :] @ vectors[: len(known)].T).max(axis=1).toarray()
    return float((1 - alike).clip(MIN_NOVELTY).sum() / len(new))


def texts_in(rows: pl.DataFrame, names: Iterable[str] | None = None) -> pl.Series:
    """Each row's `seen_*` texts, or the texts among the named columns, as one."""
    names = rows.select("^seen_.*$").columns if names is None else names
    parts = [name for name in names if rows[name].dtype == pl.String]
    whole = pl.concat_str(parts, separator=" ", ignore_nulls=True) if parts else pl.lit("")
    return rows.with_columns(whole_text=whole)["whole_text"]


def styles(texts: pl.Series, count: int, seed: int) -> Ints:
    """A number for each message's cluster, by k-means on TF-IDF rows."""
    from sklearn.cluster import KMeans

    distinct, which = distinct_rows(texts.to_frame("text"), ["text"])
    if distinct.height <= count:
        return which
    state = int(generator(seed, "styles").integers(2**32))
    # Threads change the last digits. Messages with the same words may leave a cluster empty.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        style = KMeans(count, random_state=state).fit_predict(tfidf(distinct["text"]))
    return np.asarray(style[which], dtype=np.int64)


def _sample(texts: pl.Series) -> pl.Series:
    return texts.gather(generator("compared").permutation(len(texts))[:MAX_COMPARED])
