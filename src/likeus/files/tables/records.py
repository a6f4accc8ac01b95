"""Tables whose columns come with types: Parquet, JSON Lines and frames."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import InputError
from likeus.files.encodings import decode
from likeus.files.tables.names import distinct_names
from likeus.files.tables.narrow import Needed, narrowed
from likeus.files.tables.sheet import SAMPLE, Sheet, check_width

MAX_NESTING = 16
_LINES_AT_ONCE = 50_000


def typed_sheet(frame: pl.DataFrame, name: str, numbers: Ints | None = None) -> Sheet:
    check_width(frame.width, name)
    cells = frame.rename(dict(zip(frame.columns, distinct_names(frame.columns), strict=True)))
    return Sheet(cells, name, range(1, frame.height + 1) if numbers is None else numbers, True)


def read_parquet(path: Path, needed: Needed | None = None) -> Sheet:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        first = typed_sheet(scan.head(SAMPLE).collect(), str(path))
        named = scan.rename(dict(zip(scan.collect_schema(), first.cells.columns, strict=True)))
        return narrowed(first, named, needed) or typed_sheet(scan.collect(), str(path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{path} is not a readable Parquet file. It may be cut short.") from None


def read_json_lines(path: Path) -> Sheet:
    name, text = str(path), decode(path.read_bytes(), str(path))
    if not text.strip():
        raise InputError(f"{name} is empty.")
    lines = pl.Series([text]).str.split("\n" if "\n" in text else "\r").explode().str.strip_chars()
    filled = (lines != "").arg_true()
    lines, numbers = lines.gather(filled), filled.to_numpy().astype(np.int64) + 1
    _check_nesting(lines, numbers, name)
    _check_keys(lines, name)
    if lines.str.starts_with("{").all():
        with suppress(pl.exceptions.PolarsError):
            return typed_sheet(_parse(lines), name, numbers)
    # Python also reads NaN, which it writes by default, and says what is wrong with a line.
    mended = [_mended(line, f"{name}, row {n}") for line, n in zip(lines, numbers, strict=True)]
    try:
        return typed_sheet(_parse(pl.Series(mended)), name, numbers)
    except pl.exceptions.PolarsError:
        raise InputError(f"{name}: a key holds lists in some rows and not in others.") from None


def _parse(lines: pl.Series) -> pl.DataFrame:
    frame = pl.read_ndjson(lines.str.join("\n").item().encode(), infer_schema_length=None)
    if frame.height != len(lines):
        raise pl.exceptions.ShapeError("not one record a line")
    return frame


def _check_nesting(lines: pl.Series, numbers: Ints, name: str) -> None:
    suspects = (lines.str.count_matches(r"[\[{]") > MAX_NESTING).arg_true()
    brackets = lines.gather(suspects).str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', "")
    # Each pass takes away the innermost level.
    for _ in range(MAX_NESTING):
        brackets = brackets.str.replace_all(r"[\[{][\]}]", "")
    deep = suspects.filter(brackets.str.contains(r"[\[{][\]}]|[\[{]{" + str(MAX_NESTING) + "}"))
    if len(deep):
        raise InputError(
            f"{name}, row {numbers[deep[0]]}: it is nested over the limit of {MAX_NESTING} levels."
        )


def _check_keys(lines: pl.Series, name: str) -> None:
    """Before parsing, which takes time for every key in every row."""
    found: set[str] = set()
    for start in range(0, len(lines), _LINES_AT_ONCE):
        keys = lines.slice(start, _LINES_AT_ONCE).str.extract_all(r'[{,]\s*"[^"]*"\s*:').explode()
        found.update(key[1:].strip() for key in keys.unique().drop_nulls())
        check_width(len(found), name)


def _mended(line: str, where: str) -> str:
    try:
        record = json.loads(re.sub(r"},\Z", "}", line), parse_constant=_constant)
    except (ValueError, RecursionError) as error:
        record, detail = None, f" ({getattr(error, 'msg', error)})"
    else:
        detail = ""
    if not isinstance(record, dict):
        raise InputError(f"{where}: each line must be one JSON object, in braces{detail}.")
    return json.dumps(record)


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name


def frame_sheet(frame: Any, name: str = "the table") -> Sheet:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return typed_sheet(frame, name)
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(
            "A table is a path, a data set's name, or a Polars or pandas frame, "
            f"not {type(frame).__name__}."
        )
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    names = distinct_names(map(str, frame.columns))
    found = [_from_pandas(column, frame.iloc[:, place]) for place, column in enumerate(names)]
    return typed_sheet(pl.DataFrame(found), name)


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow for text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    values = np.where(column.isna().to_numpy(), np.array(None), column.to_numpy(object)).tolist()
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, tuple, np.ndarray}:
        return pl.Series(name, [_as_json(value) for value in values], pl.String)
    if len(kinds) == 1 or kinds == {int, float}:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(name, values, strict=len(kinds) == 1)).dtype != pl.Object:
                return series
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _as_json(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, default=lambda part: getattr(part, "tolist", part.__str__)())
