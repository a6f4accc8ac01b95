"""Columns of text: whether they hold prose or labels, and their words and amounts."""

from collections.abc import Callable

import numpy as np
import polars as pl
from pydantic import Field

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.settings import Settings
from likeus.proxies.keys import distinct_texts
from likeus.text.amounts import KINDS, Kind, first_amounts
from likeus.text.features import stem_keys

WORDS_IN_LABEL = 3
MIN_SHARE = 0.2
"""Of the rows. Numbers in fewer are seldom about one and the same thing."""


def map_texts(read: Callable[[str], object], rows: pl.DataFrame, column: str) -> Floats:
    """Numbers for each row's text. Each distinct text is read once."""
    distinct, which = distinct_texts(rows, column)
    return np.array([read(text) for text in distinct], dtype=np.float64)[which]


def word_counts(rows: pl.DataFrame, column: str) -> Floats:
    return map_texts(lambda text: stem_keys(text)[1], rows, column)


def terms_in(texts: list[str]) -> tuple[Ints, Keys]:
    """Every term of some texts, each with the number of its text."""
    terms = [stem_keys(text)[0] for text in texts]
    return np.repeat(np.arange(len(texts)), [len(t) for t in terms]), np.concatenate(terms)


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


class TextAmount(Settings):
    """A text's first number of one kind, on a log scale. A text without one has 0."""

    kind: Kind
    centre: float
    spread: float = Field(gt=0)

    def of(self, rows: pl.DataFrame, column: str) -> Floats:
        amounts = map_texts(first_amounts, rows, column)[:, KINDS.index(self.kind)]
        return (np.log1p(amounts) - self.centre) / self.spread


def usual_amounts(rows: pl.DataFrame, column: str) -> tuple[TextAmount, ...]:
    logs = np.log1p(map_texts(first_amounts, rows, column))
    return tuple(
        TextAmount(kind=kind, centre=values.mean(), spread=values.std())
        for kind, values in zip(KINDS, logs.T, strict=True)
        if (values > 0).mean() >= MIN_SHARE and np.ptp(values) > 0
    )
