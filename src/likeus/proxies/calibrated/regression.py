"""Who answers a question higher than others: a prior from the twins, updated by any real answers.

What predicts a twin's guess, from its earlier guesses and its traits, is applied to the person's
own answers and traits (Fan, Huang, Peng, Wang and Wu, arXiv:2604.07513).
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.proxies.calibrated.calibration import Calibration
from likeus.stats.mixture import posterior

RIDGE = 3.0
"""For each guess. A light penalty would fit patterns that only twins have."""
TRAIT_PRECISION = 3.0
"""Of a trait's weight in the transfer, around 1."""
PRIORS = ((0.15, 0.01, 0.77), (0.15, 0.5, 0.1), (1.5, 0.01, 0.1), (1.5, 0.5, 0.03))
"""The variance that all predictors may explain, that of the guess's slope, and how plausible."""
LIKE_PREDICTORS = 0.3
"""Predictors that go together are expected to have like slopes."""
LIKE_TWINS = 0.5
LIKE_WORDING = 40.0
"""How much more an earlier question is expected to matter if it is worded the same."""
SHARED_IN_TASK = 0.6
"""The share of what answers show of a task's other questions that carries over."""


@dataclass(frozen=True, eq=False)
class QuestionRows:
    """One question's rows. Predictors are in SDs, and scores have a column for each dimension."""

    task: str
    calibration: Calibration
    features: Ints
    people: Floats
    twins: Floats
    """As `people`, with earlier guesses in the place of earlier answers."""
    likeness: Floats
    """Of each predictor's wording to the question's, from 0 to 1."""
    guesses: Floats
    guessed: Bools
    answers: Floats
    answered: Bools


def fit_regressions(
    samples: Callable[[], Iterable[QuestionRows]], facts: int, size: int
) -> Iterator[tuple[QuestionRows, Floats, Floats]]:
    """Each question with its coefficients, the guess's last, and its rows' expected scores.

    Of `size` features the first are `facts`. Samples are made anew for each pass, to save memory.
    """
    slopes, weights = _transfer(samples(), facts, size)

    def prior(sample: QuestionRows, own: Floats) -> Floats:
        carried = sample.calibration.transfer * weights[sample.features, None] * own
        return np.vstack([carried, np.full(own.shape[1], sample.calibration.guess_slope)])

    updates = []
    totals: dict[str, Floats] = defaultdict(lambda: np.zeros(size + 1))
    counts: dict[str, int] = defaultdict(int)
    for sample, own in zip(samples(), slopes, strict=True):
        updates.append(_update(sample, prior(sample, own), own))
        if own.shape[1] == 1 and sample.answered.any():
            totals[sample.task][np.append(sample.features, size)] += updates[-1][:, 0]
            counts[sample.task] += 1
    for sample, own, update in zip(samples(), slopes, updates, strict=True):
        start = prior(sample, own)
        if own.shape[1] == 1 and counts[sample.task] > sample.answered.any():
            others = totals[sample.task][np.append(sample.features, size), None] - update
            start += SHARED_IN_TASK * others / (counts[sample.task] + 1)
            update = _update(sample, start, own)
        coefficients = start + update
        yield sample, coefficients, expected_scores(sample.people, sample.guesses, coefficients)


def expected_scores(predictors: Floats, guesses: Floats, coefficients: Floats) -> Floats:
    from_predictors = np.einsum("rf,fd->rd", predictors, coefficients[:-1])
    return np.asarray(from_predictors + guesses * coefficients[-1])


def _transfer(
    samples: Iterable[QuestionRows], facts: int, size: int
) -> tuple[list[Floats], Floats]:
    """Each question's slopes among twins, and how far each feature's slope holds for people.

    Models make too much of some traits. Questions that have both guesses and answers show which.
    """
    found, gram, moments = [], np.zeros((facts, facts)), np.zeros(facts)
    for sample in samples:
        twins, guesses = _centred(sample.twins[sample.guessed]), sample.guesses[sample.guessed]
        penalty = (RIDGE * len(twins) + twins.shape[1]) * np.eye(twins.shape[1])
        found.append(slopes := np.linalg.solve(twins.T @ twins + penalty, twins.T @ guesses))
        carried, is_fact = sample.calibration.transfer * slopes, sample.features < facts
        people, own = _centred(sample.people[sample.answered]), sample.features[is_fact]
        left = sample.answers - sample.calibration.guess_slope * sample.guesses
        left = left[sample.answered] - people @ carried
        people, carried = people[:, is_fact], carried[is_fact]
        gram[np.ix_(own, own)] += (people.T @ people) * (carried @ carried.T)
        moments[own] += (people.T @ left * carried).sum(axis=1)
    change = np.linalg.solve(gram + TRAIT_PRECISION * np.eye(facts), moments)
    return found, np.append(1 + change, np.ones(size - facts))


def _update(sample: QuestionRows, start: Floats, slopes: Floats) -> Floats:
    """What real answers add to `start`: a Bayesian regression, averaged over `PRIORS`."""
    update, count = np.zeros_like(start), int(sample.answered.sum())
    if count < 3:
        return update
    people = _centred(sample.people)
    together = people.T @ people / len(people)
    shape = np.diag(1 + LIKE_WORDING * sample.likeness**2) + LIKE_PREDICTORS * together
    # A few predictors cannot be expected to explain as much as many.
    shape /= (shape * together).sum() + 10
    for dimension in range(start.shape[1]):
        design = _centred(np.column_stack([people, sample.guesses[:, dimension]])[sample.answered])
        left = _centred(sample.answers[sample.answered, dimension]) - design @ start[:, dimension]
        gram, moments = design.T @ design, design.T @ left
        means, evidence = [], []
        for explained, of_guess, _ in PRIORS:
            covariance = np.diag(np.append(LIKE_TWINS * slopes[:, dimension] ** 2, of_guess))
            covariance[:-1, :-1] += explained * shape
            system = np.eye(len(gram)) + gram @ covariance
            means.append(covariance @ np.linalg.solve(system, moments))
            unexplained = left @ left - moments @ means[-1] + 1
            evidence.append(-(np.linalg.slogdet(system)[1] + count * np.log(unexplained)) / 2)
        plausible = np.array([prior[-1] for prior in PRIORS])
        update[:, dimension] = posterior(np.array([evidence]), plausible)[0] @ np.array(means)
    return update


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.sum(axis=0) / max(len(values), 1))
