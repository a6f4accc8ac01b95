"""From cues to moves, for many minds at once. `acting` does the same for one.

A mind picks a goal in proportion to its appeal, with a bonus for the goal that it already had,
then a move in the same way, and now and then lapses into any move. The goal is never seen, so
what is carried from move to move is the probability of each goal: the mind's `intent`.

Minds are held by parameter and then by mind, so that the innermost loops run across minds.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.minds import Parameter
from likeus.domains.staghunt.minds.cues import (
    ABSENT,
    COURSE_WEIGHTS,
    GOAL_WEIGHTS,
    HABIT_WEIGHTS,
    KEPT_STAG,
    Cues,
)
from likeus.domains.staghunt.minds.perception import Singles
from likeus.domains.staghunt.rules.physics import inlined, kernel, routine
from likeus.domains.staghunt.rules.world import MOVES

PARAMETERS = (
    *GOAL_WEIGHTS,
    *COURSE_WEIGHTS,
    *HABIT_WEIGHTS,
    Parameter("stag_commitment", 1.5, 1, "log", ("gives up on a stag", "sticks to a stag")),
    Parameter("hare_commitment", 1.5, 1, "log", ("gives up on a hare", "sticks to a hare")),
    Parameter("lapse", -4, 1.5, "logit", ("attentive", "often moves at random")),
)
N_GOAL_WEIGHTS, N_COURSE_WEIGHTS = len(GOAL_WEIGHTS), len(COURSE_WEIGHTS)
N_HABIT_WEIGHTS, N_MOVES = len(HABIT_WEIGHTS), len(MOVES)
FIRST_HABIT = N_GOAL_WEIGHTS + N_COURSE_WEIGHTS
COMMITMENT = FIRST_HABIT + N_HABIT_WEIGHTS
LAPSE = COMMITMENT + 2
ONE = np.float32(1)
LEAST_INTENT = np.float32(1e-9)
"""The floor keeps float32 out of its subnormal range, where it is many times slower."""


class Workspace(NamedTuple):
    """Scratch arrays. The last axis has one place for each mind that thinks at once."""

    intent: Singles
    """By goal, as the last move left it."""
    aim: Singles
    """By goal, for the coming move."""
    appeal: Singles
    habit: Singles
    pull: Singles
    """By goal and move."""
    chance: Singles
    """By move."""
    sums: Singles

    @classmethod
    def of(cls, goals: int, minds: int) -> Self:
        shapes = [(goals,)] * 3 + [(N_MOVES,), (goals, N_MOVES), (N_MOVES,), (2,)]
        return cls(*(np.zeros((*shape, minds), dtype=np.float32) for shape in shapes))


@inlined
def quick_exp(x: np.float32) -> np.float32:
    """Within 0.01% for usual values. Unlike the library's, it compiles to vector instructions."""
    y = min(max(x, np.float32(-25)), np.float32(25)) * np.float32(1 / 64)
    y = ONE + y * (ONE + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))))
    for _ in range(6):
        y *= y
    return y


@inlined
def _add(total: Singles, cue: float, weights: Singles, count: int) -> None:
    if cue != 0:
        for m in range(count):
            total[m] += np.float32(cue) * weights[m]


@inlined
def _fill(values: Singles, value: float, count: int) -> None:
    for m in range(count):
        values[m] = value


@inlined
def _choose_goal(cues: Cues, row: int, minds: Singles, count: int, work: Workspace) -> None:
    total, free = work.sums[0], work.sums[1]
    _fill(total, 0, count)
    _fill(free, 0, count)
    for goal in range(cues.status.shape[1]):
        appeal, present = work.appeal[goal], np.float32(cues.status[row, goal] != ABSENT)
        _fill(appeal, cues.worth[row, goal], count)
        for k in range(N_GOAL_WEIGHTS):
            _add(appeal, cues.goal[row, goal, k], minds[k], count)
        for m in range(count):
            appeal[m] = present * quick_exp(appeal[m])
            total[m] += appeal[m]
    for goal in range(cues.status.shape[1]):
        kept = cues.status[row, goal] - KEPT_STAG
        commitment, applies = minds[COMMITMENT + max(kept, 0)], np.float32(kept >= 0)
        intent, aim, appeal = work.intent[goal], work.aim[goal], work.appeal[goal]
        for m in range(count):
            aim[m] = applies * commitment[m] * appeal[m]
        for m in range(count):
            share = intent[m] / (total[m] + aim[m])
            free[m] += share
            aim[m] *= share
    for goal in range(cues.status.shape[1]):
        aim, appeal = work.aim[goal], work.appeal[goal]
        for m in range(count):
            aim[m] += free[m] * appeal[m]


