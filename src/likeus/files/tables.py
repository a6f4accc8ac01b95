"""Reading and writing decisions tables: CSV, Parquet, JSON Lines and xlsx, by extension."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, Origin, nearest
from likeus.core.options import label_of
from likeus.files.atomic import PathLike, replacing
from likeus.files.datasets import find_data_set, names_data_set

TableLike = Any
"""A path, a data set's name, or a Polars or pandas frame."""
FORMATS = (".csv", ".parquet", ".jsonl", ".xlsx")


class ColumnNames(TypedDict, total=False):
    """Which of a user's own columns mean what."""

    person: str | None
    choice: str | None
    task: str | None
    role: str | None
    condition: str | None
    item: str | None
    episode: str | None
    round: str | None
    seen: str | Sequence[str] | None
    outcome: str | Sequence[str] | None
    trait: str | Sequence[str] | None


@dataclass(frozen=True)
class Table:
    given: pl.DataFrame
    """The rows under the user's own column names."""
    rows: pl.DataFrame
    """The same rows with every column of `columns.SCHEMA`, and `options` as a list of labels."""
    origin: Origin
    label: str
    """A short name for it: the file's stem or the data set's name."""


def read_table(source: TableLike, names: ColumnNames | None = None) -> Table:
    if isinstance(source, str) and names_data_set(source):
        data_set, part = find_data_set(source)
        given, origin, label = data_set.read(part), Origin(source), source
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        given = _read(path)
        origin, label = Origin(str(path), range(2, given.height + 2)), path.stem
    else:
        given, origin, label = source, Origin(), "table"
    return Table(given, _standard(given, names or {}, origin), origin, label)


def check_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a table's name must end in {', '.join(FORMATS)}.")


def write_table(rows: pl.DataFrame, path: PathLike) -> None:
    check_format(path)
    with replacing(path) as scratch:
        if scratch.suffix == ".parquet":
            rows.write_parquet(scratch)
        elif scratch.suffix == ".jsonl":
            rows.write_ndjson(scratch)
        else:
            flat = rows.with_columns(
                pl.Series(name, [json.dumps(v) for v in rows[name].to_list()])
                for name, kind in rows.schema.items()
                if kind == pl.List
            )
            flat.write_csv(scratch) if scratch.suffix == ".csv" else flat.write_excel(scratch)


def _read(path: Path) -> pl.DataFrame:
    check_format(path)
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    if path.suffix == ".jsonl":
        return pl.read_ndjson(path, infer_schema_length=None)
    return pl.read_csv(path, infer_schema=False) if path.suffix == ".csv" else pl.read_excel(path)


def _standard(given: pl.DataFrame, names: ColumnNames, origin: Origin) -> pl.DataFrame:
    added: dict[str, pl.Expr] = {}
    for flag, value in names.items():
        if value is None:
            continue
        if flag == "task":
            added["task"] = pl.lit(value)
            continue
        listed = value.split(",") if isinstance(value, str) else list(value)  # type: ignore[call-overload]
        for name in listed:
            if name not in given.columns:
                raise InputError(f"{origin.name} has no '{name}'. {nearest(name, given.columns)}")
            added[flag if flag in columns.SCHEMA else f"{flag}_{name}"] = pl.col(name)
    rows = given.with_columns(**added)
    rows = rows.with_columns(
        columns.as_numbers_if_all(rows[name])
        for name in rows.columns
        if name.startswith(("seen_", "outcome_", "trait_"))
    )
    for name, kind in (("options", pl.String), ("probs", pl.Float64)):
        if name in rows.columns:
            lists = [json.loads(v) if isinstance(v, str) else v for v in rows[name].to_list()]
            if name == "options":
                lists = [v and list(map(label_of, v)) for v in lists]
            rows = rows.with_columns(pl.Series(name, lists, dtype=pl.List(kind)))
    return columns.complete(rows)


def csv_text(rows: pl.DataFrame) -> str:
    return rows.write_csv()
