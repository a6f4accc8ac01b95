"""What the exports of experiment and survey tools have in common."""

from likeus.core.errors import InputError, warn
from likeus.files.tables.layouts import no_choice, selected
from likeus.files.tables.names import Flags, matches
from likeus.files.tables.sheet import Sheet


def filled_columns(sheet: Sheet) -> list[str]:
    return [column.name for column in sheet.cells if column.null_count() < len(column)]


def only_question(sheet: Sheet, candidates: list[str], wording: dict[str, str]) -> str:
    if len(candidates) != 1:
        described = {name: wording.get(name, "") for name in candidates}
        raise no_choice(sheet, described, {"person": ""})
    warn(f"{sheet.name}: took '{candidates[0]}' as the choice, since there is no other question.")
    return candidates[0]


def real_rows(sheet: Sheet, flags: Flags, unreal: dict[str, tuple[str, str]]) -> Sheet:
    """Leave out rows that are no person's answers, unless `--where` rules on that column."""
    sheet, looked_at = selected(sheet, flags)
    for wanted, (pattern, what) in unreal.items():
        for name in matches(wanted, sheet.cells.columns)[:1]:
            marked = sheet.text(name).str.contains(f"^(?:{pattern})$")
            if name in looked_at or not marked.any():
                continue
            if marked.all():
                raise InputError(
                    f"{sheet.name} holds nothing but {what}. To read them anyway, pass "
                    f'--where "{name}={sheet.text(name)[0]}".'
                )
            sheet = sheet.without(marked, what)
    return some_left(sheet)


def some_left(sheet: Sheet) -> Sheet:
    if sheet.cells.is_empty():
        raise InputError(f"{sheet.name} has no answers.")
    return sheet
