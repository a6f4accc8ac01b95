"""Random rounds of a declared game. They show what each mover sees, and serve to validate it."""

import copy
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.core.seeding import generator, pick
from likeus.core.task import Row
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import DecisionPoint, Form, Rounds, Stage
from likeus.domains.games.rules.mistakes import NO_MOVE
from likeus.domains.games.rules.stages import Chance

TRIALS = 211
"""A prime above any number of players, so that swapped axes show."""


class _Places(np.ndarray[Any, np.dtype[np.float64]]):
    """NumPy finds a number unequal to any text, and would let the mistake pass in silence."""

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str):
            raise TypeError(f"compare with the place of '{other}' among the options, from 0.")
        return np.asarray(self) == other

    def __ne__(self, other: object) -> Any:
        return ~(self == other)


class _WatchedRounds(Rounds):
    def __getitem__(self, name: str) -> Floats:
        return super().__getitem__(name).view(_Places)

    def by_player(self, stage: Stage) -> Floats:
        return super().by_player(stage).view(_Places)


class RandomPlay:
    def __init__(self, form: Form) -> None:
        self.form = copy.copy(form)
        self.form.reader = _WatchedRounds

    def shown(self, point: DecisionPoint) -> list[str]:
        """The names of what a mover sees."""
        blind = not (point.stage.index or callable(point.stage.move.sees))
        return ["target"] * point.stage.aimed + ([] if blind else list(self.views[point]))

    def point_of(self, row: Row) -> DecisionPoint:
        """Where role and item leave a doubt, what the row shows decides."""
        points = self.form.points_of(row)
        if len(points) == 1:
            return points[0]
        if points[0].stage.aimed and isinstance(target := row.get("seen_target"), int | float):
            role = self.form.roles[(int(target) - 1) % self.form.players]
            return next((s for s in points if self.form.roles[s.target] == role), points[0])
        return max(points, key=lambda point: self._resemblance(point, row))

    def _resemblance(self, point: DecisionPoint, row: Row) -> int:
        score = 0
        for name, values in self.views[point].items():
            value = row.get(f"seen_{name}")
            score += value in values
            score -= (value is None) != (set(values) == {None})
        return score

    @cached_property
    def views(self) -> dict[DecisionPoint, dict[str, dict[object, None]]]:
        """The values that each point was seen to show, with those of one same round first."""
        views = {}
        for point in self.form.points:
            stage, slot = point.stage, point.slots[:1]
            before = self.rounds.copy()
            for later in self.form.stages[stage.index :]:
                before[:, later.columns] = np.nan
            reached = ~np.isnan(self.rounds[:, point.column])
            shown = showing.seen(self.form, before[reached if reached.any() else [0]], stage, slot)
            views[point] = {k: dict.fromkeys(showing.column(k, seen)) for k, seen in shown.items()}
        return views

    @cached_property
    def rounds(self) -> Floats:
        """Some groups keep to their first options, and some to their last."""
        rounds, random = self.form.blank(TRIALS), generator("random play")
        for stage in self.form.stages:
            draws = random.random((TRIALS, len(stage.players)))
            draws[0], draws[1] = 0, 1 - 1e-9
            if isinstance(stage.rule, Chance):
                odds = self.form.odds(rounds, stage)
                drawn = np.column_stack([pick(odds, column) for column in draws.T])
                rounds[:, stage.columns] = stage.outcomes.values[drawn]
            else:
                rounds[:, stage.columns] = self._moves(rounds, stage, draws)
        if np.isnan(rounds[:, : self.form.moves]).all(axis=1).any():
            raise self.form.mistake(NO_MOVE)
        return rounds

    def _moves(self, rounds: Floats, stage: Stage, draws: Floats) -> Floats:
        moves, due = np.full(draws.shape, np.nan), self.form.due(rounds, stage)
        for point in (point for point in self.form.points if point.stage is stage):
            sets, which = showing.offered(self.form, rounds, point, due[:, point.slots])
            self._check_options(stage, sets)
            for code, options in enumerate(sets):
                chosen = options.values[(draws[:, point.slots] * len(options)).astype(np.int64)]
                here = due[:, point.slots] & (which == code)
                moves[:, point.slots] = np.where(here, chosen, moves[:, point.slots])
        return moves

    def _check_options(self, stage: Stage, sets: list[Options]) -> None:
        form, default = self.form, stage.move.default
        if not all(isinstance(options, Options) for options in sets):
            raise form.mistake(
                f"the options of '{stage.name}' must be Options.of([...]) or "
                "Options.span(low, high)."
            )
        if sets and default is not None and all(options.index(default) < 0 for options in sets):
            raise form.mistake(
                f"the default of '{stage.name}' is {default!r}, which is not among its options: "
                f"{sets[0]}."
            )
        if stage.aimed and any(options.values[0] for options in sets):
            raise form.mistake(f"'{stage.name}' is aimed at others, so its first option must be 0.")


random_play = lru_cache(maxsize=256)(RandomPlay)
