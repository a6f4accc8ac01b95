"""Sizes, costs and chances of success, for each comparison and scenario."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from scipy import special

from likeus.core import columns
from likeus.core.arrays import Floats
from likeus.core.display import ResultTable
from likeus.core.errors import InputError, warn
from likeus.scoring.effects import simulated
from likeus.scoring.effects.contrasts import UNKNOWN, Contrast, comparisons
from likeus.scoring.effects.measures import QUESTION, measures
from likeus.scoring.planning import analyses
from likeus.scoring.planning.analyses import Analysis
from likeus.scoring.planning.costs import Payouts, costs
from likeus.scoring.planning.flags import bounds_reached, is_noise, no_change
from likeus.scoring.planning.goal import Goal
from likeus.scoring.planning.wording import paragraph
from likeus.stats.power.formulas import TwoArms
from likeus.stats.power.sizes import Power, effects_after_pilot, effects_around
from likeus.stats.resampling import NORMAL, student

Record = dict[str, Any]
WIDER = 1.5
CAUTION = 0.8
"""The cautious plan takes a one-sided limit at this level, of the effect or else of the SD."""
CONVENTIONS = {"small effect": 0.2, "medium effect": 0.5, "large effect": 0.8}
CURVE = (0.25, 0.5, 0.75, 1, 1.5, 2)
MEASURED = "as measured"
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("source", *QUESTION, "option", "condition", "baseline"), pl.String),
    **dict.fromkeys(("test", "scenario"), pl.String),
    "validated": pl.Boolean,
    **dict.fromkeys(("effect", "low", "high", "sd", "group_size", "power", "alpha"), pl.Float64),
    **dict.fromkeys(("people_per_condition", "people"), pl.Int64),
    "curve": pl.List(pl.Struct({"people_per_condition": pl.Int64, "power": pl.Float64})),
    **simulated.SCHEMA,
    **dict.fromkeys(("sds", "group_sizes"), pl.List(pl.Float64)),
    **dict.fromkeys(("power_reached", "power_error", "chance_of_success"), pl.Float64),
    **dict.fromkeys(("dropout", "margin", "evidence", "points", "cost"), pl.Float64),
    **dict.fromkeys(("comparisons", "seed", "study_people", "answers", "rank"), pl.Int64),
    "units": pl.List(pl.Int64),
    "paired": pl.Boolean,
    "flags": pl.List(pl.String),
    **dict.fromkeys(("contrast", "ranked_by", "preregistration"), pl.String),
}


class Plans(ResultTable):
    """One row for each design, comparison and scenario."""

    view = "likeus.report.plan:view"


def table_of(records: Iterable[Record], design: str = "") -> pl.DataFrame:
    """`design` is a study's own, in words."""
    table = pl.DataFrame(list(records), SCHEMA).fill_nan(None)
    told = [paragraph(row, design) for row in table.iter_rows(named=True)]
    return table.with_columns(
        pl.when(pl.col("stand_in_error").is_finite()).then("stand_in_error"),
        preregistration=pl.Series(told, dtype=pl.String),
    )


def plan_without_data(goal: Goal, sd: float) -> list[Record]:
    design: Power = TwoArms(test="two-sample t", effect=math.nan, sds=(sd, sd))
    if goal.test is not None:
        if goal.test not in ("t", "rank", "equivalence"):
            raise InputError("This test needs a table or a study file.")
        design = analyses.simulated(design, analyses.normal_samples(sd), goal, False)
    return [*_records(Contrast(design, UNKNOWN), {"source": None}, goal, Payouts(1, None))]


