"""The paths of play that lead to a decision point, and which of them agree with a view."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.domains.games.minds.playouts import Playouts
from likeus.domains.games.minds.strategies import Profile, play_stage
from likeus.domains.games.minds.views import distances, spreads, views_in
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import DecisionPoint, Form

MOST_CELLS, MOST_PATHS = 600_000, 4096
ENOUGH_MATCHES = 16


@dataclass(frozen=True, eq=False)
class GamePaths:
    """Playouts that reach a decision point, and what its mover sees after each."""

    playouts: Playouts
    views: Floats

    @cached_property
    def units(self) -> Floats:
        return spreads(self.views)

    @cached_property
    def copies(self) -> dict[int, int]:
        """The slot that a column of the view merely repeats, where there is one."""
        found = {}
        for column, seen in enumerate(self.views.T):
            same = (self.playouts.rounds == seen[:, None]).all(axis=0)
            if same.any() and np.ptp(seen) > 0:
                found[column] = int(same.argmax())
        return found

    def gaps(self, these: Floats, those: Floats) -> Floats:
        informative = np.asarray(np.isnan(self.views).any(axis=0))
        return distances(these, those, self.units, informative)

    def closest(self, view: Floats, ignored: list[int]) -> tuple["GamePaths", bool]:
        """The paths that give this view in all other columns, or else the few nearest."""
        views, view = self.views.copy(), view.copy()
        views[:, ignored], view[ignored] = 0, 0
        gaps = self.gaps(view[None], views)[0]
        found = bool(gaps.min() < 1e-9)
        kept = gaps <= (1e-9 if found else np.sort(gaps)[:ENOUGH_MATCHES].max())
        return (
            self if kept.all() else GamePaths(self.playouts.take(kept), self.views[kept])
        ), found

    def agreeing(self, view: Floats, copies: dict[int, int], limit: int) -> Playouts:
        """The paths that give this view, or else the nearest with the view written into them."""
        gaps = self.gaps(view[None], self.views)[0]
        kept: Ints = np.flatnonzero(gaps < 1e-9)
        if len(kept) < (1 if self.playouts.exact else min(limit, ENOUGH_MATCHES)):
            kept = np.sort(np.argsort(gaps, kind="stable")[:limit])
        paths = self.playouts.take(kept)
        for column, slot in copies.items():
            if not np.isnan(view[column]):
                paths.rounds[:, slot] = view[column]
        return paths.evenly(limit) if len(paths) > limit else paths

    def far_apart(self, limit: int) -> Ints:
        """At most so many of the distinct views, each as far as can be from those before it."""
        distinct = np.sort(showing.distinct(self.views)[0])
        if len(distinct) <= limit:
            return distinct
        views = self.views[distinct]
        chosen, nearest = [int(np.nansum(views / self.units, axis=1).argmin())], np.inf
        for _ in range(limit - 1):
            nearest = np.minimum(nearest, self.gaps(views[chosen[-1:]], views)[0])
            chosen.append(int(np.argmax(nearest)))
        return distinct[chosen]


def find_paths(
    form: Form, point: DecisionPoint, profile: Profile, limit: int = MOST_PATHS
) -> GamePaths | None:
    """None if no playout reaches the point."""
    playouts, budget = Playouts.of_one(form.blank(1)), min(limit, MOST_CELLS // form.width)
    for stage in form.stages[: point.stage.index]:
        playouts = play_stage(form, playouts, stage, profile, point, budget)
    playouts = playouts.take(form.due(playouts.rounds, point.stage)[:, point.slots[0]])
    if not len(playouts):
        return None
    return GamePaths(playouts, views_in(form, playouts.rounds, point, point.slots[:1])[:, 0])
