"""An option that a study lists is an answer, even if it looks like a mark for none: NA, -99."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.files.tables.cells import distinct_values, may_be_missing
from likeus.files.tables.layouts import SheetLayout
from likeus.files.tables.sheet import Sheet, is_text

Listed = dict[str, pl.Series]
"""For a column by its usual name, the listed option in each row that was emptied."""


def options_for(rulebook: Rulebook, task: str | None, item: str | None) -> list[Options]:
    """Those that a task has for an item, or else all that it has. No task means the study's."""
    names = [name for name in rulebook.tasks if key_of(name) == key_of(task or name)]
    tasks = [rulebook.task(name) for name in names or ([task.lower()] if task else [])]
    tasks += [variant for (name, _), variant in rulebook.conditions.items() if name in names]
    found = []
    for own in tasks:
        items = own.item_names()
        asked: list[str | None] = [n for n in items if key_of(n) == key_of(item or "")]
        for name in asked or [*items] or [item]:
            for role in dict.fromkeys(own.seats):
                # A task may need cues that only a whole row has.
                with suppress(InputError, KeyError):
                    found.append(own.options({"task": own.label, "role": role, "item": name}))
    return [options for options in found if options is not None]


def is_listed(label: str, option_sets: Iterable[Options]) -> bool:
    return any(options.index(label) >= 0 for options in option_sets)


def has_listed(sheet: Sheet, rulebook: Rulebook) -> bool:
    """Whether any cell may be such an option."""
    options = options_for(rulebook, None, None)
    suspects = (mark for column in sheet.cells for mark in _marks(column)) if options else ()
    return any(is_listed(mark, options) for mark in suspects)


def set_aside(layout: SheetLayout, rulebook: Rulebook) -> tuple[SheetLayout, Listed]:
    """Empty those cells, so that the rest of their column is read as it would be without them."""
    sheet, used, listed = layout.sheet, layout.columns, {}
    items = {key_of(name) for task in rulebook.tasks.values() for name in task.item_names()}
    for meaning, name in used.items() if rulebook.tasks and sheet.opening is None else ():
        asked = meaning.partition("_")[2]
        if not (meaning == "choice" or key_of(asked) in items):
            continue
        if not (marks := _marks(sheet.cells[name])):
            continue
        task = sheet.text(used["task"]) if "task" in used else pl.lit(layout.fixed.get("task", ""))
        by_item = meaning == "choice" and "item" in used
        item = sheet.text(used["item"]) if by_item else pl.lit(asked or name)
        text = sheet.cells[name].cast(pl.String)
        rows = pl.select(task=task, item=item, text=text)
        kept = [
            (task, item, mark, options.labels[options.index(mark)])
            for task, item, mark in rows.filter(pl.col("text").is_in(marks)).unique().rows()
            for options in options_for(rulebook, task or None, item)
            if options.index(mark) >= 0
        ]
        if kept:
            known = pl.DataFrame(kept, [*rows.columns, "label"], orient="row").unique(rows.columns)
            labels = rows.join(known, rows.columns, "left", maintain_order="left")["label"]
            emptied = pl.when(labels.is_null()).then(name).alias(name)
            sheet, listed[meaning] = sheet.holding(sheet.cells.with_columns(emptied)), labels
    return replace(layout, sheet=sheet), listed


def put_back(table: pl.DataFrame, listed: Listed, typed: bool = True) -> pl.DataFrame:
    for name, labels in listed.items():
        if name in table:
            column = labels.fill_null(table[name].cast(pl.String)).alias(name)
            numbers = typed or name != "choice"
            table = table.with_columns(columns.as_numbers_if_all(column) if numbers else column)
    return table


def _marks(column: pl.Series) -> list[str]:
    if not (is_text(column) or column.dtype.is_numeric()):
        return []
    suspects = column if is_text(column) else column.filter(column < 0)
    texts = distinct_values(suspects).cast(pl.String)
    return texts.filter(may_be_missing(texts)).to_list()
