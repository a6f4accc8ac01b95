"""What shows only across cells, rounds or one person's answers: effects, curves and spread."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.columns import CELL
from likeus.scoring.answers.matching import Matching
from likeus.scoring.figures.bootstrap import (
    Bootstrapped,
    Side,
    absolute_sum,
    finite,
    people_in,
    ratio,
    widened,
)
from likeus.scoring.verdicts import UNSURE
from likeus.stats.clusters import numbered

MOST_ROUNDS = 60
MOST_CURVE_POINTS = 10_000
FEWEST_TO_CORRELATE = 5


def means(matching: Matching, human: Bootstrapped, proxy: Bootstrapped) -> pl.DataFrame:
    figures = finite({"guess": human.baseline}) | _with_limits(human=human, mean=proxy)
    return _described(matching).with_columns(**figures)


def _described(matching: Matching) -> pl.DataFrame:
    measures = pl.Series([axis.measure for axis in matching.axes])
    return matching.cells.select(*CELL, "conditioned", measure=measures)


def _with_limits(**figures: Bootstrapped) -> dict[str, pl.Series]:
    parts = (figure.columns(name, f"{name}_") for name, figure in figures.items())
    return {name: column for part in parts for name, column in part.items()}


def effects(
    matching: Matching, human: Bootstrapped, proxy: Bootstrapped, baselines: Sequence[str]
) -> tuple[Bootstrapped, pl.DataFrame]:
    """Each condition's mean minus the baseline's: the proxy's error, and both sides' effects.

    A question's baseline is the first of `baselines` that it has.
    """
    name, question = pl.col("condition"), ["task", "role", "item"]
    places = {condition: place for place, condition in enumerate(baselines)}
    cells = matching.cells.with_row_index("cell").with_columns(
        place=pl.Series([places.get(name, len(places)) for name in matching.cells["condition"]])
    )
    first = pl.col("cell").sort_by("place", "cell").first().over(question)
    base = cells.select(first).to_series().to_numpy()
    homes = matching.cells["home"].to_numpy()
    applies = np.where(homes != homes[base], 1.0, np.nan)
    ours, theirs = (side.minus(side.take(base)) for side in (human, proxy))
    floor = np.hypot(human.floor, human.floor[base])
    gap = replace(theirs.minus(ours), baseline=-ours.value, floor=floor)
    # However few people there are, their effect lies between -1 and 1.
    low, high = theirs.limits()
    gap = replace(gap, value=gap.value * applies, bounds=(low - 1, high + 1))
    table = _described(matching).with_columns(
        versus=name.gather(base), **_with_limits(human=ours, effect=theirs, gap=gap)
    )
    return gap, table.drop_nulls("gap").with_columns(reading=_reading())


def _reading() -> pl.Expr:
    def sign(name: str) -> pl.Expr:
        above, below = pl.col(f"{name}_low") > 1e-6, pl.col(f"{name}_high") < -1e-6
        return above.cast(pl.Int8) - below.cast(pl.Int8)

    people, proxy, gap = sign("human"), sign("effect"), sign("gap")
    readings = {
        "wrong sign": people * proxy < 0,
        "same sign, too large": (people * proxy > 0) & (gap == people),
        "same sign, too small": (people * proxy > 0) & (gap == -people),
        "same sign, no clear gap in size": people * proxy > 0,
        "misses people's effect": (people != 0) & (gap != 0),
        "an effect that people do not show": (proxy != 0) & (gap != 0),
        "no clear effect in either": (people == 0) & (proxy == 0),
    }
    return pl.coalesce(
        *(pl.when(holds).then(pl.lit(words)) for words, holds in readings.items()),
        pl.lit(UNSURE),
    )


def correlation(human: Bootstrapped, proxy: Bootstrapped, pool: Ints, pools: int) -> Bootstrapped:
    """Whether the cells of a pool have high and low means in the same places on both sides."""
    value, draws = np.full(pools, np.nan), np.full((pools, human.over.shape[1]), np.nan)
    floor = value.copy()
    for code, cells in groups_of(pool):
        if len(cells) >= FEWEST_TO_CORRELATE:
            ours, theirs = human.value[cells, None], proxy.value[cells, None]
            if np.ptp(theirs) < 1e-9:
                continue
            value[code] = _pearson(ours, theirs)[0]
            again = ours - human.over[cells]
            draws[code] = _pearson(again, theirs - proxy.over[cells])
            floor[code] = np.median(_pearson(again, ours))
    # Resampling adds noise to means that are noisy already, which only lowers a correlation.
    draws += (value - np.median(draws, axis=1))[:, None]
    return Bootstrapped.smooth(value, draws, np.zeros(pools), floor, bounds=(-1, 1))


def _pearson(first: Floats, second: Floats) -> Floats:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    scale = np.sqrt((first**2).sum(axis=0) * (second**2).sum(axis=0))
    return ratio((first * second).sum(axis=0), scale)


def curves(
    matching: Matching, human: Side, proxy: Side
) -> tuple[Bootstrapped, pl.DataFrame] | None:
    """The mean gap between the two sides' means by round, and those means."""
    key = ["cell", "round"]
    points = (
        human.links.select(key)
        .unique()
        .join(proxy.links.select(key).unique(), key)
        .sort(key)
        .with_columns(step=pl.int_range(pl.len()).over("cell"))
        .filter(pl.len().over("cell") > 1, pl.col("step") < MOST_ROUNDS)
        .with_row_index("point")
    )
    if not 0 < points.height <= MOST_CURVE_POINTS:
        return None
    (ours, answers), (theirs, _) = (_means_at(points, side) for side in (human, proxy))
    cell, step = points["cell"].to_numpy(), points["step"].to_numpy()
    cells, row = np.unique(cell, return_inverse=True)

    def laid_out(values: Floats) -> Floats:
        table = np.zeros((len(cells), step.max() + 1, *values.shape[1:]), dtype=values.dtype)
        table[row, step] = values
        return table

    width = laid_out(answers / np.bincount(cell, answers)[cell])
    gap = absolute_sum(
        laid_out(theirs.value - ours.value), laid_out(ours.over - theirs.over), width
    )
    guessed = np.array([axis.offered @ axis.values for axis in matching.axes])[cell]
    gap = replace(gap, baseline=(width * laid_out(np.abs(guessed - ours.value))).sum(axis=1))
    gap = gap.take(np.minimum(np.searchsorted(cells, np.arange(human.cells)), len(cells) - 1))
    gap = replace(gap, value=np.where(np.isin(np.arange(human.cells), cells), gap.value, np.nan))
    figures = finite({"answers": answers, "guess": guessed}) | _with_limits(human=ours, mean=theirs)
    return gap, _described(matching)[cell].with_columns(points["round"], **figures)


