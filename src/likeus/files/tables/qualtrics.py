"""Qualtrics exports."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from likeus.core.errors import InputError
from likeus.core.questionnaire import Questionnaire
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.files.tables.exports import filled_columns, only_question, real_rows
from likeus.files.tables.layouts import SheetLayout, check_one_row_each, numbered
from likeus.files.tables.names import (
    PREFIXED,
    ROW,
    SINGLE,
    Flags,
    columns_named,
    distinct_names,
    matches,
    standard_name,
)
from likeus.files.tables.sheet import Sheet
from likeus.files.tables.survey_export import ImportIds, SurveyExport

LONGEST_WORDING = 200
_IDENTIFIER = {"responseid", "response_id"}
_COUNTED = {"startdate", "enddate", "recordeddate", "progress", "duration(inseconds)"}
"""Columns in which every response has digits."""
_USUAL = {*_COUNTED, "finished", "status", "distributionchannel", "userlanguage"}
_PREVIEW, _TEST, _SPAM, _SYNTHETIC = 1, 2, 8, 256
"""A status is a sum of marks: 40 is spam in an employee survey (32), and 17 a preview offline."""
_NOT_LIVE = (
    "|".join(str(n) for n in range(512) if n & (_PREVIEW | _TEST | _SPAM | _SYNTHETIC))
    + "|.*(?:preview|test|spam|synthetic).*",
    "previews, tests, spam and synthetic responses",
)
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


class NoQuestionNamed(InputError):
    """An export has several questions, and nothing says which to read."""

    cells: pl.DataFrame


def recognises(sheet: Sheet) -> bool:
    keys = set(map(_squeezed, sheet.cells.columns))
    signs = len(keys & _USUAL)
    usual = signs > 0 if "responseid" in keys else signs >= 4 and "person" not in keys
    return usual or _header_rows(sheet, usual) > 0


def own_columns(sheet: Sheet) -> set[str]:
    """Those that Qualtrics adds, such as timers and the order of display."""
    return {name for name in sheet.cells.columns if _OWN.fullmatch(key_of(name))}


def prepared(sheet: Sheet, flags: Flags, rulebook: Rulebook | None = None) -> tuple[Sheet, Flags]:
    """The real responses, without the extra header rows. With their survey, one row an answer."""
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
    wording = {name: " ".join(text.split()) for name, text in zip(names, texts, strict=True)}
    ids = _import_ids(names, next((row for row in above if _has_import_ids(row)), None))
    survey = _survey_of(rulebook or Rulebook(), flags, names, ids)
    if survey is None and "choice" not in flags and not matches("choice", names):
        taken = {
            m for f in (*SINGLE, *PREFIXED) for n in flags.get(f, ()) for m in matches(n, names)
        }
        taken |= own_columns(sheet)
        questions = [n for n in filled_columns(sheet) if not (standard_name(n) or n in taken)]
        try:
            flags = flags | {"choice": [only_question(sheet, questions, wording)]}
        except InputError as error:
            unnamed = NoQuestionNamed(f"{error} To read them all, pass --study SURVEY.qsf.")
            unnamed.cells = sheet.cells
            raise unnamed from None
    if "person" not in flags and not matches("person", names):
        identifiers = [name for name in names if key_of(name) in _IDENTIFIER]
        flags = flags | {"person": identifiers[:1] or [ROW]}
    if not flags.keys() & {"item", "episode", "round"} and "choice" not in names:
        for person in matches(flags.get("person", ["person"])[0], names)[:1]:
            arms = matches(flags.get("condition", ["condition"])[0], names)
            check_one_row_each(sheet, [person, *arms], flags)
    sheet, flags = _with_wording(sheet, flags, wording)
    return (sheet, flags) if survey is None else _by_survey(SurveyExport(sheet, survey, ids), flags)


def _survey_of(
    rulebook: Rulebook, flags: Flags, names: list[str], ids: ImportIds
) -> Questionnaire | None:
    """The study's questionnaire, unless the flags lay the table out in another way."""
    tasks = [t for name, t in rulebook.tasks.items() if name in flags.get("task", [name])]
    if len(tasks) != 1 or not isinstance(survey := tasks[0], Questionnaire) or "item" in flags:
        return None
    known, items = {*survey.item_names()}, survey.program.items.values()
    if "choice" in flags:
        return survey if survey.flow and known >= {*flags["choice"]} else None
    questions = {own.partition("_")[0] for own, _ in ids.values()}
    fits = any(item.id in questions for item in items) or {*map(key_of, known)} & {
        *map(key_of, names)
    }
    return survey if fits else None


def _by_survey(export: SurveyExport, flags: Flags) -> tuple[Sheet, Flags]:
    rows, sheet = export.answers(), export.sheet
    if "choice" in flags:
        rows = rows.filter(pl.col("item").is_in(flags["choice"]))
    flags = {flag: names for flag, names in flags.items() if flag != "choice"}
    if flags.get("person") == [ROW]:
        sheet = numbered(sheet, ROW)
    # Embedded data may be called condition or item, and need not hold the whole of either.
    usual = ["person", *["condition"] * ("condition" not in rows)]
    wanted = {
        m for name in (*columns_named(flags), *usual) for m in matches(name, sheet.cells.columns)
    }
    sheet = sheet.take(rows["seat"])
    own = sheet.cells.select(name for name in sheet.cells.columns if name in wanted)
    for name in {"item", "choice"} & wanted:
        own = own.rename({name: f"{name} (export)"})
        flags = {f: [f"{n} (export)" if n == name else n for n in ns] for f, ns in flags.items()}
    rows = rows.drop("seat", *own.columns, strict=False)
    return sheet.holding(rows.with_columns(own.get_columns())), flags


def _with_wording(sheet: Sheet, flags: Flags, wording: dict[str, str]) -> tuple[Sheet, Flags]:
    """A name such as Q2.3 says nothing to a model, so a fact that has one gets its question too."""
    worded, facts = {}, ("seen", "trait")
    for name in (name for flag in facts for name in flags.get(flag, ())):
        if re.fullmatch(r"Q\d+\.\d+\w*", name) and wording.get(name, name) not in ("", name):
            worded[name] = f"{name} {wording[name][:LONGEST_WORDING]}".strip()
    if not worded or {*worded} & {*flags.get("choice", ())}:
        return sheet, flags
    cells = sheet.cells.with_columns(pl.col(old).alias(new) for old, new in worded.items())
    renamed = {flag: [worded.get(n, n) for n in flags[flag]] for flag in facts if flag in flags}
    return sheet.holding(cells), flags | renamed


def _import_ids(names: list[str], row: Sequence[str] | None) -> ImportIds:
    found = {}
    for name, cell in zip(names, row or (), strict=False):
        keys = dict(re.findall(r"""["'](\w+)["']\s*:\s*["']([^"']*)["']""", cell))
        if "ImportId" in keys:
            found[name] = keys["ImportId"].replace("-", "_"), keys.get("choiceId")
    return found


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
