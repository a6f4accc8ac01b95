"""Levels of reasoning in a first simultaneous move (Nagel 1995; Stahl and Wilson 1995).

Level 0 picks at random, or asks for the most where that is paid for sure (Arad and Rubinstein
2012). Each level above gives the best reply to the one below.
"""

from contextlib import suppress

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.core.traits import LEAST_SEPARATION, Evidence, Trait, separation
from likeus.domains.games.minds.lookahead import RANDOM, Belief, Lookahead, look_at
from likeus.domains.games.minds.views import InfoSet
from likeus.domains.games.rules.game import Game
from likeus.domains.games.traits.choices import (
    Choices,
    best_options,
    lapsing,
    near,
    on_scale,
)
from likeus.domains.games.traits.preferences import divides

TYPES = ("level 0", "level 1", "level 2", "level 3", "level 4 or more")
DEEPEST, CROWD = 9, 100
CAREFUL = [(0.003, 0.002), (0.01, 0.002), (0.025, 0.002)]
ERRATIC = [(0.003, 0.1), (0.003, 0.3), (0.003, 0.6), (0.025, 0.3), (0.06, 0.1), (0.12, 0.1)]
"""The usual miss as a share of the scale, and the chance of a random answer."""


class _Zero(Belief):
    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        if on_scale(infoset) and look.form.players > 2 and not _paid_as_asked(look, infoset):
            # Players reply to a group's mean, which lies in the middle.
            return _centre(np.ones(len(infoset.options)))
        return self.plays(look, infoset)

    def plays(self, look: Lookahead, infoset: InfoSet) -> Floats:
        if _paid_as_asked(look, infoset):
            return best_options(infoset.options.values)
        return RANDOM.policy(look, infoset)


class _Level(Belief):
    def __init__(self, below: Belief) -> None:
        self.below = below

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        return look.cached((self, infoset), lambda: self._reply(look, infoset))

    def _reply(self, look: Lookahead, infoset: InfoSet) -> Floats:
        seen = look.prospects(infoset, self.below, self.below)
        best = best_options(seen.mean(seen.own) / seen.stakes)
        if not on_scale(infoset):
            return best
        if best.max() < 1 and 1 < getattr(look.game, "group_size", 0) < CROWD:
            # Of equal replies, the field takes that of a player who neglects their own influence.
            with suppress(InputError):
                assert isinstance(look.game, Game)
                crowd = look_at(look.game.with_parameters({"group_size": CROWD}).form)
                point = crowd.form.points[look.form.points.index(infoset.point)]
                if (
                    reply := self.policy(crowd, InfoSet(point, infoset.view, infoset.options))
                ) @ best:
                    return reply
        return _centre(best)


_ZERO = _Zero()
_LEVELS: list[Belief] = [_ZERO]
for _ in range(DEEPEST):
    _LEVELS.append(_Level(_LEVELS[-1]))


def levels(choices: Choices) -> Evidence | None:
    placed = choices.placed
    # After a round of the same game, people reply to what they saw.
    first = np.zeros(len(placed.infoset), dtype=np.bool_)
    first[np.unique(np.c_[choices.who, placed.point], axis=0, return_index=True)[1]] = True
    rows = choices.at(_takes_reasoning, first & (placed.round <= 1))
    if not len(rows):
        return None
    plays = {
        number: _plays(*choices.infosets[number]) for number in np.unique(placed.infoset[rows])
    }
    # Where replies come round again, the field names the lowest level that gives them.
    depths = np.sort(np.unique(np.hstack([*plays.values()]), axis=0, return_index=True)[1])
    miss, lapse = np.array(CAREFUL + ERRATIC).T

    def model(number: int) -> tuple[Floats, Floats]:
        infoset, best = choices.infosets[number][1], plays[number][depths]
        weights = near(best, infoset, miss) if on_scale(infoset) else best[:, None]
        chances = lapsing(weights, lapse[:, None])
        return chances.reshape(-1, len(infoset.options)), _apart(plays[number])[None]

    who, pattern, logs, shown = choices.weigh(rows, placed.infoset[rows], model, lapse < 0.1)
    present, level = np.unique(np.minimum(depths, 4).repeat(len(miss)), return_inverse=True)
    types = tuple(TYPES[k] for k in present)
    trait = Trait("level", 1.0 * present[level], types, level, shown[:, 0], margin=0)
    return Evidence(who, pattern, logs, 1 / np.bincount(level)[level], (trait,))


def _takes_reasoning(look: Lookahead, infoset: InfoSet) -> bool:
    """Whether all open the game at once, nobody merely divides a sum, and levels 1 to 3 differ."""
    form, stage = look.form, infoset.point.stage
    if len(form.moving) > 1 or len(stage.players) == 1 or stage.aimed or stage.index:
        return False
    if any(divides(look, look.infosets.representatives(point)[0]) for point in form.points):
        return False
    return bool(_apart(_plays(look, infoset, 3)) >= LEAST_SEPARATION)


def _plays(look: Lookahead, infoset: InfoSet, deepest: int = DEEPEST) -> Floats:
    """By level and option."""
    replies = (level.policy(look, infoset) for level in _LEVELS[1 : deepest + 1])
    return np.array([_ZERO.plays(look, infoset), *replies])


def _apart(plays: Floats) -> Floats:
    return np.asarray(separation(plays[2:4], plays[1]).max())


def _paid_as_asked(look: Lookahead, infoset: InfoSet) -> bool:
    if not on_scale(infoset):
        return False
    seen = look.prospects(infoset, look.any_play, look.any_play)
    return bool(np.isclose(seen.lowest(seen.own)[-1], infoset.options.values.max()))


def _centre(chances: Floats) -> Floats:
    places = np.flatnonzero(chances)
    return np.asarray(np.arange(len(chances)) == places[len(places) // 2], dtype=np.float64)