def plan_all(analysis: Analysis, marks: pl.DataFrame | None) -> list[Record]:
    """`marks` say how far to trust stand-ins. People's answers have none."""
    answers, goal, pilot = analysis.answers, analysis.goal, analysis.pilot
    if goal.test is None:
        asked = (m for m in measures(answers, order=analysis.order) if m.is_named(goal.measure))
        found = [pair for own in asked for pair in comparisons(own, goal.baseline, pilot)]
    else:
        found = [*analysis.contrasts()]
    effects = simulated.effects_in(found, answers.rows["source"][0])
    if marks is not None and found:
        effects = simulated.widened(effects, answers, marks, pilot)
    effects = effects.with_row_index("place")
    # A rise in one share is a fall in the other, and for a given effect the two differ in size.
    effects = simulated.without_second_shares(effects) if goal.effect is None else effects
    bounds, payouts = bounds_reached(answers), Payouts.of(answers, goal)
    records: list[Record] = []
    impossible: dict[str, InputError] = {}
    for about in effects.iter_rows(named=True):
        contrast, question = found[about.pop("place")][1], [about[name] for name in QUESTION]
        compared = [*contrast.signs] or [about["condition"], about["baseline"]]
        about["flags"] = [flag for c in compared for flag in bounds.get((*question, c), ())]
        about["flags"] += no_change(contrast)
        try:
            records += [*_records(contrast, _second_order(about, contrast), goal, payouts)]
        except InputError as error:
            if callable(goal.test):
                raise
            impossible[" / ".join(filter(None, question))] = error
    if impossible and not records:
        raise next(iter(impossible.values()))
    if impossible:
        warn(f"Shares that cannot change by {goal.effect} are left out, as in {min(impossible)}.")
    return records


def _second_order(about: Record, contrast: Contrast) -> Record:
    """An interaction, or a difference in trends, is two differences and has the error of both."""
    if contrast.design.test not in ("trend", "interaction"):
        return about
    shown = contrast.effect
    error = math.sqrt(2) * (about["stand_in_error"] or math.inf) / contrast.rounds
    known = math.isfinite(error + shown.high)
    reach = math.hypot(shown.high - shown.value, error if known else 0)
    return about | {
        "low": shown.value - reach,
        "high": shown.value + reach,
        "stand_in_error": error,
        "includes_error": known if about["trust"] else None,
    }


def _scenarios(contrast: Contrast, goal: Goal, human: bool) -> Iterator[tuple[str, Power]]:
    design = replace(contrast.design, alpha=goal.level, dropout=goal.dropout)
    if callable(goal.test):
        if goal.effect is not None and len(contrast.signs) != 2:
            raise InputError("With your own function, --effect needs exactly two conditions.")
        effect = design.effect if goal.effect is None else goal.effect
        yield MEASURED if goal.effect is None else "as given", replace(design, effect=effect)
    elif goal.test == "equivalence":
        yield "no effect", replace(design, effect=0.0)
        if not math.isnan(design.effect):
            yield MEASURED, design
        if not human:
            yield "no effect, wider spread", replace(design, effect=0.0).wider(WIDER)
    elif goal.effect is None and math.isnan(design.effect):
        design = replace(design, test="two-sample t") if goal.test is None else design
        for name, size in CONVENTIONS.items():
            yield name, replace(design, effect=size * design.spread)
    else:
        if goal.effect is not None:
            design = replace(design, effect=_possible(goal.effect, design))
        yield MEASURED if goal.effect is None else "as given", design
        yield from ((name, own.rough()) for name, own in _doubts(contrast, design, goal, human))


def _doubts(
    contrast: Contrast, design: Power, goal: Goal, human: bool
) -> Iterator[tuple[str, Power]]:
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


def _possible(effect: float, design: Power) -> float:
    """An effect on a share, turned round if it would leave the range from 0 to 1."""
    if math.isnan(design.rate):
        return effect
    for signed in (effect, -effect):
        if 0 <= design.rate + signed <= 1:
            return signed
    raise InputError(
        f"A share of {design.rate:.2f} cannot change by {effect:g}. "
        "Give --effect as a share, as in 0.1 for ten percentage points."
    )


