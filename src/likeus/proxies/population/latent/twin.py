"""Each person's normal posterior after each of their answers, by assumed-density filtering.

Reweighting 2,000 drawn people, as `minds/inference.py` does, predicts as well from factors alone.
It cannot hold an own effect for each question, which costs 0.13 nats on belief-correction.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.proxies.keys import find
from likeus.proxies.population.latent.coding import NodeRows
from likeus.proxies.population.latent.model import Coefficients, FactorModel, interval_likelihood


@dataclass(frozen=True, eq=False)
class FactorPosterior:
    """Entry i is the posterior after step i. The last entry, -1, is the prior."""

    row: Ints
    mean: Floats
    covariance: NDArray[np.float32]
    own: Floats
    """The own effect of the step's question, given the factors: intercept, slopes, variance."""
    log_loss: Floats
    """The log loss of each step, given the earlier ones."""
    slope: Floats
    curvature: Floats
    """Those of each step's log likelihood, as its mean moves."""
    questions: Keys
    visits: Ints
    """Sorted: each step's question times the number of steps, plus its own place."""

    def latest(self, start: Ints, stop: Ints) -> Ints:
        """The posterior that holds after the rows from `start` to `stop`."""
        first, end = np.searchsorted(self.row, start), np.searchsorted(self.row, stop)
        return np.where(end > first, end - 1, -1)

    def expect(
        self, asked: NodeRows, known: Coefficients, start: Ints, stop: Ints
    ) -> tuple[Floats, Floats]:
        """The mean and variance behind each asked step, after its rows of history."""
        now = self.latest(start, stop)
        base = find(self.questions, asked.question) * len(self.row)
        before = np.searchsorted(self.visits, base + now, side="right") - 1
        last = np.append(self.visits, -1)[before] - base
        is_own = (base >= 0) & (now >= 0) & (last >= np.searchsorted(self.row, start))
        own = self.own[np.where(is_own, last, -1)]
        loadings = known.loadings + known.own_sd[:, None] * own[:, 1:-1]
        mean = known.intercept + known.own_sd * own[:, 0] + (loadings * self.mean[now]).sum(axis=1)
        cross = np.einsum("nij,nj->ni", self.covariance[now], loadings)
        uncertainty = np.maximum((cross * loadings).sum(axis=1), 0)
        return mean, known.noise + known.own_sd**2 * own[:, -1] + uncertainty


def filter_answers(model: FactorModel, steps: NodeRows, who: Ints) -> FactorPosterior:
    """Filter everyone at once, answer by answer. `who` ascends, and has an entry for each step."""
    count, k = len(steps), model.factors
    known = model.coefficients(steps)
    edges = model.edges(steps, steps.level[:, None] + np.arange(2), known.spread)
    questions, question = np.unique(steps.question, return_inverse=True)
    order = np.argsort(question, kind="stable")
    again = (np.diff(question[order]) == 0) & (np.diff(who[order]) == 0)
    previous = np.full(count, -1)
    previous[order[1:][again]] = order[:-1][again]

    means, owns = np.zeros((count + 1, k)), np.zeros((count + 1, k + 2))
    covariances = np.empty((count + 1, k, k), dtype=np.float32)
    covariances[-1], owns[-1, -1] = np.eye(k), 1
    log_loss, slopes, curvatures = np.zeros((3, count))
    _, starts, lengths = np.unique(who, return_index=True, return_counts=True)
    starts = starts[np.argsort(-lengths, kind="stable")]
    mean, covariance = np.zeros((len(starts), k)), np.tile(np.eye(k), (len(starts), 1, 1))
    # Longest history first, so that the people who are still answering are always a prefix.
    for step, active in enumerate(len(starts) - np.bincount(lengths).cumsum()[:-1]):
        at, mean, covariance = starts[:active] + step, mean[:active], covariance[:active]
        own, own_sd, noise = (owns[previous[at]], known.own_sd[at], known.noise[at])
        intercept = known.intercept[at] + own_sd * own[:, 0]
        loadings = known.loadings[at] + own_sd[:, None] * own[:, 1:-1]
        cross = np.einsum("nij,nj->ni", covariance, loadings)
        centre = intercept + (loadings * mean).sum(axis=1)
        shared = (loadings * cross).sum(axis=1)
        variance = noise + own_sd**2 * own[:, -1] + shared
        chance, slope, curvature = interval_likelihood(edges[at, 0], edges[at, 1], centre, variance)
        mean += slope[:, None] * cross
        covariance -= curvature[:, None, None] * cross[:, :, None] * cross[:, None, :]
        # The answer acts as a noisy reading of centre + slope / curvature.
        gain = own_sd * own[:, -1] / (1 - curvature * shared)
        own[:, 0] += gain * (slope + curvature * (centre - intercept))
        own[:, 1:-1] -= (gain * curvature)[:, None] * loadings
        own[:, -1] *= 1 - gain * curvature * own_sd
        means[at], covariances[at], owns[at] = mean, covariance, own
        log_loss[at], slopes[at], curvatures[at] = -np.log(chance), slope, curvature
    visits = question[order] * count + order
    return FactorPosterior(
        steps.row, means, covariances, owns, log_loss, slopes, curvatures, questions, visits
    )
