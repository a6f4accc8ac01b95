"""Every mean and effect in a table, each beside what the people alone would give."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from likeus.core.display import ResultTable
from likeus.core.errors import first_few, warn
from likeus.scoring.effects.measures import Measure
from likeus.scoring.questions import Questions
from likeus.stats.estimates import (
    FEWEST_UNITS,
    CellAnswers,
    MeanEstimate,
    difference,
    mean,
    mismatched,
)

SCHEMA = {
    **dict.fromkeys(("proxy", "task", "role", "item", "option"), pl.String),
    **dict.fromkeys(("quantity", "condition", "baseline"), pl.String),
    **dict.fromkeys(("value", "low", "high"), pl.Float64),
    **dict.fromkeys(("alone_value", "alone_low", "alone_high"), pl.Float64),
    **dict.fromkeys(("people", "predicted"), pl.Int64),
    **dict.fromkeys(("worth", "weight"), pl.Float64),
    "note": pl.String,
}
METHOD = (
    "Worth is how many more people would have narrowed the interval as much. Intervals assume "
    "that those who answered are a random sample of those predicted."
)
_CAUSES = {
    "no match": "no prediction matches a person who answered. Predictions help only if they "
    "cover the people who answered too, under the same person, task, role, condition and item",
    "few matches": f"fewer than {FEWEST_UNITS} people, or independent groups, have both an answer "
    "and a prediction",
    "nobody else": "there are no predictions for further people. Add rows for people who did not "
    "answer, with their traits and an empty choice",
    "all alike": "every person has the same prediction. Predictions help only where they tell "
    "people apart, as by their traits",
    "unlike": "the predictions for people who answered are unlike those for the others. Either "
    "the two were not drawn from one population, or the proxy saw the answers",
}


class Estimates(ResultTable):
    """One row for each mean and effect: the result of `likeus.estimate`."""

    view = "likeus.report.estimates:view"
    questions = Questions()


def estimate_all(measures: Iterable[Measure], proxy: str, baseline: str | None) -> pl.DataFrame:
    records, apart = [], []
    troubles: dict[str, list[str]] = defaultdict(list)
    for measure in measures:
        shared = {"proxy": proxy, **measure.question, "option": measure.option}
        for condition, sample in measure.samples.items():
            note = _why_unused(sample)
            if note:
                troubles[note].append(measure.describe(condition))
            if measure.option is None and _on_another_scale(sample):
                apart.append(measure.describe(condition))
            figures = _figures(mean(sample), mean(sample.alone()), sample)
            records.append(
                shared | figures | {"quantity": "mean", "condition": condition, "note": note}
            )
        if (base := measure.baseline(baseline)) is None:
            continue
        for condition, sample in measure.samples.items():
            if condition not in (base, None):
                pair = sample, measure.samples[base]
                figures = _figures(
                    difference(*pair), difference(*(side.alone() for side in pair)), *pair
                )
                named = {"quantity": "effect", "condition": condition, "baseline": base}
                records.append(shared | figures | named)
    for note, cells in troubles.items():
        where = first_few(dict.fromkeys(cells))
        warn(f"{where}: these are the people's answers alone, since {_CAUSES[note]}.")
    if apart:
        where = first_few(dict.fromkeys(apart))
        warn(
            f"{where}: the mean prediction lies outside the range of people's answers, so "
            f"{proxy} may be on another scale. The intervals hold, but may be wider than need be."
        )
    table = pl.DataFrame(records, SCHEMA).fill_nan(None)
    if table["low"].null_count():
        warn(
            "Some figures have no interval: all their answers are the same, or come from one "
            "person or one connected group."
        )
    return table


def _why_unused(sample: CellAnswers) -> str | None:
    known, answered = ~np.isnan(sample.predictions), ~np.isnan(sample.answers)
    if not (known & answered).any():
        return "no match"
    if (known & ~answered).sum() < 2:
        return "nobody else"
    if len(np.unique(sample.units[known & answered])) < FEWEST_UNITS:
        return "few matches"
    if np.allclose(sample.predictions[known], sample.predictions[known][0], rtol=1e-9, atol=0):
        return "all alike"
    return "unlike" if mismatched(sample) else None


def _on_another_scale(sample: CellAnswers) -> bool:
    answers, predicted = (side[~np.isnan(side)] for side in (sample.answers, sample.predictions))
    if len(answers) < FEWEST_UNITS or not len(predicted) or not np.ptp(answers):
        return False
    return not answers.min() <= predicted.mean() <= answers.max()


def _figures(powered: MeanEstimate, alone: MeanEstimate, *samples: CellAnswers) -> dict[str, Any]:
    answered = np.any([~np.isnan(sample.answers) for sample in samples], axis=0)
    known = np.any([~np.isnan(sample.predictions) for sample in samples], axis=0)
    people = float(samples[0].counts[samples[0].units[answered]].sum())
    others = int((known & ~answered).sum())
    gain = (alone.width / powered.width) ** 2 - 1 if powered.width > 0 else math.nan
    return {
        "value": powered.value,
        "low": powered.low,
        "high": powered.high,
        "alone_value": alone.value,
        "alone_low": alone.low,
        "alone_high": alone.high,
        "people": round(people),
        "predicted": others,
        "worth": people * gain,
        "weight": powered.weight,
    }
