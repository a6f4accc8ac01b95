"""Fitting a model of a given size, by expectation propagation within empirical-Bayes EM.

Each answer is replaced by a normal "site". Given the sites, people and coefficients are two linear
regressions on one another. Each term's prior variance is learned, so idle terms and factors fade.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.seeding import generator, keyed
from likeus.proxies.keys import find
from likeus.proxies.population.latent.coding import NUMBER_TERMS, TERMS, NodeRows
from likeus.proxies.population.latent.cuts import Cuts
from likeus.proxies.population.latent.model import FactorModel, TermEffects, interval_likelihood
from likeus.proxies.population.latent.traits import with_traits

WARM_UP = 3
PASSES = 24
DAMPING = 0.7
OWN_EFFECT_FROM = 5
"""How many answers a level of a minor term needs. Rare ones could also single out a person."""
_INTERCEPT_FLOORS = {"task": 4.0, "scale": 1.0, "condition": 1.0, "question by condition": 0.15}
"""Least prior variances. They keep a treatment's effect from being shrunk away."""
FEW_NUMBERS = 3
"""With more seen numbers, each has one slope for all people and items, to keep the fit quick."""
_CHUNK = 8192
_compiled: Callable[[Callable[..., None]], Callable[..., None]] = njit(cache=True, nogil=True)


@dataclass(frozen=True)
class _Levels:
    column: int
    keys: Keys
    sides: list[tuple[Ints, Floats]]
    """Each cell's level and its amount. A number between two knots has a share in both."""
    gather: csr_array
    """Levels x cells, with their amounts."""
    curvature: csr_array
    """The squared amounts. For knots, which overlap, an upper bound that keeps steps safe."""
    shared: bool
    """Whether it shifts everyone alike, whatever their factors."""


