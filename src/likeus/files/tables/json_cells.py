"""Answers such as {"Q0": 3, "Q1": 1}, which hold a page of questions in one cell."""

import json
from dataclasses import replace
from typing import Any

import polars as pl

from likeus.core.errors import warn
from likeus.files.tables.cells import distinct_values
from likeus.files.tables.formats.records import cell_text
from likeus.files.tables.layouts import selected
from likeus.files.tables.lists import as_json
from likeus.files.tables.names import Flags, column_in, matches
from likeus.files.tables.sheet import Sheet, is_coded, is_text, texts_of

_NUMBERED = r"^(?:P\d+_)?Q\d+$"
"""jsPsych's names for questions that were given none. They start again on each page."""


def has_objects(sheet: Sheet, flags: Flags) -> bool:
    wanted = flags.get("choice", ["choice"])
    found = matches(wanted[0], sheet.cells.columns)
    if len(wanted) > 1 or len(found) > 1 or not found or "options" in sheet.cells.columns:
        return False
    column = sheet.cells[found[0]]
    if not is_text(column):
        return column.dtype == pl.Struct
    texts = texts_of(column) if is_coded(column) else column
    return any(map(_object_in, distinct_values(texts.filter(texts.str.starts_with("{")))))


def with_items(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """The rows that `--where` keeps, with one for each key of an answer that is an object."""
    if not has_objects(sheet, flags):
        return selected(sheet, flags)[0], flags
    present = sheet.cells.columns
    answer = matches(flags.get("choice", ["choice"])[0], present)[0]
    person = [m for name in flags.get("person", ["person"]) for m in matches(name, present)[:1]]
    sheet = _with_facts(sheet, flags, answer, person)
    late = [c for c in flags.get("where", ()) if column_in("where", c).lower() == "item"]
    early = [condition for condition in flags.get("where", ()) if condition not in late]
    sheet = selected(sheet, {"where": early})[0]
    pages = _pages(sheet.cells[answer])
    broken = pl.Series([str(page.get(None)).startswith('{"') for page in pages])
    if broken.any():
        raise sheet.error(broken, f"'{answer}' is JSON that is cut short or damaged.")
    facts = set(sheet.cells.columns) - set(present)
    entries = [
        (place, key, cell_text(value))
        for place, page in enumerate(pages)
        for key, value in page.items()
        if key not in facts
    ]
    found = pl.DataFrame(entries, {"at": int, "item": str, answer: str}, orient="row")
    sheet = sheet.take(found["at"])
    item, titles = found["item"], matches(flags.get("item", ["item"])[0], present)
    if titles:
        both = pl.concat_str(sheet.cells[titles[0]], item, separator=".", ignore_nulls=True)
        item = pl.select(both).to_series()
    sheet = sheet.holding(sheet.cells.with_columns(found[answer], item=item.replace("", None)))
    if person and not (titles or any(f in flags or f in present for f in ("round", "episode"))):
        sheet = _with_page_numbers(sheet, person)
    sheet = replace(selected(sheet, {"where": late})[0], only_asked=True, typed=False)
    return sheet, flags | {"item": ["item"]} if titles else flags


def _pages(column: pl.Series) -> list[dict[str | None, Any]]:
    """A plain answer is a page with one question, which has no name."""
    if column.dtype == pl.Struct:
        # A column of records has every row's keys in each row.
        pages = [_object_in(text) or {} for text in as_json(column)]
        return [{k: v for k, v in page.items() if v is not None} or {None: None} for page in pages]
    return [_object_in(text) or {None: text} for text in column.cast(pl.String)]


def _object_in(text: str | None) -> dict[str | None, Any] | None:
    if not text or not text.startswith("{"):
        return None
    try:
        return json.loads(text) or {None: None}
    except (ValueError, RecursionError):
        return None


def _with_facts(sheet: Sheet, flags: Flags, answer: str, person: list[str]) -> Sheet:
    """`--trait age` may name a question. Its answer then holds for all of that person's rows."""
    named = [column_in(f, n) for f in ("trait", "condition", "where") for n in flags.get(f, ())]
    absent = [name for name in named if name != "item" and not matches(name, sheet.cells.columns)]
    pages = _pages(sheet.cells[answer]) if absent and person else []
    keys = list(dict.fromkeys(key for page in pages for key in page if key))
    for key in (found for name in absent for found in matches(name, keys)[:1]):
        values = pl.Series(key, [cell_text(page.get(key)) for page in pages], pl.String)
        cells = sheet.cells.with_columns(values)
        sheet = sheet.holding(cells.with_columns(pl.col(key).drop_nulls().first().over(person)))
    return sheet


def _with_page_numbers(sheet: Sheet, person: list[str]) -> Sheet:
    item = pl.col("item")
    page = pl.int_range(1, pl.len() + 1).over(*person, "item")
    cells = sheet.cells.with_columns(page.alias(""))
    shared = item.str.contains(_NUMBERED) & (pl.col("").max().over("item") > 1)
    if not cells.select(shared.any()).item():
        return sheet
    warn(
        f"{sheet.name}: several pages use names such as Q0, so they became 'Q0 (1)', 'Q0 (2)' and "
        "so on, in each person's order. If that order varied, pass --item with a column that names "
        "the page. If one question was asked again, pass --round."
    )
    numbered = pl.when(shared).then(pl.format("{} ({})", item, pl.col(""))).otherwise(item)
    return sheet.holding(cells.with_columns(item=numbered).drop(""))
