"""What draws a mind to each goal, and to each move on the way there."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Bools
from likeus.core.compiled import inlined, kernel
from likeus.core.minds import Parameter
from likeus.domains.staghunt.minds.perception import (
    PARTNER_HUNTS,
    RECENT_STAGS,
    Singles,
    View,
    partner_in,
)
from likeus.domains.staghunt.rules.physics import Small, pieces_in, sure
from likeus.domains.staghunt.rules.world import LEFT, MOVES, STAY, Ground, Rules

GOAL_WEIGHTS = (
    Parameter("risk", 0, 2, words=("risk-averse", "risk-seeking")),
    Parameter("trust", 1, 0.5, words=("ignores the partner's aim", "follows the partner's aim")),
    Parameter("encouragement", 0.5, 0.5, words=("unmoved by a stag", "spurred on by a stag")),
    Parameter("tiring", 0, 1, words=("warms to the stag", "tires of the stag")),
    Parameter("stag_nearness", 1, 0.7, words=("walks far for a stag", "wants the stag near")),
    Parameter("partner_nearness", 1, 0.7, words=("waits for help", "wants help at hand")),
    Parameter("hare_nearness", 1, 0.7, words=("walks far for a hare", "takes the nearest hare")),
    Parameter("deference", 0, 0.5, words=("races for hares", "leaves hares to the partner")),
    Parameter("oversight", 0, 1, words=("notices new hares", "overlooks new hares")),
    Parameter("frustration", 0.5, 0.5, words=("lingers by a stag", "gives up waiting")),
    Parameter("opportunism", 0.5, 0.5, words=("lets a chance pass", "closes in with the partner")),
    Parameter("restlessness", 1, 1, words=("returns to a stag", "moves on from a stag")),
    Parameter("myopia", 0.3, 0.3, words=("weighs every hare", "sees only the nearest hare")),
    Parameter("heading", 0.3, 0.3, words=("turns for prey", "goes for what lies ahead")),
)
COURSE_WEIGHTS = (
    Parameter("focus", 3, 1, words=("strays", "heads straight for the goal")),
    Parameter(
        "long_side", 0, 0.5, words=("closes the short gap first", "closes the long gap first")
    ),
    Parameter("vertical", 0, 0.5, words=("goes sideways first", "goes up or down first")),
    Parameter("flanking", 0, 0.7, words=("joins the partner", "flanks the stag")),
)
HABIT_WEIGHTS = (
    Parameter("momentum", 0.5, 0.7, words=("turns often", "keeps going straight")),
    Parameter("no_return", 0, 0.5, words=("doubles back", "avoids doubling back")),
    Parameter("snatching", 0.5, 0.5, words=("walks past hares", "takes hares on the way")),
    Parameter("foresight", 0, 0.3, words=("heeds one hare", "moves toward many hares")),
)
RISK, TRUST, ENCOURAGEMENT, TIRING, STAG_NEAR, PARTNER_NEAR, HARE_NEAR, DEFERENCE, OVERSIGHT = (
    range(9)
)
FRUSTRATION, OPPORTUNISM, RESTLESSNESS, MYOPIA, HEADING = range(9, 14)
FOCUS, LONG_SIDE, VERTICAL, FLANKING = range(4)
MOMENTUM, NO_RETURN, SNATCHING, FORESIGHT = range(4)
ABSENT, NEW, KEPT_STAG, KEPT_HARE = range(4)
USUAL_REWARD_RATIO = 5.0
USUAL_ROUNDS = 60
_LOGS = np.log(np.maximum(np.arange(401), 1)).astype(np.float32)


class GridCues(NamedTuple):
    """One row for each moment. The goals are the stags and then the hares."""

    status: Small
    """By goal: ABSENT, NEW, or kept from the last moment."""
    worth: Singles
    """By goal: the log of its reward, relative to what such prey usually pays."""
    goal: Singles
    """By goal and weight."""
    course: NDArray[np.int8]
    """By goal, move and weight."""
    habit: NDArray[np.int8]
    """By move and weight."""
    legal: Bools

    @classmethod
    def blank(cls, size: int, goals: int) -> Self:
        return cls(
            np.zeros((size, goals), dtype=np.int8),
            np.zeros((size, goals), dtype=np.float32),
            np.zeros((size, goals, len(GOAL_WEIGHTS)), dtype=np.float32),
            np.zeros((size, goals, len(MOVES), len(COURSE_WEIGHTS)), dtype=np.int8),
            np.zeros((size, len(MOVES), len(HABIT_WEIGHTS)), dtype=np.int8),
            np.zeros((size, len(MOVES)), dtype=np.bool_),
        )


@inlined
def _weigh_stag(
    rules: Rules, ground: Ground, view: View, row: int, goal: int, cues: GridCues, slot: int
) -> None:
    cell = sure(view.scenes[row, rules.hunters + goal])
    partner = partner_in(rules, ground, view.scenes, row)
    if partner < 0 and rules.sight >= 2 * rules.size - 2:
        cues.status[slot, goal] = ABSENT
        return
    mine = sure(ground.steps[sure(view.scenes[row, 0]), cell])
    theirs = ground.steps[view.scenes[row, partner], cell] if partner >= 0 else rules.sight + 1
    cues.status[slot, goal] = KEPT_STAG if view.before[row, rules.hunters + goal] >= 0 else NEW
    cues.worth[slot, goal] = math.log(rules.stag_reward / rules.hare_reward / USUAL_REWARD_RATIO)
    cues.goal[slot, goal, RISK] = 1
    cues.goal[slot, goal, TRUST] = math.log(3 * view.averages[row, PARTNER_HUNTS])
    cues.goal[slot, goal, ENCOURAGEMENT] = 10 * view.averages[row, RECENT_STAGS]
    cues.goal[slot, goal, TIRING] = 0.5 - min(view.rounds[row] / USUAL_ROUNDS, 1)
    # Who may not stay has to step off the stag and back on.
    cues.goal[slot, goal, STAG_NEAR] = _LOGS[2] - _LOGS[mine if mine or view.may_stay[row] else 2]
    cues.goal[slot, goal, PARTNER_NEAR] = _LOGS[2] - _LOGS[theirs]
    cues.goal[slot, goal, FRUSTRATION] = 1 - 3 * view.waited[row]
    cues.goal[slot, goal, OPPORTUNISM] = max(mine, theirs) <= 2
    cues.goal[slot, goal, RESTLESSNESS] = -int((mine == 0) & (not view.may_stay[row]))


@inlined
def _weigh_hare(
    rules: Rules, ground: Ground, view: View, row: int, goal: int, cues: GridCues, slot: int
) -> None:
    cell, was = sure(view.scenes[row, rules.hunters + goal]), view.before[row, rules.hunters + goal]
    mine = sure(ground.steps[sure(view.scenes[row, 0]), cell])
    kept = (was >= 0) & (ground.steps[max(was, 0), cell] <= (rules.hare_roam > 0))
    beaten = False
    for other in range(1, rules.hunters):
        there = view.scenes[row, other]
        beaten |= (there >= 0) & (ground.steps[max(there, 0), cell] < mine)
    nearest = True
    for piece in range(rules.hunters + rules.stags, pieces_in(rules)):
        there = view.scenes[row, piece]
        nearest &= (there < 0) | (ground.steps[sure(view.scenes[row, 0]), max(there, 0)] >= mine)
    cues.goal[slot, goal, MYOPIA] = nearest
    cues.status[slot, goal] = KEPT_HARE if kept else NEW
    cues.goal[slot, goal, HARE_NEAR] = _LOGS[2] - _LOGS[mine]
    cues.goal[slot, goal, DEFERENCE] = -int(beaten)
    cues.goal[slot, goal, OVERSIGHT] = -int((not kept) & (view.before[row, 0] >= 0))


@inlined
def _chart_course(
    rules: Rules, ground: Ground, view: View, row: int, goal: int, cues: GridCues, slot: int
) -> None:
    here, cell = sure(view.scenes[row, 0]), sure(view.scenes[row, rules.hunters + goal])
    is_hare, partner = goal >= rules.stags, partner_in(rules, ground, view.scenes, row)
    helper = here if is_hare or partner < 0 else sure(view.scenes[row, partner])
    gap = abs(ground.row[cell] - ground.row[here]) - abs(ground.col[cell] - ground.col[here])
    taller, distance = int(gap > 0) - int(gap < 0), max(ground.steps[here, cell], 1)
    for move in range(len(MOVES)):
        end = max(ground.leads[here, move], 0)
        nearer = int(ground.steps[cell, end] < distance)
        upright = 1 if move < LEFT else -int(move < STAY)
        cues.course[slot, goal, move, FOCUS] = nearer
        cues.course[slot, goal, move, LONG_SIDE] = nearer * taller * upright
        cues.course[slot, goal, move, VERTICAL] = nearer * (move < LEFT)
        cues.course[slot, goal, move, FLANKING] = -int(
            ground.steps[helper, end] < ground.steps[helper, here]
        )
        cues.habit[slot, move, SNATCHING] |= is_hare & (end == cell)
        cues.habit[slot, move, FORESIGHT] += is_hare * nearer
    ahead = ground.leads[here, sure(view.moves[row, 0])]
    onward = ground.steps[cell, max(ahead, 0)] < ground.steps[cell, here]
    cues.goal[slot, goal, HEADING] = (ahead >= 0) & onward


@inlined
def sense(rules: Rules, ground: Ground, view: View, row: int, cues: GridCues, slot: int) -> None:
    """Write the cues of one row of a view."""
    last, any_goal = view.moves[row, 0], False
    for move in range(len(MOVES)):
        possible = ground.leads[sure(view.scenes[row, 0]), move] >= 0
        cues.legal[slot, move] = possible & ((move < STAY) | view.may_stay[row])
        cues.habit[slot, move, MOMENTUM] = (move == last) & (move < STAY)
        cues.habit[slot, move, NO_RETURN] = -int(move == last ^ 1)
        cues.habit[slot, move, SNATCHING] = cues.habit[slot, move, FORESIGHT] = 0
    for goal in range(rules.stags + rules.hares):
        cues.status[slot, goal] = ABSENT
        if view.scenes[row, rules.hunters + goal] >= 0:
            if goal < rules.stags:
                _weigh_stag(rules, ground, view, row, goal, cues, slot)
            else:
                _weigh_hare(rules, ground, view, row, goal, cues, slot)
            _chart_course(rules, ground, view, row, goal, cues, slot)
        any_goal |= cues.status[slot, goal] != ABSENT
    if not any_goal:
        # With nothing to go for, the one goal is to explore, and only habits steer.
        cues.status[slot, 0] = NEW
        for move in range(len(MOVES)):
            for weight in range(cues.course.shape[3]):
                cues.course[slot, 0, move, weight] = 0


@kernel
def sense_all(
    rules: Rules, ground: Ground, view: View, slots: NDArray[np.int64], cues: GridCues
) -> None:
    for row in range(len(slots)):
        sense(rules, ground, view, row, cues, slots[row])
