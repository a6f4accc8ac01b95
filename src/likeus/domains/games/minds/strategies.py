"""Strategies, and a stage of the game played by them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likeus.core.arrays import Bools, Floats
from likeus.domains.games.minds.playouts import Playouts, SlotDraw, fill
from likeus.domains.games.minds.prospects import grid_of, spaced
from likeus.domains.games.minds.views import InfoSet, options_in, views_in
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import DecisionPoint, Form, Stage
from likeus.domains.games.rules.stages import Chance


@dataclass(frozen=True)
class Strategy:
    """How a move is made at some views, as chances of evenly spaced places among its options."""

    views: Floats
    policies: Floats
    distances: Callable[[Floats, Floats], Floats]

    @classmethod
    def of(
        cls,
        infosets: list[InfoSet],
        policies: list[Floats],
        distances: Callable[[Floats, Floats], Floats],
    ) -> "Strategy":
        width = max(len(grid_of(infoset.options)) for infoset in infosets)
        places = [np.bincount(spaced(width, len(p)), p, minlength=width) for p in policies]
        views = np.array([infoset.view for infoset in infosets], dtype=np.float64)
        return cls(views, np.array(places), distances)

    def at(self, views: Floats) -> Floats:
        """For each view, a blend of the two nearest that were worked out."""
        gaps = self.distances(views, self.views)
        nearest = np.argpartition(gaps, 1, axis=1)[:, :2]
        shares = 1 / (np.take_along_axis(gaps, nearest, axis=1) + 1e-12)
        shares /= shares.sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("dn,dng->dg", shares, self.policies[nearest]))


@dataclass(frozen=True)
class Profile:
    """A strategy for every decision point, or else random play."""

    strategy: Callable[[DecisionPoint], Strategy] | None = None
    aims: bool = False
    """Whether anyone uses a move that is aimed at others."""
    together: bool = False
    """Whether those who move at once range from acting as one to acting apart."""


def play_stage(
    form: Form, playouts: Playouts, stage: Stage, profile: Profile, me: DecisionPoint, budget: int
) -> Playouts:
    """Fill a stage's empty slots, as the mover at `me` expects, in about `budget` rounds."""
    rounds = playouts.rounds
    free = np.isnan(rounds[:, stage.columns]) & form.due(rounds, stage)
    if isinstance(stage.rule, Chance):
        odds = form.odds(rounds, stage)
        if not stage.rule.known:
            odds = np.full((1, odds.shape[1]), 1 / odds.shape[1])
        which = np.broadcast_to(np.arange(len(odds))[:, None], free.shape)
        values = np.broadcast_to(stage.outcomes.values, odds.shape)
        draws = [SlotDraw(stage.first + np.arange(free.shape[1]), values, odds, which, free)]
        # Chance at the end is worth branching on, since nothing more is built on it.
        branched = fill(playouts, draws, 4 * budget) if stage is form.stages[-1] else None
        return branched if branched and branched.exact else fill(playouts, draws, budget)
    points = [point for point in form.points if point.stage is stage]
    if stage.aimed:
        # A player thinks only of what may be aimed at them.
        minded = (stage.targets == me.player) & profile.aims & (not me.stage.aimed)
        for point in points:
            idle = point.slots[~minded[point.slots]]
            nothing, columns = options_in(form, rounds[:1], point).values[0], stage.first + idle
            rounds[:, columns] = np.where(free[:, idle], nothing, rounds[:, columns])
        free &= minded
    moving = (point for point in points if free[:, point.slots].any())
    draws = [_moves(form, rounds, point, free, profile) for point in moving]
    return fill(playouts, draws, budget, profile.together)


def _moves(
    form: Form, rounds: Floats, point: DecisionPoint, free: Bools, profile: Profile
) -> SlotDraw:
    some = replace(point, slots=point.slots[free[:, point.slots].any(axis=0)])
    free, columns = free[:, some.slots], point.stage.first + some.slots
    sets, which = showing.offered(form, rounds, some, free)
    if profile.strategy is None:
        values, chances = np.zeros((2, len(sets), max(len(grid_of(each)) for each in sets)))
        for code, options in enumerate(sets):
            tried = options.values[grid_of(options)]
            values[code, : len(tried)], chances[code, : len(tried)] = tried, 1 / len(tried)
        return SlotDraw(columns, values, chances, which, free)
    strategy = profile.strategy(point)
    values = np.array([each.values[spaced(len(each), strategy.policies.shape[1])] for each in sets])
    if len(strategy.views) == 1:
        return SlotDraw(columns, values, strategy.policies.repeat(len(sets), axis=0), which, free)
    reached = free.any(axis=1)
    views = views_in(form, rounds[reached], point, some.slots)[free[reached]]
    firsts, kinds = showing.distinct(views)
    values = values[which[free][firsts]]
    which[free] = kinds
    return SlotDraw(columns, values, strategy.at(views[firsts]), which, free)
