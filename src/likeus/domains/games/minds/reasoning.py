"""The deliberate part of a mind, compiled. docs/population.md has the formulas.

Whatever depends on the mind may hold several minds' values at once: see `lanes`.
"""

import math
from typing import NamedTuple

from numba import njit

from likeus.core.arrays import Floats
from likeus.domains.games.minds import stages as s
from likeus.domains.games.minds.lanes import most
from likeus.domains.games.minds.parameters import PARAMETERS

(
    ALTRUISM, GUILT, ENTITLEMENT, ENVY, COMPROMISE, OBLIGATION, TEAM_SPIRIT, CAUTION,
    LOSS_AVERSION, DEPTH, OPTIMISM, FORESIGHT, GRATITUDE, ANGER, LINGERING, RECENCY, CARRY_OVER,
    HABIT, ROUNDNESS, LANDMARKS, HALVES, INACTION, SHADING, PRECISION, LAPSE,
) = range(len(PARAMETERS))  # fmt: skip

NO_PLACE = -1e3
MOST_DEPTH = 3.0
LONGEST_HORIZON = 10.0
INDIFFERENCE = 0.1
"""Differences in utility far below this share of the stakes are hardly noticed."""
HABIT_WIDTH = 0.1
LEAST_APPEAL = 0.03


class Scratch(NamedTuple):
    """What has been worked out for the mind now being run, and room to work in."""

    expected: Floats
    """Each stage's features under the mind's belief before any experience."""
    instinct: Floats
    """Each option's probability by round numbers alone."""
    features: Floats
    policy: Floats
    careless: Floats
    beliefs: Floats
    memory: Floats


# These run many millions of times and allocate nothing, so reference counting is switched off.
compiled = njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)


@compiled
def respond(
    stages: s.Stages,
    stage: int,
    mind: Floats,
    grateful: float,
    angry: float,
    horizon: float,
    last_place: float,
    scratch: Scratch,
) -> None:
    """Fill `scratch.policy` from each option's expected `scratch.features`."""
    count, first = stages.shape[stage, s.OPTIONS], stages.shape[stage, s.FIRST_OPTION]
    features, policy = scratch.features, scratch.policy
    future = mind[TEAM_SPIRIT] + mind[FORESIGHT] * horizon / (1 + horizon / LONGEST_HORIZON)
    bent = mind[COMPROMISE]
    debt = mind[OBLIGATION] * max(stages.mood[stage, s.KINDNESS_SEEN], 0.0)
    care = mind[ALTRUISM] + mind[GRATITUDE] * grateful - mind[ANGER] * angry
    wary = max(mind[CAUTION], 0.0)
    daring = wary - mind[CAUTION]
    fear, hope = wary + wary * wary * wary * wary, daring / (2 + daring)
    best, worst = -1e30, 1e30
    for k in range(count):
        own = features[s.OWN, k]
        # A favour is a debt. It excuses being behind, and the rest of it counts as being ahead.
        excused = min(features[s.BEHIND, k], debt)
        behind = features[s.BEHIND, k] - excused
        ahead = max(features[s.AHEAD, k] + debt - excused - mind[ENTITLEMENT], 0.0)
        policy[k] = (
            own
            + hope * (features[s.BEST, k] - own)
            - fear * math.sqrt(max(features[s.OWN_SQUARED, k] - own * own, 0.0))
            + mind[LOSS_AVERSION] * features[s.LOSS, k]
            + care * features[s.OTHER, k]
            - mind[GUILT] * ahead * (1 - bent + bent * ahead)
            - mind[ENVY] * behind * (1 - bent + bent * behind)
            + future * features[s.FUTURE, k]
        )
        best, worst = max(best, policy[k]), min(worst, policy[k])
    scale = 1 / (best - worst + INDIFFERENCE)
    total, careless_total = 0.0, 0.0
    for k in range(count):
        gap = (stages.marks[first + k, s.PLACE] - last_place) / HABIT_WIDTH
        pull = mind[HABIT] / (1 + gap * gap)
        regret, instinct = scale * (best - policy[k]), scratch.instinct[first + k]
        policy[k] = instinct * math.exp(pull - mind[PRECISION] * regret)
        # Even a careless answer tends to avoid what the person likes least.
        scratch.careless[k] = instinct * (LEAST_APPEAL + (1 - regret) * (1 - regret))
        total, careless_total = total + policy[k], careless_total + scratch.careless[k]
    attentive, careless = (1 - mind[LAPSE]) / total, mind[LAPSE] / careless_total
    for k in range(count):
        policy[k] = attentive * policy[k] + careless * scratch.careless[k]


