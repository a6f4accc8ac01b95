"""The shipped record of how far off the population was in games that its fit had left out."""

import json
from functools import cache

import polars as pl

from likeus.core.findings import Figure
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.stats.resampling import mean_interval

_BESIDE = {"uniform guess": "uniform", "hierarchy": "hierarchy", "noise floor": "noise"}


@cache
def record(part: str) -> pl.DataFrame:
    stored = json.loads(GAME_MINDS.left_out.read_text(encoding="utf-8"))[part]
    rows = pl.DataFrame(stored, infer_schema_length=None)
    return rows.with_columns(pl.col("distance", *_BESIDE.values()) * 100)


def mean_distance(name: str, rows: pl.DataFrame) -> Figure:
    beside = {label: float(rows[column].to_numpy().mean()) for label, column in _BESIDE.items()}
    return Figure.of(name, mean_interval(rows["distance"].to_numpy()), beside)


def family_means() -> pl.DataFrame:
    return record("problems").group_by("family", maintain_order=True).agg(pl.col(pl.Float64).mean())


def by_family() -> list[Figure]:
    """The mean of the families, and then each of them."""
    families = record("problems").group_by("family", maintain_order=True)
    return [
        mean_distance("Mean of the families", family_means()),
        *(mean_distance(f"{family}, {rows.height} problems", rows) for (family,), rows in families),
    ]