def _true_effects(contrast: Contrast, about: Mapping[str, Any], goal: Goal) -> Floats | None:
    """What people's effect may be, by the pilot or by the stand-in's record of errors."""
    shown, spread = contrast.effect, contrast.design.spread
    if not (spread > 0 and shown.error >= 0) or (callable(goal.test) and len(contrast.signs) != 2):
        return None
    if about["source"] == columns.HUMAN or contrast.pilot_people:
        known = shown.error > 0 and contrast.freedom >= 1
        return (
            effects_after_pilot(shown.value, shown.error, contrast.freedom, spread)
            if known
            else None
        )
    if about.get("stand_in_error") in (None, math.inf):
        return None
    return effects_around(shown.value, math.hypot(about["stand_in_error"] / NORMAL, shown.error))


def _records(contrast: Contrast, about: Record, goal: Goal, payouts: Payouts) -> Iterator[Record]:
    human, equivalence = about["source"] == columns.HUMAN, goal.test == "equivalence"
    likely = _true_effects(contrast, about, goal)
    # A size for an effect that is only the simulation's noise would be noise too.
    noise = goal.effect is None and not callable(goal.test) and is_noise(contrast)
    for scenario, design in _scenarios(contrast, goal, human):
        size = None if noise else design.size(goal.power)
        record = about | sized(design, size, goal, payouts, contrast.arms)
        record |= {"scenario": scenario, "validated": human, "effect": design.effect}
        record |= {"sd": design.spread, "paired": contrast.paired, "contrast": _spelled(contrast)}
        record |= {"margin": abs(goal.effect or 0) if equivalence else None}
        if members := contrast.members:
            record |= {"group_size": sum(members) / len(members), "group_sizes": [*members]}
        if scenario != MEASURED:
            record |= {"low": None, "high": None, "includes_error": about.get("trust") and False}
        elif size is not None:
            record["power_error"] = _power_error(contrast, goal)
        if (design.test == "Welch t" or len(set(record["group_sizes"])) > 1) and design.spread > 0:
            record["sds"] = [*design.sds]
        if size is not None and likely is not None:
            direction = 1 if equivalence else contrast.design.effect or design.effect
            record["chance_of_success"] = design.success(size, likely, direction)
        yield record


def _power_error(contrast: Contrast, goal: Goal) -> float | None:
    """What the simulation's noise in the effect leaves in the power (delta method)."""
    if (effect := contrast.simulated) is None or is_noise(contrast):
        return None
    gap = abs(effect.value) if goal.effect is None else abs(goal.effect) - abs(effect.value)
    quantile = special.ndtri(goal.power)
    density = math.exp(-(quantile**2) / 2) / math.sqrt(2 * math.pi)
    return float(density * (quantile - special.ndtri(goal.level / 2)) * effect.error / gap)


def sized(design: Power, size: int | None, goal: Goal, payouts: Payouts, arms: float) -> Record:
    """What any record says of its test and its size."""
    record: Record = {name: getattr(goal, name) for name in ("power", "alpha", "dropout")}
    record |= {"test": design.test, "comparisons": goal.comparisons}
    record |= {"seed": None if isinstance(design, TwoArms) else goal.seed}
    record |= {"group_size": sum(design.group_sizes) / len(design.group_sizes)}
    record |= {"group_sizes": [*design.group_sizes]}
    if size is None:
        return record
    each, reached = design.people(size), design.power(size)
    sizes = sorted({max(design.fewest, round(size * factor)) for factor in CURVE})
    powers = [reached if n == size else design.rough().power(n) for n in sizes]
    return (
        record
        | costs(math.ceil(each * arms), payouts, goal)
        | {
            "people_per_condition": each,
            "people": each * len(design.group_sizes),
            "units": design.units(size).tolist(),
            "power_reached": reached,
            "curve": [
                {"people_per_condition": design.people(n), "power": power}
                for n, power in zip(sizes, powers, strict=True)
            ],
        }
    )


def _spelled(contrast: Contrast) -> str | None:
    """An interaction in words. Other effects are the condition minus the baseline."""
    names: Sequence[str | None] = [*contrast.signs]
    if contrast.design.test != "interaction":
        return None
    return f"({names[0]} minus {names[2]}) minus ({names[1]} minus {names[3]})"
