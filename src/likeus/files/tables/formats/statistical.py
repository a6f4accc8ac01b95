"""Stata and SPSS files, through ReadStat."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.errors import InputError
from likeus.core.options import label_of
from likeus.files.tables.formats.records import typed_sheet
from likeus.files.tables.sheet import Sheet, ValueLabels, check_width

SUFFIXES = (".dta", ".sav", ".zsav")
_OWN_LABEL = "Written by likeus"
_TRUTH: dict[int | float, str] = {0: "false", 1: "true"}
_NAME_BYTES, _LABEL_BYTES = 32, 80
_RESERVED = re.compile(
    r"_(?:all|b|coef|cons|n|N|pi|pred|rc|se|skip)|byte|double|float|if|in|int|long|str(?:L|\d+)|using|with"
)


def read_statistical(path: Path, asked: Callable[[list[str]], list[str] | None]) -> Sheet:
    """Only the columns that are `asked` for. Values that are declared missing come out empty."""
    import pyreadstat

    stata = path.suffix.lower() == ".dta"
    reader = pyreadstat.read_dta if stata else pyreadstat.read_sav
    read: Callable[..., Any] = partial(reader, output_format="polars")
    try:
        # ReadStat cannot open every path that Python can, on Windows.
        with path.open("rb") as file:
            about = read(file, metadataonly=True)[1]
            check_width(len(about.column_names), str(path))
            own = about.file_label == _OWN_LABEL
            file.seek(0)
            cells = read(file, usecols=None if own else asked(about.column_names))[0]
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        if isinstance(error, InputError):
            raise
        program = "Stata" if stata else "SPSS"
        raise InputError(f"{path} is not a readable {program} file: {error}.") from None
    kinds, found = about.readstat_variable_types, about.variable_value_labels
    cells = pl.DataFrame(_plain(column, kinds[column.name]) for column in cells)
    labels = {
        name: ValueLabels(
            {label_of(code): text.strip() for code, text in found[name].items() if text.strip()},
            about.variable_measure.get(name, ""),
        )
        for name in cells.columns
        if name in found and not (own and found[name] == _TRUTH)
    }
    if own:
        truths = [name for name in found if name not in labels]
        titles = about.column_names_to_labels
        cells = cells.with_columns(pl.col(truths).cast(pl.Boolean))
        # Its owner may have given the variables labels since.
        whole = [titles[name] or name for name in cells.columns]
        pairs = zip(cells.columns, whole, _stata_names(whole), strict=True)
        cells = cells.rename({name: title for name, title, short in pairs if name == short})
    sheet = typed_sheet(cells, str(path))
    return replace(sheet, labels=labels, only_asked=not own, typed=not own)


def _plain(column: pl.Series, stored: str) -> pl.Series:
    """These files have no empty text but "", and SPSS has no whole numbers."""
    if column.dtype in (pl.String, pl.Null):
        return column.cast(pl.String).replace("", None)
    if column.dtype != pl.Float64:
        return column
    if ((column == column.floor()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    # Stata stores 0.1 in single precision unless it is told otherwise.
    return column.cast(pl.Float32).cast(pl.String).cast(pl.Float64) if stored == "float" else column


def write_stata(rows: pl.DataFrame, path: Path) -> None:
    """A name that Stata forbids is changed, and kept whole as the variable's label."""
    import pyreadstat

    names = dict(zip(rows.columns, _stata_names(rows.columns), strict=True))
    try:
        pyreadstat.write_dta(
            pl.DataFrame(map(_storable, rows)).rename(names),
            path,
            file_label=_OWN_LABEL,
            column_labels={
                new: old
                for old, new in names.items()
                if new != old and len(old.encode()) <= _LABEL_BYTES
            },
            variable_value_labels={
                names[c.name]: {**_TRUTH} for c in rows if c.dtype == pl.Boolean
            },
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from None
    # The library says nothing when the disk is full.
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 12, 0))
        if file.read() != b"</stata_dta>":
            raise OSError("the file was cut short, so the disk may be full")


def _storable(column: pl.Series) -> pl.Series:
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 2**53).any():
        column = column.cast(pl.String)
    if column.dtype == pl.String:
        return column.fill_null("")
    return column.cast(pl.Int8 if column.dtype == pl.Boolean else pl.Float64)


def _stata_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        plain = re.sub(r"\W", "_", name)
        if not plain[:1].isalpha() or _RESERVED.fullmatch(plain):
            plain = f"v_{plain}"
        new, count = plain.encode()[:_NAME_BYTES].decode(errors="ignore"), 1
        while new in taken or (new != name and new in names):
            count += 1
            new = f"{plain.encode()[: _NAME_BYTES - 6].decode(errors='ignore')}_{count}"
        taken[new] = None
    return [*taken]
