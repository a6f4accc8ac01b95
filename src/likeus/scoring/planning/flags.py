"""What would spoil a design: floors, ceilings, and treatments that change nothing."""

import numpy as np
import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.options import positions_of
from likeus.scoring.effects.contrasts import Contrast
from likeus.scoring.effects.measures import QUESTION

NO_CHANGE = "changes nothing"
NEAR, HEAP = 0.1, 0.5
NEGLIGIBLE, SMALL = 0.02, 0.2


def bounds_reached(answers: Decisions) -> dict[tuple[str | None, ...], list[str]]:
    """By question and condition: the mean is `NEAR` an end of the scale, or a `HEAP` lies on it.

    Options that were learned from the answers have no known ends.
    """
    sets = answers.option_sets
    sizes = np.array([0 if o.learned or not (o.ordered or len(o) == 2) else len(o) for o in sets])
    place = positions_of(answers.answers, answers.option_set, sets)
    rows = answers.rows.select(*QUESTION, "condition").with_columns(
        place=place,
        weight=answers.weights,
        options=sizes[answers.option_set],
        code=answers.option_set,
    )
    weight, at = pl.col("weight") / pl.col("weight").sum(), pl.col("place")
    cells = rows.filter(pl.col("options") > 1, at.is_not_nan()).group_by(*QUESTION, "condition")
    figures = cells.agg(
        mean=weight.dot(at),
        floor=weight.filter(at == 0).sum(),
        ceiling=weight.filter(at == 1).sum(),
        code=pl.first("code"),
    )
    found: dict[tuple[str | None, ...], list[str]] = {}
    for *key, mean, floor, ceiling, code in figures.iter_rows():
        options, where = sets[code], f" in {key[-1]}" if key[-1] else ""
        for name, gap, share, end in (
            ("floor", mean, floor, 0),
            ("ceiling", 1 - mean, ceiling, -1),
        ):
            if gap < NEAR or (share > HEAP and len(options) > 2):
                label = "lowest" if name == "floor" else "highest"
                what = f"the {label}" if options.ordered else options.labels[end]
                kind = name if options.ordered else "ceiling"
                flag = f"{kind}{where}: {share:.0%} of answers are {what}"
                found.setdefault(tuple(key), []).append(flag)
    return found


def is_noise(contrast: Contrast) -> bool:
    effect = contrast.simulated
    return effect is not None and bool(abs(effect.value) <= 3 * effect.error)


def no_change(contrast: Contrast) -> list[str]:
    """The effect is under `NEGLIGIBLE` SDs, or within the simulation's noise."""
    effect, spread = contrast.simulated, contrast.design.spread
    if effect is None:
        return []
    if is_noise(contrast) and abs(effect.value) + 2 * effect.error > SMALL * spread:
        return [f"{NO_CHANGE} that so few stand-ins could show"]
    return [NO_CHANGE] * bool(is_noise(contrast) or abs(effect.value) <= NEGLIGIBLE * spread)
