"""A game's information sets, and what can be said of each without a belief about anyone."""

from functools import cache, cached_property

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.minds.paths import MOST_CELLS, MOST_PATHS, GamePaths, find_paths
from likeus.domains.games.minds.playouts import Playouts
from likeus.domains.games.minds.strategies import Profile
from likeus.domains.games.minds.views import TEXT, InfoSet, number_for, options_in, seen_names
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import DecisionPoint, Form
from likeus.domains.games.rules.random_play import random_play
from likeus.domains.games.rules.stages import Chance

MOST_REPRESENTATIVES, AIMED_REPRESENTATIVES = 41, 16
"""Aimed moves are many, and each gets less thought."""
CASES = 120
"""Divisible by 2 to 6, so that few moves get equal shares."""


class InfoSets:
    def __init__(self, form: Form) -> None:
        self.form = form
        self.any_play = Profile(together=form.players > 2)
        """Covers all that may happen. Many players who move at random never agree."""
        self.paths_to, self.representatives = cache(self._paths_to), cache(self._representatives)
        self.decisive, self.follows_signal = cache(self._decisive), cache(self._follows_signal)
        self._steps = cache(self._rounding_steps)

    @cached_property
    def seen_columns(self) -> list[str]:
        """Those that tell one information set from another."""
        names = [name for point in self.form.points for name in seen_names(self.form, point)]
        names += ["target"] * (len(set(self.form.roles)) > 1)
        return [f"seen_{name}" for name in dict.fromkeys(names)]

    def of_row(self, row: Row, options: Options) -> InfoSet:
        point = random_play(self.form).point_of(row)
        view = [number_for(row.get(f"seen_{name}")) for name in seen_names(self.form, point)]
        for column, steps in self._steps(point).items() if view and point.stage.aimed else ():
            if not np.isnan(view[column]):
                view[column] = float(steps[np.abs(steps - view[column]).argmin()])
        return InfoSet.of(point, view, options)

    def private_value(self, infoset: InfoSet) -> float | None:
        """The first number that chance drew for this player alone."""
        seen = dict(zip(seen_names(self.form, infoset.point), infoset.view, strict=True))
        rules = (stage.rule for stage in self.form.stages)
        drawn = (seen.get(r.name) for r in rules if isinstance(r, Chance) and r.private)
        return next((value for value in drawn if value is not None and value < TEXT), None)

    def needs_no_belief(self, infoset: InfoSet) -> bool:
        return self.decisive(infoset) and not self.follows_signal(infoset)

    def paths(
        self, infoset: InfoSet, most: int, if_exact: int = 0, among: GamePaths | None = None
    ) -> Playouts:
        """At most `most` paths that fit, or up to `if_exact` if those are all of them."""
        if not infoset.point.stage.index:
            return Playouts.of_one(self.form.blank(1))
        every, view = self.paths_to(infoset.point), np.array(infoset.view, dtype=np.float64)
        paths = among or every
        if not infoset.point.stage.aimed:
            # A total or a count cannot be written into a path, so it has to be found in one.
            paths, found = paths.closest(view, list(every.copies))
            if not found:
                paths, _ = every.closest(view, list(every.copies))
        return paths.agreeing(view, every.copies, max(most, if_exact * paths.playouts.exact))

    def _paths_to(self, point: DecisionPoint) -> GamePaths:
        for most in (MOST_PATHS, MOST_CELLS):
            if paths := find_paths(self.form, point, self.any_play, most):
                return paths
        raise self.form.mistake(
            f"'{point.stage.name}' is reached too seldom for minds to imagine it. Give the "
            "moves before it fewer options."
        )

    def _representatives(self, point: DecisionPoint) -> list[InfoSet]:
        """The information sets at which other players' moves are worked out."""
        paths = self.paths_to(point)
        most = AIMED_REPRESENTATIVES if point.stage.aimed else MOST_REPRESENTATIVES
        views, rounds = paths.views, paths.playouts.rounds
        return [
            InfoSet.of(point, views[i].tolist(), options_in(self.form, rounds[i : i + 1], point))
            for i in paths.far_apart(most)
        ]

    def _decisive(self, infoset: InfoSet) -> bool:
        """Whether no move that the player does not know bears on this one."""
        stage = infoset.point.stage
        if stage.aimed or len(stage.players) > 1 or stage is not self.form.moving[-1]:
            return stage.aimed
        moves = self.paths(infoset, CASES).rounds[:, : self.form.moves]
        return len(showing.distinct(moves)[0]) == 1

    def _follows_signal(self, infoset: InfoSet) -> bool:
        """Whether earlier moves may say something of a draw that the player has not seen."""
        if infoset.point.stage.aimed or infoset.point.stage is self.form.moving[0]:
            return False
        drawn = self.paths(infoset, CASES, MOST_PATHS).rounds[:, self.form.moves :]
        return len(showing.distinct(drawn)[0]) > 1

    def _rounding_steps(self, point: DecisionPoint) -> dict[int, Floats]:
        """For what an aimed move sees, or each of its rows would be an information set."""
        paths, names, found = self.paths_to(point), seen_names(self.form, point), {}
        for column, seen in enumerate(paths.views.T):
            count = 11 if column in paths.copies else 3
            many = len(np.unique(seen)) > count and np.nanmax(seen) < TEXT
            if many and names[column] not in point.stage.cues:
                found[column] = np.linspace(np.nanmin(seen), np.nanmax(seen), count)
        return found
