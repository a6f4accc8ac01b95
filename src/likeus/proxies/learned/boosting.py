"""The model of a node: a ridge logistic regression, and boosted trees on what it leaves."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import import_lightgbm
from likeus.proxies.learned.forest import Forest

Matrix = NDArray[np.float32]
PENALTIES = (10_000.0, 1_000.0, 300.0, 100.0, 30.0, 10.0)
STACKED_PENALTY = 3.0
MAX_LINEAR_ROWS = 50_000
MIN_TREE_ROWS = 300
TREE_ROW_BUDGET = 400_000
"""Fewer folds get trees of their own once their training rows would pass this."""
MAX_ROUNDS = 1_200
ROUNDS_PER_CHECK = 10
PATIENCE = 3
MIN_GAIN = 2e-4
"""The share of the loss that more trees must save. Counts show smaller gains than answers do."""
MAX_LOG_ODDS = 9.0


@dataclass(frozen=True, eq=False)
class TrainingNodes:
    """The nodes that people's answers passed through."""

    features: Matrix
    base: Floats
    rightward: Bools
    weights: Floats
    fold: Ints
    """-1 for an example that is never held out."""

    def loss(self, log_odds: Floats, rows: Bools | Ints) -> float:
        return float((self.weights[rows] * _log_losses(log_odds[rows], self.rightward[rows])).sum())


