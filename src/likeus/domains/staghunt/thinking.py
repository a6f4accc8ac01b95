"""From cues to moves, for one mind at a time or for many at once.

A mind picks a goal in proportion to its appeal, with a bonus for the goal that it already had,
then a move in the same way, and now and then lapses into any move. The goal is never seen, so
what is carried from move to move is the probability of each goal: the mind's `intent`.

Minds are held by parameter and then by mind, so that the innermost loops run across minds.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.minds import Parameter
from likeus.domains.staghunt.cues import (
    ABSENT,
    COURSE_WEIGHTS,
    GOAL_WEIGHTS,
    HABIT_WEIGHTS,
    KEPT_STAG,
    Cues,
    sense,
)
from likeus.domains.staghunt.perception import Singles, View
from likeus.domains.staghunt.physics import Small, inlined, kernel, key_at, routine, unit
from likeus.domains.staghunt.world import MOVES, STAY, Ground, Rules

PARAMETERS = (
    *GOAL_WEIGHTS,
    *COURSE_WEIGHTS,
    *HABIT_WEIGHTS,
    Parameter("stag_commitment", 1.5, 1, "log", ("gives up on a stag", "sticks to a stag")),
    Parameter("hare_commitment", 1.5, 1, "log", ("gives up on a hare", "sticks to a hare")),
    Parameter("lapse", -4, 1.5, "logit", ("attentive", "often moves at random")),
)
_GOALS, _COURSES, _HABITS, _MOVES = map(len, (GOAL_WEIGHTS, COURSE_WEIGHTS, HABIT_WEIGHTS, MOVES))
_FIRST_HABIT = _GOALS + _COURSES
_COMMITMENT = _FIRST_HABIT + _HABITS
_LAPSE = _COMMITMENT + 2
_ZERO, _ONE = np.float32(0), np.float32(1)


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
        shapes = [(goals,)] * 3 + [(_MOVES,), (goals, _MOVES), (_MOVES,), (2,)]
        return cls(*(np.zeros((*shape, minds), dtype=np.float32) for shape in shapes))


@inlined
def _exp(x: np.float32) -> np.float32:
    """Within 0.01% for usual values. Unlike the library's, it compiles to vector instructions."""
    y = min(max(x, np.float32(-25)), np.float32(25)) * np.float32(1 / 64)
    y = _ONE + y * (
        _ONE + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24)))
    )
    for _ in range(6):
        y *= y
    return y


@inlined
def _add(total: Singles, cue: float, weights: Singles, count: int) -> None:
    # For one mind, a branch that cannot be foreseen costs more than the sum.
    if count == 1 or cue != 0:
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
        for k in range(_GOALS):
            _add(appeal, cues.goal[row, goal, k], minds[k], count)
        for m in range(count):
            appeal[m] = present * _exp(appeal[m])
            total[m] += appeal[m]
    for goal in range(cues.status.shape[1]):
        kept = cues.status[row, goal] - KEPT_STAG
        commitment, applies = minds[_COMMITMENT + max(kept, 0)], np.float32(kept >= 0)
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
    total, lapse, aim = work.sums[0], minds[_LAPSE], work.aim[goal]
    _fill(total, 0, count)
    for move in range(_MOVES):
        if not cues.legal[row, move]:
            continue
        pull, habit = work.pull[goal, move], work.habit[move]
        for m in range(count):
            pull[m] = habit[m]
        for k in range(_COURSES):
            _add(pull, cues.course[row, goal, move, k], minds[_GOALS + k], count)
        for m in range(count):
            pull[m] = _exp(pull[m])
            total[m] += pull[m]
    slip, evenly = work.sums[1], _ONE / np.float32(moves)
    for m in range(count):
        total[m] = aim[m] * (_ONE - lapse[m]) / total[m]
    for m in range(count):
        slip[m] = aim[m] * lapse[m] * evenly
    for move in range(_MOVES):
        if cues.legal[row, move]:
            pull, chance = work.pull[goal, move], work.chance[move]
            for m in range(count):
                pull[m] = pull[m] * total[m] + slip[m]
                chance[m] += pull[m]


