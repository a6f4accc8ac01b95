"""One moment of a game as a table of payoffs, which is all that a mind knows of the rules."""

from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options


@dataclass(frozen=True, eq=False)
class Stage:
    """`own[k, j]` is what the player gets from option k when j happens.

    Either j is another player's move, and `responses` names the moves, or j is chance, and
    `odds[k, j]` is its probability. A sure choice is chance with a single column.
    """

    own: Floats
    other: Floats | None = None
    """What the other player gets (each of them, in a group). None if one plays alone."""
    responses: Options | None = None
    odds: Floats | None = None
    others: int = 1
    """Several others face this same table. A single one faces it turned around."""
    mutual: bool = False
    """Everyone has the same moves, so a player can ask what it would pay if all did alike."""
    plan: bool = False
    """The option is a plan for several cases, each weighed for itself, so risk plays no part."""
    kindness: float = 0.0
    """How kind the move was that the player has just seen, from -1 to 1."""

    @classmethod
    def sure(cls, own: Floats, other: Floats, kindness: float = 0.0) -> "Stage":
        return cls(own[:, None], other[:, None], odds=np.ones((len(own), 1)), kindness=kindness)


def thin(count: int, most: int) -> Ints:
    """At most `most` evenly spaced indices out of `count`, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def thinned(options: Options, most: int) -> Options:
    if len(options) <= most:
        return options
    return Options.of(options.labels[i] for i in thin(len(options), most))
