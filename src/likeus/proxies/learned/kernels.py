"""Compiled passes over each person's earlier rows. Row i reads `start[i]:stop[i]` and no more."""

from collections.abc import Callable

import numpy as np
from numba import njit

from likeus.core.arrays import Floats, Ints, Keys

MEMORY = 1_000
"""How many of a person's latest answers are read."""
LAGS = 3
LEARNING_RATE = 0.3
compiled: Callable[[Callable[..., None]], Callable[..., None]] = njit(cache=True, nogil=True)


@compiled
def matching(
    start: Ints,
    stop: Ints,
    wanted: Keys,
    keys: Keys,
    decay: float,
    values: Floats,
    entry: Ints,
    place_of_entry: Ints,
    sums: Floats,
    tallies: Floats,
    latest: Ints,
) -> None:
    """Over the earlier rows whose key is the wanted one, newest first and fading by `decay`:
    add up `values`, tally the answers by place, and note the latest few rows.
    """
    for i in range(len(start)):
        weight, found = 1.0, 0
        for j in range(stop[i] - 1, max(start[i], stop[i] - MEMORY) - 1, -1):
            if keys[j] != wanted[i]:
                continue
            if found < LAGS:
                latest[i, found] = j
            found += 1
            for v in range(values.shape[1]):
                sums[i, v] += weight * values[j, v]
            place = place_of_entry[entry[j]]
            if place >= 0:
                tallies[i, place] += weight
            weight *= decay
            if weight < 1e-3:
                break


@compiled
def reinforced(
    start: Ints,
    stop: Ints,
    wanted: Keys,
    keys: Keys,
    outcomes: Floats,
    entry: Ints,
    place_of_entry: Ints,
    attraction: Floats,
) -> None:
    """Each place's attraction, which moves part of the way to each outcome that it brings.

    Only earlier rows with the wanted key count. `attraction` is outcomes x rows x places.
    """
    for i in range(len(start)):
        for j in range(max(start[i], stop[i] - MEMORY // 10), stop[i]):
            place = place_of_entry[entry[j]]
            if keys[j] == wanted[i] and place >= 0:
                for v in range(len(attraction)):
                    if not np.isnan(outcomes[j, v]):
                        attraction[v, i, place] += LEARNING_RATE * (
                            outcomes[j, v] - attraction[v, i, place]
                        )


@compiled
def nearby(
    start: Ints, stop: Ints, here: Floats, there: Floats, values: Floats, sums: Floats
) -> None:
    """Add up `values` over the earlier rows, each weighted by how near its point is to `here`."""
    for i in range(len(start)):
        for j in range(max(start[i], stop[i] - MEMORY // 3), stop[i]):
            distance = 0.0
            for d in range(here.shape[1]):
                distance += (here[i, d] - there[j, d]) ** 2
            weight = 1 / (1 + distance) ** 3
            for v in range(values.shape[1]):
                sums[i, v] += weight * values[j, v]


@compiled
def regression(
    order: Ints,
    start: Ints,
    stop: Ints,
    here: Floats,
    there: Floats,
    targets: Floats,
    estimates: Floats,
) -> None:
    """Each person's own Bayesian regression of `targets` on `there`, read off at `here`.

    Coefficients and noise are standard normal. `order` sorts the rows by start and then stop, so
    that a history is read once. `estimates` gets the mean and the variance.
    """
    size = here.shape[1]
    mean, gain, covariance = np.zeros(size), np.zeros(size), np.zeros((size, size))
    person, read = -1, 0
    for i in order:
        if start[i] != person:
            person = read = start[i]
            for a in range(size):
                mean[a] = 0.0
                for b in range(size):
                    covariance[a, b] = 1.0 if a == b else 0.0
        while read < stop[i]:
            error, variance = targets[read], 1.0
            for a in range(size):
                total = 0.0
                for b in range(size):
                    total += covariance[a, b] * there[read, b]
                gain[a] = total
                error -= mean[a] * there[read, a]
                variance += total * there[read, a]
            for a in range(size):
                share = gain[a] / variance
                mean[a] += share * error
                for b in range(size):
                    covariance[a, b] -= share * gain[b]
            read += 1
        for a in range(size):
            estimates[i, 0] += mean[a] * here[i, a]
            for b in range(size):
                estimates[i, 1] += here[i, a] * covariance[a, b] * here[i, b]