def _means_at(points: pl.DataFrame, side: Side) -> tuple[Bootstrapped, Floats]:
    found = side.links.join(points, ["cell", "round"], "left", maintain_order="left")
    point = found["point"].cast(pl.Int64).fill_null(-1).to_numpy()
    sizes = side.by_unit(point, points.height)
    count, sums = sizes.sum(axis=1), side.by_unit(point, points.height, side["value"])
    weight, pick = side.of.prior_draws(points["point"].to_numpy())
    rows = side.gather(point, points.height) @ side.of.sample.kinds["n"].to_numpy()
    members = np.nan_to_num(ratio(side.people, side.groups))[points["cell"].to_numpy()]
    weight = weight * (count / rows * members)[:, None]
    mean, draws = side.of.mean(sums, sizes, weight, pick < 0.5)
    bounds = (min(0.0, mean.min()), max(1.0, mean.max()))
    return Bootstrapped.smooth(mean, draws, mean, mean, bounds=bounds), count


def spread(
    matching: Matching, human: Side, proxy: Side, pool: Ints, pools: int
) -> dict[str, Bootstrapped]:
    """The proxy's SD between people, and within a person, as ratios to people's."""
    if not (proxy.people > 0).any() or (ours := _variances(human, pool, pools)) is None:
        return {}
    if (theirs := _variances(proxy, pool, pools)) is None:
        return {}
    guess = np.array([a.offered @ a.values**2 - (a.offered @ a.values) ** 2 for a in matching.axes])
    guess_sd = np.sqrt(np.bincount(pool, guess, pools) / np.bincount(pool, None, pools))
    return {
        "between_person_sd_ratio": Bootstrapped.sd_ratio(theirs[0], ours[0], np.zeros(pools)),
        "within_person_sd_ratio": Bootstrapped.sd_ratio(theirs[1], ours[1], guess_sd),
    }


def _variances(side: Side, pool: Ints, pools: int) -> list[tuple[Floats, Floats]] | None:
    """A one-way analysis of variance by person, on answers less their cell's mean."""
    sample, cell = side.of.sample, side["cell"]
    alone = (sample.headcount == 1) & (sample.unit_draws[sample.unit] == 1)
    same = pools == side.cells and (pool == np.arange(pools)).all()
    answers = side.by_person if same else side.gather(pool[cell], pools) @ sample.counts
    repeated = alone[answers.indices] & (answers.data > 1)
    if not repeated.any():
        return None
    n = sample.kinds["n"].to_numpy()[side["kind"]]
    gaps = side["value"] - (np.bincount(cell, n * side["value"]) / np.bincount(cell, n))[cell]
    sums, squares = (side.gather(pool[cell], pools, gaps**p) @ sample.counts for p in (1, 2))
    used, inverse = answers.copy(), answers.copy()
    used.data, inverse.data = repeated * 1.0, repeated / answers.data
    means = sums * inverse
    parts = (
        used,
        answers * used - used,
        squares * used - sums * means,
        means,
        means.power(2),
        inverse,
    )
    by_unit = [part @ sample.to_units for part in parts]
    totals = [side.of.totals(part) for part in by_unit]

    def both(people: Floats, free: Floats, within: Floats, *sums: Floats) -> tuple[Floats, Floats]:
        mean, square, inverse = (ratio(total, people) for total in sums)
        within = ratio(within, free)
        return square - mean**2 - within * inverse, within

    used.eliminate_zeros()
    enough = np.where(people_in(used, sample) >= 2, 1.0, np.nan)
    inflation = side.of.inflation(by_unit[0])
    return [
        (
            np.sqrt(np.maximum(plain, 0)) * enough,
            np.sqrt(np.maximum(widened(plain, draws, inflation), 0)),
        )
        for plain, draws in zip(
            both(*(t[0] for t in totals)), both(*(t[1] for t in totals)), strict=True
        )
    ]


def pools_of(cells: pl.DataFrame) -> list[tuple[pl.DataFrame, Ints]]:
    """The ways to pool cells: by task and role, and all together if there are several of those."""
    first, pool = numbered(cells, ["task", "role"])
    empty = {name: pl.lit(None, pl.String) for name in ("condition", "item")}
    by_role = cells.select("task", "role")[first].with_columns(**empty)
    return [(by_role, pool)] + [(by_role.clear(1), np.zeros_like(pool))] * (len(first) > 1)
