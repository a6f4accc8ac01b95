"""A turn in arrays. A review stays a number until its text is asked for."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Ints
from likeus.core.coded import Codebook, Coded, Column
from likeus.domains.persuasion.rules.hotels import TEXTS, Hotels
from likeus.domains.persuasion.rules.own_experts import OWN

_TEXTS = [f"seen_{name}" for name in TEXTS]


class ShownBook(Codebook):
    """One turn. Each line has the number of a review, or `OWN` and a text."""

    def __init__(
        self, standing: dict[str, Column], hotels: Hotels, reviews: Ints, written: NDArray[np.str_]
    ) -> None:
        super().__init__(standing)
        self.hotels, self.reviews, self._written = hotels, reviews, written
        own = ["seen_text"] * bool(np.count_nonzero(reviews == OWN))
        self._texts = list(dict.fromkeys([*hotels.seen.columns, *own]))

    @property
    def names(self) -> list[str]:
        return [*super().names, *self._texts]

    def texts(self, lines: Ints) -> list[tuple[str | None, ...]]:
        """With an entry for each of `TEXTS`."""
        pairs = zip(self.reviews[lines].tolist(), self._written[lines].tolist(), strict=True)
        quoted = self.hotels.texts
        return [(None, None, text) if review == OWN else quoted[review] for review, text in pairs]

    def column(self, name: str, lines: Ints) -> Column:
        if name not in self._texts:
            return super().column(name, lines)
        return Coded(np.arange(len(lines)), [own[_TEXTS.index(name)] for own in self.texts(lines)])

    def rows(self, lines: Ints) -> list[dict[str, Any]]:
        shown = [(name, _TEXTS.index(name)) for name in self._texts]
        pairs = zip(super().rows(lines), self.texts(lines), strict=True)
        return [row | {name: texts[place] for name, place in shown} for row, texts in pairs]

    def table(self, lines: Ints) -> pl.DataFrame:
        if (self.reviews == OWN).any():
            schema = dict.fromkeys(_TEXTS, pl.String)
            texts = pl.DataFrame(self.texts(lines), schema, orient="row")[self._texts]
        else:
            texts = self.hotels.seen[self.reviews[lines]]
        return super().table(lines).hstack(texts)
