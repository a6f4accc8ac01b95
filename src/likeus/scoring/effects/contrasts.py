"""What a table says about each comparison, and what the pilot behind a simulated one said."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.columns import CELL
from likeus.core.decisions import Decisions
from likeus.scoring.effects.measures import QUESTION, Measure, measures
from likeus.scoring.effects.summary import MEAN, Cell, EffectEstimate, Summary, effect_between
from likeus.scoring.references import baselines
from likeus.stats.estimates import CellAnswers, difference, mean
from likeus.stats.power.formulas import TwoArms
from likeus.stats.power.sizes import Power

UNLIKE_SDS, UNLIKE_GROUPS = 1.5, 1.1
"""Beyond either ratio between two arms, the test is Welch's."""
FEWEST_UNITS = 5
MOST_CELLS, MOST_OPTIONS, MOST_PAIRED = 400, 20, 6
"""A summary covers so many cells and options, and every pair of so many conditions."""


@dataclass(frozen=True)
class Contrast:
    design: Power
    """With the effect as measured, or NaN where there is a single condition."""
    effect: EffectEstimate
    """As people showed it. In a simulation by a fitted proxy, that is the pilot's."""
    freedom: float = math.inf
    """Of the spread."""
    pilot_people: float | None = None
    """Set if the pilot behind a simulation gave `effect`, or the spread of a single condition."""
    paired: bool = False
    arms: float = 2
    """How many sets of people the whole study has."""
    signs: Mapping[str | None, int] = field(default_factory=dict)
    """How each condition enters the effect, where the test is simulated."""
    rounds: float = 1
    """For a trend, from the first round to the last."""
    members: tuple[float, ...] = ()
    """The people in a unit, where the design's sizes also count those who are never asked."""
    simulated: EffectEstimate | None = None
    """Where a study was simulated for the plan: its effect, with the simulation's noise alone."""


UNKNOWN = EffectEstimate(*[math.nan] * 5)


def comparisons(
    measure: Measure, baseline: str | None, pilot: Mapping[Cell, Summary]
) -> Iterator[tuple[dict[str, Any], Contrast]]:
    base = measure.baseline(baseline)
    if baseline is not None and base is None:
        return
    others: list[str | None] = [name for name in measure.samples if name not in (base, None)]
    for condition in others or [next(iter(measure.samples))]:
        against = measure.samples[base] if others else None
        named = {**measure.question, "option": measure.option}
        named |= {"condition": condition, "baseline": base if others else None}
        contrast = _contrast(measure.samples[condition], against, measure.single)
        contrast = replace(contrast, arms=1 if contrast.paired else max(len(others) + 1, 2))
        names = [condition, base] if others else [condition]
        arms = {name: pilot.get(measure.cell(name), Summary()) for name in names}
        yield named, limited_by_pilot(contrast, arms, measure.option or MEAN)


def summarise(answers: Decisions) -> dict[Cell, Summary]:
    """Each cell of a pilot, by the very sums that a plan from the pilot itself would do."""
    spans = np.array([np.ptp(o.values) if o.numeric else 1 for o in answers.option_sets])
    widest = np.array([0 if o.numeric else len(o) for o in answers.option_sets])
    rows = answers.rows.select(CELL).with_columns(
        span=spans[answers.option_set], options=widest[answers.option_set]
    )
    questions = rows.group_by(QUESTION, maintain_order=True).agg(
        cells=pl.col("condition").n_unique(), options=pl.col("options").max()
    )
    # Effects come first, where a table is too large to summarise whole.
    questions = (
        questions.filter(pl.col("options") <= MOST_OPTIONS, pl.col("cells") <= MOST_CELLS)
        .sort(pl.col("cells") == 1, maintain_order=True)
        .filter(pl.col("cells").cum_sum() <= MOST_CELLS)
    )
    kept = rows.with_row_index().join(questions, QUESTION, "semi", nulls_equal=True).sort("index")
    span_of = {row[:-1]: row[-1] for row in kept.group_by(CELL).agg(pl.mean("span")).iter_rows()}
    found: dict[Cell, Summary] = {}
    used, order = (
        answers.take(kept["index"].to_numpy()),
        baselines(None, answers.rulebook, answers.rows),
    )
    for measure in measures(used, order=order) if kept.height else ():
        names = sorted(measure.samples, key=lambda name: name != measure.baseline(None))
        for place, name in enumerate(names):
            cell = measure.cell(name)
            earlier = names[:place] if len(names) <= MOST_PAIRED else names[: min(place, 1)]
            own = found.get(cell, Summary(margin=0))
            found[cell] = _added(own, measure, name, [*filter(None, earlier)], span_of[cell])
    return found


