"""Telling a `weight` that counts answers from kilograms and survey weights."""

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError
from likeus.files.tables.names import Flags

_BELOW_BODY_WEIGHT = 20
_USUAL_BODY_RATIO, _WIDEST_BODY_RATIO = 3, 5
_FEW_OPTIONS = 3


def check_weights(rows: pl.DataFrame, named: dict[str, str], table: str, flags: Flags) -> None:
    if "weight" not in named or "weight" in flags:
        return
    rows = rows.filter(pl.col("weight").is_not_null(), pl.col("choice").is_not_null())
    if not _are_counts(rows):
        name = named["weight"]
        raise InputError(
            f"{table}: '{name}' does not look like counts of answers, since each row seems to be "
            f"one person's. If it is a fact about the person, pass --trait {name}. If it is a "
            f"survey weight, which likeus does not apply, pass --weight none. If each row does "
            f"stand for that many answers, pass --weight {name}."
        )


def _are_counts(rows: pl.DataFrame) -> bool:
    weight, weights = pl.col("weight"), rows["weight"].to_numpy()
    facts = [name for name in rows.columns if name.startswith(("seen_", "trait_"))]
    cell = ["source", *columns.CELL, *columns.TIME, "group", *facts]
    # Published counts name the study as the person, who thus gives several answers at once.
    tallies = rows.group_by("person", *cell).agg(pl.len(), weights=weight.n_unique())
    if rows.height < 2 or (weights == 1).all() or (tallies["weights"] > 1).any():
        return True
    whole = (weights % 1 == 0).all()
    if whole and rows.select(weight.quantile(0.25)).item() < _BELOW_BODY_WEIGHT:
        return True
    # Otherwise each answer is listed once, in some order, as no sample of people would give them.
    if rows.select(*cell, "choice").is_duplicated().any():
        return False
    text = pl.col("choice").cast(pl.String)
    number = text.cast(pl.Float64, strict=False)
    cells = rows.group_by(cell).agg(
        pl.len(),
        answers=text.sort(),
        named=number.has_nulls() | (pl.len() <= _FEW_OPTIONS),
        in_order=number.has_nulls() | _monotone(number) | _monotone(weight),
    )
    # A few people may well give distinct answers in order, but not the same ones in each cell.
    alike = (pl.col("answers").n_unique() == 1) & ((pl.len() > 1) | pl.col("named").all())
    complete = cells.group_by("task", "role", "item").agg(alike=alike)["alike"].all()
    uneven = weights.max() > max(_USUAL_BODY_RATIO * weights.min(), _BELOW_BODY_WEIGHT)
    listed = (complete and cells["answers"].n_unique() < cells.height) or (
        cells["in_order"].all() and (complete or uneven)
    )
    spread = whole and weights.max() > _WIDEST_BODY_RATIO * weights.min()
    on_a_scale = rows.select((number % 1 == 0).all()).item()
    return bool((listed and rows.height > cells.height) or (spread and on_a_scale))


def _monotone(values: pl.Expr) -> pl.Expr:
    return (values.diff() >= 0).all() | (values.diff() <= 0).all()
