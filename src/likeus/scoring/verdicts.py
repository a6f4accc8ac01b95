"""When a distance gives a verdict, and why it sometimes gives none."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats
from likeus.core.errors import first_few

LIKE, UNLIKE, UNSURE = "like people", "unlike people", "too little data to tell"
FITTED, MISSING, FEW_GROUPS = "same people", "missing answers", "too few groups"
FEWEST_GROUPS = 5
DOUBTS = ("fitted", "mostly_missing", "few_groups", "hidden")
"""The columns of `Bootstrapped.doubts`. The first three are 1 or 0 in a cell, and shares in a pool.
The last is how far the missing answers, whatever they were, could move the distance."""
WHY = {
    FITTED: "the proxy rests on these same people's answers, which flatters every figure. Score "
    "it on other people, or name the kind of proxy (as in --proxy auto) to cross-validate it",
    MISSING: "so many answers are missing, on one side or both, that they could change the "
    "verdict. The figures rest on the rest. If a blank row was never asked, remove it",
    FEW_GROUPS: f"one side has fewer than {FEWEST_GROUPS} independent groups, or people who "
    "answered repeatedly, and so few cannot show how much they differ",
}


def judged(low: Floats, high: Floats, margin: Floats, doubts: Floats | None) -> dict[str, pl.Expr]:
    """The columns `verdict` and `withheld`, which are empty where there is no margin."""
    fitted, missing, few, hidden = np.zeros((len(DOUBTS), len(low))) if doubts is None else doubts.T
    clear = (high < margin) | (low > margin)
    sure = (high + hidden < margin) | (low - hidden > margin)
    reasons = [np.isnan(margin), fitted > 0, missing > 0.5, few > 0.5, clear & ~sure]
    why = np.select(reasons, [0, 1, 2, 3, 2], 0)
    verdict = np.select([reasons[0], (why > 0) | ~clear, high < margin], [0, 1, 2], 3)
    return {
        "verdict": pl.lit(pl.Series([None, UNSURE, LIKE, UNLIKE]).gather(verdict)),
        "withheld": pl.lit(pl.Series([None, FITTED, MISSING, FEW_GROUPS]).gather(why)),
    }


def explained(scores: pl.DataFrame) -> Iterator[str]:
    """A sentence for each reason for which there is no verdict, and each set of cells."""
    cell = pl.concat_str(columns.CELL, separator=" / ", ignore_nulls=True)
    own = scores.drop_nulls("withheld").group_by("proxy", "withheld", maintain_order=True)
    alike = own.agg(cells=cell).group_by("withheld", "cells", maintain_order=True).agg("proxy")
    for reason, cells, proxies in alike.rows():
        where = first_few(cells, between="; ")
        yield f"No verdict on {first_few(proxies, 8)} in {where}: {WHY[reason]}."
