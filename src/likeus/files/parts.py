"""A large table made in numbered parts, which a killed run picks up again."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, RunStopped, note
from likeus.files.atomic import PathLike, at_home, replacing, write_text
from likeus.files.tables.formats.writing import write_batches

FORMAT = 1
_MARK = "run.json"


@dataclass(frozen=True)
class Parts:
    """They lie in the folder OUT.parts until `join` has written OUT."""

    out: Path
    count: int

    @classmethod
    def open(cls, out: PathLike, count: int, run: str) -> "Parts":
        """`run` stands for all that decides the rows. Another run's parts are never mixed in."""
        parts = cls(at_home(out), count)
        mark, path = {"format": FORMAT, "run": run, "parts": count}, parts.folder / _MARK
        try:
            found = json.loads(path.read_bytes())
        except (OSError, ValueError):
            found = None
        unmarked = path.is_file() or not any(parts.folder.glob("[0-9]*.parquet"))
        own = parts.folder.is_dir() and all(map(_is_own, parts.folder.iterdir()))
        if found is None and unmarked and own:
            # Nothing says which run made these parts, so they are played again.
            shutil.rmtree(parts.folder)
        if not parts.folder.exists():
            write_text(path, json.dumps(mark))
        elif found != mark:
            raise InputError(
                f"{parts.folder} is left from an unfinished run with other settings. Run that "
                "command again to finish it, delete the folder, or choose another output."
            )
        for number in range(count):
            parts._discard_if_damaged(number)
        return parts

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.name}.parts")

    def missing(self) -> list[int]:
        return [number for number in range(self.count) if not self._path(number).exists()]

    def add(self, number: int, rows: pl.DataFrame) -> None:
        with _resumable(), replacing(self._path(number)) as scratch:
            rows.write_parquet(scratch, compression="lz4")

    def abandon_if_empty(self) -> None:
        if len(self.missing()) == self.count:
            shutil.rmtree(self.folder)

    def join(self) -> int:
        """Write the table that `columns.tidy` would make of all the parts, one part at a time."""
        schema = columns.tidy(
            pl.concat(map(_examples, self._read()), how="diagonal_relaxed")
        ).schema
        with _resumable():
            write_batches((_conformed(rows, schema) for rows in self._read()), schema, self.out)
        paths = map(self._path, range(self.count))
        total = sum(pl.scan_parquet(p, glob=False).select(pl.len()).collect().item() for p in paths)
        shutil.rmtree(self.folder)
        return int(total)

    def _path(self, number: int) -> Path:
        return self.folder / f"{number}.parquet"

    def _read(self) -> Iterator[pl.DataFrame]:
        return (pl.read_parquet(self._path(number), glob=False) for number in range(self.count))

    def _discard_if_damaged(self, number: int) -> None:
        """A crash of the machine can leave a part empty or cut short."""
        if (path := self._path(number)).exists():
            try:
                pl.read_parquet(path, glob=False)
            except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                note(f"{path} is damaged, and is played again.")
                path.unlink()


def _is_own(path: Path) -> bool:
    return path.name == _MARK or bool(re.fullmatch(r"\d+\.parquet|\.[0-9a-f]{32}\.\w+", path.name))


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except RunStopped as error:
        raise RunStopped(f"{error} The same command goes on from the finished parts.") from None


def _examples(rows: pl.DataFrame) -> pl.DataFrame:
    """A few rows that show which columns are used and what kinds of answer there are."""
    filled = rows.select(pl.all().drop_nulls().first())
    return pl.concat([filled, rows.unique("choice", maintain_order=True)])


def _conformed(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    if schema["choice"].is_numeric():
        rows = rows.with_columns(pl.col("choice").cast(pl.Float64))
    absent = {name: None for name in schema if name not in rows.columns}
    return rows.with_columns(**absent).select(pl.col(n).cast(kind) for n, kind in schema.items())
