"""Sizes from a fifth of real people, and how often studies of the other people then succeed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

import likeus
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import generator
from likeus.stats.resampling import mean_interval

STUDIES, TOLERANCE = 1_000, 0.1
FEWEST_UNITS = 7
"""In each arm, so that a pilot of two leaves five."""
FEATURES = (
    "punishment",
    "reward",
    "chat",
    "all_or_nothing",
    "opt_out",
    "announced",
    "others_summaries",
)
Contrasts = Iterator[tuple[str, pl.DataFrame]]
"""What resamples together, and two conditions' `person`, `unit`, `condition` and `choice`."""


def _surveys(repeats: int, seed: int) -> Contrasts:
    rows = likeus.data("tess-experiments").drop_nulls("choice")
    for (study,), own in rows.group_by("task", maintain_order=True):
        random = generator(seed, "contrast", str(study))
        for _ in range(repeats):
            items = own["item"].unique(maintain_order=True)
            asked = own.filter(pl.col("item").eq_missing(items[int(random.integers(len(items)))]))
            names = asked["condition"].unique(maintain_order=True).to_list()
            two = asked.filter(pl.col("condition").is_in(random.permutation(names)[:2].tolist()))
            yield str(study), two.select("person", "condition", "choice", unit="person")


def _games(repeats: int, wave: str) -> Contrasts:
    rows = likeus.data("public-goods-360").filter(wave=wave).drop_nulls("choice")
    if wave == "validation":
        tables = {str(name): own for (name,), own in rows.group_by("design", maintain_order=True)}
    else:
        tables = {
            name: rows.with_columns(
                condition=(pl.col(f"seen_{name}").cast(pl.Float64) > 0).cast(pl.String)
            )
            for name in FEATURES
        }
    for name, own in tables.items():
        people = own.group_by("person", "condition", unit="group", maintain_order=True)
        yield from [(name, people.agg(pl.col("choice").cast(pl.Float64).mean()))] * repeats


def _success(
    rest: list[Floats], units: list[int], sign: float, random: np.random.Generator
) -> float:
    """How often Welch's test finds the pilot's direction, in studies drawn from the rest."""
    moments: list[Any] = []
    for means, count in zip(rest, units, strict=True):
        values, times = np.unique(means, return_counts=True)
        shares = random.multinomial(count, times / times.sum(), STUDIES) / count
        mean = shares @ values
        variance = np.maximum(shares @ values**2 - mean**2, 1e-12) * count / (count - 1)
        moments += [mean, np.sqrt(variance), count]
    found = stats.ttest_ind_from_stats(*moments, equal_var=False)
    return float(np.mean((found.pvalue < 0.05) & (found.statistic * sign > 0)))


def _trial(rows: pl.DataFrame, random: np.random.Generator) -> tuple[float, float, float] | None:
    """The claimed chance, the real one, and the claimed power. None if no size is named."""
    rows = rows.with_columns(pl.col("choice").cast(pl.Float64))
    units = [
        arm["unit"].unique(maintain_order=True).to_numpy() for arm in rows.partition_by("condition")
    ]
    if len(units) < 2 or min(map(len, units)) < FEWEST_UNITS:
        return None
    chosen = [random.permutation(own)[: max(round(len(own) / 5), 2)] for own in units]
    piloted = pl.col("unit").is_in(np.concatenate(chosen).tolist())
    pilot = rows.filter(piloted)
    grouped = pilot["unit"].n_unique() < pilot.height
    plans = (
        likeus.plan(pilot.rename({"unit": "group"}), group="group")
        if grouped
        else likeus.plan(pilot.drop("unit"))
    )
    plan = plans.row(0, named=True)
    if plan["chance_of_success"] is None:
        return None
    means = rows.filter(~piloted).group_by("condition", "unit").agg(pl.mean("choice"))
    rest = [
        means.filter(condition=plan[side])["choice"].to_numpy()
        for side in ("condition", "baseline")
    ]
    real = _success(rest, plan["units"], np.sign(plan["effect"]), random)
    return plan["chance_of_success"], real, plan["power_reached"]


def chances(request: BenchRequest) -> Section:
    repeats, figures = request.draws(10), []
    for name, contrasts in (
        ("tess-experiments", _surveys(max(repeats // 2, 1), request.seed)),
        ("public-goods-360, punishment within a design", _games(repeats, "validation")),
        ("public-goods-360, one feature over all designs", _games(2 * repeats, "learning")),
    ):
        random = generator(request.seed, "pilots", name)
        tried = [(source, _trial(rows, random)) for source, rows in contrasts]
        sources = np.array([source for source, found in tried if found])
        claimed, real, power = np.array([found for _, found in tried if found]).T
        gap = mean_interval(claimed - real, sources, seed=request.seed)
        beside = {"claimed": claimed.mean(), "real": real.mean()}
        beside |= {"power minus real": (power - real).mean()}
        beside |= {"pilots": len(real), "sources": len(set(sources))}
        met = abs(gap.value) <= TOLERANCE
        figures.append(Figure.of(name, gap, beside, f"within {TOLERANCE} of 0", met))
    return Section(
        "The chance of success, with real people",
        "The claimed chance minus the real one. A random fifth of each arm's people or groups, and "
        f"at least two, is the pilot. {STUDIES:,} studies of the named size are drawn from the "
        "rest, and succeed if Welch's test finds the pilot's direction. Intervals resample the "
        "sources: studies, designs or features.",
        figures,
    )
