"""The error to expect in a new game, from problems that were predicted without their family.

Problems of one family err alike, so the evidence is as large as the number of families, however
many problems there are. Every figure weighs the families alike, and every range is a prediction
interval for one problem of one more family.
"""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.core.seeding import generator
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import student

FORMAT = 1
LEVEL = 0.95
FEWEST_FAMILIES = 3
FEATURES = ("ordered", "repeated")
"""One of them may divide the problems, if ranges for left-out families then score `GAIN` better."""
GAIN = 0.05
MOST_PAIRS = 2_000
MOST_STAGES = 5
"""With more distinct items than this, a task's items are taken to name problems, not stages."""
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("family", "task", "role", "item"), pl.String),
    **dict.fromkeys(FEATURES, pl.Boolean),
    **dict.fromkeys(("distance", "predicted", "observed"), pl.Float64),
}


class Distance(NamedTuple):
    """From people's answers: the mean over problems, and the range for one."""

    mean: float
    low: float
    high: float


class EffectError(NamedTuple):
    """People's effect lies within `base + growth * |predicted|` of the predicted one."""

    base: float
    growth: float


@dataclass(frozen=True, eq=False)
class LeftOut:
    problems: pl.DataFrame
    pairs: pl.DataFrame
    """`family`, the `predicted` difference between two of its problems, and that one's `miss`."""

    @staticmethod
    @cache
    def read(path: Path) -> "LeftOut":
        return LeftOut.of(_problems(path))

    @classmethod
    def of(cls, problems: pl.DataFrame) -> "LeftOut":
        none = pl.DataFrame(schema={"family": pl.String, "predicted": float, "miss": float})
        return cls(problems, pl.concat([none, *_pairs(problems)]))

    def without(self, family: str) -> "LeftOut":
        others = pl.col("family") != family
        return LeftOut(self.problems.filter(others), self.pairs.filter(others))

    def distance(self, problem: Mapping[str, Any]) -> Distance | None:
        """For a `task`, `role`, `item` and `FEATURES`. None if too few families were left out."""
        feature, ranges = self._ranges
        if (found := ranges.get(bool(feature and problem[feature]))) is None:
            return None
        key = (problem["task"], problem["role"])
        own = self._by_stage.get((*key, problem["item"])) or self._by_stage.get((*key, None))
        # A game's own few problems cannot narrow the range, but a known miss must not be hidden.
        return (
            Distance(max(found.mean, own[0]), found.low, max(found.high, own[1])) if own else found
        )

    @cached_property
    def effect(self) -> EffectError | None:
        """None if too few families have two problems to compare."""
        family = codes_of(self.pairs["family"])
        if (count := len(np.unique(family))) < FEWEST_FAMILIES:
            return None
        weights = _alike(family)
        size, miss = (self.pairs[name].abs().to_numpy() for name in ("predicted", "miss"))
        usual, centred = weights @ miss, size - weights @ size
        slope = weights @ (centred * miss) / max(weights @ centred**2, 1e-12)
        # Even where no effect is predicted, people may show one.
        growth = float(np.clip(slope, 0, 0.75 * usual / max(weights @ size, 1e-12)))
        base = max(usual - growth * (weights @ size), 1e-9)
        scaled = miss / (base + growth * size)
        width = _deviations(count)
        # Normal theory serves where families differ, and the quantile where tails are heavy.
        order = np.argsort(scaled)
        place = np.searchsorted(np.cumsum(weights[order]), 2 * special.ndtr(width) - 1)
        tail = scaled[order][min(int(place), len(order) - 1)]
        factor = max(width * math.sqrt(weights @ scaled**2), tail)
        return EffectError(float(factor * base), float(factor * growth))

    @cached_property
    def _ranges(self) -> tuple[str | None, dict[bool, Distance | None]]:
        """The feature that divides the problems, if any, and the range on each side of it."""
        family, distance = codes_of(self.problems["family"]), self.problems["distance"].to_numpy()
        sides: dict[str | None, Bools] = {None: np.zeros(len(family), dtype=np.bool_)}
        sides |= {name: self.problems[name].to_numpy() for name in FEATURES}
        losses = {name: _loss(family, distance, side) for name, side in sides.items()}
        losses[None] *= 1 - GAIN
        best = min(losses, key=losses.__getitem__)
        own = {value: sides[best] == value for value in (False, True)}
        return best, {value: _range(family[kept], distance[kept]) for value, kept in own.items()}

    @cached_property
    def _by_stage(self) -> dict[tuple[str | None, ...], tuple[float, float]]:
        distance = pl.col("distance")
        found = _staged(self.problems).group_by("task", "role", "stage")
        figures = found.agg(mean=distance.mean(), high=distance.quantile((1 + LEVEL) / 2, "higher"))
        return {tuple(key): (mean, high) for *key, mean, high in figures.rows()}


