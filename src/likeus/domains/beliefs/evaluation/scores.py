"""Means as figures, predicted ratings as numbers, and scores of their changes."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.findings import Figure
from likeus.domains.beliefs.evaluation.metrics import MEDIAN
from likeus.stats.resampling import Clusters, mean_interval


def mean_figure(name: str, values: Floats, people: Clusters, **beside: Floats) -> Figure:
    """A mean with an interval that resamples people, beside the means of other values."""
    if not len(values):
        return Figure(name, None)
    others = {label.replace("_", " "): float(np.mean(other)) for label, other in beside.items()}
    return Figure.of(name, mean_interval(values, people), others)


def numbers(labels: pl.Series) -> Floats:
    return labels.cast(pl.Float64).to_numpy()


def medians(predicted: pl.DataFrame) -> Floats:
    return numbers(predicted.select(MEDIAN).to_series())


def sides(predicted: pl.DataFrame, before: Floats) -> tuple[Floats, Floats]:
    """The chances that each rating is below, and above, an earlier one."""
    flat = predicted.select("options", "probs", before=pl.Series(before)).with_row_index()
    flat = flat.explode("options", "probs").with_columns(pl.col("options").cast(pl.Float64))
    sums = flat.group_by("index", maintain_order=True).agg(
        down=pl.col("probs").filter(pl.col("options") < pl.col("before")).sum(),
        up=pl.col("probs").filter(pl.col("options") > pl.col("before")).sum(),
    )
    return sums["down"].to_numpy(), sums["up"].to_numpy()


def change_figures(
    what: str, predicted: pl.DataFrame, population: pl.DataFrame, before: Floats
) -> list[Figure]:
    """Whether people changed, apart from which way those who changed went."""
    change, people = numbers(predicted["choice"]) - before, predicted["person"]
    moved = change != 0
    whether, which = [], []
    for rows in (predicted, population):
        down, up = sides(rows, before)
        whether.append((down + up - moved) ** 2)
        which.append(((np.sign(up - down) * np.sign(change) + 1) / 2)[moved])
    return [
        mean_figure(
            f"{what}, did they change: Brier score",
            whether[0],
            people,
            no_change=moved.astype(np.float64),
            population=whether[1],
        ),
        mean_figure(
            f"{what}, which way, of those who changed: accuracy",
            which[0],
            people.filter(moved),
            population=which[1],
        ),
    ]
