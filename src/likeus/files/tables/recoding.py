"""`--recode`: a file's own codes, as the answers and roles that a task knows."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.files.tables.layouts import Layout
from likeus.files.tables.names import listing


def recoded(layout: Layout, rules: Sequence[str]) -> Layout:
    sheet = layout.sheet
    for meaning, codes in _codes(rules, layout.columns).items():
        if meaning == "choice" and "probs" in layout.columns:
            warn(
                f"{sheet.name}: --recode changes the answers, but not the 'options' that its "
                "predictions are for. The scores are right only if those are in the new codes."
            )
        # Another player's choice is written in the same codes as one's own.
        alike = [m for m in layout.columns if meaning in (m, m.rpartition("_")[2])]
        for name in {layout.columns[m] for m in (alike if meaning == "choice" else [meaning])}:
            old = sheet.text(name)
            coded = old.is_in(list(codes))
            if not coded.any() and name == layout.columns.get(meaning):
                held = listing(old.unique(maintain_order=True).to_list())
                warn(f"{sheet.name}: --recode changed nothing in '{name}', which holds {held}.")
            new = old.replace(codes).zip_with(coded, sheet.cells[name].cast(pl.String))
            new = columns.as_numbers_if_all(new) if sheet.typed else new
            sheet = sheet.holding(sheet.cells.with_columns(new))
    return replace(layout, sheet=sheet)


def _codes(rules: Sequence[str], meanings: Collection[str]) -> dict[str, dict[str, str | None]]:
    """For each column, the new value of each old one. A rule is [COLUMN:]OLD=NEW,OLD=NEW."""
    found: dict[str, dict[str, str | None]] = defaultdict(dict)
    for rule in rules:
        meaning, _, pairs = rule.partition(":")
        if meaning not in meanings:
            meaning, pairs = "choice", rule
        if "=" not in pairs:
            raise InputError(f"--recode takes OLD=NEW, as in 1=cooperate,0=defect, not '{rule}'.")
        several = all("=" in pair for pair in pairs.split(","))
        for pair in pairs.split(",") if several else [pairs]:
            old, _, new = pair.rpartition("=")
            found[meaning][old.strip().lower()] = new.strip() or None
    return found
