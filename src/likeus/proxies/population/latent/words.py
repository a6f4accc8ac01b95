"""What factors mean, and where a person stands on them, in words."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.proxies.population.latent.coding import NodeRows
from likeus.proxies.population.latent.model import FactorModel
from likeus.stats.resampling import NORMAL

QUESTIONS_NAMED = 3
CLEAR_LOADING = 0.1
MIN_LOADING = 0.01


def factor_meanings(model: FactorModel, steps: NodeRows, data: Decisions) -> list[str]:
    """For each factor, the items on which a high score shows most."""
    known = model.coefficients(steps)
    item = pl.coalesce("item", "role", "task")
    names, name = np.unique(data.rows.select(item).to_series().to_numpy(), return_inverse=True)
    ordered = np.array([o.ordered or len(o) == 2 for o in data.option_sets])[data.option_set]
    name, ordered = name[steps.row], ordered[steps.row]
    counts = np.maximum(np.bincount(name, minlength=len(names)), 1)
    meanings = []
    for loadings in (known.loadings / known.spread[:, None]).T:
        signed = np.bincount(name, loadings * ordered, len(names)) / counts
        strength = np.bincount(name, np.abs(loadings), len(names)) / counts
        top = np.argsort(-strength * np.minimum(counts / np.median(counts), 1))[:QUESTIONS_NAMED]
        if strength.max() < MIN_LOADING:
            meanings.append("it shows on no item")
            continue
        ways: dict[str, list[str]] = {}
        for i in top[strength[top] >= min(CLEAR_LOADING, strength[top[0]])]:
            way = "higher" if signed[i] > 0 else "lower"
            one_way = abs(signed[i]) > strength[i] / 2
            ways.setdefault(way if one_way else "differently", []).append(f"'{names[i]}'")
        parts = (
            f"{way} on {', '.join(items)}" if len(names) > 1 else way for way, items in ways.items()
        )
        meanings.append(f"those high on it answer {' and '.join(parts)}")
    return meanings


def in_words(
    people: pl.Series, mean: Floats, deviation: Floats, meanings: list[str]
) -> pl.DataFrame:
    """One row for each person and factor."""
    factor = np.tile(np.arange(len(meanings)), len(people))
    value, margin = mean.ravel(), deviation.ravel() * NORMAL
    standing = (
        pl.when(pl.col("low") > 0)
        .then(pl.lit("above average"))
        .when(pl.col("high") < 0)
        .then(pl.lit("below average"))
        .otherwise(pl.lit("not clearly above or below average"))
    )
    return pl.DataFrame(
        {
            "person": people.gather(np.repeat(np.arange(len(people)), len(meanings))),
            "trait": pl.Series([f"factor {n + 1}" for n in range(len(meanings))], dtype=pl.String)[
                factor
            ],
            "value": value,
            "low": value - margin,
            "high": value + margin,
            "words": pl.Series(meanings, dtype=pl.String).gather(factor),
        }
    ).with_columns(words=pl.format("{} ({})", standing, "words"))