def coverage(path: Path) -> pl.DataFrame:
    """How often each family's problems fall in ranges that were built without that family.

    One row for each `family`: its `problems` and `pairs`, the shares `distance_covered` and
    `effect_covered` (null without pairs), and the mean `distance_width` and `effect_width`.
    The mean of a column weighs the families alike, and the shares should reach `LEVEL`.
    """
    whole, records = LeftOut.of(_problems(path)), []
    for (family,), own in whole.problems.group_by("family", maintain_order=True):
        others, pairs = whole.without(str(family)), whole.pairs.filter(family=family)
        record = {"family": family, "problems": own.height, "pairs": pairs.height}
        ranges = [others.distance(problem) for problem in own.iter_rows(named=True)]
        if None not in ranges:
            _, low, high = np.array(ranges).T
            inside = (low <= own["distance"].to_numpy()) & (own["distance"].to_numpy() <= high)
            record |= {"distance_covered": inside.mean(), "distance_width": (high - low).mean()}
        if pairs.height and (error := others.effect) is not None:
            half = error.base + error.growth * pairs["predicted"].abs()
            inside = (pairs["miss"].abs() <= half).to_numpy()
            record |= {"effect_covered": inside.mean(), "effect_width": (2 * half).mean()}
        records.append(record)
    figures = (f"{kind}_{name}" for name in ("covered", "width") for kind in ("distance", "effect"))
    schema = {"family": str, "problems": int, "pairs": int} | dict.fromkeys(figures, float)
    return pl.DataFrame(records, schema)


def _problems(path: Path) -> pl.DataFrame:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT}")
        records = [{name: problem[name] for name in _SCHEMA} for problem in content["problems"]]
        problems = pl.DataFrame(records, _SCHEMA).fill_nan(None)
        if problems.drop("role", "item").drop_nulls().height < problems.height:
            raise ValueError("a problem lacks a value")
        if not problems["distance"].is_between(0, 1).all():
            raise ValueError("a distance is not between 0 and 1")
    except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is not a record of left-out problems: {error}") from None
    return problems


def _staged(problems: pl.DataFrame) -> pl.DataFrame:
    few = pl.col("item").n_unique().over("task", "role") <= MOST_STAGES
    return problems.with_columns(stage=pl.when(few).then("item"))


def _pairs(problems: pl.DataFrame) -> Iterator[pl.DataFrame]:
    alike = _staged(problems).group_by("family", "task", "role", "stage", maintain_order=True)
    for (family, *_), own in alike:
        if (count := own.height) * (count - 1) <= 2 * MOST_PAIRS:
            first, second = np.triu_indices(count, 1)
        else:
            draw = generator(0, "pairs")
            first = draw.integers(count, size=MOST_PAIRS)
            second = (first + draw.integers(1, count, size=MOST_PAIRS)) % count
        predicted, observed = (own[name].to_numpy() for name in ("predicted", "observed"))
        effect = predicted[first] - predicted[second]
        miss = observed[first] - observed[second] - effect
        names = pl.Series([family] * len(first), dtype=pl.String)
        yield pl.DataFrame({"family": names, "predicted": effect, "miss": miss})


def _range(family: Ints, distance: Floats) -> Distance | None:
    """Distances are skewed, and their square roots are nearly normal."""
    if (count := len(np.unique(family))) < FEWEST_FAMILIES:
        return None
    weights, roots = _alike(family), np.sqrt(distance)
    centre = weights @ roots
    half = _deviations(count) * math.sqrt(weights @ (roots - centre) ** 2 * count / (count - 1))
    low, high = np.clip([centre - half, centre + half], 0, 1) ** 2
    return Distance(float(weights @ distance), float(low), float(high))


def _loss(family: Ints, distance: Floats, side: Bools) -> float:
    """The interval score (Gneiting and Raftery 2007) of ranges for each family from the others."""
    losses = np.zeros(len(family))
    for code, value in set(zip(family.tolist(), side.tolist(), strict=True)):
        own, others = (family == code) & (side == value), (family != code) & (side == value)
        if (found := _range(family[others], distance[others])) is None:
            return math.inf
        excess = np.abs(distance[own] - distance[own].clip(found.low, found.high))
        losses[own] = found.high - found.low + 2 / (1 - LEVEL) * excess
    return float(_alike(family) @ losses) if len(family) else math.inf


def _deviations(families: int) -> float:
    """How many standard deviations a prediction interval reaches to each side."""
    return student(families - 1, (1 + LEVEL) / 2) * math.sqrt(1 + 1 / families)


def _alike(family: Ints) -> Floats:
    """Weights that sum to 1, and give each family the same share."""
    shares = 1 / np.bincount(family)[family]
    return np.asarray(shares / shares.sum())
