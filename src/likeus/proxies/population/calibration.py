"""Finding the shifts with which minds, playing freely, show a pilot's effects.

This is indirect inference (Gourieroux, Monfort and Renault 1993). What the starting minds miss in
the pilot is regressed on its covariates, with shrinkage. The shifts are then moved until the same
regression on simulated play gives that result. Likelihood alone would not do: given a person's
past it sees little of an effect that builds up over rounds, or through a partner.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows
from likeus.core.decisions import Decisions
from likeus.proxies.population.covariates import Covariate, covariates_of, design
from likeus.proxies.population.effects import MOST_SHIFT, Effect, among
from likeus.proxies.population.mixture import Mixture
from likeus.proxies.population.replay import Answers, Replay
from likeus.stats.shrinkage import Clusters, Term, shrunk_fits

MOST_ITEMS = 4
"""A role with more items than this answers a list of alike questions, which shift together."""
LEAST_KEPT = 0.1
LEAST_REACH = 0.005
"""Minds that differ by less than this share of the scale cannot be shifted along it."""
CLOSE_ENOUGH = 0.015
"""In standard deviations of the answers."""


@dataclass(frozen=True, eq=False)
class _Target:
    effect: Effect
    coefficients: Floats
    """What the regression on simulated play should give."""
    free: Floats
    """1 for each coefficient that is aimed at."""
    metric: Floats
    """Turns a gap in coefficients into a mean square over the pilot's rows."""
    gains: Floats
    """How far each measure moves with a unit of shift."""
    spread: float

    def gap(self, simulated: Answers) -> Floats:
        found = _regress(self.effect, simulated.where(among(simulated.rows, self.effect.move)))
        return np.asarray((self.coefficients - found) * self.free[:, None])


@dataclass(eq=False)
class Calibration:
    replay: Replay
    targets: list[_Target]

    @classmethod
    def of(cls, start: Mixture, decisions: Decisions, seed: int, effort: float) -> Self:
        replay = Replay.of(decisions, seed, effort)
        pilot, wanted = replay.pilot, []
        for move in _moves(pilot.rows, replay.played):
            rows = pilot.rows.filter(among(pilot.rows, move))
            name = rows["task"][0]
            covariates = covariates_of(rows, decisions.rulebook.task(name), replay.played[name])
            if covariates or rows["repeated"].any():
                wanted.append((move, covariates))
        if not wanted:
            return cls(replay, [])
        simulated = replay.run(start)
        targets = (_target(start, pilot, simulated, *each) for each in wanted)
        return cls(replay, [target for target in targets if target is not None])

    def shifted(self, mixture: Mixture, earlier: tuple[Effect, ...], steps: int) -> Mixture:
        """The mixture with its `earlier` effects and these. Each call goes on from the last."""
        last: list[tuple[Floats, Floats]] = []
        for _ in range(steps if self.targets else 0):
            simulated = self.replay.run(self._with_effects(mixture, earlier))
            gaps = [target.gap(simulated) for target in self.targets]
            pairs = list(zip(self.targets, gaps, strict=True))
            if all(_size(gap, t).max() < (CLOSE_ENOUGH * t.spread) ** 2 for t, gap in pairs):
                break
            before = last or [None] * len(pairs)
            self.targets = [_step(t, gap, was) for (t, gap), was in zip(pairs, before, strict=True)]
            last = [(target.effect.slopes, gap) for target, gap in pairs]
        return self._with_effects(mixture, earlier)

    def _with_effects(self, mixture: Mixture, earlier: tuple[Effect, ...]) -> Mixture:
        return replace(mixture, effects=(*earlier, *(target.effect for target in self.targets)))


def _moves(rows: pl.DataFrame, played: dict[str, set[str]]) -> list[dict[str, str | None]]:
    moves = []
    for (task, _), part in rows.group_by("task", "role", maintain_order=True):
        names = [name for name in ("role", "item") if name in played[task]]
        names = [name for name in names if part[name].n_unique() <= MOST_ITEMS]
        kinds = part.select("task", *names).unique(maintain_order=True)
        moves += [move for move in kinds.to_dicts() if move not in moves]
    return moves


