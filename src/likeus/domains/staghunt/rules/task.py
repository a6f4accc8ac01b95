"""The grid Stag Hunt as a task."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from likeus.core.arrays import Ints, Keys, distinct_rows
from likeus.core.columns import complete
from likeus.core.errors import InputError
from likeus.core.options import Options, number_in
from likeus.core.seeding import keyed
from likeus.core.task import Row, State
from likeus.domains.staghunt.rules import scenes, wording
from likeus.domains.staghunt.rules.hunt import Hunt
from likeus.domains.staghunt.rules.page import HuntPage
from likeus.domains.staghunt.rules.world import (
    COLOURS,
    HARE,
    MOVES,
    SCRIPTS,
    STAG,
    STAY,
    Cells,
    Partner,
    legal_moves,
)


class GridStagHunt(Hunt):
    """Hunters walk a grid. A stag takes two of them at once, and a hare takes one.

    The preset "paper" follows Justus and Baber (2025), with rewards of our own choosing. The preset
    "crowd" is the game in the data set `stag-hunt-grid`. A parameter left empty is the preset's.
    """

    name: ClassVar[str] = "stag-hunt-grid"
    cues: ClassVar[tuple[str, ...]] = ("seen_row", "seen_col")
    unrecorded: ClassVar[tuple[str, ...]] = ("partner", "layout")

    preset: Literal["paper", "crowd"] = "paper"
    rounds: int | None = Field(None, ge=1, le=10_000)
    respawn: bool | None = None
    """Whether prey comes back elsewhere. If not, a hunter leaves the field with its catch."""
    must_move: bool | None = None
    """Whether blue may not stay."""
    stag_approach: float | None = Field(None, ge=0, le=1)
    """The chance that a stag steps toward the nearest hunter."""
    stag_roam: float | None = Field(None, ge=0, le=1)
    """The chance that a stag makes a random move instead."""
    hare_roam: float = Field(0, ge=0, le=1)
    sight: int | None = Field(None, ge=1, le=40)
    """How far a hunter sees, in rows plus columns. Walls hide nothing."""
    layout: str | None = None
    """The starting cells of hunters, stags and hares, such as "a1 e1 c3 ? b5"; ? is random."""
    partner: Partner | None = None
    """A script that plays every hunter but blue, who is then the only seat."""

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.rules.stag_approach + self.rules.stag_roam > 1:
            raise ValueError("stag_approach and stag_roam add up to more than 1")
        self.starting_cells()
        return self

    @property
    def seats(self) -> Sequence[str]:
        return COLOURS[: 1 if self.partner else self.hunters]

    def starting_cells(self) -> Cells:
        if self.layout is None and (self.size, self.hunters, self.walls) != (5, 2, ""):
            return self.cells_of("")
        return self.cells_of(self._filled_in()["layout"])

    def start(self, keys: Keys) -> State:
        from likeus.domains.staghunt.rules.physics import place

        keys, games = keys.copy(), len(keys)
        cells = np.empty((games, self.rules.pieces), dtype=np.int16)
        place(self.ground, self.starting_cells(), keys, np.arange(games), cells)
        return {
            "key": keys,
            "round": np.ones(games, dtype=np.int64),
            "cells": cells,
            "moves": np.full((games, self.hunters), STAY, dtype=np.int8),
            "caught": np.zeros((games, self.hunters), dtype=np.int8),
        }

    def turn(self, state: State) -> pl.DataFrame:
        seats = len(self.seats)
        moving = (state["cells"][:, :seats] >= 0) & (state["round"] <= self.rules.rounds)[:, None]
        games, hunters = np.nonzero(moving)
        seen = scenes.scenes_of(self.rules, self.ground, state["cells"][games], hunters)
        rows = {
            "seat": games * seats + hunters,
            "role": pl.Series(COLOURS).gather(hunters),
            "round": state["round"][games],
        }
        turn = pl.DataFrame(rows).hstack(scenes.as_columns(self.rules, self.ground, seen))
        return turn if self.partner else turn.with_columns(group=pl.lit("1"))

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame:
        """A hunter whose answer is missing stands still."""
        from likeus.domains.staghunt.rules.physics import advance
        from likeus.domains.staghunt.rules.scripts import follow

        rules, ground = self.rules, self.ground
        games, hunters = np.divmod(turn["seat"].to_numpy(), len(self.seats))
        live, game = np.unique(games, return_inverse=True)
        now = {name: values[live] for name, values in state.items()}
        before = scenes.scenes_of(rules, ground, now["cells"][game], hunters)
        offered = np.argsort(~legal_moves(rules, ground, before[:, 0], hunters), 1, kind="stable")
        now["moves"][:] = STAY
        now["moves"][game, hunters] = np.where(
            answers < 0, STAY, offered[np.arange(len(game)), answers]
        )
        for hunter in range(len(self.seats), self.hunters):
            script, keys = SCRIPTS.index(str(self.partner)), keyed(now["key"], "script", hunter)
            follow(rules, ground, script, hunter, now["cells"], keys, now["round"], now["moves"])
        rewards = np.empty(now["moves"].shape)
        arrays = (now[name] for name in ("key", "round", "moves", "cells", "caught"))
        advance(rules, ground, *arrays, rewards)
        for name, values in now.items():
            state[name][live] = values
        caught = now["caught"][game, hunters].astype(np.int64)
        other = np.where(before[:, 1] < 0, -1, now["moves"][game, (hunters == 0).astype(int)])
        return turn.select("seat").with_columns(
            outcome_payoff=rewards[game, hunters],
            outcome_stag=(caught & STAG) // STAG,
            outcome_hare=caught & HARE,
            outcome_other_move=Options(MOVES).at(other.astype(np.int64)),
        )

    def options(self, row: Row) -> Options:
        """The moves that no wall or edge blocks."""
        place = [number_in(str(row.get(cue))) for cue in self.cues]
        if any(number not in range(self.size) for number in place):
            raise InputError(
                f"seen_row and seen_col must be whole numbers from 0 to {self.size - 1}."
            )
        role = row.get("role") or COLOURS[0]
        if role not in COLOURS[: self.hunters]:
            raise InputError(
                f"the role '{role}' is not among {', '.join(COLOURS[: self.hunters])}."
            )
        return self.options_at(int(np.dot(np.array(place), [self.size, 1])), COLOURS.index(role))

    def options_at(self, cell: int, seat: int) -> Options:
        cells = np.array([cell], dtype=np.int16)
        return _options(tuple(legal_moves(self.rules, self.ground, cells, seat)[0]))

    def instructions(self, role: str | None) -> str:
        role = role or COLOURS[0]
        return f"{wording.rules_text(self.rules, role)} {wording.play_text(self.rules, role)}"

    def question(self, row: Row) -> str:
        role, number = row.get("role") or COLOURS[0], row.get("round") or 1
        return wording.move_question(self.rules, self.ground, self._scene(row), role, number)

    def recap(self, row: Row) -> str:
        return wording.move_recap(row)

    def lab_page(self) -> HuntPage:
        return HuntPage(self, self.rules.rounds)

    def particulars(self, row: Row) -> dict[str, Any]:
        """The rules as they are played, whether a preset or a parameter sets them."""
        filled = self._filled_in()
        named = {name: filled.get(name) for name in (*super().particulars(row), "layout")}
        return {name: value for name, value in named.items() if name != "preset"}

    def replay(self, rows: pl.DataFrame) -> Self | None:
        """Blue alone met a computer, and the game can be played again only if it was a script."""
        if self.partner or ("role" in rows.columns and (rows["role"] != COLOURS[0]).any()):
            return self
        met = rows["condition"].unique().to_list() if "condition" in rows.columns else []
        return (
            self.with_parameters({"partner": met[0]})
            if len(met) == 1 and met[0] in SCRIPTS
            else None
        )

    def conduct(self, rows: pl.DataFrame) -> pl.DataFrame:
        """How the partner behaved: its distances to prey, as shares of the size, and its rests."""
        seen, first_hare = self.scenes(rows), self.hunters + self.stags
        partner = seen[:, 1:2]
        steps = np.where((partner < 0) | (seen < 0), self.size, self.ground.steps[partner, seen])
        return pl.DataFrame(
            {
                "from_stag": steps[:, self.hunters : first_hare].min(axis=1) / self.size,
                "from_hare": steps[:, first_hare:].min(axis=1) / self.size,
                "stays": rows["outcome_other_move"].cast(pl.String).eq_missing("stay"),
            }
        )

    def pictures(self, rows: pl.DataFrame) -> list[tuple[str, dict[str, Any]]]:
        """Heat maps and paths of each source in a table, with their captions, for a report."""
        from likeus.domains.staghunt.rules.pictures import of_rows

        variant = distinct_rows(rows, self.parameter_columns())[1]
        rows = rows.filter(variant == np.bincount(variant).argmax())
        task, rows = self.variant(rows.row(0, named=True)), complete(rows)
        # Where people walk depends on their partner, and some partners cannot be simulated.
        everyone = pl.col("source").n_unique().over("condition") == rows["source"].n_unique()
        alike = rows.filter(everyone)
        return of_rows(task, rows if alike.is_empty() else alike)


@lru_cache
def _options(legal: tuple[bool, ...]) -> Options:
    return Options(tuple(move for move, allowed in zip(MOVES, legal, strict=True) if allowed))
