"""Published data sets: where each comes from, on what terms, and how to read it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, nearest, warn
from likeus.core.registry import registry
from likeus.files.atomic import replacing, sha256_of
from likeus.files.cache import cache_folder
from likeus.files.downloads import File, Folder, cached_copy, local_copy

__all__ = ["DataSet", "File", "converted", "find_data_set", "names_data_set"]


@dataclass(frozen=True, kw_only=True)
class DataSet:
    name: str
    """Also its folder under LIKEUS_DATA."""
    citation: str
    terms: str
    repository: str
    """On GitHub, as owner/name."""
    commit: str
    files: Sequence[File | Folder]
    reader: Callable[["DataSet", str | None], pl.DataFrame]
    """Gives the decisions table of a part, or of the whole for None. It gets files by `path`."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """What may follow the colon, each with a summary."""
    needs_part: bool = False
    warning: str | None = None
    """What anyone who uses the data must know."""
    elsewhere: Mapping[str, str] = field(default_factory=dict)
    """The paths that come from another repository, each with its owner/name/commit."""
    host: str = "https://raw.githubusercontent.com"

    def path(self, upstream_path: str) -> Path:
        """Where one of `files` is on this machine. Only files that are asked for are fetched."""
        pinned = {file.path: file for file in self.files}[upstream_path]
        home = self.elsewhere.get(upstream_path, f"{self.repository}/{self.commit}")
        return local_copy(pinned, self.name) or cached_copy(
            pinned, self.name, f"{self.host}/{home}"
        )

    def read(self, part: str | None = None) -> pl.DataFrame:
        """The decisions table, as `likeus data` writes it."""
        if part is None and self.needs_part:
            listed = ", ".join(f"{self.name}:{name}" for name in self.parts)
            raise InputError(f"{self.name} comes in parts. Choose from: {listed}.")
        if part is not None and part not in self.parts:
            raise InputError(f"{self.name} has no part '{part}'. {nearest(part, self.parts)}")
        rows = columns.tidy(self.reader(self, part))
        if self.warning:
            warn(self.warning)
        return rows

    @property
    def credit(self) -> str:
        return (
            f"Cite: {self.citation}\nTerms: {self.terms}\n"
            f"From: https://github.com/{self.repository}/tree/{self.commit}"
        )


def converted(path: Path, parse: Callable[[Path], pl.DataFrame]) -> pl.DataFrame:
    """The table in a file that is slow to parse, kept in the cache after the first time."""
    kept = cache_folder() / "data" / "converted" / f"{sha256_of(path)}.parquet"
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(kept)
    rows = parse(path)
    with suppress(InputError, OSError), replacing(kept) as scratch:
        rows.write_parquet(scratch)
    return rows


def names_data_set(name: str) -> bool:
    return name.partition(":")[0] in registry().data


def find_data_set(name: str) -> tuple[DataSet, str | None]:
    """The data set and the part that NAME or NAME:PART stands for."""
    whole, colon, part = name.partition(":")
    return registry().data[whole], part if colon else None
