"""Whether a table that reads well means what it would be taken to mean."""

from dataclasses import replace

import polars as pl

from likeus.core.columns import SHOWN_PREFIXES
from likeus.core.errors import InputError
from likeus.core.rulebook import Rulebook
from likeus.files.tables.identifiers import fit_the_game
from likeus.files.tables.meaning.codes import without_codes
from likeus.files.tables.meaning.repeats import check_copies, check_numbering
from likeus.files.tables.meaning.weights import check_weights
from likeus.files.tables.names import OWN_MARKS
from likeus.files.tables.reading import LoadedTable


def check_meaning(table: LoadedTable, rulebook: Rulebook, companion: bool = False) -> LoadedTable:
    """Stop where it may not, naming the flags that settle it either way."""
    rows, name, flags = table.rows, table.origin.name, table.flags
    if companion and "probs" in rows:
        return table
    if table.group_doubt and fit_the_game(rows, rulebook):
        table = replace(table, group_doubt=None, likely_arms=False)
    if table.likely_arms:
        raise InputError(table.group_doubt)
    # Rows that likeus wrote have no codes, and their people are numbered throughout.
    marks = [pl.col(mark).is_null() for mark in OWN_MARKS if mark in rows]
    foreign = rows.select(pl.all_horizontal(pl.repeat(True, pl.len()), *marks)).to_series()
    users = rows if foreign.all() else rows.filter(foreign)
    check_copies(rows, table.origin, flags)
    if users.is_empty():
        return table
    check_weights(users, table.named, name, flags)
    # Recorded answers are often numbered within each condition, and are never paired.
    check_numbering(users, table.named, name, flags, by_arm=not companion)
    facts = [] if companion else [n for n in rows.columns if n.startswith(SHOWN_PREFIXES)]
    rows = without_codes(rows, ["choice", *facts], foreign, table.origin, rulebook, table.rules)
    return replace(table, rows=rows)