def _added(
    own: Summary, measure: Measure, name: str | None, others: list[str], span: float
) -> Summary:
    """A cell's summary with one more measure in it."""
    sample, option = measure.samples[name], measure.option or MEAN
    (people, units), level = _sizes(sample, ~np.isnan(sample.answers)), mean(sample)
    minus = dict(own.minus)
    for other in others:
        effect = _contrast(sample, measure.samples[other], measure.single).effect
        if np.isfinite(effect).all():
            minus[other] = minus.get(other, {}) | {option: EffectEstimate(*map(_rounded, effect))}
    known = level.width >= 0
    margin = min(level.width / 2 / (1 if sample.share else span or 1), 1) if known else 1
    return Summary(
        people=people,
        units=units,
        margin=max(own.margin, _rounded(margin)),
        error=own.error | ({option: _rounded(level.error)} if known else {}),
        minus=minus,
    )


def _contrast(treated: CellAnswers, baseline: CellAnswers | None, single: bool) -> Contrast:
    arms = [treated] if baseline is None else [treated, baseline]
    present = [~np.isnan(arm.answers) for arm in arms]
    both = np.all(present, axis=0)
    paired = baseline is not None and 2 * both.sum() > np.any(present, axis=0).sum()
    if paired:
        assert baseline is not None
        arms = [replace(treated, answers=treated.answers - baseline.answers, share=False)]
        present = [both]
    people, units = np.array([_sizes(treated, there) for there in present]).T
    means = [mean(arm) for arm in arms]
    # The SD of a unit's mean, so that a group of people who played together counts as one.
    sds = np.array([m.error for m in means]) * np.sqrt(units)
    sds[sds < 1e-9 * abs(means[0].value)] = 0
    sizes = people / units
    design = TwoArms(
        test="paired t" if paired else "two-sample t",
        effect=math.nan,
        sds=(float(sds[0]), float(sds[-1])),
        group_sizes=(float(sizes[0]),) if paired else (float(sizes[0]), float(sizes[-1])),
    )
    if treated.share and single and not paired and (people == units).all():
        design = replace(design, test="two proportions", rate=means[-1].value)
    contrast = Contrast(
        with_test(design), UNKNOWN, float(units.sum() - len(units)), paired=bool(paired)
    )
    if baseline is None:
        return contrast
    gap = means[0] if paired else difference(treated, baseline)
    effect = EffectEstimate(gap.value, gap.low, gap.high, gap.error, contrast.freedom)
    return replace(contrast, design=replace(contrast.design, effect=gap.value), effect=effect)


def limited_by_pilot(contrast: Contrast, arms: Mapping[Any, Summary], option: str) -> Contrast:
    """More stand-ins say nothing more about people, so the interval is the pilot's own."""
    design, sides = contrast.design, [*arms.values()]
    first, last = sides[0], sides[-1]
    effect = effect_between((*arms,), first, last, option) if len(arms) == 2 else UNKNOWN
    if effect is None or not all(side.people for side in sides):
        return contrast
    errors = (
        [effect.error] * 2
        if design.test == "paired t"
        else [s.error.get(option, 0) for s in (first, last)]
    )
    # Stand-ins vary more than a small pilot's people, whose spread is the better guide to itself.
    own = len(arms) == 2 and min(errors) > 0 and _is_the_pilots(design, first, last, effect)
    a, b = (
        max(0 if own else sd, error * math.sqrt(side.people / size))
        for sd, size, error, side in zip(
            design.sds, _both(design.group_sizes), errors, (first, last), strict=True
        )
    )
    # A proxy's effect is shrunk, and may lie outside. That of a subset is no better known.
    reach = (effect.high - effect.low) / 2 if first.subset or last.subset else 0
    if len(arms) == 2:
        low, high = min(effect.low, design.effect - reach), max(effect.high, design.effect + reach)
        effect = effect._replace(low=low, high=high)
    return replace(
        contrast,
        design=with_test(replace(design, sds=(a, b))),
        effect=effect,
        freedom=effect.freedom if len(arms) == 2 else first.units - 1,
        pilot_people=min(side.people for side in sides),
    )


def _is_the_pilots(design: Power, first: Summary, last: Summary, effect: EffectEstimate) -> bool:
    """Whether the pilot had this very design, and enough units to show its spread."""
    paired = effect.freedom < first.units + last.units - 2.5
    return paired == (design.test == "paired t") and all(
        not side.subset
        and side.units >= FEWEST_UNITS
        and 0.9 < side.people / side.units / size < 1.1
        for side, size in zip((first, last), _both(design.group_sizes), strict=True)
    )


def with_test(design: Power) -> Power:
    sds, sizes = sorted(design.sds), sorted(design.group_sizes)
    unlike = sds[-1] > UNLIKE_SDS * sds[0] or sizes[-1] > UNLIKE_GROUPS * sizes[0]
    return replace(design, test="Welch t") if unlike and design.test == "two-sample t" else design


def _sizes(sample: CellAnswers, there: np.typing.NDArray[np.bool_]) -> tuple[float, float]:
    """How many people, and how many independent units."""
    units = sample.units[there]
    return float(sample.counts[units].sum()), float(sample.counts[np.unique(units)].sum())


def _both(sizes: tuple[float, ...]) -> tuple[float, float]:
    return sizes[0], sizes[-1]


def _rounded(number: float) -> float:
    return float(f"{number:.6g}")
