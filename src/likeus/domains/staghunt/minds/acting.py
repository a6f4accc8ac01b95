"""One mind's moves, for play. It is `thinking` in plain numbers, which is faster for one."""

from typing import NamedTuple, Self

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys
from likeus.domains.staghunt.minds.cues import ABSENT, KEPT_STAG, Cues, sense
from likeus.domains.staghunt.minds.perception import Singles, View
from likeus.domains.staghunt.minds.thinking import (
    COMMITMENT,
    FIRST_HABIT,
    LAPSE,
    LEAST_INTENT,
    N_COURSE_WEIGHTS,
    N_GOAL_WEIGHTS,
    N_HABIT_WEIGHTS,
    N_MOVES,
    ONE,
    quick_exp,
)
from likeus.domains.staghunt.rules.physics import (
    Small,
    as_pair,
    inlined,
    is_pair,
    kernel,
    key_at,
    routine,
    unit,
)
from likeus.domains.staghunt.rules.world import STAY, Ground, Rules

_ZERO = np.float32(0)


class Scratch(NamedTuple):
    appeal: Singles
    aim: Singles
    """By goal."""
    pull: Singles
    """By goal and then move, laid flat."""
    habit: Singles
    chance: Singles
    """By move."""

    @classmethod
    def of(cls, goals: int) -> Self:
        sizes = (goals, goals, goals * N_MOVES, N_MOVES, N_MOVES)
        return cls(*(np.zeros(size, dtype=np.float32) for size in sizes))


@inlined
def _choose_goal(cues: Cues, row: int, mind: Singles, intent: Singles, work: Scratch) -> None:
    total = free = _ZERO
    for goal in range(len(intent)):
        appeal = cues.worth[row, goal]
        for k in range(N_GOAL_WEIGHTS):
            appeal += cues.goal[row, goal, k] * mind[k]
        work.appeal[goal] = np.float32(cues.status[row, goal] != ABSENT) * quick_exp(appeal)
        total += work.appeal[goal]
    for goal in range(len(intent)):
        kept = cues.status[row, goal] - KEPT_STAG
        bonus = np.float32(kept >= 0) * mind[COMMITMENT + max(kept, 0)] * work.appeal[goal]
        share = intent[goal] / (total + bonus)
        free += share
        work.aim[goal] = bonus * share
    for goal in range(len(intent)):
        work.aim[goal] += free * work.appeal[goal]


@routine
def _ponder(cues: Cues, row: int, mind: Singles, intent: Singles, work: Scratch) -> None:
    """Fill in the `chance` of each move, and its joint probability with each goal in `pull`."""
    _choose_goal(cues, row, mind, intent, work)
    pull, lapse, moves = work.pull, mind[LAPSE], _ZERO
    for move in range(N_MOVES):
        habit = _ZERO
        for k in range(N_HABIT_WEIGHTS):
            habit += np.float32(cues.habit[row, move, k]) * mind[FIRST_HABIT + k]
        work.habit[move], work.chance[move] = habit, 0
        moves += np.float32(cues.legal[row, move])
    for goal in range(len(intent)):
        for move in range(N_MOVES):
            score = work.habit[move]
            for k in range(N_COURSE_WEIGHTS):
                score += np.float32(cues.course[row, goal, move, k]) * mind[N_GOAL_WEIGHTS + k]
            pull[goal * N_MOVES + move] = score
    for place in range(len(pull)):
        pull[place] = quick_exp(pull[place])
    for goal in range(len(intent)):
        total, first = _ZERO, goal * N_MOVES
        for move in range(N_MOVES):
            total += np.float32(cues.legal[row, move]) * pull[first + move]
        scale, slip = work.aim[goal] * (ONE - lapse) / total, work.aim[goal] * lapse * (ONE / moves)
        for move in range(N_MOVES):
            joint = np.float32(cues.legal[row, move]) * (pull[first + move] * scale + slip)
            pull[first + move] = joint
            work.chance[move] += joint


@inlined
def _commit(move: int, intent: Singles, work: Scratch) -> None:
    for goal in range(len(intent)):
        intent[goal] = max(work.pull[goal * N_MOVES + move] / work.chance[move], LEAST_INTENT)


@inlined
def _begin(intent: Singles) -> None:
    for goal in range(len(intent)):
        intent[goal] = goal == 0


@kernel
def decide(
    cues: Cues,
    moves: Ints,
    asked: Ints,
    minds: Singles,
    intent: Singles,
    work: Scratch,
    chances: Floats,
) -> None:
    """The chances of one given mind for each row of `asked`."""
    for place in range(len(asked)):
        _begin(intent)
        for row in range(asked[place, 0], asked[place, 1]):
            if moves[row] >= 0:
                _ponder(cues, row, minds[place], intent, work)
                _commit(moves[row], intent, work)
        _ponder(cues, asked[place, 2], minds[place], intent, work)
        for move in range(N_MOVES):
            chances[place, move] = work.chance[move]


@kernel
def play(
    rules: Rules,
    ground: Ground,
    view: View,
    keys: Keys,
    minds: Singles,
    intents: Singles,
    cues: Cues,
    work: Scratch,
    seat: int,
    moves: Small,
) -> None:
    """One move in each game, by that game's mind, with the draw that the engine would give it."""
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
        _ponder(cues, 0, minds[game], intents[game], work)
        total, move = 0.0, 0
        for option in range(N_MOVES):
            total += work.chance[option]
        left = unit(key_at(keys[game], view.rounds[game] - 1)) * total
        for option in range(N_MOVES - 1):
            left -= work.chance[option]
            move += left >= 0
        moves[game, seat] = move
        _commit(move, intents[game], work)
