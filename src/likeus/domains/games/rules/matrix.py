"""Games of two players that are given as a table of payoffs."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, product
from string import ascii_uppercase
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.rules.cells import Names, table_of
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stages import Chance, Move, Play, Stages, Told, places_of
from likeus.domains.games.rules.wording import either

MOST_MOVES = 200
_CELLS = ("aa", "ab", "ba", "bb")


class Tabled(Game):
    moves: ClassVar[Options]
    news: ClassVar[dict[str, str]] = Game.news | {
        "outcome_own_move": "Your move was carried out as {}."
    }
    error: float = Field(0, ge=0, le=0.5)
    """The chance that a move is switched to the other one before it takes effect."""

    def table(self) -> Floats:
        """Payoffs by first player's move, second player's move, and player."""
        raise NotImplementedError

    def moves_of(self, role: str | None) -> Options:
        return self.moves

    @property
    def stages(self) -> Stages:
        switch = Chance("switched", [0, 1], [1 - self.error, self.error], private=True)
        return [Move("choice", self.moves_of), *[switch] * bool(self.error)]

    def payoffs(self, play: Play) -> Floats:
        first, second = self._carried_out(play).T
        return np.asarray(self.table()[first, second])

    def disclose(self, play: Play) -> Told:
        if not self.error:
            return super().disclose(play)
        labels = np.array([self.moves_of(role).labels for role in self.roles])
        moves = labels[np.arange(2), self._carried_out(play)]
        return {"other_choice": moves[:, ::-1], "own_move": moves}

    def rules(self, role: str | None) -> str:
        me = self.roles.index(role) if role in self.roles else 0
        table = self.table() if me == 0 else self.table().transpose(1, 0, 2)[:, :, ::-1]
        mine, theirs = (self.moves_of(self.roles[player]).labels for player in (me, 1 - me))
        lines = [f"You and another player each choose {either(mine)}, at the same time."]
        if mine != theirs:
            lines = [f"You choose {either(mine)}, while another player chooses {either(theirs)}."]
        lines += [
            f"If you choose {mine[i]} and they choose {theirs[j]}, you get "
            f"{table[i, j, 0]:g} points and they get {table[i, j, 1]:g}."
            for i, j in np.ndindex(table.shape[:2])
        ]
        if self.error:
            lines.append(
                f"Each choice has a {100 * self.error:g}% chance of being switched to the other "
                "one, and players see only the switched choice."
            )
        return " ".join(lines)

    def _carried_out(self, play: Play) -> Ints:
        chosen = zip(self.roles, play["choice"].T, strict=True)
        moves = np.column_stack([places_of(made, self.moves_of(role)) for role, made in chosen])
        return moves ^ play["switched"].astype(np.int64) if self.error else moves


def _symmetric(own: list[list[float]]) -> Floats:
    return np.stack([own, np.transpose(own)], axis=2).astype(np.float64)


class PrisonersDilemma(Tabled):
    """Defecting pays more whatever the other does, yet both gain if both cooperate."""

    name = "prisoners-dilemma"
    moves = Options(
        ("cooperate", "defect"),
        aliases=(("c", "cooperate"), ("coop", "cooperate"), ("d", "defect")),
    )
    reward: float = 3
    sucker: float = 0
    temptation: float = 5
    punishment: float = 1

    def table(self) -> Floats:
        return _symmetric([[self.reward, self.sucker], [self.temptation, self.punishment]])


class StagHunt(Tabled):
    """The stag pays best but takes two; the hare is safe."""

    name = "stag-hunt"
    moves = Options(("stag", "hare"))
    stag: float = 5
    stag_alone: float = 0
    hare: float = 3
    hare_alone: float = 3

    def table(self) -> Floats:
        return _symmetric([[self.stag, self.stag_alone], [self.hare_alone, self.hare]])


class BattleOfTheSexes(Tabled):
    """Both want to meet. The row player would rather meet at A, the column player at B."""

    name = "battle-of-the-sexes"
    moves = Options(("A", "B"))
    favourite: float = 10
    compromise: float = 7
    apart: float = 0

    @property
    def roles(self) -> Sequence[str]:
        return ("row", "column")

    def table(self) -> Floats:
        apart = [self.apart, self.apart]
        at_a, at_b = [self.favourite, self.compromise], [self.compromise, self.favourite]
        return np.array([[at_a, apart], [apart, at_b]], dtype=np.float64)


class Matrix(Tabled):
    """Any table. `row` and `column` pay each player, by row's move and then column's.

    A table records a 2x2 game as eight numbers, such as `row_ab`, and any other as JSON.
    """

    name = "matrix"
    moves = Options(("A", "B"))
    row: str | None = None
    column: str | None = None
    row_moves: Names | None = None
    """By default the moves are A, B and so on."""
    column_moves: Names | None = None
    row_aa: float = 1
    row_ab: float = 0
    row_ba: float = 0
    row_bb: float = 1
    column_aa: float = 1
    column_ab: float = 0
    column_ba: float = 0
    column_bb: float = 1

    @model_validator(mode="before")
    @classmethod
    def _spread(cls, values: dict[str, Any]) -> dict[str, Any]:
        spread = dict(values)
        given = {
            p: _cells(p, spread.pop(p)) for p in ("row", "column") if spread.get(p) is not None
        }
        shapes = {cells.shape for cells in given.values()}
        if shapes <= {(2, 2)}:
            for player, cells in given.items():
                spread |= {f"{player}_{c}": v for c, v in zip(_CELLS, cells.flat, strict=True)}
            return spread
        if len(given) < 2 or len(shapes) > 1:
            raise ValueError("'row' and 'column' must have the same shape")
        if spread.get("error"):
            raise ValueError("'error' switches between two moves, so it needs a 2x2 game")
        return spread | {player: json.dumps(cells.tolist()) for player, cells in given.items()}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for role, count in zip(self.roles, self.table().shape, strict=False):
            if len(named := self.moves_of(role)) != count:
                raise ValueError(f"'{role}_moves' has {len(named)} names for {count} {role}s")
        return self

    @property
    def roles(self) -> Sequence[str]:
        return ("row", "column")

    def table(self) -> Floats:
        if self.row and self.column:
            return _table(self.row, self.column)
        row = [[self.row_aa, self.row_ab], [self.row_ba, self.row_bb]]
        column = [[self.column_aa, self.column_ab], [self.column_ba, self.column_bb]]
        return np.stack([row, column], axis=2).astype(np.float64)

    def moves_of(self, role: str | None) -> Options:
        if names := self.column_moves if role == "column" else self.row_moves:
            return Options.of(json.loads(names))
        return Options(letters(self.table().shape[role == "column"]))

    def particulars(self, row: Row) -> dict[str, Any]:
        """The table's shape, and how low its payoffs reach. Their unit does not matter."""
        table, named = self.table(), super().particulars(row)
        shape = {
            "rows": table.shape[0],
            "columns": table.shape[1],
            "largest loss": float(max(-table.min(), 0) / (np.abs(table).max() or 1)),
        }
        return {k: v for k, v in named.items() if not k.startswith(("row", "column"))} | shape


def letters(count: int) -> tuple[str, ...]:
    return tuple(map("".join, islice(product(["", *ascii_uppercase], ascii_uppercase), count)))


@lru_cache(maxsize=64)
def _table(row: str, column: str) -> Floats:
    return np.stack([json.loads(row), json.loads(column)], axis=2)


def _cells(player: str, given: Any) -> Floats:
    if (cells := table_of(given)) is None:
        raise ValueError(f"'{player}' must look like [[3, 0], [5, 1]], with rows of equal length")
    if max(cells.shape) > MOST_MOVES:
        raise ValueError(f"a player has {max(cells.shape):,} moves, and the limit is {MOST_MOVES}")
    return cells
