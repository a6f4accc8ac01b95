"""From cues to moves: one step of a mind, and the compiled loops that take it.

A mind picks a goal in proportion to its appeal, with a bonus for the goal that it already had,
then a move in the same way, and now and then lapses into any move. The goal is never seen, so
what is carried from move to move is the probability of each goal: the mind's `intent`.

The step is written for a block of minds, whose size is part of its record's type. Numba thus
compiles it twice: with vector instructions across many minds, and with no loop at all for one.
"""

from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.compiled import fast_inlined, fast_routine, inlined, kernel, key_at, unit
from likeus.core.minds import Parameter
from likeus.domains.staghunt.minds.cues import (
    ABSENT,
    COURSE_WEIGHTS,
    GOAL_WEIGHTS,
    HABIT_WEIGHTS,
    KEPT_STAG,
    GridCues,
    sense,
)
from likeus.domains.staghunt.minds.perception import Singles, View
from likeus.domains.staghunt.rules.physics import Small, as_pair, is_pair, sure
from likeus.domains.staghunt.rules.world import MOST_HARES, MOST_STAGS, MOVES, STAY, Ground, Rules

_FIELDS = {
    "goal": GOAL_WEIGHTS,
    "course": COURSE_WEIGHTS,
    "habit": HABIT_WEIGHTS,
    "commitment": (
        Parameter("stag_commitment", 1.5, 1, "log", ("gives up on a stag", "sticks to a stag")),
        Parameter("hare_commitment", 1.5, 1, "log", ("gives up on a hare", "sticks to a hare")),
    ),
    "lapse": (Parameter("lapse", -4, 1.5, "logit", ("attentive", "often moves at random")),),
}
PARAMETERS = tuple(parameter for field in _FIELDS.values() for parameter in field)
N_GOAL_CUES, N_COURSE_CUES, N_HABIT_CUES = map(len, (GOAL_WEIGHTS, COURSE_WEIGHTS, HABIT_WEIGHTS))
N_MOVES = len(MOVES)
ZERO, ONE = np.float32(0), np.float32(1)
LEAST_INTENT = np.float32(1e-9)
"""The floor keeps float32 out of its subnormal range, where it is many times slower."""

Records = NDArray[np.void]
Record = Any
"""Each field is an array whose last axis has one place for each mind of a block."""


def in_blocks(minds: Floats, size: int) -> Records:
    """One record for each `size` minds, with `_FIELDS`. The last mind fills up the last block."""
    count = -(-len(minds) // size)
    filled = minds[np.minimum(np.arange(count * size), len(minds) - 1)]
    blocks = _records(count, {name: len(field) for name, field in _FIELDS.items()}, size)
    blocks.view(np.float32)[:] = filled.reshape(count, size, -1).swapaxes(1, 2).ravel()
    return blocks


def workspace(size: int) -> Records:
    """One record of scratch arrays. `odds` is by goal and then move, laid flat."""
    goals = MOST_STAGS + MOST_HARES
    by_goal = dict.fromkeys(("appeal", "aim", "scale", "lapse"), goals) | {"odds": goals * N_MOVES}
    return _records(1, by_goal | {"habit": N_MOVES, "chance": N_MOVES, "sums": 2}, size)


def _records(count: int, lengths: dict[str, int], size: int) -> Records:
    """Zeros that start on a cache line, or half of all vector loads could span two."""
    kind = np.dtype([(name, np.float32, (n, size)) for name, n in lengths.items()], align=True)
    room = np.zeros(count * kind.itemsize + 64, dtype=np.uint8)
    return room[-room.ctypes.data % 64 :][: count * kind.itemsize].view(kind)


@fast_inlined
def quick_exp(x: np.float32) -> np.float32:
    """Within 0.01% for usual values. Unlike the library's, it compiles to vector instructions."""
    y = min(max(x, np.float32(-25)), np.float32(25)) * np.float32(1 / 64)
    y = ONE + y * (ONE + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))))
    for _ in range(6):
        y *= y
    return y


