"""Which of a task's rows can be asked as they stand, and which must be played as games."""

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.task import Task
from likeus.engine.design.task import Design
from likeus.engine.play.match import Match
from likeus.stats.clusters import numbered

MOST_VARIANTS = 300
MOST_CHANGING_VARIANTS = 8
"""Variants that follow one another within a game can only be played as games of their own."""
_TURNS_PROBED = 12


def divide(
    rows: pl.DataFrame, rulebook: Rulebook, memoryless: bool = False
) -> tuple[pl.DataFrame, list[tuple[Task, pl.DataFrame]]]:
    """One task's first moves that nothing precedes, and its variants that must be played.

    For a `memoryless` player every move is as good as a first. If there is a column `_wanted`,
    variants with no such row are left out.
    """

    def replay(part: pl.DataFrame) -> Task | None:
        return rulebook.variant(part.row(0, named=True)).replay(part)

    if rows.is_empty():
        return rows, []
    task = rulebook.variant(rows.row(0, named=True))
    if type(task).start is Task.start:
        return rows.clear(), []
    # A design that was learned from a table lays out its own conditions, roles and items.
    made = set(columns.CELL) if isinstance(task, Design) else columns_made(task)
    tags = [name for name in ("condition", "role", "item") if name not in made]
    block = numbered(rows, [*tags, *task.parameter_columns()])[1]
    named_items = "item" in tags and rows["item"].null_count() == 0
    seat = ["_block", "person"] + ["role"] * (not isinstance(task, Design))
    again = pl.col("weight").is_null() & (pl.len().over(seat) > 1)
    later = (pl.col("round") > 1).fill_null(False) | (again & (not named_items))
    if memoryless:
        later = pl.col("_block") < 0
    rows = rows.with_columns(_block=block).with_columns(_later=later.any().over("_block"))
    first = rows.filter(~pl.col("_later"))
    if first.height and task.replay(first) is None:
        parts = first.partition_by("condition")
        first = pl.concat([first.clear(), *(p for p in parts if replay(p) is not None)])
    wanted = pl.col("_wanted") if "_wanted" in rows else pl.col("_later")
    blocks = rows.filter("_later", wanted.any().over("_block")).partition_by("_block")
    game = pl.struct("person", "episode", *tags)
    changing = rows.select((pl.col("_block").n_unique().over(game) > 1).all()).item()
    most = MOST_CHANGING_VARIANTS if changing and rows["round"].count() else MOST_VARIANTS
    games = [(replay(part), part) for part in blocks if len(blocks) <= most]
    return first, [(game, part) for game, part in games if game is not None]


def columns_made(task: Task) -> set[str]:
    """The columns that play fills in, found by playing a few turns."""
    match, made = Match(task, keyed(0)), task.played_columns()
    for _ in range(_TURNS_PROBED):
        if not match.finished:
            turn = match.turn
            made |= {name for name in turn.columns if turn[name].null_count() < turn.height}
            match.answer(match.waiting, np.zeros(turn.height, dtype=np.int64))
            match.advance()
    return made
