"""What the readers of game data have in common."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from likeus.domains.games.rules.matrix import PrisonersDilemma
from likeus.files.datasets import DataSet, converted

COOPERATE, DEFECT = PrisonersDilemma.moves.labels


def csv(data_set: DataSet, path: str) -> pl.DataFrame:
    return pl.read_csv(data_set.path(path), infer_schema_length=None)


def stacked(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables, how="diagonal_relaxed")


def seen(**values: pl.Expr | float | str) -> list[pl.Expr]:
    """A `seen_*` column for each value. Text is taken as it stands, not as a column's name."""
    columns = []
    for name, value in values.items():
        whole = pl.Int64 if type(value) is int else None
        given = value if isinstance(value, pl.Expr) else pl.lit(value, whole)
        columns.append(given.alias(f"seen_{name}"))
    return columns


def counted(problems: pl.DataFrame, counts: Mapping[str, pl.Expr | pl.Series]) -> pl.DataFrame:
    """A weighted row for each problem and each option that somebody chose."""
    rows = stacked(
        problems.with_columns(
            choice=pl.lit(choice), weight=count.cast(pl.Float64).round(9)
        ).with_row_index()
        for choice, count in counts.items()
    )
    return rows.filter(pl.col("weight") > 0).sort("index", maintain_order=True).drop("index")


def dilemma_move(cooperated: pl.Expr) -> pl.Expr:
    return pl.when(cooperated).then(pl.lit(COOPERATE)).when(~cooperated).then(pl.lit(DEFECT))


def r_data_frame(path: Path) -> pl.DataFrame:
    """The one data frame in an R data file. Parsing takes seconds, so the result is cached."""
    return converted(path, _parsed)


def _parsed(path: Path) -> pl.DataFrame:
    import rdata

    (frame,) = rdata.read_rda(path).values()
    return pl.DataFrame(
        [
            pl.Series(str(name), [v if isinstance(v, str) else None for v in values], pl.String)
            if values.dtype == "category"
            else pl.Series(str(name), values.to_numpy(dtype=float), nan_to_null=True)
            for name, values in frame.items()
        ]
    )
