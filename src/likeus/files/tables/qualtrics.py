"""Qualtrics exports."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from likeus.core.spellings import key_of
from likeus.files.tables.exports import filled_columns, only_question, real_rows
from likeus.files.tables.layouts import SheetLayout, check_one_row_each
from likeus.files.tables.names import (
    PREFIXED,
    ROW,
    SINGLE,
    Flags,
    distinct_names,
    matches,
    standard_name,
)
from likeus.files.tables.sheet import Sheet

_IDENTIFIER = {"responseid", "response_id"}
_COUNTED = {"startdate", "enddate", "recordeddate", "progress", "duration(inseconds)"}
"""Columns in which every response has digits."""
_USUAL = {*_COUNTED, "finished", "status", "distributionchannel", "userlanguage"}
_NOT_LIVE = (r"1|2|8|9|12|17|.*(?:preview|test|spam).*", "previews, tests and spam")
_UNREAL = {
    "Status": _NOT_LIVE,
    "Response Type": _NOT_LIVE,
    "DistributionChannel": ("preview|test", "previews and tests"),
    "Distribution Channel": ("preview|test", "previews and tests"),
    "Finished": ("0|fa.*", "unfinished responses"),
}
_OWN = re.compile(
    r"(?:start|end|recorded)date|status|ipaddress|progress|duration.*|finished|response(?:id|set)"
    r"|recipient.*|external.*reference|location.*|distributionchannel|userlanguage|name"
    r"|emailaddress|prolific_pid|q_.*|.*_(?:do|text|(?:first|last)_click|page_submit|click_count)"
    r"|.*_do_.*"
)


def recognises(sheet: Sheet) -> bool:
    keys = set(map(_squeezed, sheet.cells.columns))
    signs = len(keys & _USUAL)
    usual = signs > 0 if "responseid" in keys else signs >= 4 and "person" not in keys
    return usual or _header_rows(sheet, usual) > 0


def own_columns(sheet: Sheet) -> set[str]:
    """Those that Qualtrics adds, such as timers and the order of display."""
    return {name for name in sheet.cells.columns if _OWN.fullmatch(key_of(name))}


def prepared(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """The real responses, without the extra header rows."""
    skipped = _header_rows(sheet, usual=True)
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
        taken |= own_columns(sheet)
        questions = [n for n in filled_columns(sheet) if not (standard_name(n) or n in taken)]
        wording = {name: " ".join(text.split()) for name, text in zip(names, texts, strict=True)}
        flags = flags | {"choice": [only_question(sheet, questions, wording)]}
    if "person" not in flags and not matches("person", names):
        identifiers = [name for name in names if key_of(name) in _IDENTIFIER]
        flags = flags | {"person": identifiers[:1] or [ROW]}
    if not flags.keys() & {"item", "episode", "round"} and "choice" not in names:
        for person in matches(flags.get("person", ["person"])[0], names)[:1]:
            arms = matches(flags.get("condition", ["condition"])[0], names)
            check_one_row_each(sheet, [person, *arms], flags)
    return sheet, flags


def finished(layout: SheetLayout) -> SheetLayout:
    """Qualtrics can write -99 for a question that was shown and not answered."""
    sheet, cells = layout.sheet, layout.sheet.cells
    for name in cells.columns:
        if not cells[name].dtype.is_nested() and (unanswered := sheet.text(name) == "-99").any():
            sheet.remark(unanswered, f"-99 in '{name}' was read as no answer.")
            cells = cells.with_columns(cells[name].set(unanswered, None))
    return replace(layout, sheet=sheet.holding(cells), commas_list=True)


def _squeezed(name: str) -> str:
    return key_of(name).replace("_", "")


def _header_rows(sheet: Sheet, usual: bool) -> int:
    """How many of the first rows are Qualtrics' further headers."""
    rows = sheet.cells.head(2).select(pl.col(pl.String).fill_null("")).rows()
    for place, row in enumerate(rows):
        if _has_import_ids(row):
            return place + 1
    if not rows:
        return 0
    # The wording is in the account's language, so it is known by having no date or number.
    first = zip(sheet.cells.select(pl.col(pl.String)).columns, rows[0], strict=True)
    counted = [cell for name, cell in first if usual and _squeezed(name) in _COUNTED]
    worded = bool(counted) and all(re.fullmatch(r"\D+", cell) for cell in counted)
    return int(worded or bool(_IDENTIFIER & set(map(key_of, rows[0]))))


def _has_import_ids(row: Sequence[str]) -> bool:
    return any(re.match(r"""\s*\{\s*["']ImportId["']""", cell) for cell in row)
