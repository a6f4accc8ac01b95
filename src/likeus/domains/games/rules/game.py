"""A declared game as a task: its options, wording and play all follow from the declaration."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, numbers_in
from likeus.core.coded import overrides
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.task import Row, State
from likeus.domains.games.rules import short_form, showing, wording
from likeus.domains.games.rules.declaration import Declaration, mistake
from likeus.domains.games.rules.form import Form
from likeus.domains.games.rules.machine import Machine, machine_of
from likeus.domains.games.rules.mistakes import check_class, naming_failures
from likeus.domains.games.rules.page import GamePage
from likeus.domains.games.rules.random_play import RandomPlay, random_play
from likeus.domains.games.rules.stages import Stages, Told
from likeus.domains.games.rules.validation import validate

GROUPS_WHEN_MIXING = 5


class Game(Declaration):
    """Write `stages`, `payoffs` and `rules`. Fields are the game's parameters.

    In the short form, where each player moves once, write `options` in place of `stages`.
    `payoffs` is then given a (groups, players) array of the chosen numbers, or of the options'
    places where they are text.
    """

    mind_model = "games"

    @property
    def stages(self) -> Stages:
        """The moves and draws of one round, in order."""
        turns = type(self).movers is not Game.movers
        return short_form.in_turns(self) if turns else short_form.at_once(self)

    def disclose(self, play: Any, /) -> Told:
        """What players are told when a round ends, besides their payoffs."""
        return showing.moves_of_others(short_form.play_of(self.form, play) if self.short else play)

    @property
    def short(self) -> bool:
        return type(self).stages is Game.stages

    @property
    def form(self) -> Form:
        return _form(_Variant(self))

    @property
    def random_play(self) -> RandomPlay:
        return random_play(self.form)

    def options(self, row: Row) -> Options:
        if self.short:
            raise mistake(self, "`stages` is missing, or else the method `options`.")
        point = self.random_play.point_of(row)
        seen = {name: row.get(f"seen_{name}") for name in point.stage.cues}
        if lacking := [name for name, value in seen.items() if value is None]:
            raise InputError(f"this move of '{self.label}' needs the column seen_{lacking[0]}.")
        try:
            return point.stage.options(point.role, seen)
        except (TypeError, ValueError):
            told = ", ".join(f"seen_{name} = {value!r}" for name, value in seen.items())
            raise InputError(f"'{self.label}' has no options after {told}.") from None

    def played_columns(self) -> set[str]:
        points = self.form.points
        seen = {f"seen_{name}" for point in points for name in self.random_play.shown(point)}
        return seen | ({"item"} if any(point.item for point in points) else set())

    def cue_columns(self) -> tuple[str, ...]:
        needed = (f"seen_{name}" for stage in self.form.moving for name in stage.cues)
        return tuple(dict.fromkeys([*self.cues, *needed]))

    def fixed_options(self, role: str | None) -> dict[str | None, Options]:
        """By item, those of a role's options that rest on nothing seen, however rare the move."""
        points = (
            point for point in self.form.points if point.role == role and not point.stage.cues
        )
        return {point.item: point.stage.options(role, {}) for point in points}

    @property
    def seats(self) -> Sequence[str | None]:
        roles = self.form.roles
        mixing = len(roles) > 1 and (self.matching == "stranger" or self.episodes > 1)
        return roles * (self.groups or (GROUPS_WHEN_MIXING if mixing else 1))

    def validation_error(self) -> str | None:
        try:
            if (mistake := super().validation_error()) is None:
                validate(self.form)
                self._check_wording()
        except InputError as error:
            return str(error)
        return mistake

    def replay(self, rows: pl.DataFrame) -> Self | None:
        if "seen_partner" in rows.columns and rows["seen_partner"].is_not_null().any():
            return None
        spans = rows.group_by("person").agg(pl.col("episode").n_unique())
        played = {"episodes": int(np.median(spans["episode"].to_numpy()))}
        if not self.continuation:
            played["rounds"] = max(self.rounds, int(numbers_in(rows, "round", 1).max()))
        return self.with_parameters(played)

    def instructions(self, role: str | None) -> str:
        return " ".join(filter(None, (self.rules(role), wording.repetition(self))))

    def question(self, row: Row) -> str:
        return f"{wording.when(self, row)}{self.ask(row)}"

    def ask(self, row: Row) -> str:
        point = self.random_play.point_of(row)
        asked = point.stage.move.ask
        if asked is None:
            alone = self.short or len(self.form.moving) == 1
            asked = "What do you choose?" if alone else f"What do you choose ({point.stage.name})?"
        return wording.question(asked, row, self.random_play.shown(point))

    def recap(self, row: Row) -> str:
        point = self.random_play.point_of(row)
        return wording.recap(self, row, point, self.random_play.shown(point))

    def lab_page(self) -> GamePage:
        return GamePage(self.form)

    def start(self, keys: Keys) -> State:
        validate(form := self.form)
        return machine_of(form).start(keys)

    @property
    def coded(self) -> Machine | None:
        return None if overrides(self, Game) else machine_of(self.form)

    def turn(self, state: State) -> pl.DataFrame:
        return machine_of(self.form).turn(state).table().sort("seat")

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame:
        machine = machine_of(self.form)
        coded = machine.turn(state)
        answers = answers[turn["seat"].to_numpy().searchsorted(coded.seats)]
        told = machine.step(state, coded, answers)
        return told.table() if told else pl.DataFrame(schema={"seat": pl.Int64})

    def upgraded(self, state: State) -> State:
        """A saved state in today's layout. Version 0.1 kept one `choices` entry for each player."""
        if "choices" not in state:
            return state
        kept = {name: values for name, values in state.items() if name != "choices"}
        pools, groups, players = state["choices"].shape
        choices, done = state["choices"].reshape(-1, players), state["move"].repeat(groups)
        return kept | {"slots": self._slots_of(choices, done).reshape(pools, groups, -1)}

    def _slots_of(self, choices: Floats, turns_done: Ints) -> Floats:
        return short_form.slots_of(self.form, choices, turns_done)[:, : self.form.moves]

    def _check_wording(self) -> None:
        """A game with no `rules` can still be played by all but people and language models."""
        if type(self).rules is Game.rules:
            return
        with naming_failures(self):
            if not all(isinstance(self.rules(role), str) for role in set(self.roles)):
                raise mistake(self, "`rules` must return text.")


class Alone(Game):
    """A game with one player."""

    @property
    def roles(self) -> Sequence[None]:
        return (None,)


class _Variant:
    """A game as a key. Kept outside the game, a form's functions never travel to a worker."""

    def __init__(self, game: Game) -> None:
        self.game, self._key = game, game.key

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Variant) and self._key == other._key


@lru_cache(maxsize=256)
def _form(variant: _Variant) -> Form:
    game = variant.game
    with naming_failures(game):
        check_class(game)
        return Form(game, game.stages)
