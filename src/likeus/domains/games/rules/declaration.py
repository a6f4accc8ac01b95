"""What a game's author writes, and the parameters that all games share."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.core.task import Task
from likeus.domains.games.rules.stages import Told

UNSTATED_HORIZON = 4.0
"""The rounds expected ahead by players who were not told, or where a table runs past the end."""


class Declaration(Task):
    """The part of `Game` that needs no layout of its stages, so that the layout can read it."""

    unrecorded: ClassVar[tuple[str, ...]] = ("episodes", "groups")
    bystanders: ClassVar[int] = 0
    """People who are paid and never move, so take no seat. Their payoffs come last."""
    integer_columns: ClassVar[tuple[str, ...]] = ()
    """The `seen_*` columns that a table holds as integers."""
    news: ClassVar[dict[str, str]] = {
        "seen_offer": "The offer was {}.",
        "outcome_other_choice": "The other player chose {}.",
        "outcome_others_mean": "The others chose {} on average.",
        "outcome_payoff": "You earned {} points.",
    }
    """Sentences for what a player has been told, where the column's name is not enough."""

    rounds: int = Field(1, ge=1, le=10_000)
    """Rounds in an episode, or those that are certain if `continuation` is set."""
    continuation: float = Field(0, ge=0, le=0.999)
    """The chance of a further round."""
    announced: bool = True
    """Whether players are told how long the game lasts."""
    episodes: int = Field(1, ge=1, le=10_000)
    """How many times the game is played. Partners are drawn anew for each."""
    matching: Literal["partner", "stranger"] = "partner"
    groups: int | None = Field(None, ge=1, le=1_000)
    """How many groups make a pool, within which partners are drawn."""

    @property
    def roles(self) -> Sequence[str | None]:
        """The role of each player in a group."""
        return (None,) * int(getattr(self, "group_size", 2))

    def payoffs(self, play: Any, /) -> Floats:
        """Each player's payoff for the round, as (groups, players)."""
        raise mistake(self, "the method `payoffs` is missing.")

    def rules(self, role: str | None) -> str:
        """One round's rules, as told to a player."""
        return super().instructions(role)

    def disclose(self, play: Any, /) -> Told:
        raise NotImplementedError

    def delays(self, play: Any, /) -> Floats | None:
        """The days until each group is paid, if that is not at once."""
        return None

    @property
    def favour(self) -> float:
        """What the other player did before the game began, from -1 (harm) to 1 (a favour)."""
        return 0.0

    @property
    def talk(self) -> bool:
        """Whether the players could talk to each other."""
        return False

    def movers(self, move: Ints, choices: Floats) -> Bools:
        """In the short form: who answers at each group's `move`, counted from 0."""
        return np.broadcast_to((move == 0)[:, None], choices.shape)

    def sees(self, move: Ints, choices: Floats) -> dict[str, Floats]:
        """In the short form: what each group's movers are shown; NaN where it does not apply."""
        return {}

    @property
    def short(self) -> bool:
        """Whether the game is written in the short form."""
        raise NotImplementedError

    @property
    def key(self) -> Hashable:
        """Equal for games with the same rules and parameters."""
        return type(self), repr(self.__dict__)

    def rounds_ahead(self, round_numbers: Floats) -> Floats:
        """How many more rounds a player can expect with the same partners."""
        if self.matching == "stranger":
            return np.zeros_like(round_numbers)
        if not self.announced:
            return np.full_like(round_numbers, UNSTATED_HORIZON)
        certain = np.maximum(self.rounds - round_numbers, 0)
        if not self.continuation:
            return np.where(round_numbers > self.rounds, UNSTATED_HORIZON, certain)
        return certain + self.continuation / (1 - self.continuation)


def mistake(game: Task, what: str) -> InputError:
    return InputError(f"In the game '{game.label}', {what}")
