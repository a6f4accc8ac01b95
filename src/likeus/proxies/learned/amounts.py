"""The numbers inside texts, such as a message's price or discount."""

import re
from functools import lru_cache
from math import log1p
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from likeus.core.arrays import Floats
from likeus.core.settings import Settings
from likeus.proxies.learned.hashing import distinct_texts

Kind = Literal["percent", "money", "count"]
KINDS: tuple[Kind, ...] = ("percent", "money", "count")
LEAST_SHARE = 0.2
"""Of the rows. Numbers in fewer are seldom about one and the same thing."""
_SIGN = "[$€£¥₹]"
_WHOLE = (
    r"[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}(?![0-9])",
    # A point parts thousands if it comes twice, or with a decimal comma or euros.
    r"[1-9][0-9]{0,2}(?:(?:\.[0-9]{3}){2,4}(?![0-9])|\.[0-9]{3}(?=,[0-9]| ?€))",
    r"(?:(?<=€)|(?<=€ ))[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])",
    r"[0-9]{1,15}|(?=\.[0-9])",
)
_NUMBER = re.compile(
    rf"(?P<before>{_SIGN} ?)?(?<![\w.,])"
    rf"(?P<whole>{'|'.join(_WHOLE)})(?:[.,](?P<part>[0-9]{{1,6}}))?"
    rf"(?: ?(?P<percent>%|(?i:per ?cent))| ?(?P<after>{_SIGN}(?![0-9])))?"
)


class Amount(Settings):
    """A text's first number of one kind, on a log scale. A text without one has 0."""

    kind: Kind
    centre: float
    spread: float = Field(gt=0)

    def of(self, rows: pl.DataFrame, column: str) -> Floats:
        return (_amounts(rows, column)[:, KINDS.index(self.kind)] - self.centre) / self.spread


def usual_amounts(rows: pl.DataFrame, column: str) -> tuple[Amount, ...]:
    return tuple(
        Amount(kind=kind, centre=values.mean(), spread=values.std())
        for kind, values in zip(KINDS, _amounts(rows, column).T, strict=True)
        if (values > 0).mean() >= LEAST_SHARE and np.ptp(values) > 0
    )


def _amounts(rows: pl.DataFrame, column: str) -> Floats:
    distinct, which = distinct_texts(rows, column)
    return np.array([_read(text) for text in distinct])[which]


@lru_cache(maxsize=65_536)
def _read(text: str) -> tuple[float, ...]:
    first: dict[Kind, float] = {}
    for found in _NUMBER.finditer(text):
        money = found["before"] or found["after"]
        kind: Kind = "percent" if found["percent"] else "money" if money else "count"
        whole = re.sub("[.,]", "", found["whole"])
        first.setdefault(kind, float(f"{whole}.{found['part'] or 0}"))
    return tuple(log1p(first.get(kind, 0)) for kind in KINDS)
