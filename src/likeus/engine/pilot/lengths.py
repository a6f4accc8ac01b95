"""Repeated games whose table does not say how long they were."""

import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.rulebook import Rulebook
from likeus.stats.clusters import numbered


def unstated_lengths(rows: pl.DataFrame, rulebook: Rulebook) -> list[str]:
    """A warning for each such game."""
    return [
        f"The table does not say how long '{label}' was, so stand-ins have to guess how many "
        "rounds lie ahead. Add seen_rounds or seen_continuation, or pass --study."
        for label in _unstated(rows, rulebook)
    ]


def with_lengths(decisions: Decisions) -> pl.DataFrame:
    """The rows, with the last round that was played as the length of such a game."""
    if not (unstated := _unstated(decisions.rows, decisions.rulebook)):
        return decisions.rows
    last = pl.col("round").max().over("task", "condition")
    lacking = pl.when(pl.col("task").is_in(unstated)).then(last)
    return decisions.rows.with_columns(seen_rounds=pl.coalesce("^seen_rounds$", lacking))


def _unstated(rows: pl.DataFrame, rulebook: Rulebook) -> list[str]:
    """The games whose rows go past the last round that their rules allow."""
    later = rows.filter(pl.col("round") > 1)
    games = map(rulebook.variant, later[numbered(later, ["task"])[0]].iter_rows(named=True))
    return [
        game.label
        for game in games
        if getattr(game, "rounds", None) == 1 and not getattr(game, "continuation", 0)
    ]
