"""Fitting that keeps a pilot's effects: as shifts of minds, or as tilts of any proxy's answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, distinct_rows
from likeus.core.decisions import Decisions
from likeus.core.situations import Situations
from likeus.minds.effects.calibration import Target, calibrated, effects_of, moves_in
from likeus.minds.effects.effect import Effect, among, tilted
from likeus.minds.effects.replay import Measured, Replay
from likeus.minds.fitter import fit_mixture
from likeus.minds.mixture import Mixture

ANSWERS = 24_000
STEPS = 6
PILOT_ROWS = 3_000
"""With more, the data outweigh any prior, and a model shows their effects unaided."""
ANSWERS_PER_ROW = 20


def fit_with_effects(
    start: Mixture, decisions: Decisions, seed: int, effort: float, rough: bool
) -> Mixture:
    if not start.model.can_shift:
        return fit_mixture(start, decisions, seed, effort)
    # Repeated play is slow, and a twin that only predicts reads its effects from a person's past.
    replay = Replay.of(decisions, seed, ANSWERS // 6 if rough else ANSWERS, repeated=not rough)

    def simulate(mixture: Mixture, effects: tuple[Effect, ...]) -> Measured:
        return replay.run(partial(_minds, replace(mixture, effects=start.effects + effects)))

    small = decisions.weights.sum() <= PILOT_ROWS
    targets: list[Target] = []
    simulated = None
    for move, pilot, covariates in moves_in(replay, decisions.rulebook):
        if (level := small or bool(pilot.rows["repeated"].any())) or covariates:
            simulated = simulated or simulate(start, ())
            effect = Effect(move, tuple(covariates), slides=bool(pilot.rows["ascending"].all()))
            targets += filter(None, [_target(start, effect, pilot, simulated, level)])
    # Rough effects come first, or the gap between two arms would pass for spread within each.
    targets = calibrated(targets, partial(simulate, start), 2, level=False)
    shifted = replace(start, effects=start.effects + effects_of(targets))
    fitted = fit_mixture(shifted, decisions, seed, effort)
    targets = calibrated(targets, partial(simulate, fitted), 1 if rough else STEPS)
    return replace(fitted, effects=start.effects + effects_of(targets))


def tilts_for(
    predict: Callable[[Situations], Floats], decisions: Decisions, seed: int
) -> tuple[Effect, ...]:
    """For a pilot of tasks that have no minds: what gives conditions and traits their effects."""
    varied = pl.any_horizontal(pl.col("^(condition|trait_.*)$").n_unique().over("task") > 1)
    decisions = decisions.filter(varied & pl.col("weight").is_null().all().over("task"))
    if not 0 < len(decisions) <= PILOT_ROWS:
        return ()
    replay = Replay.of(decisions, seed, max(ANSWERS, ANSWERS_PER_ROW * len(decisions)))
    targets = []
    for move, pilot, covariates in moves_in(replay, decisions.rulebook):
        question = distinct_rows(pilot.rows, ["role", "item"])[1]
        expected = pilot.means(question)[question]
        spread = (pilot.values - expected).std(axis=0)
        effect = Effect(move, tuple(covariates), directions=np.diag(1 / (spread + 0.01)))
        if target := Target.of(effect, spread, pilot, expected, spread + np.inf):
            targets.append(target)

    def simulate(effects: tuple[Effect, ...]) -> Measured:
        def choose(situations: Situations) -> tuple[Floats, Ints]:
            chances = tilted(effects, situations, predict(situations))
            return chances, np.zeros(len(situations), dtype=np.int64)

        return replay.run(lambda keys: choose)

    return effects_of(calibrated(targets, simulate, STEPS // 2))


def _target(
    start: Mixture, effect: Effect, pilot: Measured, simulated: Measured, level: bool
) -> Target | None:
    own = simulated.where(among(simulated.rows, effect.move))
    pilot = pilot.where(np.isin(pilot.stratum, own.stratum))
    if not len(pilot.stratum):
        return None
    means, scores = own.means(own.stratum), start.scores[own.rows["mind"].to_numpy()]
    directions, gains = _directions(scores, own.values - means[own.stratum])
    # Likelihood sets the level of first moves, and may be left a standard error short of it.
    variance = own.rows["variances"].to_numpy().mean(axis=0) + own.values.var(axis=0)
    slack = np.sqrt(variance.clip(0) / pilot.weights.sum()) * (not pilot.rows["repeated"].any())
    effect = replace(effect, directions=directions)
    return Target.of(effect, gains, pilot, means[pilot.stratum], slack + (0 if level else np.inf))


def _minds(mixture: Mixture, keys: Keys) -> Callable[[Situations], tuple[Floats, Ints]]:
    actor, minds = mixture.actor(len(keys)), mixture.draw(keys)
    return lambda situations: (actor(situations, minds[situations.seats]), minds[situations.seats])


def _directions(scores: Floats, values: Floats) -> tuple[Floats, Floats]:
    """For each measure, the least unusual change of minds that raises it alone, and by how much."""
    scores = scores - scores.mean(axis=0)
    links = scores.T @ values / len(scores)
    precision = np.linalg.inv(scores.T @ scores / len(scores) + 0.01 * np.eye(scores.shape[1]))
    explained = links.T @ precision @ links
    ridge = 0.02 * np.trace(explained) + 1e-12
    directions = np.linalg.solve(explained + ridge * np.eye(len(explained)), links.T)
    directions /= np.sqrt(np.diag(directions @ precision @ directions.T))[:, None] + 1e-12
    return directions, np.diag(directions @ precision @ links)
