"""Keeping a command's output from replacing people's answers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from likeus.core.columns import CELL, HUMAN, TIME
from likeus.core.errors import InputError
from likeus.files.atomic import PathLike, at_home
from likeus.files.tables import FORMATS, write_table
from likeus.files.tables.formats.statistical import read_statistical


def protect_answers(
    out: PathLike | None, own: tuple[str, ...] = (), remedy: str = ", or pass --overwrite"
) -> None:
    """Refuse to replace a table, unless stand-ins gave all its answers or it has the columns `own`.

    Answers may stand under any column names, so a table that says nothing counts as people's.
    """
    path = at_home(out or "")
    if path.suffix.lower() not in FORMATS or not path.is_file() or not path.stat().st_size:
        return
    try:
        free = all(_replaceable(sheet, own) for sheet in _sheets(path))
    except Exception:  # The readers raise many kinds of error on a file that is not theirs.
        free = False
    if not free:
        raise InputError(
            f"{out} exists and may hold people's answers, which would be lost. "
            f"Choose another name{remedy}."
        )


def write_answers(rows: pl.DataFrame, out: PathLike, overwrite: bool) -> None:
    """Write people's answers. An earlier copy of them, whole or in part, may be replaced."""
    if not (overwrite or _adds_to(rows, at_home(out))):
        protect_answers(out)
    write_table(rows, out)


def _adds_to(rows: pl.DataFrame, path: Path) -> bool:
    """Whether `rows` have every answer and filled column of the file. Outcomes may come later."""
    try:
        (old,) = (sheet.collect() for sheet in _sheets(path))
    except Exception:  # `protect_answers` decides on a file that is missing or is no such table.
        return False
    filled = {column.name for column in old if column.count()}
    with TemporaryDirectory() as folder:
        # Written and read back, the new rows are spelled as the old ones are.
        write_table(rows, copy := Path(folder, path.name))
        new = _sheets(copy)[0].collect()
    if not {"person", "choice"} <= filled <= set(new.columns):
        return old.is_empty() and "person" in old
    key = sorted(filled & {"person", *CELL, *TIME, "choice", "weight"})
    spelled = pl.col(key).cast(pl.String).str.strip_suffix(".0")
    return old.select(spelled).join(new.select(spelled), key, "anti", nulls_equal=True).is_empty()


def _replaceable(table: pl.LazyFrame, own: tuple[str, ...]) -> bool:
    names = set(table.collect_schema())
    if own and names >= set(own):
        return True
    predicted = names >= {"choice", "options", "probs"}
    if predicted and not table.select(pl.col("choice").count()).collect().item():
        return True
    # Another program's `source` may be the place where people were recruited.
    if not names >= {"source", "task_validated"}:
        return False
    source = pl.col("source").cast(pl.String).str.strip_chars().str.to_lowercase()
    unmarked = source.is_in([HUMAN, ""]).fill_null(True) | pl.col("task_validated").is_null()
    return not table.select(unmarked.any()).collect(engine="streaming").item()


def _sheets(path: Path) -> list[pl.LazyFrame]:
    match path.suffix.lower():
        case ".csv":
            return [pl.scan_csv(path, infer_schema=False, glob=False)]
        case ".parquet":
            return [pl.scan_parquet(path, glob=False)]
        case ".jsonl":
            return [pl.scan_ndjson(path)]
        case ".dta":
            return [read_statistical(path, lambda _: None).cells.lazy()]
    return [sheet.lazy() for sheet in pl.read_excel(path, sheet_id=0).values()]
