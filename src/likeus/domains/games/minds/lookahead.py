"""Looking ahead through a declared game, under a belief about how each other player moves."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.domains.games.minds.infosets import CASES, InfoSets
from likeus.domains.games.minds.paths import MOST_CELLS, find_paths
from likeus.domains.games.minds.playouts import Playouts
from likeus.domains.games.minds.prospects import Prospects, grid_of, spaced
from likeus.domains.games.minds.strategies import Profile, Strategy, play_stage
from likeus.domains.games.minds.views import InfoSet, options_in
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
    """What each option leads to, in one variant of a game. None of it depends on a mind."""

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

    def finish(
        self, playouts: Playouts, start: int, me: DecisionPoint, *beliefs: Belief, budget: int = 0
    ) -> Playouts:
        """Play on from the stage `start`, with one belief up to `me` and one after."""
        for stage in self.form.stages[start:]:
            profile = self._profile(beliefs[stage.index > me.stage.index])
            playouts = play_stage(self.form, playouts, stage, profile, me, budget)
        return playouts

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
        return self._try_options(infoset, paths, past, future, budget)[0]

    def _cases(self, infoset: InfoSet, future: Belief) -> tuple[Prospects, Floats]:
        """Each option in the same few cases, which mean the same throughout a decision point."""
        count = 1 if infoset.point.stage.aimed else CASES
        paths = self.infosets.paths(infoset, count).evenly(count)
        return self._try_options(infoset, paths, self.any_play, future, 0)

    def _try_options(
        self, infoset: InfoSet, paths: Playouts, past: Belief, future: Belief, budget: int
    ) -> tuple[Prospects, Floats]:
        """Every option after every path, played to the end: what it pays, and the rounds."""
        point, grid = infoset.point, grid_of(infoset.options)
        rounds = np.tile(paths.rounds, (len(grid), 1))
        rounds[:, point.column] = self._moves(infoset, paths)[grid].repeat(len(paths))
        weights = np.tile(paths.weights / paths.weights.sum(), len(grid))
        begun = Playouts(rounds, weights, np.arange(len(grid)).repeat(len(paths)))
        ended = self.finish(begun, point.stage.index, point, past, future, budget=budget)
        paid, delay = self.form.payoffs(ended.rounds), self.form.delays(ended.rounds)
        others = paid[:, [point.target]] if point.stage.aimed else np.delete(paid, point.player, 1)
        weights = ended.weights / np.bincount(ended.options, ended.weights)[ended.options]
        prospects = Prospects(paid[:, point.player], others, delay, weights, ended.options, grid)
        return prospects, ended.rounds

    def _moves(self, infoset: InfoSet, paths: Playouts) -> Floats:
        """A table may state other options than the game's own."""
        own, stated = options_in(self.form, paths.rounds[:1], infoset.point), infoset.options
        if own.labels == stated.labels:
            return own.values
        if own.numeric and stated.numeric:
            return stated.values.clip(own.values.min(), own.values.max())
        places = [own.index(label) for label in stated.labels]
        if -1 in places:
            unknown = stated.labels[places.index(-1)]
            raise InputError(f"'{unknown}' is no option in '{self.game.label}', which has {own}.")
        return own.values[places]

    def _profile(self, belief: Belief) -> Profile:
        def strategy(point: DecisionPoint) -> Strategy:
            return self.cached(("strategy", point, belief), lambda: self._strategy(belief, point))

        if belief in (RANDOM, _TOGETHER):
            return Profile(together=belief is _TOGETHER)
        return Profile(strategy, belief.aims)

    def _strategy(self, belief: Belief, point: DecisionPoint) -> Strategy:
        infosets = self.infosets.representatives(point)
        width = max(len(grid_of(infoset.options)) for infoset in infosets)
        each = (belief.policy(self, infoset) for infoset in infosets)
        policies = [np.bincount(spaced(width, len(p)), p, minlength=width) for p in each]
        views = np.array([infoset.view for infoset in infosets], dtype=np.float64)
        return Strategy(views, np.array(policies), self.infosets.paths_to(point).gaps)


look_at = lru_cache(maxsize=64)(Lookahead)
# Prospects take megabytes, so all variants share one small cache, and reuse its memory.
_prospects = lru_cache(maxsize=12)(Lookahead._work_out)
