"""Looking ahead through a declared game, under a belief about how each other player moves."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.infosets import CASES, InfoSets
from likeus.domains.games.minds.paths import MOST_CELLS, find_paths
from likeus.domains.games.minds.prospects import Prospects, grid_of
from likeus.domains.games.minds.strategies import Profile, Strategy
from likeus.domains.games.minds.trials import try_options
from likeus.domains.games.minds.views import InfoSet
from likeus.domains.games.rules.form import DecisionPoint, Form

T = TypeVar("T")
MOST_ENDINGS, AIMED_PATHS = 65_000, 4


class Belief:
    """How every player is taken to move. This one has them move at random."""

    aims = False
    """Whether anyone uses a move that is aimed at others."""

    def policy(self, look: "Lookahead", infoset: InfoSet) -> Floats:
        return np.full(len(infoset.options), 1 / len(infoset.options))


RANDOM, _TOGETHER = Belief(), Belief()


class Lookahead:
    """What each option leads to under each belief, in one variant of a game.

    None of it depends on a mind, so it is worked out once and kept.
    """

    def __init__(self, form: Form) -> None:
        self.form, self.game, self.infosets = form, form.game, InfoSets(form)
        self.any_play = _TOGETHER if self.infosets.any_play.together else RANDOM
        self._cache: dict[Hashable, Any] = {}
        self.cases = lru_cache(maxsize=1)(self._cases)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = compute()
        found: T = self._cache[key]
        return found

    def forget(self, belief: Belief) -> None:
        for point in self.form.points:
            self._cache.pop(("strategy", point, belief), None)
            self._cache.pop(("paths", point, belief), None)

    def prospects(self, infoset: InfoSet, past: Belief, future: Belief) -> Prospects:
        """`past` is the belief about moves before this one and beside it."""
        if self.infosets.needs_no_belief(infoset):
            past = future = self.any_play
        elif infoset.point.stage is self.form.moving[-1]:
            future = past
        return _prospects(self, infoset, past, future)

    def _work_out(self, infoset: InfoSet, past: Belief, future: Belief) -> Prospects:
        point, tried = infoset.point, len(grid_of(infoset.options))
        budget = min(MOST_CELLS // self.form.width, MOST_ENDINGS, 1024 * tried)
        # A move that follows something seen has many information sets, and each gets less.
        budget = max(budget // (4 if infoset.view and point.stage.index else 1), 32 * tried)
        each, among = budget // tried, None
        most, if_exact = (AIMED_PATHS, 0) if point.stage.aimed else (min(each, 2 * CASES), each)
        if point.stage.index and past is not self.any_play:
            find = partial(find_paths, self.form, point, self._profile(past))
            among = self.cached(("paths", point, past), find)
        paths = self.infosets.paths(infoset, most, if_exact, among)
        profiles = self._profile(past), self._profile(future)
        return try_options(self.form, infoset, paths, profiles, budget)[0]

    def _cases(self, infoset: InfoSet, future: Belief) -> tuple[Prospects, Floats]:
        """Each option in the same few cases, which mean the same throughout a decision point."""
        count = 1 if infoset.point.stage.aimed else CASES
        paths = self.infosets.paths(infoset, count).evenly(count)
        profiles = self._profile(self.any_play), self._profile(future)
        return try_options(self.form, infoset, paths, profiles)

    def _profile(self, belief: Belief) -> Profile:
        def strategy(point: DecisionPoint) -> Strategy:
            return self.cached(("strategy", point, belief), lambda: self._strategy(belief, point))

        if belief in (RANDOM, _TOGETHER):
            return Profile(together=belief is _TOGETHER)
        return Profile(strategy, belief.aims)

    def _strategy(self, belief: Belief, point: DecisionPoint) -> Strategy:
        infosets = self.infosets.representatives(point)
        policies = [belief.policy(self, infoset) for infoset in infosets]
        return Strategy.of(infosets, policies, self.infosets.paths_to(point).gaps)


look_at = lru_cache(maxsize=64)(Lookahead)
# Prospects take megabytes, so all variants share one small cache, and reuse its memory.
_prospects = lru_cache(maxsize=12)(Lookahead._work_out)
