"""Published data sets: where each comes from, on what terms, and how to read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, nearest, warn
from likeus.core.registry import registry
from likeus.files.downloads import File, Folder, cached_copy, local_copy

__all__ = ["DataSet", "File", "find_data_set", "names_data_set"]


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
    host: str = "https://raw.githubusercontent.com"

    def path(self, upstream_path: str) -> Path:
        """Where one of `files` is on this machine. Only files that are asked for are fetched."""
        pinned = {file.path: file for file in self.files}[upstream_path]
        base_url = f"{self.host}/{self.repository}/{self.commit}"
        return local_copy(pinned, self.name) or cached_copy(pinned, self.name, base_url)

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


def names_data_set(name: str) -> bool:
    return name.partition(":")[0] in registry().data


def find_data_set(name: str) -> tuple[DataSet, str | None]:
    """The data set and the part that NAME or NAME:PART stands for."""
    whole, colon, part = name.partition(":")
    return registry().data[whole], part if colon else None
