"""Parquet: one file, or a folder of parts as Spark, DuckDB and Arrow write it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from likeus.core.errors import InputError, warn
from likeus.files.tables.formats.records import plain_types, typed_sheet
from likeus.files.tables.narrow import Needed, narrowed
from likeus.files.tables.sheet import SAMPLE, Sheet

_NAME = re.compile(r".*\.(?:parquet|parq|pq)(?:\.(?:gzip|gz|snappy|zstd))?", re.IGNORECASE)
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")
_NOT_PLAIN = {
    "_temporary": "its writer has not finished",
    "_delta_log": "it is a Delta table, whose parts may hold deleted rows. Export it to Parquet",
}
_LENIENT = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
"""Without these, one column of intervals, or of times at +05:30, makes Polars refuse a file."""
_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})


def names_parquet(path: Path) -> bool:
    return path.is_dir() or bool(_NAME.fullmatch(path.name))


def read_parquet(path: Path, needed: Needed | None = None) -> Sheet:
    parts = _parts(path) if path.is_dir() else [path]
    if not parts:
        raise InputError(f"{path} is a folder with no Parquet files.")
    with _lenient():
        scans = [_scan(part, part.relative_to(path).parts[:-1]) for part in parts]
        with _reading(path):
            scan = pl.concat(scans, how="diagonal_relaxed") if len(scans) > 1 else scans[0]
            scan = scan.with_columns(plain_types(scan.head(SAMPLE).collect()))
            first = typed_sheet(scan.head(SAMPLE).collect(), str(path))
            named = scan.rename(dict(zip(scan.collect_schema(), first.cells.columns, strict=True)))
            return narrowed(first, named, needed) or typed_sheet(scan.collect(), str(path))


def _parts(folder: Path) -> list[Path]:
    """In the order of their names, with part 2 before part 10."""
    for name, cause in _NOT_PLAIN.items():
        if (folder / name).exists():
            raise InputError(f"{folder} cannot be read: {cause}.")
    found = []
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if path.is_dir() and "=" in path.name:
            found += _parts(path)
        elif path.is_file() and _NAME.fullmatch(path.name):
            found.append(path)
        else:
            raise InputError(
                f"{folder} is a folder, but not one table: '{path.name}' is neither a Parquet "
                "file nor a folder named COLUMN=VALUE."
            )
    return found


def natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _scan(path: Path, folders: tuple[str, ...]) -> pl.LazyFrame:
    with _reading(path):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        present = scan.collect_schema()
        added = _range_index(path)
    for name, kind in present.items():
        if kind == _INTERVAL:
            warn(f"{path}: '{name}' holds intervals, and was left out. Store them as seconds.")
            scan = scan.drop(name)
        elif isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
            scan = scan.with_columns(
                pl.col(name).to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
            )
    # As text, since the persons 007 and 7 are two.
    for name, _, value in (folder.partition("=") for folder in folders):
        added[unquote(name)] = pl.lit(None if value in _NO_VALUE else unquote(value), pl.String)
    return scan.with_columns(e.alias(name) for name, e in added.items() if name not in present)


def _range_index(path: Path) -> dict[str, pl.Expr]:
    """pandas stores an index of evenly spaced numbers as a note, with no column."""
    note = pl.read_parquet_metadata(path).get("pandas", "")
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        index = json.loads(note)["index_columns"][0]
        if index["kind"] == "range" and index["name"] is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            # Arrow keeps the note when it filters or splits a table, and then it is wrong.
            if len(numbers) == pl.scan_parquet(path, glob=False).select(pl.len()).collect().item():
                return {str(index["name"]): pl.int_range(pl.len()) * numbers.step + numbers.start}
    return {}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.DuplicateError:
        raise InputError(f"{path} has two columns of one name. Rename one of them.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{path} is not a readable Parquet file. {_cause(path)}") from None


def _cause(path: Path) -> str:
    if path.is_dir():
        return "A part is damaged, or the parts give one column different types."
    with path.open("rb") as file:
        start = file.read(4)
    if start in (b"", b"PAR1"):
        return "It may be cut short or damaged, or have a VARIANT column."
    return "It does not start as one: check its extension."


@contextmanager
def _lenient() -> Iterator[None]:
    unset = [name for name in _LENIENT if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    pl.Config.reload_env_vars()
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
        pl.Config.reload_env_vars()
