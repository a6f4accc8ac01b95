"""oTree's per-app and all-apps exports."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from likeus.core.errors import InputError, warn
from likeus.files.tables.exports import filled_columns, only_question, real_rows, some_left
from likeus.files.tables.layouts import SheetLayout, seats_of, without_total
from likeus.files.tables.names import Flags, columns_named, find, matches
from likeus.files.tables.sheet import Sheet, stack

_Block = tuple[str, int]
"""An app and a round."""
_BLOCK = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\.\w+)", re.IGNORECASE)
_ROUND, _SEAT, _GROUP = "subsession.round_number", "player.id_in_group", "group.id_in_subsession"
_OWN = {_ROUND, _SEAT, _GROUP, "player.role", "player.payoff"}
_UNREAL = {
    "participant._is_bot": ("1|true", "bots"),
    "session.is_demo": ("1|true", "a demo session"),
    "participant.visited": ("0|false", "seats that nobody took"),
}


def recognises(sheet: Sheet) -> bool:
    keys = [name.lower() for name in sheet.cells.columns]
    return "participant.code" in keys and any("player." in key for key in keys)


def prepared(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """One row for each player and round, in the per-app layout."""
    sheet = without_total(sheet, find("participant.code", sheet.cells.columns, sheet.name))
    if any(map(_BLOCK.fullmatch, sheet.cells.columns)):
        sheet, flags = _by_round(sheet, flags)
    elif "choice" not in flags and not matches("choice", sheet.cells.columns):
        fields = [name for name in filled_columns(sheet) if name.startswith(("player.", "group."))]
        flags = flags | {"choice": [only_question(sheet, _own_fields(fields), {})]}
    sheet = real_rows(sheet, flags, _UNREAL)
    present = sheet.cells.columns
    answers = [find(name, present, sheet.name) for name in flags.get("choice", ["choice"])]
    blank = pl.select(pl.all_horizontal(*(sheet.text(name) == "" for name in answers))).to_series()
    sheet = some_left(sheet.without(blank, "rounds in which this player gave no answer"))
    defaults = {"person": ["participant.code"]}
    if matches(_ROUND, present):
        defaults["round"] = [_ROUND]
    sheet = _with_groups(sheet, answers, flags)
    roles = matches("player.role", present)
    alone = seats_of(flags.get("task", [None])[0]) == {None}
    if roles and not alone and (sheet.text(roles[0]) != "").all():
        defaults["role"] = roles
    _remark_on_answers(sheet, answers, "task" in flags)
    defaults = {flag: names for flag, names in defaults.items() if flag not in present}
    return sheet, defaults | flags | {"choice": answers}


def finished(layout: SheetLayout) -> SheetLayout:
    """Where several fields were read, drop each from the rounds in which it was not asked."""
    sheet = layout.sheet
    return replace(layout, sheet=sheet.take((sheet.text("choice") != "").arg_true()))


def _own_fields(names: Sequence[str]) -> list[str]:
    """The fields that an app's author added."""
    return [name for name in dict.fromkeys(names) if not name.lower().endswith(tuple(_OWN))]


