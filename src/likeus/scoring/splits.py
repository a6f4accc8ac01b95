"""What is held out of a table of decisions: people, conditions, tasks or later answers."""

from typing import Literal, get_args

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, distinct_rows
from likeus.core.columns import UNNAMED_TASK
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, nearest
from likeus.stats.clusters import connected
from likeus.stats.splitting import Fold, assign_folds, crossed_splits, forward_splits, splits

Holdout = Literal["person", "condition", "both", "task", "time"]
DEFAULT_FOLDS = 5


def clusters(decisions: Decisions) -> Ints:
    """A number from 0 for each row, shared by people whom a chain of groups connects."""
    return connected(decisions.rows, decisions.who)[decisions.who]


def folds(
    decisions: Decisions, by: Holdout = "person", count: int | None = None, seed: int = 0
) -> list[Fold]:
    """Split a table for cross-validation, into `count` folds or as many as it allows.

    - person: people who share a group stay together.
    - condition, task: each fold tests some of them. With no `count`, each is left out in turn.
    - both: new people in new conditions, `count` folds of one crossed with those of the other.
    - time: each person's answers are cut into `count + 1` stretches, and each fold tests one
      after training on those before it. The first stretch is never tested.
    """
    if by not in get_args(Holdout):
        raise InputError(f"Cannot hold out by '{by}'. {nearest(str(by), get_args(Holdout))}")
    if count is not None and count < (1 if by == "time" else 2):
        raise InputError(f"Cross-validation needs at least 2 folds, not {count}.")
    if by == "time":
        found = forward_splits(_stretches(decisions, (count or DEFAULT_FOLDS) + 1))
    elif by == "both":
        people = _fold_of(decisions, "person", count or DEFAULT_FOLDS, seed)
        conditions = _fold_of(decisions, "condition", count or DEFAULT_FOLDS, seed)
        found = crossed_splits(conditions, people)
    else:
        usual = DEFAULT_FOLDS if by == "person" else None
        found = splits(_fold_of(decisions, by, count or usual, seed))
    if not found:
        lacking = "nobody answers more than once" if by == "time" else "nothing is left to fit on"
        raise InputError(f"Cannot hold out by {by}: {lacking}.")
    return found


def _fold_of(decisions: Decisions, by: str, count: int | None, seed: int) -> Ints:
    rows = decisions.rows
    if by == "person":
        # Weighted rows under one name are parts of one tally, and one would give the other away.
        name = distinct_rows(rows, ["source", "person"])[1]
        cluster = np.zeros(name.max() + 1, dtype=np.int64)
        np.maximum.at(cluster, name, clusters(decisions))
        units = np.unique(cluster, return_inverse=True)[1][name]
    else:
        units = distinct_rows(rows, [by])[1]
    total = int(units.max()) + 1
    if total < 2 and by == "person" and rows["person"].n_unique() > 1:
        raise InputError(_all_connected(rows))
    if total < 2:
        task = rows["task"][0]
        named = by != "task" and task != UNNAMED_TASK and rows["task"].n_unique() == 1
        where = f"'{task}'" if named else "the table"
        raise InputError(f"Cannot hold out by {by}: {where} has only one {by}.")
    return assign_folds(units, count, seed, "fold", by)


def _all_connected(rows: pl.DataFrame) -> str:
    grouped = rows.drop_nulls("group")["task"].unique(maintain_order=True).to_list()
    ways = ["If a group's name comes back in other sessions, give each group a name of its own."]
    if alone := [task for task in rows["task"].unique(maintain_order=True) if task not in grouped]:
        ways.append(f'To score the tasks without groups, pass --where "task={"|".join(alone)}".')
    if rows["person"].is_duplicated().any():
        ways.append("To predict these people's later answers instead, pass --holdout time.")
    return (
        f"Cannot hold out by person: in {', '.join(grouped)}, a chain of groups connects all "
        f"{rows['person'].n_unique():,} people, so the tested ones would have played with those "
        f"fitted on. {' '.join(ways)}"
    )


def _stretches(decisions: Decisions, count: int) -> Ints:
    """Which stretch of its person's answers each row is in. The last answer is in the last."""
    order = decisions.order
    place = pl.int_range(pl.len()).over("who")
    length = pl.len().over("who").cast(pl.Int64)
    stretch = np.empty(len(decisions), dtype=np.int64)
    stretch[order] = (
        pl.DataFrame({"who": decisions.who[order]})
        .select(pl.when(place > 0).then(((place + 1) * count - 1) // length).otherwise(0))
        .to_series()
        .to_numpy()
    )
    return stretch