@dataclass(frozen=True, eq=False)
class NodeClassifier:
    width: int
    kept: Ints
    """The features that vary and are not copies of others."""
    centre: Floats
    spread: Floats
    slopes: Floats
    """One for each kept feature, and then the intercept."""
    forest: Forest
    sharpness: float = 1.0
    """The calibration: what the log odds are multiplied by."""

    @classmethod
    def fit(cls, examples: TrainingNodes, stacked: int, seed: int) -> tuple[Self, Floats]:
        """The model, and each example's log odds when its fold was held out (or else NaN).

        The first features, as many as `stacked`, are other proxies' predictions.
        """
        raw = examples.features
        kept = _informative(raw)
        centre = np.array([np.nanmean(raw[:, c], dtype=np.float64) for c in kept])
        spread = np.array([np.nanstd(raw[:, c], dtype=np.float64) or 1.0 for c in kept])
        features = _standardised(raw, kept, centre, spread)
        # The penalty pulls towards the mean of the stacked predictions, not towards ignoring them.
        trust = (kept < stacked) / max(1, (kept < stacked).sum())
        prior_mean = np.append(trust * spread, (trust * centre).sum())
        rebased = replace(examples, base=examples.base + _linear(features, prior_mean))
        slopes = prior_mean + _regress(features, rebased, kept < stacked)
        linear = examples.base[:, None] + np.column_stack([_linear(features, s) for s in slopes])
        held_out = np.where(examples.fold < 0, np.nan, linear[np.arange(len(raw)), examples.fold])
        forest = Forest.parse([])
        if len(raw) >= MIN_TREE_ROWS and len(kept):
            forest, held_out, grown = _boost(features, examples, linear, held_out, seed)
            slopes = slopes[:grown]
        tested = ~np.isnan(held_out)
        sharpness = min(
            np.linspace(0.7, 1.1, 21),
            key=lambda s: examples.loss(s * held_out, tested) + 50 * (s - 1) ** 2,
        )
        model = cls(raw.shape[1], kept, centre, spread, slopes.mean(axis=0), forest, sharpness)
        return model, np.clip(sharpness * held_out, -MAX_LOG_ODDS, MAX_LOG_ODDS)

    def predict(self, raw: Matrix, base: Floats) -> Floats:
        """The chances of the left and right branches, as two columns."""
        features = _standardised(raw, self.kept, self.centre, self.spread)
        log_odds = base + _linear(features, self.slopes) + self.forest(features)
        right = expit(np.clip(self.sharpness * log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
        return np.column_stack([1 - right, right])

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        width, kept = int(state["width"]), np.array(state["kept"], np.int64).ravel()
        centre, spread = (
            np.array(state[n], float).reshape(len(kept)) for n in ("centre", "spread")
        )
        slopes = np.array(state["slopes"], float).reshape(len(kept) + 1)
        sharpness = float(state["sharpness"])
        numbers = np.concatenate([centre, spread, slopes, [sharpness]])
        if not ((np.abs(numbers) < 1e9).all() and (spread > 0).all()):
            raise ValueError("a learned value is out of range")
        if not ((kept >= 0) & (kept < width)).all():
            raise ValueError("it names features that it does not have")
        forest = Forest.restore(state["forest"], len(kept))
        return cls(width, kept, centre, spread, slopes, forest, sharpness)


def _informative(raw: Matrix) -> Ints:
    first: dict[int, int] = {}
    for index, column in enumerate(raw.T):
        given = column[~np.isnan(column)]
        if len(given) and (len(given) < len(column) or np.ptp(given) > 1e-6):
            first.setdefault(hash(column.tobytes()), index)
    return np.array(list(first.values()), dtype=np.int64)


def _standardised(raw: Matrix, kept: Ints, centre: Floats, spread: Floats) -> Matrix:
    features = np.ascontiguousarray(raw[:, kept])
    features -= centre.astype(np.float32)
    features /= spread.astype(np.float32)
    return features


def _clipped(features: Matrix) -> Matrix:
    return np.where(np.isnan(features), np.float32(0), np.clip(features, -5, 5))


def _linear(features: Matrix, slopes: Floats) -> Floats:
    return np.asarray(np.einsum("rf,f->r", _clipped(features), slopes[:-1]) + slopes[-1])


def _regress(features: Matrix, examples: TrainingNodes, is_stacked: Bools) -> Floats:
    """Slopes for each fold, learned without it, at the penalty that the folds favour."""
    rows = np.unique(np.linspace(0, len(features) - 1, MAX_LINEAR_ROWS).astype(np.int64))
    design = np.column_stack([_clipped(features[rows]), np.ones(len(rows))])
    in_fold = examples.fold[rows, None] == np.arange(examples.fold.max() + 1)
    held, weights = examples.weights[rows, None] * in_fold, examples.weights[rows, None] * ~in_fold
    base, rightward = examples.base[rows, None], examples.rightward[rows, None]
    best, least = np.zeros((design.shape[1], in_fold.shape[1])), np.inf
    for penalty in PENALTIES:
        ridge = np.append(np.where(is_stacked, STACKED_PENALTY, penalty), 10.0)
        slopes = _ridge_logistic(design, base, rightward, weights, ridge, best)
        loss = (held * _log_losses(base + design @ slopes, rightward)).sum()
        if loss >= least:
            break
        best, least = slopes, loss
    # Rounding hides the last digits, which depend on how many threads did the sums.
    return best.T.round(6)


def _ridge_logistic(
    design: Floats, offset: Floats, rightward: Bools, weights: Floats, ridge: Floats, start: Floats
) -> Floats:
    """A column of slopes for each column of weights. scikit-learn's own takes no offset."""
    chance = expit(offset + design @ start)
    scaled = design * np.sqrt((weights * chance * (1 - chance)).mean(axis=1))[:, None]
    # Features are nearly collinear, so the search runs where the curvature at the start is 1.
    whiten = np.linalg.inv(np.linalg.cholesky(scaled.T @ scaled + np.diag(ridge))).T

    def cost(step: Floats) -> tuple[float, Floats]:
        slopes = start + whiten @ step.reshape(start.shape)
        log_odds, pulled = offset + design @ slopes, ridge[:, None] * slopes
        gradient = design.T @ (weights * (expit(log_odds) - rightward)) + pulled
        loss = (weights * _log_losses(log_odds, rightward)).sum() + (pulled * slopes).sum() / 2
        return loss, (whiten.T @ gradient).ravel()

    stopping = {"ftol": 1e-5, "gtol": 0.02, "maxiter": 50}
    found = minimize(cost, np.zeros(start.size), jac=True, method="L-BFGS-B", options=stopping)
    return np.asarray(start + whiten @ found.x.reshape(start.shape))


def _log_losses(log_odds: Floats, rightward: Bools) -> Floats:
    return np.asarray(np.logaddexp(0, np.where(rightward, -log_odds, log_odds)))


def _boost(
    features: Matrix, examples: TrainingNodes, linear: Floats, held_out: Floats, seed: int
) -> tuple[Forest, Floats, int]:
    """Grow trees for the folds side by side, until together they stop getting better."""
    lightgbm = import_lightgbm()
    count = len(features)
    folds = int(np.clip(TREE_ROW_BUDGET // count, 1, linear.shape[1]))
    settings = {
        "objective": "binary",
        "learning_rate": 0.05 if count < 20_000 else 0.08,
        "num_leaves": int(np.clip(np.sqrt(count) / 8, 6, 40)),
        "min_data_in_leaf": 20,
        "feature_fraction": 0.3,
        "extra_trees": True,
        "lambda_l2": 10.0,
        "max_bin": 63,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed % 2**31,
        "verbosity": -1,
        "feature_pre_filter": False,
    }
    whole = lightgbm.Dataset(
        features, examples.rightward.astype(np.float32), weight=examples.weights, params=settings
    ).construct()
    boosters = []
    for fold in range(folds):
        training, testing = (
            whole.subset(rows.tolist()).construct().set_init_score(linear[rows, fold])
            for rows in map(np.flatnonzero, (examples.fold != fold, examples.fold == fold))
        )
        boosters.append(lightgbm.Booster(settings, training).add_valid(testing, "held out"))
    sizes = [examples.weights[examples.fold == fold].sum() for fold in range(folds)]

    def grow(booster: Any) -> float:
        for _ in range(ROUNDS_PER_CHECK):
            booster.update()
        return float(booster.eval_valid()[0][2])

    def silence() -> None:
        # LightGBM keeps a log level for each thread, and sets it when it reads any parameters.
        lightgbm.Dataset(np.eye(2), params=settings).construct()

    tested = (examples.fold >= 0) & (examples.fold < folds)
    least, best = examples.loss(held_out, tested), 0
    with ThreadPoolExecutor(min(folds, os.cpu_count() or 1), initializer=silence) as pool:
        for rounds in range(ROUNDS_PER_CHECK, MAX_ROUNDS + 1, ROUNDS_PER_CHECK):
            loss = sum(
                mean * size for mean, size in zip(pool.map(grow, boosters), sizes, strict=True)
            )
            if loss < least * (1 - MIN_GAIN / examples.weights.mean()):
                least, best = loss, rounds
            elif rounds - best >= PATIENCE * ROUNDS_PER_CHECK:
                break
    if not best:
        return Forest.parse([]), held_out, linear.shape[1]
    models = [booster.model_to_string(num_iteration=best) for booster in boosters]
    boosted = np.where(tested, held_out, np.nan)
    for fold, model in enumerate(models):
        boosted[examples.fold == fold] += Forest.parse([model])(features[examples.fold == fold])
    return Forest.parse(models), boosted, folds
