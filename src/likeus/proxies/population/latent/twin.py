"""The belief about each person after each of their answers, one update for each answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.proxies.population.latent.coding import Probes, find
from likeus.proxies.population.latent.model import Coefficients, Model, evidence


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Entry i is the belief after probe i. The last entry, -1, is the belief before any."""

    row: Ints
    mean: Floats
    covariance: NDArray[np.float32]
    view: Floats
    """The own view of the probe's question, given the factors: intercept, slopes, variance."""
    surprise: Floats
    """The log loss of each probe, given the earlier ones."""
    slope: Floats
    curvature: Floats
    """Those of each probe's log likelihood, as its mean moves."""
    questions: Keys
    visits: Ints
    """Sorted: each probe's question times the number of probes, plus its own place."""

    def latest(self, start: Ints, stop: Ints) -> Ints:
        """The belief that holds after the rows from `start` to `stop`."""
        first, end = np.searchsorted(self.row, start), np.searchsorted(self.row, stop)
        return np.where(end > first, end - 1, -1)

    def expect(
        self, asked: Probes, known: Coefficients, start: Ints, stop: Ints
    ) -> tuple[Floats, Floats]:
        """The mean and variance behind each asked probe, after its rows of history."""
        now = self.latest(start, stop)
        base = find(self.questions, asked.question) * len(self.row)
        before = np.searchsorted(self.visits, base + now, side="right") - 1
        last = np.append(self.visits, -1)[before] - base
        is_own = (base >= 0) & (now >= 0) & (last >= np.searchsorted(self.row, start))
        view = self.view[np.where(is_own, last, -1)]
        loadings = known.loadings + known.habit[:, None] * view[:, 1:-1]
        mean = known.intercept + known.habit * view[:, 0] + (loadings * self.mean[now]).sum(axis=1)
        turned = np.einsum("nij,nj->ni", self.covariance[now], loadings)
        unsure = np.maximum((turned * loadings).sum(axis=1), 0)
        return mean, known.noise + known.habit**2 * view[:, -1] + unsure


def follow(model: Model, probes: Probes, who: Ints) -> Beliefs:
    """Filter everyone at once, answer by answer. `who` ascends, and has an entry for each probe."""
    count, k = len(probes), model.factors
    known = model.coefficients(probes)
    edges = model.edges(probes, probes.level[:, None] + np.arange(2), known.spread)
    questions, question = np.unique(probes.question, return_inverse=True)
    order = np.argsort(question, kind="stable")
    again = (np.diff(question[order]) == 0) & (np.diff(who[order]) == 0)
    previous = np.full(count, -1)
    previous[order[1:][again]] = order[:-1][again]

    means, views = np.zeros((count + 1, k)), np.zeros((count + 1, k + 2))
    covariances = np.empty((count + 1, k, k), dtype=np.float32)
    covariances[-1], views[-1, -1] = np.eye(k), 1
    surprise, slopes, curvatures = np.zeros((3, count))
    _, starts, lengths = np.unique(who, return_index=True, return_counts=True)
    starts = starts[np.argsort(-lengths, kind="stable")]
    mean, covariance = np.zeros((len(starts), k)), np.tile(np.eye(k), (len(starts), 1, 1))
    # Longest history first, so that the people who are still answering are always a prefix.
    for step, active in enumerate(len(starts) - np.bincount(lengths).cumsum()[:-1]):
        at, mean, covariance = starts[:active] + step, mean[:active], covariance[:active]
        view, habit, noise = views[previous[at]], known.habit[at], known.noise[at]
        intercept = known.intercept[at] + habit * view[:, 0]
        loadings = known.loadings[at] + habit[:, None] * view[:, 1:-1]
        turned = np.einsum("nij,nj->ni", covariance, loadings)
        centre = intercept + (loadings * mean).sum(axis=1)
        shared = (loadings * turned).sum(axis=1)
        variance = noise + habit**2 * view[:, -1] + shared
        chance, slope, curvature = evidence(edges[at, 0], edges[at, 1], centre, variance)
        mean += slope[:, None] * turned
        covariance -= curvature[:, None, None] * turned[:, :, None] * turned[:, None, :]
        # The answer acts as a noisy reading of centre + slope / curvature.
        gain = habit * view[:, -1] / (1 - curvature * shared)
        view[:, 0] += gain * (slope + curvature * (centre - intercept))
        view[:, 1:-1] -= (gain * curvature)[:, None] * loadings
        view[:, -1] *= 1 - gain * curvature * habit
        means[at], covariances[at], views[at], surprise[at] = (
            mean,
            covariance,
            view,
            -np.log(chance),
        )
        slopes[at], curvatures[at] = slope, curvature
    visits = question[order] * count + order
    return Beliefs(
        probes.row, means, covariances, views, surprise, slopes, curvatures, questions, visits
    )