class TrainingSteps:
    """Training steps, arranged once for fits of any size. NodeRows in a cell share coefficients."""

    def __init__(self, steps: NodeRows, who: Ints, weights: Floats) -> None:
        self.steps, self.weights = steps, weights
        first, self.who = np.unique(who, return_index=True, return_inverse=True)[1:]
        self.people = len(first)
        self.arm = self._arms()
        self._scores = np.ascontiguousarray(steps.amounts.T[:: len(NUMBER_TERMS)])
        self.question = np.unique(steps.question, return_inverse=True)[1]
        self.pair = np.unique(keyed(self.who, self.question), return_inverse=True)[1]
        # With one question, an own effect of it would be a factor by another name.
        self.repeats = bool(self.question.max() > 0 and self.pair.max() + 1 < 0.98 * len(steps))
        kept = self._terms_worth_fitting()
        combined = keyed(*(codes for _, _, codes in kept), *self._scores.view(np.uint64))
        self.example, self.cell = np.unique(combined, return_index=True, return_inverse=True)[1:]
        self.cells, self._examples = len(self.example), steps.take(self.example)
        self.terms = [self._levels(column, keys) for column, keys, _ in kept]

    def _levels(self, column: int, keys: Keys) -> _Levels:
        cells, kind = self._examples, self.steps.kind(column)
        columns = range(column, column + 1 + (kind == "near knot"))
        sides = [(find(keys, cells.terms[:, c]), cells.amount(c).copy()) for c in columns]
        level, amount = map(np.concatenate, zip(*sides, strict=True))
        used = np.flatnonzero((level >= 0) & (amount != 0))
        gather = csr_array(
            (amount[used], (level[used], used % self.cells)), (len(keys), self.cells)
        )
        curvature = gather.power(2) if "slope" in kind else gather
        shared = "slope" in kind and len(self._scores) > FEW_NUMBERS
        return _Levels(column, keys, sides, gather, curvature, shared)

    def _arms(self) -> Ints:
        """People who met the same conditions are in one arm, unless they are too few."""
        condition = self.steps.condition
        _, met = np.unique(keyed(self.who, condition), return_index=True)
        together = np.zeros(self.people, dtype=np.uint64)
        np.add.at(together, self.who[met], keyed(condition[met]))
        _, arm, sizes = np.unique(together, return_inverse=True, return_counts=True)
        return np.unique(np.where(sizes[arm] >= OWN_EFFECT_FROM, arm, -1), return_inverse=True)[1]

    def _update_order(self) -> list[int]:
        """The order of the updates. Of terms that overlap, the earlier takes most.

        Slopes come before questions, so that a trend goes on to new numbers. Knots come after,
        or they would take what belongs to a question that recurs with the same numbers.
        """
        plain = self.steps.plain_terms
        numbers = range(plain, self.steps.terms.shape[1])
        slopes = [column for column in numbers if "slope" in self.steps.kind(column)]
        knots = [column for column in numbers if self.steps.kind(column) == "near knot"]
        return [0, 1, *slopes, *range(2, plain), *knots]

    def _terms_worth_fitting(self) -> list[tuple[int, Keys, Ints]]:
        kept, partitions = [], set()
        for column in self._update_order():
            keys = self.steps.terms[:, column]
            found, first, code = np.unique(keys, return_index=True, return_inverse=True)
            amount, kind = self.steps.amount(column), self.steps.kind(column)
            if kind == "slope by item and condition" and (
                len(self._scores) > FEW_NUMBERS or (amount == amount[first][code]).all()
            ):
                continue
            # A term that groups the answers just as an earlier one does adds nothing.
            if (partition := hash(first[code].tobytes() + amount.tobytes())) in partitions:
                continue
            partitions.add(partition)
            if column > TERMS.index("condition"):
                found = found[np.bincount(code, self.weights * (amount != 0)) >= OWN_EFFECT_FROM]
            elif column == TERMS.index("question") and len(found) > len(keys) / 3:
                found = found[np.bincount(code, self.weights) >= 3]
            if len(found):
                kept.append((column, found, find(found, keys)))
        return kept

    def fit(self, factors: int, seed: int, passes: int = PASSES) -> FactorModel:
        fit = _Fit(self, factors)
        for _ in range(WARM_UP):
            fit.update_sites(1.0)
            fit.update_coefficients(learn_priors=False)
        fit.start_people(seed)
        for done in range(passes if factors or self.repeats else passes // 3):
            fit.update_coefficients(learn_priors=done >= 2)
            fit.update_sites(DAMPING)
            fit.update_people()
        fit.update_coefficients(learn_priors=False)
        return with_traits(fit.model(), self.steps, self.who, self.weights)


class _Fit:
    """Coefficients are laid out as the intercept, the loadings, then `own_sd`."""

    def __init__(self, sample: TrainingSteps, factors: int) -> None:
        self.sample, self.factors = sample, factors
        width, count = factors + 2, len(sample.steps)
        self.active = np.arange(width) == 0
        self.effects = [np.zeros((len(term.keys), width)) for term in sample.terms]
        self.variances = [np.zeros_like(effects) for effects in self.effects]
        widest = sorted(term.column for term in sample.terms)[:3]
        self.priors = [np.full(width, 0.3 if t.column in widest else 0.03) for t in sample.terms]
        for term, prior in zip(sample.terms, self.priors, strict=True):
            prior[0] = max(_floor(term.column), 1.0 if term.column < 3 else 0.2)
            prior[1:] *= not term.shared
        self.beta = np.zeros((sample.cells, width))
        self.beta_variance = np.zeros(sample.cells)
        self.mean = np.zeros((sample.people, factors))
        self.covariance = np.zeros((sample.people, factors, factors))
        self.own, self.own_variance = np.zeros((2, sample.pair.max() + 1))
        self.precision, self.pull = np.zeros((2, count))
        self.cuts = Cuts(sample.steps, sample.weights)
        self.cuts.update(np.zeros(count), np.ones(count))

    def start_people(self, seed: int) -> None:
        """Begin from the leading directions of what the intercepts leave unexplained."""
        s, k = self.sample, self.factors
        self.active[1:-1], self.active[-1] = True, s.repeats
        residual = self.pull - self.precision * self.beta[s.cell, 0]
        if s.repeats:
            self.own = np.bincount(s.pair, residual) / np.sqrt(np.bincount(s.pair))
            self.own *= 0.5 / (self.own.std() or 1)
            self.own_variance += 0.75
        if not k:
            return
        by_question = csr_array((residual, (s.who, s.question)))
        by_cell = csr_array((residual, (s.who, s.cell)))
        overall = np.bincount(s.who, residual)[:, None] / np.sqrt(s.question.max() + 1)
        mean = generator(seed, "factors").normal(size=(s.people, k))
        for _ in range(5):
            product = sum(part @ (part.T @ mean) for part in (by_question, by_cell, overall))
            mean = np.linalg.qr(product + 1e-6 * mean)[0]
        self.mean = (mean * np.sqrt(0.7 * s.people)).clip(-2.5, 2.5)
        self.covariance += 0.3 * np.eye(k)

    def update_sites(self, step: float) -> None:
        s = self.sample
        beta = self.beta[s.cell]
        loadings, own_sd = beta[:, 1:-1], beta[:, -1]
        mean = beta[:, 0] + _dot(loadings, self.mean[s.who]) + own_sd * self.own[s.pair]
        variance = own_sd**2 * self.own_variance[s.pair]
        for start in range(0, len(mean) if self.factors else 0, _CHUNK):
            part = slice(start, start + _CHUNK)
            rotated = np.einsum("nij,nj->ni", self.covariance[s.who[part]], loadings[part])
            variance[part] += _dot(rotated, loadings[part])
        # What the person's other answers say: take this answer's own site back out.
        variance = np.minimum(variance, 0.97 / np.maximum(self.precision, 1e-9))
        rest = 1 - self.precision * variance
        mean, variance = (mean - variance * self.pull) / rest, variance / rest
        noise = 1 + self.beta_variance[s.cell]
        _, slope, curvature = interval_likelihood(*self.cuts.bounds(), mean, noise + variance)
        scale = 1 / (1 - curvature * variance)
        self.precision += step * (curvature * scale - self.precision)
        self.pull += step * ((slope + curvature * mean) * scale - self.pull)

    def update_people(self) -> None:
        s, k = self.sample, self.factors
        intercept, own_sd = self.beta[s.cell, 0], self.beta[s.cell, -1]
        loadings = self.beta[:, 1:-1]
        pull = self.pull - self.precision * intercept
        if k:
            shape = (s.people, s.cells)
            precision = csr_array((self.precision, (s.who, s.cell)), shape) @ _outer(loadings)
            self.covariance = np.linalg.inv(precision.reshape(-1, k, k) + np.eye(k))
            own = pull - self.precision * own_sd * self.own[s.pair]
            pulls = csr_array((own, (s.who, s.cell)), shape) @ loadings
            self.mean = np.einsum("nij,nj->ni", self.covariance, pulls)
        if s.repeats:
            pull -= self.precision * _dot(loadings[s.cell], self.mean[s.who])
            self.own_variance = 1 / (1 + np.bincount(s.pair, self.precision * own_sd**2))
            self.own = self.own_variance * np.bincount(s.pair, pull * own_sd)
            scale = np.mean(self.own**2 + self.own_variance)
            self.own, self.own_variance = (self.own / np.sqrt(scale), self.own_variance / scale)
        if k:
            self._standardise()

    def _standardise(self) -> None:
        """Make the factors standard in every arm, or they would soak up the treatment's effect."""
        arm = self.sample.arm
        sums = np.column_stack([np.bincount(arm, factor) for factor in self.mean.T])
        self.mean -= (sums / np.bincount(arm)[:, None])[arm]
        second = self.mean.T @ self.mean / len(arm) + self.covariance.mean(axis=0)
        values, vectors = np.linalg.eigh(second)
        whiten = vectors / np.sqrt(values) @ vectors.T
        self.mean, self.covariance = self.mean @ whiten, whiten @ self.covariance @ whiten

    def update_coefficients(self, learn_priors: bool) -> None:
        s = self.sample
        second, first = self._moments()
        residual = first - np.einsum("nij,nj->ni", second, self.beta)
        self.beta_variance[:] = 0
        squares = {1: second[:, :1, 0].copy(), len(self.active): second.reshape(s.cells, -1)}
        for term, *estimates in zip(
            s.terms, self.effects, self.variances, self.priors, strict=True
        ):
            width = 1 if term.shared else len(self.active)
            effects, variances, prior, active = (a[..., :width] for a in (*estimates, self.active))
            precision = (term.curvature @ squares[width]).reshape(-1, width, width)
            covariance = np.linalg.inv(precision + np.diag(1 / prior))
            pull = term.gather @ residual[:, :width] - effects / prior
            change = np.einsum("nij,nj->ni", covariance, pull)
            effects += change
            variances[:] = np.einsum("nii->ni", covariance) * active
            for level, amount in term.sides:
                _move(level, amount, change, second, self.beta, residual)
                self.beta_variance += (
                    np.append(variances.sum(axis=1), prior @ active)[level] * amount**2
                )
            if learn_priors:
                determined = (1 - variances / prior).sum(axis=0)
                learned = ((effects**2).sum(axis=0) + 0.01) / (determined + 0.5)
                prior[active] = learned.clip(1e-4, 9)[active]
                prior[0] = max(prior[0], _floor(term.column))
        variance = 1 + (self.beta[:, 1:] ** 2).sum(axis=1) + self.beta_variance
        self.cuts.update(self.beta[s.cell, 0], variance[s.cell])

    def _moments(self) -> tuple[Floats, Floats]:
        """Each cell's two sides of the regression of its sites on (1, factors, own effect)."""
        s, k = self.sample, self.factors
        precision, pull = self.precision * s.weights, self.pull * s.weights

        def by_cell(values: Floats, of_people: Floats) -> Floats:
            return np.asarray(csr_array((values, (s.cell, s.who)), (s.cells, s.people)) @ of_people)

        person = np.column_stack([np.ones(s.people), self.mean])
        squares = _outer(person).reshape(-1, k + 1, k + 1)
        squares[:, 1:, 1:] += self.covariance
        second, first = np.zeros((s.cells, k + 2, k + 2)), np.zeros((s.cells, k + 2))
        summed = by_cell(precision, squares.reshape(s.people, -1))
        second[:, :-1, :-1], first[:, :-1] = summed.reshape(-1, k + 1, k + 1), by_cell(pull, person)
        if s.repeats:
            own = self.own[s.pair]
            second[:, -1, :-1] = second[:, :-1, -1] = by_cell(precision * own, person)
            squared = own**2 + self.own_variance[s.pair]
            second[:, -1, -1] = np.bincount(s.cell, precision * squared)
            first[:, -1] = np.bincount(s.cell, pull * own)
        return second, first

    def model(self) -> FactorModel:
        share = np.bincount(self.sample.cell) / len(self.sample.cell)
        rotation = _varimax(self.beta[:, 1:-1] * np.sqrt(share)[:, None])
        terms = []
        for term, effects, variances, prior in zip(
            self.sample.terms, self.effects, self.variances, self.priors, strict=True
        ):
            table = np.zeros((len(effects) + 1, self.factors + 3))
            table[:-1, :-1] = effects
            table[:, 1:-2] = table[:, 1:-2] @ rotation
            table[:, -1] = np.append(variances.sum(axis=1), prior @ self.active)
            terms.append(TermEffects(term.column, term.keys, table))
            if self.sample.steps.kind(term.column) == "near knot":
                terms.append(TermEffects(term.column + 1, term.keys, table))
        cuts = self.cuts
        return FactorModel(self.factors, tuple(terms), cuts.keys, cuts.offsets, cuts.values)


@_compiled
def _move(
    of_cell: Ints, amounts: Floats, change: Floats, second: Floats, beta: Floats, residual: Floats
) -> None:
    """Add a change in one term's effects to each cell, and take it from what is left to explain."""
    for cell, level in enumerate(of_cell):
        if level >= 0 and amounts[cell]:
            for j in range(change.shape[1]):
                step = amounts[cell] * change[level, j]
                beta[cell, j] += step
                for i in range(residual.shape[1]):
                    residual[cell, i] -= step * second[cell, j, i]


def _floor(column: int) -> float:
    return _INTERCEPT_FLOORS.get(TERMS[column], 0.0) if column < len(TERMS) else 0.0


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ni,ni->n", a, b))


def _outer(rows: Floats) -> Floats:
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


def _varimax(loadings: Floats) -> Floats:
    """The rotation that gives each factor its own few questions, strongest factor first."""
    rotation = np.eye(loadings.shape[1])
    for _ in range(50 if len(rotation) > 1 else 0):
        rotated = loadings @ rotation
        u, _, v = np.linalg.svd(loadings.T @ (rotated * (rotated**2 - (rotated**2).mean(axis=0))))
        rotation, before = u @ v, rotation
        if np.abs(rotation - before).max() < 1e-4:
            break
    rotated = loadings @ rotation
    signs = np.where((rotated**3).sum(axis=0) < 0, -1, 1)
    return np.asarray((rotation * signs)[:, np.argsort(-(rotated**2).sum(axis=0))])