@compiled
def add_response(stages: s.Stages, stage: int, response: int, weight: float, to: Floats) -> None:
    count = stages.shape[stage, s.OPTIONS]
    at = stages.shape[stage, s.FIRST_FEATURE] + response * s.N_FEATURES * count
    for f in range(s.N_FEATURES):
        block = stages.features[at + f * count :]
        for k in range(count):
            to[f, k] += weight * block[k]


@njit(fastmath=True, error_model="numpy", _nrt=False)
def prepare(stages: s.Stages, stage: int, mind: Floats, scratch: Scratch) -> None:
    """Reason about the other player to the mind's depth, taking them to be much like oneself."""
    of_them, of_me, deeper = scratch.beliefs[0], scratch.beliefs[1], scratch.beliefs[2]
    _feel_for_numbers(stages, stage, mind, scratch.instinct)
    of_them[0] = 1.0
    theirs = stages.shape[stage, s.THEIRS]
    if theirs >= 0:
        echo = stages.shape[theirs, s.THEIRS]
        _feel_for_numbers(stages, theirs, mind, scratch.instinct)
        _feel_for_numbers(stages, echo, mind, scratch.instinct)
        _believe_naively(stages, stage, mind, scratch.instinct, of_them)
        _believe_naively(stages, theirs, mind, scratch.instinct, of_me)
        steps_left = min(mind[DEPTH], MOST_DEPTH)
        while most(steps_left) > 0:
            _imagine_reply(stages, theirs, of_me, mind, scratch, deeper)
            if most(steps_left) > 1:
                _imagine_reply(stages, echo, of_them, mind, scratch, of_me)
            for j in range(stages.shape[stage, s.RESPONSES]):
                of_them[j] += max(min(steps_left, 1.0), 0.0) * (deeper[j] - of_them[j])
            steps_left -= 1
    _expect(stages, stage, of_them, scratch.features)
    first = stages.shape[stage, s.FIRST_OPTION]
    for f in range(s.N_FEATURES):
        for k in range(stages.shape[stage, s.OPTIONS]):
            scratch.expected[f, first + k] = scratch.features[f, k]


@compiled
def _expect(stages: s.Stages, stage: int, belief: Floats, features: Floats) -> None:
    for f in range(s.N_FEATURES):
        for k in range(stages.shape[stage, s.OPTIONS]):
            features[f, k] = 0.0
    for j in range(stages.shape[stage, s.RESPONSES]):
        add_response(stages, stage, j, belief[j], features)


@compiled
def _normalise(values: Floats) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    for i in range(len(values)):
        values[i] /= total


@compiled
def _feel_for_numbers(stages: s.Stages, stage: int, mind: Floats, instinct: Floats) -> None:
    first, count = stages.shape[stage, s.FIRST_OPTION], stages.shape[stage, s.OPTIONS]
    for k in range(first, first + count):
        pull = mind[ROUNDNESS] * stages.marks[k, s.ROUNDNESS]
        pull += mind[LANDMARKS] * stages.marks[k, s.LANDMARK]
        pull += mind[HALVES] * stages.marks[k, s.MIDDLE]
        pull += mind[INACTION] * stages.marks[k, s.NOTHING]
        pull += mind[SHADING] * stages.marks[k, s.BESIDE_LANDMARK]
        instinct[k] = math.exp(pull) if most(pull * pull) else 1.0
    _normalise(instinct[first : first + count])


@compiled
def _believe_naively(
    stages: s.Stages, stage: int, mind: Floats, instinct: Floats, belief: Floats
) -> None:
    """Others go by round numbers, leaning to kind moves in an optimist's eyes."""
    theirs = stages.shape[stages.shape[stage, s.THEIRS], s.FIRST_OPTION]
    first, count = stages.shape[stage, s.FIRST_RESPONSE], stages.shape[stage, s.RESPONSES]
    for j in range(count):
        belief[j] = instinct[theirs + j] * math.exp(mind[OPTIMISM] * stages.kindness[first + j] / 2)
    _normalise(belief[:count])


@compiled
def _imagine_reply(
    stages: s.Stages, stage: int, belief: Floats, mind: Floats, scratch: Scratch, reply: Floats
) -> None:
    _expect(stages, stage, belief, scratch.features)
    horizon = stages.mood[stage, s.OPENING_HORIZON]
    respond(stages, stage, mind, 0.0, 0.0, horizon, NO_PLACE, scratch)
    for k in range(stages.shape[stage, s.OPTIONS]):
        reply[k] = scratch.policy[k]
