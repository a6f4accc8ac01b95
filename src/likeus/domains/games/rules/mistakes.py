"""The limits of a game, and the mistakes that show in a declaration without playing it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.domains.games.rules.declaration import Declaration, mistake
from likeus.domains.games.rules.stages import Chance, Move, Stages

MOST_PLAYERS, MOST_STAGES, MOST_SLOTS = 100, 64, 2_000
STAGE_IS_GONE = (
    "`stage` and `Stage` are no longer used: stand-ins work everything out from the rules. "
    "Delete both."
)
NO_MOVE = "a round can end before anyone has moved. Every round needs at least one move."
_GONE = {
    "stage": STAGE_IS_GONE,
    "resolve": "`resolve` is no longer used. Declare `stages`, with a Chance for each draw.",
    "kept": "`kept` is no longer used. Declare `stages`, with a Move for each move.",
}
_RESERVED = ("payoff", "role", "target")
_PACKAGE = Path(__file__).parents[3]


@contextmanager
def naming_failures(game: Declaration) -> Iterator[None]:
    """An exception in a game's own code becomes one message, with the line that raised it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = (frame for frame in frames if _PACKAGE not in Path(frame.filename).parents)
        frame, cause = next(own, frames[-1]), f"{type(error).__name__}: {error}"
        if "truth value of an array" in cause:
            cause = "an array for a condition. Use np.where, & and | in place of if, and, or."
        raise mistake(game, f"{frame.name} failed at `{frame.line}` with {cause}") from error


def check_class(game: Declaration) -> None:
    for method, advice in _GONE.items():
        if callable(getattr(type(game), method, None)):
            raise mistake(game, advice)
    for name in ("roles", "stages", "favour", "talk"):
        if callable(getattr(type(game), name)):
            raise mistake(game, f"`{name}` needs @property on the line above it.")
    roles = game.roles
    if isinstance(roles, str) or not all(isinstance(role, str | None) for role in roles):
        raise mistake(game, '`roles` must list a name for each player, as in ("buyer", "seller").')


def check_declaration(game: Declaration, declared: Stages) -> None:
    if not (
        isinstance(declared, list | tuple)
        and all(isinstance(rule, Move | Chance) for rule in declared)
    ):
        raise mistake(game, "`stages` must return a list of Move(...) and Chance(...).")
    if not any(isinstance(rule, Move) for rule in declared):
        raise mistake(game, "`stages` needs at least one Move.")
    if not 1 <= len(game.roles) <= MOST_PLAYERS or len(declared) > MOST_STAGES:
        raise mistake(
            game,
            f"there are {len(game.roles):,} players and {len(declared):,} stages. The limits are "
            f"1 to {MOST_PLAYERS} players and {MOST_STAGES} stages.",
        )
    names = [rule.name for rule in declared]
    for place, rule in enumerate(declared):
        if not isinstance(rule.name, str) or not rule.name:
            raise mistake(game, f"stage {place + 1} needs a name, as its first argument.")
        if rule.name in _RESERVED:
            raise mistake(game, f"no stage may be named '{rule.name}', which likeus itself uses.")
        if names.count(rule.name) > 1:
            raise mistake(game, f"two stages are named '{rule.name}'.")
        if fault := _in_move(rule) if isinstance(rule, Move) else _in_chance(rule, place):
            raise mistake(game, f"'{rule.name}' {fault}")


def _in_move(move: Move) -> str | None:
    if move.when is not None and not callable(move.when):
        return 'needs a function for `when`, as in when=lambda play: play["entry"] == 1.'
    if not (move.sees is None or callable(move.sees) or isinstance(move.sees, list | tuple | str)):
        return "needs a list of stages for `sees`, or a function."
    return None


def _in_chance(chance: Chance, place: int) -> str | None:
    if chance.listed and (place or chance.private or chance.hidden):
        return "is listed, so it must be the first stage, and neither private nor hidden."
    if isinstance(chance.values, Options):
        return None
    if isinstance(chance.values, str) or not hasattr(chance.values, "__len__"):
        return "needs a list of values to draw from."
    try:
        Options.of(chance.values)
    except InputError as error:
        return f"cannot be drawn. {error}"
    return None