@fast_inlined
def _weighted(total: np.float32, cues: tuple[Any, ...], weights: Singles, m: int) -> np.float32:
    """Cues come as a tuple, which unlike an array is read only once for a block."""
    for k in range(len(cues)):
        total += np.float32(cues[k]) * weights[k, m]
    return total


@fast_inlined
def _choose_goal(cues: GridCues, row: int, minds: Record, intent: Singles, work: Record) -> None:
    """Fill in `aim`, the probability of each goal for the coming move."""
    size, total, free = work.sums.shape[1], work.sums[0], work.sums[1]
    for m in range(size):
        total[m] = free[m] = 0
    for goal in range(len(intent)):
        present, worth = np.float32(cues.status[row, goal] != ABSENT), cues.worth[row, goal]
        cue = to_fixed_tuple(cues.goal[row, goal], N_GOAL_CUES)
        for m in range(size):
            work.appeal[goal, m] = present * quick_exp(_weighted(worth, cue, minds.goal, m))
            total[m] += work.appeal[goal, m]
    for goal in range(len(intent)):
        kept = cues.status[row, goal] - KEPT_STAG
        for m in range(size):
            bonus = np.float32(kept >= 0) * minds.commitment[max(kept, 0), m] * work.appeal[goal, m]
            share = intent[goal, m] / (total[m] + bonus)
            free[m] += share
            work.aim[goal, m] = bonus * share
    for goal in range(len(intent)):
        for m in range(size):
            work.aim[goal, m] += free[m] * work.appeal[goal, m]


@inlined
def _needed(work: Record, legal: bool) -> int:
    """A block skips a move that is not legal. For one mind the test costs more than it saves."""
    size: int = work.sums.shape[1]
    return size if size == 1 or legal else 0


@fast_inlined
def _joint(work: Record, goal: int, move: int, m: int) -> np.float32:
    """The probability of a goal and a legal move."""
    odds: np.float32 = work.odds[sure(goal) * N_MOVES + move, m]
    return np.float32(odds * work.scale[goal, m] + work.lapse[goal, m])


@fast_inlined
def _weigh_moves(cues: GridCues, row: int, minds: Record, goals: int, work: Record) -> None:
    """Fill in the `odds` of each move, given each goal."""
    for move in range(N_MOVES):
        habit = to_fixed_tuple(cues.habit[row, move], N_HABIT_CUES)
        for m in range(_needed(work, cues.legal[row, move])):
            work.habit[move, m] = _weighted(ZERO, habit, minds.habit, m)
    for goal in range(goals):
        for move in range(N_MOVES):
            course = to_fixed_tuple(cues.course[row, goal, move], N_COURSE_CUES)
            for m in range(_needed(work, cues.legal[row, move])):
                score = _weighted(work.habit[move, m], course, minds.course, m)
                work.odds[sure(goal) * N_MOVES + move, m] = score
    for place in range(goals * N_MOVES):
        for m in range(_needed(work, cues.legal[row, place % N_MOVES])):
            work.odds[place, m] = quick_exp(work.odds[place, m])


@fast_routine
def _step(cues: GridCues, row: int, minds: Record, intent: Singles, work: Record) -> None:
    """Fill in the `chance` of each move, and all that `_joint` needs."""
    _choose_goal(cues, row, minds, intent, work)
    _weigh_moves(cues, row, minds, len(intent), work)
    size, legal, moves = work.sums.shape[1], to_fixed_tuple(cues.legal[row], N_MOVES), ZERO
    for move in range(N_MOVES):
        moves += np.float32(legal[move])
        for m in range(size):
            work.chance[move, m] = 0
    for goal in range(len(intent)):
        for m in range(size):
            total, aim, lapse = ZERO, work.aim[goal, m], minds.lapse[0, m]
            for move in range(N_MOVES):
                total += np.float32(legal[move]) * work.odds[sure(goal) * N_MOVES + move, m]
            work.scale[goal, m] = aim * (ONE - lapse) / total
            work.lapse[goal, m] = aim * lapse * (ONE / moves)
        for move in range(N_MOVES):
            for m in range(_needed(work, legal[move])):
                work.chance[move, m] += np.float32(legal[move]) * _joint(work, goal, move, m)


