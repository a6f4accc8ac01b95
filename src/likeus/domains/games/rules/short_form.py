"""The stages of a game that gives only `options` and perhaps `movers` and `sees`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.core.seeding import generator
from likeus.domains.games.rules.declaration import Declaration, mistake
from likeus.domains.games.rules.form import Form, Rounds
from likeus.domains.games.rules.mistakes import MOST_STAGES
from likeus.domains.games.rules.stages import Move, Play

TRIALS = 256


@dataclass(frozen=True)
class _ByRow:
    """A game's `options(row)`, as the function that a `Move` takes."""

    game: Declaration
    arguments: tuple[str, ...]

    def __call__(self, role: str | None, **seen: Any) -> Options:
        row = {"role": role} | {f"seen_{name}": value for name, value in seen.items()}
        options = self.game.options(row)
        if not isinstance(options, Options):
            raise mistake(
                self.game, "options must return Options.of([...]) or Options.span(low, high)."
            )
        return options


def play_of(form: Form, choices: Floats) -> Rounds:
    slots = [choices[:, stage.players] for stage in form.moving]
    return form.play(np.column_stack(slots))


def slots_of(form: Form, choices: Floats, turns_done: Ints) -> Floats:
    """Each player's one move, put in the slot of the turn in which it was made."""
    slots = form.blank(len(choices))
    for stage in form.moving:
        made = form.due(slots, stage) & (stage.index < turns_done)[:, None]
        slots[:, stage.columns] = np.where(made, choices[:, stage.players], np.nan)
    return slots


def at_once(game: Declaration) -> list[Move]:
    return [Move("choice", _ByRow(game, ("role",)))]


def in_turns(game: Declaration) -> list[Move]:
    """Random play shows who can move when."""
    random, stages = generator("short form"), list[Move]()
    choices = np.full((TRIALS, len(game.roles)), np.nan)
    for turn in range(MOST_STAGES):
        move = np.full(TRIALS, turn)
        moving = np.broadcast_to(game.movers(move, choices), choices.shape)
        if not moving.any():
            break
        if not np.isnan(choices[moving]).all():
            raise mistake(
                game,
                "a player moves twice, and `choices` holds one move for each. Declare `stages` "
                "instead (docs/games.md).",
            )
        shown = {k: np.broadcast_to(v, TRIALS) for k, v in game.sees(move, choices.copy()).items()}
        options = _ByRow(game, ("role", *shown))
        for trial, player in zip(*np.nonzero(moving), strict=True):
            seen = {k: None if v[trial] != v[trial] else v[trial].item() for k, v in shown.items()}
            choices[trial, player] = random.choice(options(game.roles[player], **seen).values)
        by = np.flatnonzero(moving.any(axis=0)).tolist()
        when, sees = _at(turn, game.movers), _at(turn, game.sees)
        stages.append(Move(f"move {turn + 1}", options, by=by, when=when, sees=sees))
    return stages


def _at(turn: int, method: Callable[[Ints, Floats], Any]) -> Callable[[Play], Any]:
    def call(play: Play) -> Any:
        assert isinstance(play, Rounds)
        before = play.slots.copy()
        before[:, play.form.stages[turn].first :] = np.nan
        return method(np.full(len(before), turn), play.form.play(before).choices())

    return call
