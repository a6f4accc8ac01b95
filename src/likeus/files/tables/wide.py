"""Sheets with one row a person and one column an answer."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from likeus.core.errors import InputError, warn
from likeus.core.spellings import key_of
from likeus.files.tables.layouts import (
    check_one_row_each,
    numbered,
    person_candidates,
    without_total,
)
from likeus.files.tables.names import (
    MOST_LISTED,
    PREFIXED,
    ROW,
    SINGLE,
    Flags,
    find,
    listing,
    matches,
)
from likeus.files.tables.sheet import Sheet, stack

_BLANKS = {"round": r"\d+", "episode": r"\d+", "item": ".+", "condition": ".+", "role": ".+"}
_BLANK = re.compile(r"\{(\w+)\}")
_Place = dict[str, str]
"""What a column's name says of its answers, such as their round."""


def is_wide(sheet: Sheet, flags: Flags) -> bool:
    wanted = flags.get("choice", [])
    return len(wanted) > 1 or any(_is_pattern(name, sheet.cells.columns) for name in wanted)


def answer_columns(flags: Flags, present: Sequence[str]) -> list[str]:
    """All that `--choice` may mean."""
    return columns_like(flags.get("choice", ["choice"]), present)


def columns_like(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    names = (part.strip() for name in wanted for part in {name, *name.split("|")})
    found = (
        _matching(n, present) if _is_pattern(n, present) else matches(n, present) for n in names
    )
    return list(dict.fromkeys(name for each in found for name in each))


def merged(sheet: Sheet, flags: Flags) -> Sheet:
    """`Q3|Q4` is one question that each arm answered in a column of its own."""
    for wanted in flags.get("choice", ()):
        present = sheet.cells.columns
        if "|" not in wanted or wanted in present:
            continue
        names = [find(name.strip(), present, sheet.name) for name in wanted.split("|")]
        filled = _filled(sheet, names)
        if (several := filled.sum_horizontal() > 1).any():
            raise sheet.error(several, f"more than one of {listing(names)} holds an answer.")
        new = {wanted: pl.coalesce(pl.when(c).then(pl.col(c.name).cast(pl.String)) for c in filled)}
        if "condition" not in flags and not matches("condition", present):
            new["condition"] = pl.coalesce(pl.when(c).then(pl.lit(c.name)) for c in filled)
        sheet = sheet.holding(sheet.cells.with_columns(**new))
    return sheet


def _filled(sheet: Sheet, names: Collection[str]) -> pl.DataFrame:
    return pl.DataFrame([sheet.text(name) != "" for name in names])


def lengthened(sheet: Sheet, flags: Flags, unlikely: Collection[str] = ()) -> tuple[Sheet, Flags]:
    """One row an answer, with the flags that now describe it.

    A pattern passes over the `unlikely` columns, unless it fits no others.
    """
    present = sheet.cells.columns
    sheet, person = _with_person(sheet, flags)
    places = _answer_columns(sheet, flags["choice"], person, unlikely)
    told = list(next(iter(places.values())))
    parting = (flags.get(flag, [flag])[0] for flag in ("source", *SINGLE[1:]) if flag != "weight")
    keys = [person, *(found for name in (*parting, "task") for found in matches(name, present))]
    check_one_row_each(sheet, list(dict.fromkeys(keys)), flags)
    if told == ["item"]:
        _remark_on_arms(sheet, list(places))
    if clash := [flag for flag in told if flag in flags]:
        raise InputError(
            f"The names of the --choice columns already give the {clash[0]}, so leave out "
            f"--{clash[0]}."
        )
    varying = [
        (flag, name) for flag in PREFIXED for name in flags.get(flag, ()) if _BLANK.search(name)
    ]
    for flag in ("seen", "trait"):
        named = (found for name in flags.get(flag, ()) for found in matches(name, present))
        if answer := next((name for name in named if name in places), None):
            raise InputError(f"--{flag} names '{answer}', which is an answer to be predicted.")
    per_answer = {_stem(name): _columns_for(sheet, name, places) for _, name in varying}
    replaced = {*places, *(m for name in ("choice", *told) for m in matches(name, present))}
    replaced |= {name for found in per_answer.values() for name in found.values()}
    shared = sheet.cells.drop(replaced - {person})
    blocks = [
        shared.with_columns(
            *(pl.lit(value).alias(flag) for flag, value in place.items()),
            *(sheet.cells[of[name]].alias(stem) for stem, of in per_answer.items() if name in of),
            choice=sheet.cells[name],
        )
        for name, place in places.items()
    ]
    stems = {flag: [_stem(name) for name in flags[flag]] for flag, _ in varying}
    long_flags = flags | stems | {"person": [person], "choice": ["choice"]}
    return stack([sheet.holding(block) for block in blocks]), long_flags


def _remark_on_arms(sheet: Sheet, names: list[str]) -> None:
    if 1 < len(names) <= MOST_LISTED and (_filled(sheet, names).sum_horizontal() <= 1).all():
        warn(
            f"{sheet.name}: nobody answered more than one of {listing(names)}. If they are one "
            f'question in different arms, pass --choice "{"|".join(names)}".'
        )


def _with_person(sheet: Sheet, flags: Flags) -> tuple[Sheet, str]:
    present = sheet.cells.columns
    wanted = flags.get("person", ["person"])[0]
    if matches(wanted, present) or ("person" in flags and wanted != ROW):
        person = find(wanted, present, sheet.name)
        return without_total(sheet, person), person
    likely = [] if "person" in flags else person_candidates(sheet)
    if likely and not sheet.cells[likely[0]].is_unique().all():
        raise InputError(
            f"{sheet.name}: '{likely[0]}' repeats. Pass --person {likely[0]} if it identifies "
            f"people, or --person {ROW} if each row is a different person."
        )
    if likely:
        return without_total(sheet, likely[0]), likely[0]
    return numbered(without_total(sheet, present[0]), "person"), "person"


def _is_pattern(name: str, present: Sequence[str]) -> bool:
    return name not in present and ("*" in name or bool(_BLANK.search(name)))


def _matching(pattern: str, present: Sequence[str]) -> dict[str, _Place]:
    parts = _BLANK.split(pattern)
    blanks = parts[1::2]
    if not set(blanks) <= _BLANKS.keys() or len(set(blanks)) < len(blanks):
        allowed = ", ".join(f"{{{blank}}}" for blank in _BLANKS)
        raise InputError(f"In '{pattern}', each of these may stand once in braces: {allowed}.")
    parts[::2] = [re.escape(text).replace(r"\*", ".*") for text in parts[::2]]
    parts[1::2] = [f"(?P<{blank}>{_BLANKS[blank]})" for blank in blanks]
    expression = re.compile("".join(parts), re.IGNORECASE)
    return {name: found.groupdict() for name in present if (found := expression.fullmatch(name))}


def _answer_columns(
    sheet: Sheet, wanted: list[str], person: str, unlikely: Collection[str]
) -> dict[str, _Place]:
    present = [name for name in sheet.cells.columns if name != person]
    places: dict[str, _Place] = {}
    for name in wanted:
        if not _is_pattern(name, present):
            column = find(name, present, sheet.name)
            places[column] = {"item": name if key_of(name) == key_of(column) else column}
            continue
        likely = _matching(name, [column for column in present if column not in unlikely])
        if not (found := likely or _matching(name, present)):
            raise InputError(
                f"{sheet.name} has no column like '{name}'. It has {listing(present)}."
            )
        several = {"item": _stem(name)} if len(wanted) > 1 and _BLANK.search(name) else {}
        places |= {column: several | place for column, place in found.items()}
    return {name: place or {"item": name} for name, place in places.items()}


def _columns_for(sheet: Sheet, pattern: str, places: dict[str, _Place]) -> dict[str, str]:
    """For each column of answers, the column like `pattern` that belongs with it."""
    found = _matching(pattern, sheet.cells.columns)
    if not found:
        raise InputError(f"{sheet.name} has no column like '{pattern}'.")
    if both := found.keys() & places.keys():
        raise InputError(f"'{pattern}' also fits '{min(both)}', which holds answers.")
    return {
        answer: name
        for answer, place in places.items()
        for name, own in found.items()
        if own.items() <= place.items()
    }


def _stem(pattern: str) -> str:
    return _BLANK.sub("", pattern).strip("_.- ") or pattern
