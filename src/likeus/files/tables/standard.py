"""From a sheet with one answer a row to the columns and types of a decisions table."""

import re
from collections.abc import Collection

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.core.options import label_of
from likeus.core.registry import registry
from likeus.core.spellings import MOST_CATEGORIES, folded
from likeus.files.tables.cells import Cells, distinct_values, respelled, without_missing
from likeus.files.tables.checks import check_duplicates, remark_on_stray_text
from likeus.files.tables.layouts import SheetLayout
from likeus.files.tables.lists import as_json, read_options, read_probs
from likeus.files.tables.names import session_columns
from likeus.files.tables.narrow import Values, completed
from likeus.files.tables.sheet import Sheet, is_coded, is_text

_WHOLE = r"^-?\d+(\.0{1,2}|\.0{4,})?$"
"""Not 1.000, which may be a thousand."""
_LABELS = ("source", "task", "role", "condition", "item", "group", "person")


def standardise(layout: SheetLayout) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table under the user's names, and under the usual ones."""
    sheet, cells = layout.sheet, Cells(layout.sheet, layout.commas_list)
    found = _columns(cells, layout.columns)
    if sheet.opening is not None:
        carried = [*columns.TRUST, columns.FITTED_ON, *session_columns(sheet.cells.columns, {})]
        marks = {name: sheet.cells[name] for name in carried if name in sheet.cells}
        given, rows = sheet.opening.clear(), pl.DataFrame(marks | found)
    else:
        given = sheet.cells
        if not sheet.typed:
            used = {name: found[meaning] for meaning, name in layout.columns.items()}
            given = pl.DataFrame(
                {n: used[n] if n in used else cells.carried(n) for n in given.columns}
            )
        given = given.drop(sheet.made, strict=False)
        rows = given.drop(layout.displaced)
    if "choice" in found and not is_coded(found["choice"]):
        found["choice"] = _as_labels(found["choice"])
    rows = rows.with_columns(**found)
    if sheet.opening is None:
        rows = columns.complete(
            rows.with_columns(**{k: pl.lit(v) for k, v in layout.fixed.items()})
        )
    else:
        rows = completed(rows, layout.fixed)
    _check(rows, sheet, layout.columns)
    return given, rows


def _columns(cells: Cells, names: dict[str, str]) -> dict[str, pl.Series]:
    found: dict[str, pl.Series] = {}
    labels: frozenset[str] = frozenset()
    for meaning in sorted(names, key=lambda meaning: meaning != "options"):
        name, own = names[meaning], cells
        if coded := cells.sheet.opening is not None and is_coded(cells.sheet.cells[name]):
            own = Cells(Values.of(cells.sheet, name))
        if meaning == "options":
            column, labels = read_options(own.sheet, name)
            column = as_json(column) if coded else column
        else:
            column = _column(own, meaning, name, labels)
        found[meaning] = own.sheet.by_row(
            _as_labels(column) if coded and meaning == "choice" else column
        )
    questions = {name: found[name] for name in ("task", "role", "item") if name in found}
    if questions and not labels and "choice" in found and is_text(found["choice"]):
        found["choice"] = cells.by_question(found["choice"], pl.DataFrame(questions))
    return found


def tidied(sheet: Sheet, labels: Collection[str]) -> pl.DataFrame:
    """A table that holds no answers: numbers as numbers, and one spelling for each label."""
    cells, found = Cells(sheet), {}
    for name in sheet.cells.columns:
        column = sheet.cells[name] if sheet.typed else cells.measured(name)
        if name in labels and column.dtype == pl.String:
            column = _one_spelling(column, distinct_values(column), sheet, name, len(column))
        elif not sheet.typed:
            remark_on_stray_text(columns.complete(column.to_frame("seen")), "seen", name, sheet)
        found[name] = column
    return pl.DataFrame(found)


def _column(cells: Cells, meaning: str, name: str, options: frozenset[str]) -> pl.Series:
    if meaning in _LABELS:
        return _labels(cells, meaning, name)
    if meaning == "probs":
        return cells.sheet.cells[name] if cells.sheet.read_probs else read_probs(cells.sheet, name)
    if meaning == "outcome_text":
        return cells.text(name)
    if meaning in (*columns.TIME, "weight"):
        return _numbers(cells, meaning, name)
    column = cells.answers(name, options) if meaning == "choice" else cells.measured(name)
    # Letter case may be the very thing that a person was shown, so `seen_*` keeps it.
    one_case = meaning.startswith("trait_") or (meaning == "choice" and not options)
    if one_case and column.dtype == pl.String:
        return _one_spelling(column, cells.cleaned(name).unique(), cells.sheet, name)
    return column


