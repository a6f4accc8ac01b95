"""Each person's own weights on habit and reward, estimated as their answers come.

The model is a conditional logit whose terms are those of reinforcement learning with
perseveration. Its weights have a normal prior, and are updated by an extended Kalman filter.
"""

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys
from likeus.proxies.learned.kernels import compiled

PRIOR_VARIANCE = 0.6
HABIT_DECAY = 0.8
SLOW_RATE, FAST_RATE = 0.15, 0.7
OWN_TERMS = 2
"""The last answer, and a fading count of answers."""
TERMS_PER_OUTCOME = 4
"""What an option has brought, learned slowly and quickly; and the same for any option."""
MAX_OUTCOMES = 3
MAX_OPTIONS = 12
"""Longer scales gain little from it, and would be slow."""
Moments = tuple[Keys, Keys, Floats]
"""For each row: its scale, its visit, and cues that draw the answer to higher `sides`."""


def utilities(
    start: Ints,
    stop: Ints,
    now: Moments,
    then: Moments,
    outcomes: Floats,
    chosen: Ints,
    sides: Floats,
) -> Floats:
    """(1 + terms) x rows x places. Row i reads the history `then` from `start[i]` to `stop[i]`.

    First comes each place's utility under a prior mean of 0. Then comes what a unit of each term's
    prior mean would add to it, so that a regression can learn those means from everyone.
    """
    outcomes = np.ascontiguousarray(outcomes[:, :MAX_OUTCOMES].clip(-3, 3))
    terms = OWN_TERMS + TERMS_PER_OUTCOME * outcomes.shape[1] + now[2].shape[1]
    found = np.zeros((1 + terms, len(start), len(sides)))
    if len(start) and len(sides) <= MAX_OPTIONS:
        _follow(np.lexsort((stop, start)), start, stop, now, then, outcomes, chosen, sides, found)
    return found


@compiled
def _follow(
    order: Ints,
    start: Ints,
    stop: Ints,
    now: Moments,
    then: Moments,
    outcomes: Floats,
    chosen: Ints,
    sides: Floats,
    found: Floats,
) -> None:
    size, places = len(found) - 1, len(sides)
    terms, asked = np.zeros((places, size)), np.zeros((places, size))
    mean, covariance = np.zeros(size), np.zeros((size, size))
    person, read, scale, visit = -1, 0, now[0][0], now[1][0]
    for i in order:
        if start[i] != person or now[0][i] != scale:
            person, read, scale = start[i], start[i], now[0][i]
            terms.fill(0)
            mean.fill(0)
            covariance.fill(0)
            for a in range(size):
                covariance[a, a] = PRIOR_VARIANCE
        for j in range(read, stop[i]):
            if then[0][j] == scale and chosen[j] >= 0:
                _carry_over(terms, terms, then[1][j] == visit, then[2][j], sides)
                _update(mean, covariance, terms, chosen[j])
                _remember(terms, chosen[j], outcomes[j], sides)
                visit = then[1][j]
        read = stop[i]
        _carry_over(terms, asked, now[1][i] == visit, now[2][i], sides)
        for p in range(places):
            for a in range(size):
                found[0, i, p] += mean[a] * asked[p, a]
                for b in range(size):
                    found[1 + b, i, p] += covariance[a, b] * asked[p, a] / PRIOR_VARIANCE


@compiled
def _carry_over(
    before: Floats, terms: Floats, same_visit: bool, cues: Floats, sides: Floats
) -> None:
    """The terms at a new moment. Only the count of answers outlasts a visit."""
    first = terms.shape[1] - len(cues)
    for p in range(len(sides)):
        for a in range(first):
            terms[p, a] = before[p, a] if same_visit or a == 1 else 0.0
        for a in range(len(cues)):
            terms[p, first + a] = sides[p] * cues[a]


@compiled
def _remember(terms: Floats, chosen: int, outcomes: Floats, sides: Floats) -> None:
    for p in range(len(sides)):
        terms[p, 0] = p == chosen
        terms[p, 1] = HABIT_DECAY * terms[p, 1] + 0.4 * (p == chosen)
        for v in range(len(outcomes)):
            if not np.isnan(outcomes[v]):
                a = OWN_TERMS + TERMS_PER_OUTCOME * v
                # Slow learning gives small values, so they are doubled to suit the prior.
                if p == chosen:
                    terms[p, a] += SLOW_RATE * (2 * outcomes[v] - terms[p, a])
                    terms[p, a + 1] += FAST_RATE * (outcomes[v] - terms[p, a + 1])
                terms[p, a + 2] += SLOW_RATE * (2 * sides[p] * outcomes[v] - terms[p, a + 2])
                terms[p, a + 3] += FAST_RATE * (sides[p] * outcomes[v] - terms[p, a + 3])


@compiled
def _update(mean: Floats, covariance: Floats, terms: Floats, chosen: int) -> None:
    places, size = terms.shape
    chance, expected, gain = np.zeros(places), np.zeros(size), np.zeros(size)
    total = 0.0
    for p in range(places):
        for a in range(size):
            chance[p] += mean[a] * terms[p, a]
        chance[p] = np.exp(min(max(chance[p], -30.0), 30.0))
        total += chance[p]
    for p in range(places):
        chance[p] /= total
        for a in range(size):
            expected[a] += chance[p] * terms[p, a]
    for p in range(places):
        variance = 0.0
        for a in range(size):
            gain[a] = 0.0
            for b in range(size):
                gain[a] += covariance[a, b] * (terms[p, b] - expected[b])
            variance += gain[a] * (terms[p, a] - expected[a])
        share = chance[p] / (1 + chance[p] * variance)
        for a in range(size):
            for b in range(size):
                covariance[a, b] -= share * gain[a] * gain[b]
    for a in range(size):
        for b in range(size):
            mean[a] += covariance[a, b] * (terms[chosen, b] - expected[b])
