"""What the columns of z-Tree's tables mean."""

import polars as pl

from likeus.core.errors import note, warn
from likeus.files.tables.exports import real_rows, some_left
from likeus.files.tables.formats.ztree import SESSION, TREATMENT
from likeus.files.tables.layouts import no_choice
from likeus.files.tables.names import Flags, find, listing, matches
from likeus.files.tables.sheet import Sheet
from likeus.files.tables.wide import answer_columns

_OWN = {SESSION, TREATMENT, "Period", "Subject", "Group", "Profit", "TotalProfit", "Participate"}
_OWN |= {"ClientNumber", "LastClientNumber", "LeaveStage", "NumPeriods", "RepeatTreatment", "file"}
_UNREAL = {"Period": (r"0|-\d+", "practice periods")}


def recognises(sheet: Sheet) -> bool:
    return SESSION in sheet.cells.columns


def prepared(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """The treatments that have the answer, with people and groups told apart across sessions."""
    present = sheet.cells.columns
    if not (answers := answer_columns(flags, present)):
        for wanted in flags.get("choice", ()):
            find(wanted, present, sheet.name)
        fields = [name for name in present if name not in _OWN and not name.startswith("Time")]
        raise no_choice(sheet, dict.fromkeys(fields, ""), {"person": ""})
    sheet = real_rows(sheet, flags, _UNREAL)
    held = pl.any_horizontal(pl.col(answers).is_not_null()).any().over(SESSION, TREATMENT)
    asked = sheet.cells.select(held).to_series()
    if not asked.all():
        others = listing(
            sheet.cells[TREATMENT].filter(~asked).unique(maintain_order=True).to_list()
        )
        note(f"{sheet.name}: left out the treatments without '{answers[0]}': {others}.")
        sheet = some_left(sheet.take(asked.arg_true()))
    scope = [name for name in (SESSION, TREATMENT) if sheet.cells[name].n_unique() > 1]
    defaults = {"episode": [TREATMENT]} if TREATMENT in scope else {}
    # Other tables, such as contracts, may hold several rows for a person and period.
    if "Subject" in present:
        defaults["person"] = ["Subject"]
        if "Period" in present and "{round}" not in "".join(flags.get("choice", ())):
            defaults["round"] = ["Period"]
    flags = defaults | flags
    if SESSION in scope and len(flags.get("person", ())) == 1:
        flags["person"] = [SESSION, *flags["person"]]
    return sheet, _with_groups(sheet, flags, scope)


def _with_groups(sheet: Sheet, flags: Flags, scope: list[str]) -> Flags:
    """Groups are numbered afresh in each treatment, and in each period if people change them."""
    cells, named = sheet.cells, flags.get("group", ["Group"])
    found = matches(named[0], cells.columns)
    if len(named) > 1 or len(found) != 1 or not {"Subject", "Period"} <= set(cells.columns):
        return flags
    if "group" not in flags and cells[found[0]].n_unique() == 1 and cells["Subject"].n_unique() > 2:
        warn(
            f"{sheet.name}: everyone is in one group, as in a treatment that has none, so people "
            f"count as independent. If they played together, pass --group {found[0]}."
        )
        return flags | {"group": ["none"]}
    moved = cells.select(pl.col(found[0]).n_unique().over(SESSION, TREATMENT, "Subject").max() > 1)
    return flags | {"group": [*scope, *["Period"] * moved.item(), found[0]]}
