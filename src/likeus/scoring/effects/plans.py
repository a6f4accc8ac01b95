"""Sample sizes for the comparisons in a pilot or a simulation."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from scipy import special

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.scoring.effects.contrasts import UNKNOWN, Contrast, comparisons
from likeus.scoring.effects.measures import QUESTION, Measure
from likeus.scoring.effects.summary import Cell, Summary
from likeus.stats.power import TwoArms
from likeus.stats.resampling import student

WIDER = 1.5
CAUTION = 0.8
"""The cautious plan takes a one-sided limit at this level, of the effect or else of the SD."""
CONVENTIONS = {"small effect": 0.2, "medium effect": 0.5, "large effect": 0.8}
CURVE = (0.25, 0.5, 0.75, 1, 1.5, 2)
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("source", "task", "role", "item", "option"), pl.String),
    **dict.fromkeys(("condition", "baseline", "test", "scenario"), pl.String),
    "validated": pl.Boolean,
    **dict.fromkeys(("effect", "low", "high", "sd", "group_size", "power", "alpha"), pl.Float64),
    **dict.fromkeys(("people_per_condition", "people"), pl.Int64),
    "curve": pl.List(pl.Struct({"people_per_condition": pl.Int64, "power": pl.Float64})),
    **dict.fromkeys(("new_task_error", "new_task_error_low", "new_task_error_high"), pl.Float64),
    **dict.fromkeys(("task_validated", "includes_error"), pl.Boolean),
    "trust": pl.String,
    **dict.fromkeys(("sds", "group_sizes"), pl.List(pl.Float64)),
    "pilot_people": pl.Float64,
}


@dataclass(frozen=True)
class Goal:
    effect: float | None
    power: float
    alpha: float

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InputError(f"--alpha must be between 0 and 1, as in 0.05, not {self.alpha}.")
        if not self.alpha < self.power < 1:
            raise InputError(f"--power must be between alpha and 1, as in 0.8, not {self.power}.")
        if self.effect is not None and not 0 < abs(self.effect) < math.inf:
            raise InputError(f"--effect must be a number other than 0, not {self.effect}.")


def plan_without_data(goal: Goal, spread: float) -> pl.DataFrame:
    design = TwoArms("two-sample t", math.nan, (spread, spread), alpha=goal.alpha)
    return _table(_records(Contrast(design, UNKNOWN), goal, human=False))


def plan_all(
    measures: Iterable[Measure],
    source: str,
    goal: Goal,
    baseline: str | None,
    pilot: Mapping[Cell, Summary],
) -> pl.DataFrame:
    records: list[dict[str, Any]] = []
    human = source == columns.HUMAN
    unsure = False
    impossible: dict[str, InputError] = {}
    for measure in measures:
        for named, contrast in comparisons(measure, baseline, goal.alpha, pilot):
            named["source"] = source
            try:
                records += [named | record for record in _records(contrast, goal, human)]
            except InputError as error:
                impossible[measure.describe()] = error
            unsure |= (
                human and goal.effect is None and contrast.effect.low < 0 < contrast.effect.high
            )
    if impossible and not records:
        raise next(iter(impossible.values()))
    if impossible:
        warn(f"Shares that cannot change by {goal.effect} are left out, as in {min(impossible)}.")
    if unsure:
        warn(
            "The pilot cannot tell an effect from zero, so the size for it may be far off. "
            "Give the smallest effect that matters with --effect."
        )
    return _table(records)


def effects_in(
    measures: Iterable[Measure], source: str, baseline: str | None, pilot: Mapping[Cell, Summary]
) -> pl.DataFrame:
    """Each condition's effect with its interval, and no sizes. Of two shares, only the first."""
    effects = _table(
        named
        | {"source": source, "effect": found.design.effect, "pilot_people": found.pilot_people}
        | {"low": found.effect.low, "high": found.effect.high}
        for measure in measures
        for named, found in comparisons(measure, baseline, 0.05, pilot)
    )
    return without_second_shares(effects.drop_nulls("baseline"))


def without_second_shares(plans: pl.DataFrame) -> pl.DataFrame:
    """With two options, the second share says what the first one did."""
    option = pl.col("option")
    second = (option.n_unique() == 2) & (option != option.first())
    return plans.filter(~second.over("source", *QUESTION).fill_null(False))


def _scenarios(contrast: Contrast, goal: Goal, human: bool) -> Iterator[tuple[str, TwoArms]]:
    design = contrast.design
    if goal.effect is None and math.isnan(design.effect):
        for name, size in CONVENTIONS.items():
            yield name, replace(design, test="two-sample t", effect=size * design.spread)
        return
    if goal.effect is not None:
        design = replace(design, effect=_possible(goal.effect, design))
    yield "as measured" if goal.effect is None else "as given", design
    if (human or contrast.pilot_people) and contrast.freedom >= 1:
        if goal.effect is None:
            shown = contrast.effect
            doubt = student(contrast.freedom, CAUTION) * shown.error
            # No more than the stand-ins show, nor than the people did in that direction.
            least = min(shown.value * math.copysign(1, design.effect) - doubt, abs(design.effect))
            yield (
                "cautious",
                replace(design, effect=math.copysign(max(least, 0), design.effect) + 0.0),
            )
        elif design.test != "two proportions":
            factor = math.sqrt(contrast.freedom / special.chdtri(contrast.freedom, CAUTION))
            yield "cautious", design.wider(factor)
    if not human:
        wider = design.wider(WIDER)
        if design.test == "two proportions":
            # Shares vary most around a half.
            wider = replace(design, rate=0.5 - design.effect / 2, sds=(0.5, 0.5))
        yield "half the effect", replace(design, effect=design.effect / 2)
        yield "wider spread", wider
        yield "half the effect, wider spread", replace(wider, effect=design.effect / 2)


def _possible(effect: float, design: TwoArms) -> float:
    """An effect on a share, turned round if it would leave the range from 0 to 1."""
    if design.test != "two proportions":
        return effect
    for signed in (effect, -effect):
        if 0 <= design.rate + signed <= 1:
            return signed
    raise InputError(
        f"A share of {design.rate:.2f} cannot change by {effect:g}. "
        "Give --effect as a share, as in 0.1 for ten percentage points."
    )


def _records(contrast: Contrast, goal: Goal, human: bool) -> Iterator[dict[str, Any]]:
    for scenario, design in _scenarios(contrast, goal, human):
        size, people = design.size(goal.power), design.people
        record = {
            "test": design.test,
            "scenario": scenario,
            "validated": human,
            "effect": design.effect,
            "sd": design.spread,
            "group_size": sum(design.group_sizes) / 2,
            "pilot_people": contrast.pilot_people,
            "power": goal.power,
            "alpha": goal.alpha,
        }
        if scenario == "as measured":
            record |= {"low": contrast.effect.low, "high": contrast.effect.high}
        if design.test == "Welch t":
            record |= {"sds": [*design.sds], "group_sizes": [*design.group_sizes]}
        if size is not None:
            sizes = sorted({max(2, round(size * factor)) for factor in CURVE})
            record |= {
                "people_per_condition": people(size),
                "people": people(size) * (1 if design.test == "paired t" else 2),
                "curve": [
                    {"people_per_condition": people(n), "power": design.power(n)} for n in sizes
                ],
            }
        yield record


def _table(records: Iterable[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(records), SCHEMA).fill_nan(None)