def _by_round(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """Cut the all-apps layout into the blocks that hold the choice, and stack them."""
    blocks: dict[_Block, dict[str, str]] = defaultdict(dict)
    for name in sheet.cells.columns:
        if found := _BLOCK.fullmatch(name):
            blocks[found[1], int(found[2])][found[3]] = name
    asked = _asked(sheet, flags, list(blocks))
    apps = [app for app in dict.fromkeys(app for app, _ in blocks) if app in dict(list(asked))]
    flags = {flag: [_without_app(name, apps) for name in names] for flag, names in flags.items()}
    shared = _shared(sheet, flags, sorted({field for block in asked for field in blocks[block]}))
    answers = list(dict.fromkeys(field for fields in asked.values() for field in fields))
    parts = []
    for app, number in sorted(asked, key=lambda block: (apps.index(block[0]), block[1])):
        unasked = set(answers) - set(asked[app, number])
        fields = {f: name for f, name in blocks[app, number].items() if f not in unasked}
        cells = sheet.cells.select(*shared, **fields).with_columns(pl.lit(number).alias(_ROUND))
        # An app's name says nothing of its rules, so it must not pass for a built-in task.
        task = {"task": pl.lit(f"{app}-app")} if len(apps) > 1 else {}
        parts.append(sheet.holding(cells.with_columns(**task)))
    return stack(parts), flags | {"choice": answers}


def _asked(sheet: Sheet, flags: Flags, blocks: list[_Block]) -> dict[_Block, list[str]]:
    """The fields that hold the choice, in each block that has one."""
    filled = (found for name in filled_columns(sheet) if (found := _BLOCK.fullmatch(name)))
    candidates = _own_fields([f"{found[1]}.{found[3]}" for found in filled])
    asked = defaultdict(list)
    for wanted in flags.get("choice") or [only_question(sheet, candidates, {})]:
        if _BLOCK.fullmatch(wanted):
            app, number, field = find(wanted, sheet.cells.columns, sheet.name).split(".", 2)
            asked[app, int(number)].append(field)
            continue
        app, field = find(wanted, candidates, sheet.name).split(".", 1)
        for block in blocks:
            if block[0] == app:
                asked[block].append(field)
    return asked


def _shared(sheet: Sheet, flags: Flags, fields: list[str]) -> list[str]:
    """The columns for every round: those outside the blocks, and any that a flag singles out."""
    present = sheet.cells.columns
    named = columns_named(flags | {"choice": []})
    singled = {m for name in named if not matches(name, fields) for m in matches(name, present)}
    return [name for name in present if name in singled or not _BLOCK.fullmatch(name)]


def _without_app(name: str, apps: list[str]) -> str:
    app, dot, field = name.partition(".")
    return field if dot and app in apps and not field[:1].isdigit() else name


def _with_groups(sheet: Sheet, answers: list[str], flags: Flags) -> Sheet:
    present = sheet.cells.columns
    if not matches(_GROUP, present):
        return sheet
    parts = [
        m for name in ("session.code", "task", _ROUND, _GROUP) for m in matches(name, present)[:1]
    ]
    group = pl.select(
        pl.concat_str([sheet.text(name) for name in parts], separator="-")
    ).to_series()
    if _ungrouped(sheet, group):
        if "group" not in flags:
            warn(
                f"{sheet.name}: each session is one group, as in an app that has none, so people "
                "count as independent. If they played together, pass --group session.code."
            )
        return sheet
    sheet = sheet.holding(sheet.cells.with_columns(group=group))
    shared = [name for name in answers if name.lower().startswith("group.")]
    if not shared or group.is_unique().all():
        return sheet
    if len(answers) > 1:
        raise InputError(
            f"{sheet.name}: '{shared[0]}' is repeated for every member of a group. Read one such "
            f"field at a time, and say who chose it, as in --where {_SEAT}=1."
        )
    seats = sheet.text(find(_SEAT, present, sheet.name)).cast(pl.Int64, strict=False)
    members = pl.DataFrame({"seat": seats, "group": group})
    first = members.select(pl.col("seat") == pl.col("seat").min().over("group")).to_series()
    return sheet.without(
        ~first,
        f"copies of '{shared[0]}', which is repeated for every member of a group. It was credited "
        f"to the first member; for another, pass --where {_SEAT}=2",
    )


def _ungrouped(sheet: Sheet, group: pl.Series) -> bool:
    """Without groups, oTree puts a whole session into group 1."""
    shared = [name for name in _own_fields(filled_columns(sheet)) if name.startswith("group.")]
    numbers = sheet.text(find(_GROUP, sheet.cells.columns, sheet.name))
    return not shared and (numbers == "1").all() and (group.unique_counts() > 2).any()


def _remark_on_answers(sheet: Sheet, answers: list[str], task_named: bool) -> None:
    for name in answers:
        sheet.remark(
            sheet.text(name) == "0",
            f"'{name}' is 0, which oTree also writes when a page times out. If the app flags "
            "timeouts, leave them out with --where.",
        )
        if task_named and re.search(r"ke(ep|pt)", name):
            warn(
                f"'{name}' looks like an amount kept. Check that the task does not count the rest."
            )
