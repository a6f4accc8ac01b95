"""A seen number as a linear spline, so that it is interpolated and its trend goes on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.proxies.keys import finite

MAX_KNOTS = 12
PEOPLE_PER_KNOT = 3
"""No knot is the value of fewer people, since it could single them out."""
MAX_SCORE = 6.0
"""The trend levels off this many standard deviations from the mean."""


class NumberSpline(NamedTuple):
    column: str
    centre: float
    spread: float
    knots: tuple[float, ...]
    """Where the line may bend, in standard scores."""

    @classmethod
    def learn(cls, rows: pl.DataFrame, column: str, who: Ints, weights: Floats) -> "NumberSpline":
        met = pl.DataFrame({"value": finite(rows, column), "who": who, "weight": weights})
        met = met.drop_nans("value").unique(["value", "who"], keep="first").sort("value", "who")
        values = met["value"].to_numpy()
        line = cls(column, float(values.mean()), float(values.std() if np.ptp(values) else 1), ())
        knots, which = np.unique(line._scores(values), return_inverse=True)
        if len(knots) > MAX_KNOTS or np.bincount(which, met["weight"]).min() < PEOPLE_PER_KNOT:
            count = np.clip(len(values) // PEOPLE_PER_KNOT, 1, MAX_KNOTS)
            means = [part.mean() for part in np.array_split(knots[which], count)]
            knots = np.unique(np.round(means, 6))
        return line._replace(knots=tuple(knots.tolist()))

    def read(self, rows: pl.DataFrame) -> tuple[Floats, list[tuple[Ints, Floats]]]:
        """Each row's standard score, and the knots on either side of it with their weights.

        The nearer knot comes first. An empty value has a score of 0, and the knot -1.
        """
        scores = self._scores(finite(rows, self.column))
        empty, scores = np.isnan(scores), np.nan_to_num(scores)
        knots = self.knots if len(self.knots) > 2 else (0.0,)
        place = np.where(empty, -1, np.interp(scores, knots, np.arange(len(knots))))
        near = np.round(place).astype(np.int64)
        gap = place - near
        return scores, [(near, 1 - np.abs(gap)), (near + np.sign(gap).astype(int), np.abs(gap))]

    def _scores(self, values: Floats) -> Floats:
        return ((values - self.centre) / self.spread).clip(-MAX_SCORE, MAX_SCORE)