def _target(
    start: Mixture,
    pilot: Answers,
    simulated: Answers,
    move: dict[str, str | None],
    covariates: list[Covariate],
) -> _Target | None:
    simulated = simulated.where(among(simulated.rows, move))
    pilot = pilot.where(among(pilot.rows, move) & np.isin(pilot.stratum, simulated.stratum))
    if not len(pilot.stratum):
        return None
    expected = _means(simulated, pilot.stratum)
    directions, gains = _directions(start, simulated)
    measures = np.flatnonzero(gains > LEAST_REACH)
    if not len(measures):
        return None
    whole = design(covariates, pilot.rows)
    # Each further trait or seen value makes it likelier that one will seem to matter by chance.
    others = max(sum(c.column != "condition" for c in covariates), 1)
    terms = [Term(whole[:, :1])] + [
        Term(c.read(pilot.rows), 1 if c.column == "condition" else 1 / others) for c in covariates
    ]
    units = (distinct_rows(pilot.rows, [name])[1] for name in ("who", "cluster"))
    clusters = Clusters(pilot.weights, *units)
    fits = [shrunk_fits(gaps, terms, clusters) for gaps in (pilot.values - expected).T]
    aimed = expected + np.column_stack([fit.sum(axis=0) for fit, _ in fits])
    kept = np.max([shares[1:] for _, shares in fits], axis=0) > LEAST_KEPT
    covariates = [c for c, keep in zip(covariates, kept, strict=True) if keep]
    # Likelihood already gets the level of first moves right.
    level = bool(pilot.rows["repeated"].any())
    if not covariates and not level:
        return None
    columns = design(covariates, pilot.rows)
    slopes = np.zeros((columns.shape[1], len(gains)))
    effect = Effect(move, tuple(covariates), slopes, directions)
    return _Target(
        effect,
        _regress(effect, replace(pilot, values=aimed)),
        np.array([level, *[True] * (len(slopes) - 1)], dtype=np.float64),
        columns.T * pilot.weights @ columns / pilot.weights.sum(),
        np.where(gains > LEAST_REACH, gains, np.inf),
        float(pilot.values[:, measures].std(axis=0).mean()),
    )


def _means(simulated: Answers, strata: Ints) -> Floats:
    totals = [np.bincount(simulated.stratum, values) for values in simulated.values.T]
    return np.asarray(np.column_stack(totals)[strata] / np.bincount(simulated.stratum)[strata, None])


def _directions(start: Mixture, simulated: Answers) -> tuple[Floats, Floats]:
    """For each measure, the least unusual change of minds that raises it alone, and by how much."""
    scores = start.scores[simulated.minds] - start.scores[simulated.minds].mean(axis=0)
    values = simulated.values - _means(simulated, simulated.stratum)
    links = scores.T @ values / len(scores)
    covariance = scores.T @ scores / len(scores) + 0.01 * np.eye(scores.shape[1])
    explained = links.T @ np.linalg.solve(covariance, links)
    ridge = 0.05 * np.trace(explained) / len(explained) + 1e-12
    directions = np.linalg.solve(explained + ridge * np.eye(len(explained)), links.T)
    lengths = np.einsum("dp,pd->d", directions, np.linalg.solve(covariance, directions.T)) ** 0.5
    directions /= lengths[:, None] + 1e-12
    return directions, np.einsum("dp,pd->d", directions, np.linalg.solve(covariance, links))


def _regress(effect: Effect, answers: Answers) -> Floats:
    columns, root = design(effect.covariates, answers.rows), np.sqrt(answers.weights)[:, None]
    return np.asarray(np.linalg.lstsq(columns * root, answers.values * root, rcond=1e-6)[0])


def _size(gap: Floats, target: _Target, other: Floats | None = None) -> Floats:
    product = np.einsum("cm,cd,dm->m", gap, target.metric, gap if other is None else other)
    return np.asarray(product * np.isfinite(target.gains))


def _step(target: _Target, gap: Floats, before: tuple[Floats, Floats] | None) -> _Target:
    """One step of the secant method."""
    slopes, gains = target.effect.slopes, target.gains
    if before is not None:
        moved = slopes - before[0]
        distance = _size(moved, target)
        seen = _size(moved, target, before[1] - gap) / (distance + 1e-12)
        gains = np.where(distance > 0.01, seen.clip(gains / 2, gains * 3), gains)
    step = gap / gains
    step /= np.maximum(np.sqrt(_size(step, target)), 1)
    slopes = slopes + step
    slopes /= np.maximum(np.sqrt(_size(slopes, target)) / MOST_SHIFT, 1)
    return replace(target, effect=replace(target.effect, slopes=slopes), gains=gains)
