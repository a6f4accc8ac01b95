"""Moves aimed at one person: mostly none, and else against those who gained by doing less.

After Fehr and Gächter (2002), with the antisocial punishment of Herrmann, Thöni and Gächter (2008).
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.terms import Bias, trait


def _effect(moment: Moment) -> Floats:
    """What an aimed move does to its target, from -1 to 1."""
    change = moment.aimed * (moment.other - moment.other[0])
    return np.asarray(change / (np.abs(change).max() or 1))


def _harm(moment: Moment) -> Floats:
    return np.asarray(_effect(moment) < -1e-9, dtype=np.float64)


def _help(moment: Moment) -> Floats:
    return np.asarray(_effect(moment) > 1e-9, dtype=np.float64)


def _lead(moment: Moment) -> float:
    """How far the target stands above the player, for what the player has: -1 to 1."""
    gap, own = moment.other[0] - moment.own[0], abs(moment.own[0]) + abs(moment.other[0])
    return float(np.tanh(8 * gap / (own or 1)))


TERMS = (
    Bias(trait("severity", -2, 1.5, "loath to punish", "ready to punish"), _harm),
    Bias(trait("bounty", -1, 1.5, "loath to reward", "ready to reward"), _help),
    Bias(
        trait("retribution", 2, 1.5, "lenient to free riders", "hard on free riders"),
        lambda m: max(_lead(m), 0) * (_harm(m) - _help(m)),
    ),
    Bias(
        trait("spite", 0, 1, "kind to do-gooders", "hard on do-gooders"),
        lambda m: max(-_lead(m), 0) * (_harm(m) - _help(m)),
    ),
    Bias(
        trait("desert", 0.5, 1, "blind to desert", "one to give people their due"),
        lambda m: m.kindness * (_help(m) - _harm(m)),
    ),
    Bias(
        trait("restraint", 1, 1, "heavy-handed", "light-handed"),
        lambda m: -m.standing_out * np.sqrt(np.abs(_effect(m))),
    ),
    Bias(
        trait("diffusion", 0.5, 0.5, "one to act in any crowd", "one to leave it to others"),
        lambda m: -np.log(max(m.others, 1)) * (_harm(m) + _help(m)),
    ),
)