@inlined
def _begin(intent: Singles) -> None:
    for goal in range(len(intent)):
        for m in range(intent.shape[1]):
            intent[goal, m] = goal == 0


@fast_inlined
def _infer_goal(move: int, intent: Singles, work: Record) -> None:
    """What a move shows of the goal."""
    chance = work.chance[sure(move)]
    for goal in range(len(intent)):
        own = intent[goal]
        for m in range(len(chance)):
            own[m] = max(_joint(work, goal, sure(move), m) / chance[m], LEAST_INTENT)


@inlined
def _copy(source: Singles, target: Singles) -> None:
    for m in range(min(len(source), len(target))):
        target[m] = source[m]


@kernel
def observe(
    cues: GridCues,
    rows: Ints,
    moves: Ints,
    follows: Bools,
    blocks: Records,
    intents: Singles,
    work: Records,
    table: Singles,
) -> None:
    """Every mind's chance of each move made, unless it is -1. Row i leaves intent i + 1."""
    for block in range(len(blocks)):
        for i in range(len(rows)):
            intent = intents[block, i + 1]
            for goal in range(len(intent)):
                _copy(intents[block, i, goal], intent[goal])
            if not follows[i]:
                _begin(intent)
            if moves[i] >= 0:
                _step(cues, rows[i], blocks[block], intent, work[0])
                _infer_goal(moves[i], intent, work[0])
                _copy(work[0].chance[moves[i]], table[i, 0, block * intent.shape[1] :])


@kernel
def foresee(
    cues: GridCues,
    rows: Ints,
    offered: Ints,
    after: Ints,
    blocks: Records,
    intents: Singles,
    work: Records,
    table: Singles,
) -> None:
    """Every mind's chances of the offered moves, after a given intent or, for -1, afresh."""
    for block in range(len(blocks)):
        for i in range(len(rows)):
            if after[i] < 0:
                _begin(intents[block, 0])
            intent = intents[block, max(after[i], 0)]
            _step(cues, rows[i], blocks[block], intent, work[0])
            for k in range(len(offered)):
                _copy(work[0].chance[offered[k]], table[i, k, block * intent.shape[1] :])


@kernel
def act(
    cues: GridCues,
    moves: Ints,
    asked: Ints,
    minds: Records,
    intent: Singles,
    work: Records,
    chances: Floats,
) -> None:
    """One mind's chances for each of `asked`: the start and stop of a past, and the row after."""
    for i in range(len(asked)):
        _begin(intent)
        for row in range(asked[i, 0], asked[i, 1]):
            if moves[row] >= 0:
                _step(cues, row, minds[i], intent, work[0])
                _infer_goal(moves[row], intent, work[0])
        _step(cues, asked[i, 2], minds[i], intent, work[0])
        for move in range(N_MOVES):
            chances[i, move] = work[0].chance[move, 0]


@kernel
def play(
    rules: Rules,
    ground: Ground,
    view: View,
    keys: Keys,
    minds: Records,
    intents: Singles,
    cues: GridCues,
    work: Records,
    seat: int,
    moves: Small,
) -> None:
    """One move in each game, by that game's mind, with the draw that the engine would give it."""
    chance = work[0].chance
    for game in range(len(keys)):
        moves[game, seat] = STAY
        if view.scenes[game, 0] < 0:
            continue
        if is_pair(rules, 3):
            sense(as_pair(rules, 3), ground, view, game, cues, 0)
        elif is_pair(rules, 2):
            sense(as_pair(rules, 2), ground, view, game, cues, 0)
        else:
            sense(rules, ground, view, game, cues, 0)
        if view.rounds[game] == 1:
            _begin(intents[game])
        _step(cues, 0, minds[game], intents[game], work[0])
        total, move = 0.0, 0
        for option in range(N_MOVES):
            total += chance[option, 0]
        left = unit(key_at(keys[game], view.rounds[game] - 1)) * total
        for option in range(N_MOVES - 1):
            left -= chance[option, 0]
            move += left >= 0
        moves[game, seat] = move
        _infer_goal(move, intents[game], work[0])
