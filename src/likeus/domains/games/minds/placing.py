"""Where rows stand in their games: at which information set, and when."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, groups_of, numbers_in, rows_at
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.domains.games.minds.lookahead import Lookahead, look_at
from likeus.domains.games.minds.views import InfoSet
from likeus.domains.games.rules.form import DecisionPoint
from likeus.domains.games.rules.game import Game

NONE = -1


@dataclass(frozen=True)
class Placed:
    """Where and when rows stand. A row that is not from a game has the `infoset` -1."""

    infoset: Ints
    point: Ints
    """Equal for one decision point of one variant and condition, within which minds learn."""
    meeting: Ints
    """Equal for rounds with the same partners, and -1 among strangers."""
    time: Ints
    """Equal within one round of a game with several moves, and else -1."""
    round: Floats
    horizon: Floats

    def take(self, positions: Ints | Bools) -> "Placed":
        return Placed(*(getattr(self, field.name)[positions] for field in fields(self)))


class InfoSetIndex:
    """Numbers the information sets that rows stand at."""

    def __init__(self, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.listed: list[tuple[Lookahead, InfoSet]] = []
        self._numbers: dict[InfoSet, int] = {}
        self._points: dict[DecisionPoint, int] = {}
        self._looks: dict[Hashable, Lookahead] = {}

    def place(self, rows: pl.DataFrame, option_set: Ints, option_sets: list[Options]) -> Placed:
        infoset, point, time = np.full((3, rows.height), NONE)
        rounds, horizon = numbers_in(rows, "round", 1), np.zeros(rows.height)
        meeting = codes_of(rows, ["condition", "episode"])
        for look, members in self._variants(rows):
            infoset[members], point[members] = self._number(
                look, rows_at(rows, members), option_set[members], option_sets
            )
            horizon[members] = look.game.rounds_ahead(rounds[members])
            if len(look.form.moving) > 1:
                time[members] = meeting[members] + rounds[members].astype(np.int64).clip(0)
            if look.game.matching == "stranger":
                meeting[members] = NONE
        if (told := rows["condition"].is_not_null().to_numpy() & (point != NONE)).any():
            # Habit must not carry an answer into another condition, or it would undo the effect.
            point[told] += codes_of(rows, ["condition"])[told]
        return Placed(infoset, point, meeting, time, rounds, horizon)

    def number(self, look: Lookahead, infoset: InfoSet) -> int:
        number = self._numbers.setdefault(infoset, len(self.listed))
        self.listed += [(look, infoset)] * (number == len(self.listed))
        return number

    def _variants(self, rows: pl.DataFrame) -> Iterator[tuple[Lookahead, Ints]]:
        tasks, task_of_row = distinct_rows(rows, ["task"])
        for code, positions in groups_of(task_of_row):
            if not isinstance(task := self.rulebook.task(tasks["task"][code]), Game):
                continue
            own = rows_at(rows, positions)
            # Whether a cue is there at all may also tell the variant.
            keys = own.select(
                pl.repeat(True, pl.len()),
                *["condition"] * bool(self.rulebook.conditions),
                *(name for name in task.parameter_columns() if name in rows.columns),
                *(pl.col(cue).is_null() for cue in task.cues if cue in rows.columns),
            )
            for _, members in groups_of(distinct_rows(keys, keys.columns)[1]):
                game = self.rulebook.variant(own.row(int(members[0]), named=True))
                assert isinstance(game, Game)
                if (key := game.key) not in self._looks:
                    self._looks[key] = look_at(game.form)
                yield self._looks[key], positions[members]

    def _number(
        self, look: Lookahead, rows: pl.DataFrame, option_set: Ints, option_sets: list[Options]
    ) -> tuple[Ints, Ints]:
        names = [
            name for name in ("role", "item", *look.infosets.seen_columns) if name in rows.columns
        ]
        keys = rows[names].hstack([pl.Series("options", option_set)])
        kinds, kind_of_row = distinct_rows(keys, keys.columns)
        found = np.empty((kinds.height, 2), dtype=np.int64)
        for kind, row in enumerate(kinds.iter_rows(named=True)):
            infoset = look.infosets.of_row(row, option_sets[row["options"]])
            number = self.number(look, infoset)
            point = self._points.setdefault(infoset.point, len(self._points))
            found[kind] = number, NONE if infoset.point.stage.aimed else point
        return found[kind_of_row, 0], found[kind_of_row, 1]


def codes_of(rows: pl.DataFrame, names: list[str]) -> Ints:
    """Equal for equal values, in any table."""
    if rows.is_empty():
        return np.zeros(0, dtype=np.int64)
    return np.asarray(rows.select(names).hash_rows().to_numpy() >> np.uint64(2), dtype=np.int64)
