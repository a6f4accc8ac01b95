"""JSON, JSON Lines and frames, and what other files with typed columns share with them."""

import json
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import InputError
from likeus.files.tables.names import distinct_names
from likeus.files.tables.sheet import Sheet, check_width
from likeus.files.text import decode

MAX_NESTING = 16
_LINES_AT_ONCE = 50_000
_NEXT_VALUE = re.compile(r"[^\s,]")


def typed_sheet(frame: pl.DataFrame, name: str, numbers: Ints | None = None) -> Sheet:
    check_width(frame.width, name)
    frame = frame.with_columns(plain_types(frame))
    cells = frame.rename(dict(zip(frame.columns, distinct_names(frame.columns), strict=True)))
    return Sheet(cells, name, range(1, frame.height + 1) if numbers is None else numbers, True)


def plain_types(first: pl.DataFrame) -> list[pl.Expr]:
    """For a table that starts so: R's and pandas' own types as stored, and bytes as text."""
    plain = []
    for column in first:
        cells = pl.col(column.name)
        if wrapped := isinstance(column.dtype, pl.BaseExtension):
            column, cells = column.ext.storage(), cells.ext.storage()
        if column.dtype == pl.Duration:
            plain.append(cells.dt.total_seconds(fractional=True))
        elif column.dtype == pl.Binary:
            plain.append(_bytes_as_text(column, cells))
        elif (
            column.dtype in (pl.Date, pl.Datetime)
            and getattr(column.dtype, "time_unit", "") != "ns"
        ):
            plain.append(_within_calendar(cells, column.dtype))
        elif wrapped:
            plain.append(cells)
    return plain


def _within_calendar(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Databases have infinite dates, which Polars cannot write as text. Nanoseconds all fit."""
    first, last = (pl.lit(day).cast(kind).to_physical() for day in (date.min, date.max))
    return cells.to_physical().clip(first, last).cast(kind)


def _bytes_as_text(first: pl.Series, cells: pl.Expr) -> pl.Expr:
    with suppress(pl.exceptions.PolarsError):
        if not first.cast(pl.String).str.contains(r"[\x00-\x08]").any():
            return cells.cast(pl.String)
    # Sixteen bytes are a UUID, and get the dashes that it has in a CSV file.
    digits = cells.bin.encode("hex")
    return digits.str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")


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


def read_json(path: Path) -> Sheet:
    """Lists of records, nested or one after another as JATOS gives them. Every cell is text."""
    name, text = str(path), decode(path.read_bytes(), str(path))
    decoder, place = json.JSONDecoder(parse_constant=_constant), 0
    records: list[dict[str, Any]] = []
    while start := _NEXT_VALUE.search(text, place):
        try:
            value, place = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: not JSON ({error.msg}).") from None
        except (ValueError, RecursionError):
            raise InputError(f"{name} is nested too deeply, or has a huge number.") from None
        records += _records_in(value, name)
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_width(len(keys), name)
    rows = [
        # In a trial, null is an answer that was not given, and no key is one not asked for.
        {k: cell_text(v, "null" if "trial_type" in record else None) for k, v in record.items()}
        for record in records
    ]
    cells = pl.DataFrame(rows, dict.fromkeys(keys, pl.String))
    cells.columns = distinct_names(keys)
    return Sheet(cells, name, range(1, cells.height + 1))


def _records_in(value: Any, name: str, depth: int = 0) -> list[dict[str, Any]]:
    if depth > MAX_NESTING:
        raise InputError(f"{name} is nested over the limit of {MAX_NESTING} levels.")
    if isinstance(value, list):
        return [record for part in value for record in _records_in(part, name, depth + 1)]
    if not isinstance(value, dict):
        raise InputError(f"{name} must hold a list of JSON objects, one for each row.")
    if "trial_type" in value:
        return [value]
    # Servers wrap the rows: {"subject": 7, "trials": [...]}, and psiTurk each trial too.
    for key in ("trials", "data", "trialdata"):
        inner = value.get(key)
        if isinstance(inner, list) or (key == "trialdata" and isinstance(inner, dict)):
            shared = {k: v for k, v in value.items() if not isinstance(v, list | dict)}
            return [shared | record for record in _records_in(inner, name, depth + 1)]
    return [value]


def cell_text(value: Any, null: str | None = None) -> str | None:
    if value is None or isinstance(value, str):
        return null if value is None else value.encode(errors="replace").decode() or None
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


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
