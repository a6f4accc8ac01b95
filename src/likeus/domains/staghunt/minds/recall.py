"""From rows of a table and their histories to views."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of, numbers_in
from likeus.core.errors import InputError
from likeus.core.history import History
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.domains.staghunt.minds.perception import View, recollect
from likeus.domains.staghunt.rules.hunt import Hunt
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import COLOURS, MOVES, PREY, STAG

_VARIANT = ("task", "condition", *GridStagHunt.parameter_columns())


@dataclass(frozen=True)
class Moments:
    """Rows that share one variant of a task."""

    task: Hunt
    positions: Ints
    view: View


def labels_of(task: Hunt) -> tuple[str, ...]:
    """All the answers that a task can offer, in the order in which compiled code numbers them."""
    return MOVES if isinstance(task, GridStagHunt) else PREY


def numbered(choices: pl.Series) -> Ints:
    return np.maximum(Options(MOVES).find(choices), Options(PREY).find(choices))


def moments_of(history: History, situations: Situations | None = None) -> Iterator[Moments]:
    """The views of a history's rows and then of some situations, numbered on from them.

    Rows of other domains are left out.
    """
    rows, size = history.rows, len(history)
    previous = np.arange(size) - 1
    previous[np.diff(history.who, prepend=-1) != 0] = -1
    if situations is not None:
        past = situations.past
        rows = pl.concat([rows, situations.rows], how="diagonal_relaxed")
        previous = np.concatenate([previous, np.where(past.lengths > 0, past.stop - 1, -1)])
    rounds = numbers_in(rows, "round", 1).astype(np.int64)
    game = distinct_rows(rows, [*_VARIANT, "episode", "role", "item"])[1]
    previous[(game[previous] != game) | (rounds[previous] >= rounds)] = -1
    moves = numbered(rows["choice"]).clip(0).astype(np.int8)
    caught = (numbers_in(rows, "outcome_stag", 0) > 0).astype(np.int8) * np.int8(STAG)
    blue = (rows["role"].fill_null(COLOURS[0]) == COLOURS[0]).to_numpy()
    for task, positions in _variants(rows, history.rulebook):
        view = View.blank(task.rules, len(positions))._replace(
            scenes=task.scenes(rows[positions]),
            rounds=rounds[positions],
            may_stay=~(blue[positions] & task.rules.must_move),
        )
        earlier = np.where(
            previous[positions] < 0, -1, np.searchsorted(positions, previous[positions])
        )
        recollect(task.rules, task.ground, view, earlier, moves[positions], caught[positions])
        yield Moments(task, positions, view)


def moments_in(situations: Situations, who: str) -> Iterator[Moments]:
    """The views of some situations alone."""
    if not isinstance(situations.task, Hunt):
        raise InputError(f"{who} plays the grid Stag Hunt only, not '{situations.task.label}'.")
    history = situations.past.history
    for moments in moments_of(history, situations):
        if len(asked := np.flatnonzero(moments.positions >= len(history))):
            positions = moments.positions[asked] - len(history)
            yield Moments(moments.task, positions, moments.view.take(asked))


def offered_in(situations: Situations) -> list[int]:
    """The numbers of the situations' options."""
    assert isinstance(situations.task, Hunt)
    labels = labels_of(situations.task)
    if unknown := set(situations.options.labels) - set(labels):
        raise InputError(f"'{min(unknown)}' is not among the options {', '.join(labels)}.")
    return [labels.index(label) for label in situations.options.labels]


def as_offered(probabilities: Floats, situations: Situations) -> Floats:
    """Probabilities of numbered answers as those of the situations' options."""
    offered = probabilities[:, offered_in(situations)]
    offered = offered.astype(np.float64) + (offered.sum(axis=1, keepdims=True) == 0)
    return np.asarray(offered / offered.sum(axis=1, keepdims=True))


def _variants(rows: pl.DataFrame, rulebook: Rulebook) -> Iterator[tuple[Hunt, Ints]]:
    kinds, kind_of_row = distinct_rows(rows, _VARIANT)
    found: dict[Hunt, list[Ints]] = {}
    for kind, positions in groups_of(kind_of_row):
        row = kinds.row(kind, named=True)
        if isinstance(rulebook.task(row["task"]), Hunt):
            task = rulebook.variant(row)
            assert isinstance(task, Hunt)
            found.setdefault(task, []).append(positions)
    for task, parts in found.items():
        yield task, np.sort(np.concatenate(parts))
