"""Belief in 32 claims before, just after and a month after being told which are true."""

import polars as pl

from likeus.core.columns import HUMAN
from likeus.files.datasets import DataSet, File

CLAIMS, FALSE_CLAIMS = 32, 16
CONTROL = "1"
_VISITS = {1: "Pre", 2: "Imm", 3: "Month"}


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    wide = pl.read_csv(data_set.path("Data.csv"), null_values=["NA", ""], infer_schema_length=None)
    wide = wide.with_row_index("person")
    rows = pl.concat(
        _ratings(wide, visit, claim) for visit in _VISITS for claim in range(1, CLAIMS + 1)
    )
    if part:
        rows = rows.filter((pl.col("condition") == CONTROL) == (part == "control"))
    return rows.sort("person", maintain_order=True).with_columns(pl.col("person").cast(pl.String))


def _ratings(wide: pl.DataFrame, visit: int, claim: int) -> pl.DataFrame:
    """Memory and surprise give the rating away, so they are carried along and never shown."""
    told = (pl.col("Condition") != int(CONTROL)) & (visit > 1)

    def upstream(name: str | None) -> pl.Expr:
        return (pl.col(name) if name else pl.lit(None)).cast(pl.Int64)

    return wide.select(
        "person",
        source=pl.lit(HUMAN),
        task=pl.lit("belief-correction"),
        condition=pl.col("Condition").cast(pl.String),
        item=pl.lit(str(claim)),
        episode=pl.lit(visit, pl.Int64),
        choice=upstream(f"B{_VISITS[visit]}_{claim}"),
        seen_verdict=pl.when(told).then(pl.lit("myth" if claim <= FALSE_CLAIMS else "fact")),
        trait_age="Age",
        trait_education="Education",
        trait_gender=pl.col("Gender").replace_strict({1: "male", 2: "female", 3: "other"}),
        trait_party="Party.General",
        thought_about=upstream(f"BF{claim}" if visit == 1 else None),
        surprise=upstream(f"S_{claim}" if visit == 2 else None),
        memory=upstream(f"M{_VISITS[visit]}_{claim}" if visit > 1 else None),
    )


CORRECTION = DataSet(
    name="belief-correction",
    citation=(
        "Swire-Thompson, Dobbs, Thomas and DeGutis (2023). Memory failure predicts belief "
        "regression after the correction of misinformation. Cognition 230, 105276."
    ),
    terms="MIT License, copyright 2022 Mitch Dobbs. No separate terms are stated for the data.",
    repository="mitchdobbs/MB_misinfo",
    commit="ec5014191b35efcc4245e285d72c78c98f4baad1",
    reader=_read,
    parts={
        "corrected": "The 410 people who were told which claims are true",
        "control": "The 202 people who were not told",
    },
    files=(File("Data.csv", "def7415b9baeb548fc63481ff22352d79191db52064588fbdfb1fdb3fb5e2f07"),),
)
