"""Rows of a table as the moments that a mind lives through."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, groups_of, numbers_in, rows_at
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.task import Row
from likeus.domains.games.minds.stages import StageTable
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stage import Stage

# Columns of a table of moments. SLOT is where its prediction goes, or -1 if none is wanted.
STAGE, ANSWER, RESPONSE, HORIZON, ROUND, GAME, EPISODE, STANDALONE = range(8)
BEGINS, SKIPPED, OPENING, SLOT, REMEMBERED = range(8, 13)
WIDTH = 13
SITUATION = (STAGE, HORIZON, BEGINS, SKIPPED)
LIVED = (*SITUATION, ANSWER, RESPONSE)
"""All that a moment does to a mind follows from these."""
SAME_PARTNERS, NEW_PARTNERS, NEW_GAME = range(3)
HORIZON_UNIT = 0.01
MOST_SKIPPED = 8


@dataclass
class Encoder:
    """Turns rows into moments, adding each new stage to one table."""

    rulebook: Rulebook
    table: StageTable = field(default_factory=StageTable)
    _stages: dict[tuple[object, ...], int] = field(default_factory=dict)
    _games: dict[tuple[str, str | None], int] = field(default_factory=dict)

    def encode(self, rows: pl.DataFrame, option_set: Ints, option_sets: list[Options]) -> Ints:
        """One moment for each row, with STAGE -1 where the row is not from a game."""
        moments = np.full((rows.height, WIDTH), -1, dtype=np.int64)
        moments[:, ROUND] = numbers_in(rows, "round", 0)
        moments[:, EPISODE] = numbers_in(rows, "episode", 0)
        names, task_of_row = distinct_rows(rows, ["task"])
        for code, positions in groups_of(task_of_row):
            game = self.rulebook.task(names["task"][code])
            if not isinstance(game, Game):
                continue
            part = rows_at(rows, positions).hstack([pl.Series("options", option_set[positions])])
            keys = ["task", "role", "condition", "options", *game.parameter_columns(), *game.cues]
            kinds, kind_of_row = distinct_rows(part, keys)
            for row, (_, members) in zip(
                kinds.iter_rows(named=True), groups_of(kind_of_row), strict=True
            ):
                self._fill(moments, positions[members], row, option_sets[row["options"]], rows)
        return moments

    def _fill(
        self, moments: Ints, at: Ints, row: Row, options: Options, rows: pl.DataFrame
    ) -> None:
        game = self.rulebook.variant(row)
        assert isinstance(game, Game)
        key = (game.label, game.model_dump_json(), options, row["role"], *map(row.get, game.cues))
        if key not in self._stages:
            horizon = float(game.rounds_ahead(np.ones(1))[0])
            self._stages[key] = self.table.add(_stage(game, row, options), options, horizon)
        moments[at, STAGE] = stage = self._stages[key]
        moments[at, GAME] = self._games.setdefault((game.label, row["role"]), len(self._games))
        moments[at, STANDALONE] = len(game.roles) == 1 and not options.numeric
        moments[at, HORIZON] = 0
        if (responses := self.table.responses[stage]) is None:
            return
        ahead = game.rounds_ahead(np.maximum(moments[at, ROUND], 1.0))
        moments[at, HORIZON] = np.round(ahead / HORIZON_UNIT)
        if "choice" in rows.columns:
            moments[at, RESPONSE] = _nearest(
                game.others_move(rows_at(rows, at), responses), responses
            )


def follow(moments: Ints, previous: Ints, has_previous: Bools) -> None:
    """Say how each moment connects to the person's one before it."""
    changed = moments != previous
    restarted = (moments[:, ROUND] > 0) & (moments[:, ROUND] < previous[:, ROUND])
    # Choices made alone between other things share nothing but the person.
    unrelated = (moments[:, STANDALONE] == 1) & changed[:, STAGE]
    moments[:, BEGINS] = np.select(
        [~has_previous | changed[:, GAME] | unrelated, changed[:, EPISODE] | restarted],
        [NEW_GAME, NEW_PARTNERS],
        SAME_PARTNERS,
    )
    joined_late = (moments[:, BEGINS] == NEW_GAME) & (moments[:, STANDALONE] == 0)
    moments[:, SKIPPED] = joined_late * np.clip(moments[:, ROUND] - 1, 0, MOST_SKIPPED)


def mark_shortcuts(moments: Ints) -> None:
    """Number the moments that open a game alike, and mark those that a later one can recall."""
    opens = moments[:, BEGINS] == NEW_GAME
    if opens.any():
        alike = pl.DataFrame({str(c): moments[opens, c] for c in (STAGE, HORIZON, SKIPPED)})
        moments[opens, OPENING] = distinct_rows(alike, alike.columns)[1]
    moments[:-1, REMEMBERED] = ~opens[1:] | (moments[1:, ANSWER] < 0)


def _stage(game: Game, row: Row, options: Options) -> Stage:
    """The game's stage, cut down to the options that a table says were on offer."""
    stage, full = game.stage(row), game.options(row)
    assert full is not None
    if full.labels == options.labels:
        return stage
    kept = [i if (i := full.index(label)) >= 0 else full.nearest(label) for label in options.labels]
    if min(kept) < 0:
        raise InputError(f"'{game.label}' has the options {full}, but the table lists {options}.")
    return replace(
        stage,
        own=stage.own[kept],
        other=None if stage.other is None else stage.other[kept],
        odds=None if stage.odds is None else stage.odds[kept],
    )


def _nearest(values: Floats, options: Options) -> Ints:
    order = np.argsort(options.values)
    midpoints = (options.values[order][1:] + options.values[order][:-1]) / 2
    return np.where(np.isnan(values), -1, order[np.searchsorted(midpoints, np.nan_to_num(values))])
