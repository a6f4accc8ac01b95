"""Qualtrics exports."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from likeus.files.tables.exports import filled_columns, only_question, real_rows
from likeus.files.tables.layouts import ROW, Layout
from likeus.files.tables.names import (
    PREFIXED,
    SINGLE,
    Flags,
    distinct_names,
    key_of,
    matches,
    standard_name,
)
from likeus.files.tables.sheet import Sheet

_IDENTIFIER = {"responseid", "response_id"}
_UNREAL = {
    "Status": (r"1|2|8|9|12|17|.*(?:preview|test|spam).*", "previews, tests and spam"),
    "DistributionChannel": ("preview|test", "previews and tests"),
    "Finished": ("0|fa.*", "unfinished responses"),
}
_OWN = re.compile(
    r"(?:start|end|recorded)date|status|ipaddress|progress|duration.*|finished|response(?:id|set)"
    r"|recipient.*|external.*reference|location.*|distributionchannel|userlanguage|name"
    r"|emailaddress|prolific_pid|q_.*|.*_(?:do|text|(?:first|last)_click|page_submit|click_count)"
    r"|.*_do_.*"
)


def recognises(sheet: Sheet) -> bool:
    keys = set(map(key_of, sheet.cells.columns))
    usual = "responseid" in keys and bool(
        keys & {"startdate", "finished", "status", "recordeddate"}
    )
    return usual or _header_rows(sheet) > 0


def prepared(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """The real responses, without the extra header rows."""
    skipped = _header_rows(sheet)
    above = sheet.cells.head(skipped).select(pl.all().cast(pl.String).fill_null("")).rows()
    texts = next((row for row in above if not _has_import_ids(row)), [""] * sheet.cells.width)
    # The oldest exports call their own columns V1, V2 and so on, and name them in the next row.
    names = distinct_names(
        text if re.fullmatch(r"V\d+", name) and _OWN.fullmatch(key_of(text)) else name
        for name, text in zip(sheet.cells.columns, texts, strict=True)
    )
    sheet = sheet.holding(sheet.cells.rename(dict(zip(sheet.cells.columns, names, strict=True))))
    sheet = real_rows(sheet.take(range(skipped, sheet.cells.height)), flags, _UNREAL)
    if "choice" not in flags and not matches("choice", names):
        taken = {
            m for f in (*SINGLE, *PREFIXED) for n in flags.get(f, ()) for m in matches(n, names)
        }
        questions = [
            name
            for name in filled_columns(sheet)
            if not (_OWN.fullmatch(key_of(name)) or standard_name(name) or name in taken)
        ]
        wording = {name: " ".join(text.split()) for name, text in zip(names, texts, strict=True)}
        flags = flags | {"choice": [only_question(sheet, questions, wording)]}
    if "person" not in flags and not matches("person", names):
        identifiers = [name for name in names if key_of(name) in _IDENTIFIER]
        flags = flags | {"person": identifiers[:1] or [ROW]}
    return sheet, flags


def finished(layout: Layout) -> Layout:
    """Qualtrics can write -99 for a question that was shown and not answered."""
    sheet, cells = layout.sheet, layout.sheet.cells
    for name in cells.columns:
        if not cells[name].dtype.is_nested() and (unanswered := sheet.text(name) == "-99").any():
            sheet.remark(unanswered, f"-99 in '{name}' was read as no answer.")
            cells = cells.with_columns(cells[name].set(unanswered, None))
    return replace(layout, sheet=sheet.holding(cells), commas_list=True)


def _header_rows(sheet: Sheet) -> int:
    """How many of the first rows are Qualtrics' further headers."""
    rows = sheet.cells.head(2).select(pl.col(pl.String).fill_null("")).rows()
    for place, row in enumerate(rows):
        if _has_import_ids(row):
            return place + 1
    return int(bool(rows) and bool(_IDENTIFIER & set(map(key_of, rows[0]))))


def _has_import_ids(row: Sequence[str]) -> bool:
    return any(re.match(r"""\s*\{\s*["']ImportId["']""", cell) for cell in row)
