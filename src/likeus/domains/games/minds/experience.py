"""Feelings and memory: what a mind brings to a moment, and what it takes from it."""

import numpy as np
from numba import njit

from likeus.core.arrays import Floats, Ints
from likeus.domains.games.minds import moments as m
from likeus.domains.games.minds import reasoning as r
from likeus.domains.games.minds import stages as s
from likeus.domains.games.minds.lanes import if_negative, most
from likeus.domains.games.minds.reasoning import Scratch, compiled

# A memory is one row: these numbers, then a weight for each response that has been seen.
# Row NOW is of the present partners. Row OPENERS is of how earlier partners began.
GRATEFUL, ANGRY, UNLEARNED, LAST_PLACE, RESPONSES, SEEN = range(6)
NOW, OPENERS, BLANK, IMAGINED = range(4)
IMAGINED_PASTS = 24
_LATTICE = np.outer(np.arange(IMAGINED_PASTS) + 0.5, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])) % 1


@compiled
def choose(
    stages: s.Stages, stage: int, horizon: float, mind: Floats, recall: int, scratch: Scratch
) -> None:
    """Fill `scratch.policy`, drawing on one row of memory."""
    memory = scratch.memory
    first, responses = stages.shape[stage, s.FIRST_OPTION], stages.shape[stage, s.RESPONSES]
    experienced = most(memory[recall, RESPONSES]) == responses
    unlearned = memory[recall, UNLEARNED] if experienced else 1.0
    for k in range(stages.shape[stage, s.OPTIONS]):
        for f in range(s.N_FEATURES):
            scratch.features[f, k] = unlearned * scratch.expected[f, first + k]
    for j in range(responses if experienced else 0):
        if most(memory[recall, SEEN + j]) > 0:
            r.add_response(stages, stage, j, memory[recall, SEEN + j], scratch.features)
    kindness = stages.mood[stage, s.KINDNESS_SEEN]
    grateful = memory[recall, GRATEFUL] + max(kindness, 0.0)
    angry = memory[recall, ANGRY] + max(-kindness, 0.0)
    r.respond(stages, stage, mind, grateful, angry, horizon, memory[recall, LAST_PLACE], scratch)


@compiled
def _copy(memory: Floats, source: int, target: int) -> None:
    for i in range(SEEN + int(most(memory[source, RESPONSES]))):
        memory[target, i] = memory[source, i]


@compiled
def _remember(
    stages: s.Stages, stage: int, place: float, response: int, rate: float, memory: Floats
) -> None:
    memory[LAST_PLACE] = place
    if response < 0:
        return
    responses = stages.shape[stage, s.RESPONSES]
    known = most(memory[RESPONSES]) == responses
    for j in range(responses):
        memory[SEEN + j] = (1 - rate) * memory[SEEN + j] if known else 0.0
    memory[SEEN + response] += rate
    memory[UNLEARNED] = (1 - rate) * (memory[UNLEARNED] if known else 1.0)
    memory[RESPONSES] = responses


@compiled
def _live(
    stages: s.Stages, stage: int, place: float, response: int, mind: Floats, memory: Floats
) -> None:
    """Take in one round: feelings fade and are stirred, and beliefs move to what happened."""
    seen, learned = stages.mood[stage, s.KINDNESS_SEEN], 0.0
    if response >= 0:
        learned = stages.kindness[stages.shape[stage, s.FIRST_RESPONSE] + response]
    stays = mind[r.LINGERING]
    memory[GRATEFUL] = stays * (memory[GRATEFUL] + max(seen, 0.0)) + max(learned, 0.0)
    memory[ANGRY] = stays * (memory[ANGRY] + max(-seen, 0.0)) + max(-learned, 0.0)
    _remember(stages, stage, place, response, mind[r.RECENCY], memory)


@compiled
def _place(stages: s.Stages, stage: int, answer: int) -> float:
    place: float = stages.marks[stages.shape[stage, s.FIRST_OPTION] + answer, s.PLACE]
    return place


@compiled
def take_in(stages: s.Stages, moment: Ints, mind: Floats, memory: Floats) -> None:
    stage, response = moment[m.STAGE], moment[m.RESPONSE]
    place = _place(stages, stage, moment[m.ANSWER])
    if moment[m.BEGINS] == m.NEW_GAME:
        _copy(memory, BLANK, OPENERS)
    if moment[m.BEGINS] != m.SAME_PARTNERS:
        _copy(memory, OPENERS, NOW)
        _remember(stages, stage, place, response, mind[r.CARRY_OVER], memory[OPENERS])
    _live(stages, stage, place, response, mind, memory[NOW])


@njit(fastmath=True, error_model="numpy", _nrt=False)
def open_game(
    stages: s.Stages, moment: Ints, mind: Floats, scratch: Scratch, met: Ints, average: Floats
) -> None:
    """The first choice on record. Rounds that the table skips are imagined, several times over.

    `met` has the others' moves in each imagined past. One's own come from a fixed lattice of
    draws, so that this is a plain function.
    """
    stage, skipped = moment[m.STAGE], moment[m.SKIPPED]
    count = stages.shape[stage, s.OPTIONS]
    pasts = IMAGINED_PASTS if skipped else 1
    for past in range(pasts):
        _copy(scratch.memory, BLANK, IMAGINED)
        for step in range(skipped + 1):
            horizon = _horizon_before(stages, moment, skipped - step)
            choose(stages, stage, horizon, mind, IMAGINED, scratch)
            if step == skipped:
                break
            draw, place = _LATTICE[past, step], _place(stages, stage, 0)
            for answer in range(1, count):
                draw -= scratch.policy[answer - 1]
                place = if_negative(draw, place, _place(stages, stage, answer))
            _live(stages, stage, place, met[past, step], mind, scratch.memory[IMAGINED])
        for k in range(count):
            average[k] = (average[k] if past else 0.0) + scratch.policy[k] / pasts


@compiled
def _horizon_before(stages: s.Stages, moment: Ints, rounds: int) -> float:
    now: float = moment[m.HORIZON] * m.HORIZON_UNIT
    first: float = stages.mood[moment[m.STAGE], s.OPENING_HORIZON]
    return min(now + rounds, first) if rounds else now
