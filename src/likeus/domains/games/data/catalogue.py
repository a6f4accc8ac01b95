"""Each entry of catalogue.toml as a `DataSet`, made when the registry asks for it by name."""

from functools import partial
from pkgutil import resolve_name

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.games.data import CATALOGUE
from likeus.files.datasets import DataSet, File
from likeus.files.downloads import LocalFile


def __getattr__(name: str) -> DataSet:
    if name not in CATALOGUE:
        raise AttributeError(name)
    entry = {key: value for key, value in CATALOGUE[name].items() if key != "summary"}
    local, reader = entry.pop("local", ()), entry.pop("reader")
    files = tuple(
        (LocalFile if path in local else File)(path, sha256)
        for path, sha256 in entry.pop("files").items()
    )
    return DataSet(name=name, files=files, reader=partial(_read, reader), **entry)


def _read(reader: str, data_set: DataSet, part: str | None) -> pl.DataFrame:
    """A reader may give people numbers, and leave out `source` where all rows are human."""
    rows: pl.DataFrame = resolve_name(f"{__package__}.{reader}")(data_set, part)
    source = "source" if "source" in rows else pl.lit(HUMAN)
    return rows.with_columns(pl.col("person").cast(pl.String), source=source)