@inlined
def _ponder(cues: Cues, row: int, minds: Singles, count: int, work: Workspace) -> None:
    """Fill in each mind's `chance` of each move. Its `intent` is left as it was."""
    _choose_goal(cues, row, minds, count, work)
    moves = 0
    for move in range(_MOVES):
        moves += cues.legal[row, move]
        _fill(work.chance[move], 0, count)
        _fill(work.habit[move], 0, count)
        for k in range(_HABITS):
            _add(work.habit[move], cues.habit[row, move, k], minds[_FIRST_HABIT + k], count)
    for goal in range(cues.status.shape[1]):
        _choose_move(cues, row, goal, minds, count, work, moves)


@inlined
def _commit(move: int, count: int, work: Workspace) -> None:
    """What a move shows of the goal."""
    chance = work.chance[move]
    for goal in range(len(work.intent)):
        intent, pull = work.intent[goal], work.pull[goal, move]
        for m in range(count):
            # The floor keeps float32 out of its subnormal range, where it is many times slower.
            intent[m] = max(pull[m] / chance[m], np.float32(1e-9))


@inlined
def _begin(count: int, work: Workspace) -> None:
    for goal in range(len(work.intent)):
        _fill(work.intent[goal], goal == 0, count)


@routine
def _ponder_together(cues: Cues, row: int, minds: Singles, work: Workspace) -> None:
    _ponder(cues, row, minds, minds.shape[1], work)


@routine
def _ponder_alone(cues: Cues, row: int, mind: Singles, work: Workspace) -> None:
    _ponder(cues, row, mind, 1, work)


@inlined
def _witness(
    cues: Cues, row: int, move: int, minds: Singles, work: Workspace, belief: Floats
) -> float:
    """Weigh minds by a move that was made, and give the log of its probability under them all."""
    if move < 0:
        return 0.0
    _ponder_together(cues, row, minds, work)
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
        _ponder_together(cues, asked[place, 2], minds, work)
        for m in range(len(belief)):
            for move in range(_MOVES):
                chances[place, move] += belief[m] * work.chance[move, m]


@kernel
def decide(
    cues: Cues, moves: Ints, asked: Ints, minds: Singles, work: Workspace, chances: Floats
) -> None:
    """The chances of one given mind for each row of `asked`."""
    for place in range(len(asked)):
        _begin(1, work)
        for row in range(asked[place, 0], asked[place, 1]):
            if moves[row] >= 0:
                _ponder_alone(cues, row, minds[place], work)
                _commit(moves[row], 1, work)
        _ponder_alone(cues, asked[place, 2], minds[place], work)
        for move in range(_MOVES):
            chances[place, move] = work.chance[move, 0]


@kernel
def play(
    rules: Rules,
    ground: Ground,
    view: View,
    keys: Keys,
    minds: Singles,
    intents: Singles,
    cues: Cues,
    work: Workspace,
    seat: int,
    moves: Small,
) -> None:
    """One move in each game, by that game's mind, with the draw that the engine would give it."""
    for game in range(len(keys)):
        moves[game, seat] = STAY
        if view.scenes[game, 0] < 0:
            continue
        sense(rules, ground, view, game, cues, 0)
        for goal in range(len(work.intent)):
            work.intent[goal, 0] = intents[game, goal] if view.rounds[game] > 1 else goal == 0
        _ponder_alone(cues, 0, minds[game], work)
        total, move = 0.0, 0
        for option in range(_MOVES):
            total += work.chance[option, 0]
        left = unit(key_at(keys[game], view.rounds[game] - 1)) * total
        for option in range(_MOVES - 1):
            left -= work.chance[option, 0]
            move += left >= 0
        moves[game, seat] = move
        _commit(move, 1, work)
        for goal in range(len(work.intent)):
            intents[game, goal] = work.intent[goal, 0]
