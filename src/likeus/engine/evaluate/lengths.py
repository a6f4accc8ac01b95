"""Noticing a repeated game whose table does not say how long it was."""

import polars as pl

from likeus.core.rulebook import Rulebook
from likeus.stats.clusters import numbered


def unstated_lengths(rows: pl.DataFrame, rulebook: Rulebook) -> list[str]:
    """A warning for each game whose rows go past the last round that its rules allow."""
    later = rows.filter(pl.col("round") > 1)
    tasks = map(rulebook.variant, later[numbered(later, ["task"])[0]].iter_rows(named=True))
    return [
        f"The table does not say how long '{task.label}' was, so stand-ins have to guess how many "
        "rounds lie ahead. Add seen_rounds or seen_continuation, or pass --study."
        for task in tasks
        if getattr(task, "rounds", None) == 1 and getattr(task, "continuation", None) == 0
    ]
