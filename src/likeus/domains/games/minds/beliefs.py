"""The kinds of player whom a mind may take the others to be. Each mind blends them its own way.

Levels of reasoning follow Stahl and Wilson (1995), and the level 0 that goes by what stands out
follows Wright and Leyton-Brown (2019). Nothing here is fitted.
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.infosets import CASES
from likeus.domains.games.minds.lookahead import RANDOM, Belief, Lookahead
from likeus.domains.games.minds.prospects import best_of, softmax
from likeus.domains.games.minds.strategies import Profile
from likeus.domains.games.minds.trials import finish
from likeus.domains.games.minds.views import InfoSet


class Salient(Belief):
    """Goes for the best case, the safest option, or what is best for both."""

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        seen = look.prospects(infoset, look.any_play, RANDOM)
        marks = (
            seen.highest(seen.own),
            seen.lowest(seen.own),
            seen.highest(seen.lesser),
            seen.highest(seen.own + seen.other),
        )
        policy = 0.5 * super().policy(look, infoset)
        for best in map(best_of, marks):
            policy += best / best.sum()
        return np.asarray(policy / policy.sum())


class Selfish(Belief):
    """Replies to the level below, and expects later movers to be as shrewd."""

    def __init__(self, below: Belief) -> None:
        self.below = below

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        seen = look.prospects(infoset, self.below, self)
        return _reply(seen.mean(seen.own), seen.stakes)


class Social(Belief):
    """Dislikes unequal shares, and returns kindness and harm."""

    aims = True

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        return look.cached((self, infoset), lambda: self._policy(look, infoset))

    def _policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        seen = look.prospects(infoset, SALIENT, self)
        care = 0.2 * kindness(look, infoset)
        utility = seen.mean(seen.own + care * seen.other - 0.6 * seen.behind - 0.45 * seen.ahead)
        policy = _reply(utility, seen.stakes)
        if infoset.point.stage.aimed:
            # About one of the others acts on a person, however many there are.
            policy /= look.form.players - 1
            policy[0] += 1 - policy.sum()
        return policy


class Replying(Belief):
    """How later moves might have gone, in hindsight."""

    aims = True

    def policy(self, look: Lookahead, infoset: InfoSet) -> Floats:
        social = SOCIAL.policy(look, infoset)
        return social if infoset.point.stage.aimed else 0.75 * social + 0.25 / len(social)


SALIENT, SOCIAL, REPLYING = Salient(), Social(), Replying()
LEVEL_1 = Selfish(RANDOM)
LEVEL_2 = Selfish(LEVEL_1)
BELIEFS = (RANDOM, SALIENT, LEVEL_1, LEVEL_2, SOCIAL)


def kindness(look: Lookahead, infoset: InfoSet) -> float:
    """How the others' latest move compares, for this player, with a random one: -1 to 1."""
    return look.cached(("kindness", infoset), lambda: _kindness(look, infoset))


def _kindness(look: Lookahead, infoset: InfoSet) -> float:
    point, form = infoset.point, look.form
    for stage in reversed([stage for stage in form.moving if stage.index < point.stage.index]):
        theirs = (
            stage.players == point.target if point.stage.aimed else stage.players != point.player
        )
        if theirs.any() and not stage.aimed and infoset.view:
            break
    else:
        return look.game.favour
    count = CASES // 6 if point.stage.aimed else CASES
    actual = look.infosets.paths(infoset, count).evenly(count)
    instead = actual.take(np.arange(count))
    instead.rounds[:, stage.first + np.flatnonzero(theirs)] = np.nan
    for later in form.stages[stage.index + 1 :]:
        instead.rounds[:, later.columns] = np.nan
    ends = (
        finish(form, rounds, start.index, point, (Profile(), Profile())).rounds
        for rounds, start in ((actual, point.stage), (instead, stage))
    )
    got, otherwise = (form.payoffs(rounds)[:, point.player] for rounds in ends)
    return float((got - otherwise).mean() / (np.abs(got - otherwise).mean() + 1e-12))


def _reply(utility: Floats, stakes: float) -> Floats:
    """Sharper where there are more options, lest the many poor ones outweigh the best."""
    sharpness = 3 + 1.5 * np.log(len(utility))
    return softmax(sharpness * utility / (0.5 * np.ptp(utility) + 0.2 * stakes))