def _labels(cells: Cells, meaning: str, name: str) -> pl.Series:
    if cells.only_digits(name):
        return cells.sheet.cells[name]
    column = cells.text(name)
    if (stored := cells.sheet.cells[name]).dtype.is_numeric():
        if meaning == "person" and stored.dtype.is_float():
            exact = 2 ** (53 if stored.dtype == pl.Float64 else 24)
            cause = "is stored as floats too long to keep every digit, so people may be merged."
            cells.sheet.remark(stored.abs().fill_nan(0) > exact, f"'{name}' {cause}")
        return column
    # Merged cells in a workbook come through as one label and then blanks.
    workbook = not cells.sheet.typed and cells.sheet.separator is None
    if meaning == "task" or (meaning == "condition" and workbook):
        cells.sheet.remark(column.is_null() & column.is_not_null().any(), f"'{name}' is empty.")
    distinct = cells.cleaned(name)
    if distinct.str.contains(".0", literal=True).any() and distinct.str.contains(_WHOLE).all():
        distinct = distinct.unique()
        column = respelled(column, distinct, distinct.str.replace(r"\.0+$", ""))
    if meaning == "person":
        return column
    distinct = distinct.unique()
    if meaning in ("role", "item", "group") or (meaning == "condition" and len(distinct) == 1):
        column = without_missing(column, distinct)
    if meaning in ("source", "task"):
        known = registry().tasks if meaning == "task" else (columns.HUMAN,)
        usual = [_folded(label) if _folded(label) in known else label for label in distinct]
        column = respelled(column, distinct, pl.Series(usual, dtype=pl.String))
        distinct = pl.Series(usual, dtype=pl.String).unique()
    if meaning == "task":
        _remark_on_near_names(distinct, cells.sheet)
    if meaning == "group":
        return column
    return _one_spelling(column, distinct, cells.sheet, name, len(distinct))


def _remark_on_near_names(tasks: pl.Series, sheet: Sheet) -> None:
    for name in tasks.drop_nulls().sort():
        usual = re.sub(r"[\s_]+", "-", re.sub(r"['\u2019]", "", _folded(name)))
        if _folded(name) not in registry().tasks and usual in registry().tasks:
            warn(
                f"{sheet.name}: '{name}' is taken as a task of your own, with options learned from "
                f"the answers. The built-in one is spelled '{usual}'."
            )


def _folded(label: str) -> str:
    return folded(label).removesuffix(".")


def _one_spelling(
    column: pl.Series, distinct: pl.Series, sheet: Sheet, name: str, most: int = MOST_CATEGORIES
) -> pl.Series:
    """Labels that differ only in letter case take the commonest spelling."""
    if len(distinct) > most or len(set(map(_folded, distinct))) == len(distinct):
        return column
    counts = sheet.by_row(column).drop_nulls().alias("label").value_counts()
    counts = counts.cast({"label": pl.String})
    usual: dict[str, str] = {}
    merged = {}
    for label in counts.sort(
        "count", -pl.col("label").str.len_bytes().cast(int), "label", descending=True
    )["label"]:
        if usual.setdefault(_folded(label), label) != label:
            merged[label] = usual[_folded(label)]
    if merged:
        pairs = ", ".join(f"'{old}' as '{new}'" for old, new in list(merged.items())[:3])
        warn(f"{sheet.name}: in '{name}', read {pairs}{' and so on' * (len(merged) > 3)}.")
    return column.replace(merged)


def _numbers(cells: Cells, meaning: str, name: str) -> pl.Series:
    column = cells.measured(name)
    kind = "a number that is 0 or more" if meaning == "weight" else "a whole number"
    if column.dtype.is_integer() and meaning != "weight":
        return column
    numbers = column.cast(pl.String) if column.dtype == pl.Boolean else column
    numbers = numbers.cast(pl.Float64, strict=False)
    valid = numbers >= 0 if meaning == "weight" else (numbers % 1 == 0) & (numbers.abs() < 2**53)
    wrong = column.is_not_null() & ~(valid & numbers.is_finite()).fill_null(False)
    if wrong.any():
        example = column.filter(wrong)[0]
        raise cells.sheet.error(wrong, f"'{name}' is '{example}', but the {meaning} is {kind}.")
    return numbers if meaning == "weight" else numbers.cast(pl.Int64)


def _as_labels(answers: pl.Series) -> pl.Series:
    if not answers.dtype.is_float():
        return answers.cast(pl.String)
    distinct = distinct_values(answers)
    labels = pl.Series([label_of(number) for number in distinct], dtype=pl.String)
    return answers.replace_strict(distinct, labels, default=None, return_dtype=pl.String)


def _check(rows: pl.DataFrame, sheet: Sheet, names: dict[str, str]) -> None:
    if rows["person"].has_nulls():
        raise sheet.error(
            rows["person"].is_null(),
            f"'{names['person']}' is empty. Each row needs a person; delete any rows of notes.",
        )
    if "probs" in names:
        if "options" not in names:
            raise InputError(f"{sheet.name} has 'probs' but no 'options' to go with them.")
        uneven = rows["probs"].is_not_null() & rows["options"].is_null()
        if sheet.read_probs is None:
            uneven |= rows["probs"].list.len() != rows["options"].list.len()
        if uneven.any():
            raise sheet.error(uneven, "'options' and 'probs' differ in length.")
    check_duplicates(rows, sheet, names["person"])
    for meaning, name in names.items():
        if meaning.startswith(("seen_", "trait_")):
            remark_on_stray_text(rows, meaning, name, sheet)
