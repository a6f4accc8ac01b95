"""`--recode`: a file's own codes, as the answers and roles that a task knows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.core.spellings import key_of
from likeus.files.tables.layouts import SheetLayout
from likeus.files.tables.names import listing, standard_name

Rules = dict[str, dict[str, str | None]]
"""The new value of each old one: for a column by its usual name, or for one item's answers."""
ITEM = "item="


def recoded(layout: SheetLayout, rules: Rules) -> SheetLayout:
    sheet, used = layout.sheet, layout.columns
    for target, codes in rules.items():
        meaning = "choice" if target.startswith(ITEM) else target
        if (
            meaning == "choice"
            and "probs" in used
            and any(new not in (None, old) for old, new in codes.items())
        ):
            raise InputError(
                f"{sheet.name}: --recode would change the answers, but not the 'options' that its "
                "predictions are for. Pass it to predict instead."
            )
        # Another player's choice is written in the same codes as one's own.
        alike = [m for m in used if meaning in (m, m.rpartition("_")[2])]
        for name in {used[m] for m in alike if target == "choice" or m == meaning}:
            old = sheet.text(name)
            coded = old.is_in(list(codes))
            if target != meaning:
                coded &= sheet.text(used["item"]) == target.removeprefix(ITEM)
            if not coded.any() and name == used.get(meaning):
                held = listing(old.unique(maintain_order=True).to_list())
                warn(f"{sheet.name}: --recode changed nothing in '{name}', which holds {held}.")
            new = old.replace(codes).zip_with(coded, sheet.cells[name].cast(pl.String))
            new = columns.as_numbers_if_all(new) if sheet.typed else new
            sheet = sheet.holding(sheet.cells.with_columns(new))
    return replace(layout, sheet=sheet)


def rules_of(given: Sequence[str], layout: SheetLayout) -> Rules:
    """Each of `given` is [COLUMN:]OLD=NEW,OLD=NEW, or the same with an item for the column."""
    used = layout.columns
    targets = {key_of(name): meaning for meaning, name in used.items()}
    if "item" in used and any(":" in rule for rule in given):
        targets |= {key_of(item): ITEM + item for item in layout.sheet.text(used["item"]).unique()}
    targets |= {key_of(meaning): meaning for meaning in used}
    found: Rules = defaultdict(dict)
    for rule in given:
        prefix, colon, pairs = rule.partition(":")
        # A column may be absent because this command has no use for it.
        if not (target := colon and (targets.get(key_of(prefix)) or standard_name(prefix))):
            target, pairs = "choice", rule
        if "=" not in pairs:
            raise InputError(f"--recode takes OLD=NEW, as in 1=cooperate,0=defect, not '{rule}'.")
        several = all("=" in pair for pair in pairs.split(","))
        for pair in pairs.split(",") if several else [pairs]:
            old, _, new = pair.rpartition("=")
            found[target][old.strip().lower()] = new.strip() or None
    return found
