"""Finding the shifts with which stand-ins, playing freely, show a pilot's effects.

This is indirect inference. What was not expected in the pilot is regressed on its covariates, with
shrinkage. The shifts are then moved until the same regression on simulated play gives that result.
Likelihood alone would not do: given a person's past it sees little of an effect that builds up over
rounds, or through a partner.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likeus.core.arrays import Floats, distinct_rows
from likeus.core.rulebook import Rulebook
from likeus.minds.effects.covariates import Covariate, covariates_of, design
from likeus.minds.effects.effect import MOST_SHIFT, Effect, among
from likeus.minds.effects.replay import Measured, Replay
from likeus.stats.shrinkage import Clusters, Term, shrunk_fits

MOST_ITEMS = 4
"""A role with more items than this answers a list of alike questions, which shift together."""
LEAST_KEPT = 0.1
LEAST_GAIN = 0.005
"""Stand-ins who differ by less than this share of the scale cannot be shifted along it."""
CLOSE_ENOUGH = 0.015
"""In standard deviations of the answers."""
MOST_STEP = 1.5
Move = dict[str, str | None]


@dataclass(frozen=True, eq=False)
class Target:
    effect: Effect
    coefficients: Floats
    """What the regression on simulated play should give, by column and measure."""
    slack: Floats
    """How far from each coefficient is near enough."""
    metric: Floats
    """Turns a gap in coefficients into a mean square over the pilot's rows."""
    gains: Floats
    """How far each measure moves with a unit of shift."""
    spread: float

    @classmethod
    def of(
        cls, start: Effect, gains: Floats, pilot: Measured, expected: Floats, slack: Floats
    ) -> Self | None:
        """`start` gives the move, the candidate covariates and the directions.

        `slack` is that of each measure's level, and infinite where the level is not aimed at.
        Where minds are shifted anyway, there is none.
        """
        measures = (gains > LEAST_GAIN) & (np.ptp(pilot.values - expected, axis=0) > 0)
        if not measures.any():
            return None
        # Each further trait or seen value makes it likelier that one will seem to matter by chance.
        others = max(sum(c.column != "condition" for c in start.covariates), 1)
        terms = [Term(np.ones((len(expected), 1)))] + [
            Term(c.read(pilot.rows), 1 if c.column == "condition" else 1 / others)
            for c in start.covariates
        ]
        units = (distinct_rows(pilot.rows, [name])[1] for name in ("who", "cluster"))
        clusters, aimed, kept = Clusters(pilot.weights, *units), expected.copy(), []
        for measure in np.flatnonzero(measures):
            fits, shares = shrunk_fits((pilot.values - expected)[:, measure], terms, clusters)
            aimed[:, measure] += fits.sum(axis=0)
            kept.append(shares)
        of_each = np.max(kept, axis=0)[1:]
        pairs = zip(start.covariates, of_each, strict=True)
        covariates = tuple(c for c, share in pairs if share > LEAST_KEPT or c.column == "condition")
        if not covariates and np.isinf(slack).all():
            return None
        if covariates:
            slack = np.where(np.isinf(slack), slack, 0)
        columns = design(covariates, pilot.rows)
        slopes = np.zeros((columns.shape[1], len(gains)))
        effect = replace(start, covariates=covariates, slopes=slopes)
        return cls(
            effect,
            _regress(effect, replace(pilot, values=aimed)),
            np.where(measures, np.vstack([slack, slopes[1:]]), np.inf),
            columns.T * pilot.weights @ columns / pilot.weights.sum(),
            np.maximum(gains, LEAST_GAIN),
            float(pilot.values[:, measures].std(axis=0).mean()),
        )

    def gap(self, simulated: Measured, level: bool) -> Floats:
        found = _regress(self.effect, simulated.where(among(simulated.rows, self.effect.move)))
        gap: Floats = self.coefficients - found
        gap -= gap.clip(-self.slack, self.slack)
        gap[0] *= level
        return gap

    def size(self, gap: Floats, other: Floats | None = None) -> Floats:
        return np.asarray(
            np.einsum("cm,cd,dm->m", gap, self.metric, gap if other is None else other)
        )

    def stepped(self, gap: Floats, before: tuple[Floats, Floats] | None) -> Self:
        """One step of the secant method, given the slopes and the gap of the step before."""
        slopes, gains = self.effect.slopes, self.gains
        if before is not None:
            distance = self.size(moved := slopes - before[0])
            seen = self.size(moved, before[1] - gap) / (distance + 1e-12)
            gains = np.where(distance > 0.01, seen.clip(gains / 2, gains * 3), gains)
        step = gap / gains
        slopes = slopes + step / np.maximum(np.abs(self.size(step)) ** 0.5 / MOST_STEP, 1)
        slopes /= np.maximum(np.abs(self.size(slopes)) ** 0.5 / MOST_SHIFT, 1)
        return replace(self, effect=replace(self.effect, slopes=slopes), gains=gains)


def calibrated(
    targets: list[Target],
    simulate: Callable[[tuple[Effect, ...]], Measured],
    steps: int,
    level: bool = True,
) -> list[Target]:
    """Without `level`, only the effects are aimed at."""
    before: list[tuple[Floats, Floats] | None] = [None] * len(targets)
    for _ in range(steps * any(level or t.effect.covariates for t in targets)):
        simulated = simulate(effects_of(targets))
        pairs = [(target, target.gap(simulated, level)) for target in targets]
        if all(t.size(gap).max() <= (CLOSE_ENOUGH * t.spread) ** 2 for t, gap in pairs):
            break
        targets = [t.stepped(gap, was) for (t, gap), was in zip(pairs, before, strict=True)]
        before = [(target.effect.slopes, gap) for target, gap in pairs]
    return targets


def effects_of(targets: list[Target]) -> tuple[Effect, ...]:
    return tuple(target.effect for target in targets if target.effect.slopes.any())


def moves_in(replay: Replay, rules: Rulebook) -> Iterator[tuple[Move, Measured, list[Covariate]]]:
    """Each kind of move, with the pilot's answers and the covariates that vary among them."""
    for (task,), part in replay.pilot.rows.group_by("task", maintain_order=True):
        names = [name for name in ("role", "item") if name in replay.played[task]]
        names = [name for name in names if part[name].n_unique() <= MOST_ITEMS]
        for move in part.select("task", *names).unique(maintain_order=True).to_dicts():
            pilot = replay.pilot.where(among(replay.pilot.rows, move))
            yield move, pilot, covariates_of(pilot.rows, rules.task(task), replay.played[task])


def _regress(effect: Effect, answers: Measured) -> Floats:
    columns, root = design(effect.covariates, answers.rows), np.sqrt(answers.weights)[:, None]
    return np.asarray(np.linalg.lstsq(columns * root, answers.values * root, rcond=1e-6)[0])