@inlined
def _choose_move(
    cues: Cues, row: int, goal: int, minds: Singles, count: int, work: Workspace, moves: int
) -> None:
    """Leave in `pull` the joint probability of the goal and each move, and add it to `chance`."""
    total, lapse, aim = work.sums[0], minds[LAPSE], work.aim[goal]
    _fill(total, 0, count)
    for move in range(N_MOVES):
        if not cues.legal[row, move]:
            continue
        pull, habit = work.pull[goal, move], work.habit[move]
        for m in range(count):
            pull[m] = habit[m]
        for k in range(N_COURSE_WEIGHTS):
            _add(pull, cues.course[row, goal, move, k], minds[N_GOAL_WEIGHTS + k], count)
        for m in range(count):
            pull[m] = quick_exp(pull[m])
            total[m] += pull[m]
    slip, evenly = work.sums[1], ONE / np.float32(moves)
    for m in range(count):
        total[m] = aim[m] * (ONE - lapse[m]) / total[m]
    for m in range(count):
        slip[m] = aim[m] * lapse[m] * evenly
    for move in range(N_MOVES):
        if cues.legal[row, move]:
            pull, chance = work.pull[goal, move], work.chance[move]
            for m in range(count):
                pull[m] = pull[m] * total[m] + slip[m]
                chance[m] += pull[m]


@routine
def _ponder(cues: Cues, row: int, minds: Singles, work: Workspace) -> None:
    """Fill in each mind's `chance` of each move. Its `intent` is left as it was."""
    count = minds.shape[1]
    _choose_goal(cues, row, minds, count, work)
    moves = 0
    for move in range(N_MOVES):
        moves += cues.legal[row, move]
        _fill(work.chance[move], 0, count)
        _fill(work.habit[move], 0, count)
        for k in range(N_HABIT_WEIGHTS):
            _add(work.habit[move], cues.habit[row, move, k], minds[FIRST_HABIT + k], count)
    for goal in range(cues.status.shape[1]):
        _choose_move(cues, row, goal, minds, count, work, moves)


@inlined
def _commit(move: int, count: int, work: Workspace) -> None:
    """What a move shows of the goal."""
    chance = work.chance[move]
    for goal in range(len(work.intent)):
        intent, pull = work.intent[goal], work.pull[goal, move]
        for m in range(count):
            intent[m] = max(pull[m] / chance[m], LEAST_INTENT)


@inlined
def _begin(count: int, work: Workspace) -> None:
    for goal in range(len(work.intent)):
        _fill(work.intent[goal], goal == 0, count)


@inlined
def _witness(
    cues: Cues, row: int, move: int, minds: Singles, work: Workspace, belief: Floats
) -> float:
    """Weigh minds by a move that was made, and give the log of its probability under them all."""
    if move < 0:
        return 0.0
    _ponder(cues, row, minds, work)
    _commit(move, len(belief), work)
    chance, total = work.chance[move], 0.0
    for m in range(len(belief)):
        belief[m] = max(belief[m] * chance[m], 1e-290)
    if row % 8:
        return 0.0
    for m in range(len(belief)):
        total += belief[m]
    for m in range(len(belief)):
        belief[m] /= total
    return math.log(total)


@kernel
def explain(
    cues: Cues,
    moves: Ints,
    spans: Ints,
    minds: Singles,
    work: Workspace,
    belief: Floats,
    log_likelihood: Singles,
) -> None:
    """How well each mind explains each span of rows. A move of -1 is passed over."""
    for person in range(len(spans)):
        _begin(len(belief), work)
        belief[:] = 1
        scale = 0.0
        for row in range(spans[person, 0], spans[person, 1]):
            scale += _witness(cues, row, moves[row], minds, work, belief)
        for m in range(len(belief)):
            log_likelihood[person, m] = scale + math.log(belief[m])


@kernel
def foresee(
    cues: Cues,
    moves: Ints,
    asked: Ints,
    minds: Singles,
    weights: Floats,
    work: Workspace,
    belief: Floats,
    chances: Floats,
    scales: Floats,
) -> None:
    """Weighted sums of minds' chances, each to be multiplied by the exponential of its scale.

    `asked` has the start and stop of a history and the row to predict, in ascending order.
    """
    start, reached, scale = -1, 0, 0.0
    for place in range(len(asked)):
        if asked[place, 0] != start:
            start = reached = asked[place, 0]
            scale = 0.0
            _begin(len(belief), work)
            for m in range(len(belief)):
                belief[m] = weights[m]
        for row in range(reached, asked[place, 1]):
            scale += _witness(cues, row, moves[row], minds, work, belief)
        reached, scales[place] = asked[place, 1], scale
        _ponder(cues, asked[place, 2], minds, work)
        for m in range(len(belief)):
            for move in range(N_MOVES):
                chances[place, move] += belief[m] * work.chance[move, m]
