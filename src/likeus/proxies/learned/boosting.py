"""The model of a fork: a ridge logistic regression, and boosted trees on what it leaves."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from likeus.core.arrays import Bools, Floats, Ints
from likeus.proxies.learned.forest import Forest

Matrix = NDArray[np.float32]
PENALTIES = (10_000.0, 1_000.0, 300.0, 100.0, 30.0, 10.0)
GUIDE_PENALTY = 3.0
MOST_LINEAR_ROWS = 50_000
FEWEST_TREE_ROWS = 300
TREE_ROW_BUDGET = 400_000
"""Fewer folds get trees of their own once their training rows would pass this."""
MOST_ROUNDS = 1_200
ROUNDS_PER_CHECK = 10
PATIENCE = 3
LEAST_GAIN = 2e-4
"""The share of the loss that more trees must save. Counts show smaller gains than answers do."""
MOST_LOG_ODDS = 9.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Forks that people took."""

    features: Matrix
    base: Floats
    rightward: Bools
    weights: Floats
    fold: Ints
    """-1 for an example that is never held out."""

    def loss(self, log_odds: Floats, rows: Bools | Ints) -> float:
        signed = np.where(self.rightward[rows], -log_odds[rows], log_odds[rows])
        return float((self.weights[rows] * np.logaddexp(0, signed)).sum())


@dataclass(frozen=True, eq=False)
class Model:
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
    def fit(cls, examples: Examples, guides: int, seed: int) -> tuple[Self, Floats]:
        """The model, and each example's log odds when its fold was held out (or else NaN)."""
        raw = examples.features
        kept = _informative(raw)
        centre = np.array([np.nanmean(raw[:, c], dtype=np.float64) for c in kept])
        spread = np.array([np.nanstd(raw[:, c], dtype=np.float64) or 1.0 for c in kept])
        features = _standardised(raw, kept, centre, spread)
        # The penalty pulls towards the mean of the guides, rather than towards ignoring them.
        trust = (kept < guides) / max(1, (kept < guides).sum())
        guided = np.append(trust * spread, (trust * centre).sum())
        rebased = replace(examples, base=examples.base + _linear(features, guided))
        slopes = guided + _regress(features, rebased, kept < guides)
        linear = examples.base[:, None] + np.column_stack([_linear(features, s) for s in slopes])
        held_out = np.where(examples.fold < 0, np.nan, linear[np.arange(len(raw)), examples.fold])
        forest = Forest.parse([])
        if len(raw) >= FEWEST_TREE_ROWS and len(kept):
            forest, held_out, grown = _boost(features, examples, linear, held_out, seed)
            slopes = slopes[:grown]
        tested = ~np.isnan(held_out)
        sharpness = min(
            np.linspace(0.7, 1.1, 21),
            key=lambda s: examples.loss(s * held_out, tested) + 50 * (s - 1) ** 2,
        )
        model = cls(raw.shape[1], kept, centre, spread, slopes.mean(axis=0), forest, sharpness)
        return model, np.clip(sharpness * held_out, -MOST_LOG_ODDS, MOST_LOG_ODDS)

    def rightward(self, raw: Matrix, base: Floats) -> Floats:
        features = _standardised(raw, self.kept, self.centre, self.spread)
        log_odds = base + _linear(features, self.slopes) + self.forest(features)
        return np.asarray(expit(np.clip(self.sharpness * log_odds, -MOST_LOG_ODDS, MOST_LOG_ODDS)))

    def state(self) -> dict[str, Any]:
        return {**vars(self), "forest": self.forest.state()}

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


def _tamed(features: Matrix) -> Matrix:
    return np.where(np.isnan(features), np.float32(0), np.clip(features, -5, 5))


def _linear(features: Matrix, slopes: Floats) -> Floats:
    return np.asarray(np.einsum("rf,f->r", _tamed(features), slopes[:-1]) + slopes[-1])


def _regress(features: Matrix, examples: Examples, is_guide: Bools) -> Floats:
    """Slopes for each fold, learned without it, at the penalty that the folds favour."""
    rows = np.unique(np.linspace(0, len(features) - 1, MOST_LINEAR_ROWS).astype(np.int64))
    design = np.column_stack([_tamed(features[rows]), np.ones(len(rows))])
    fold, weights = examples.fold[rows], examples.weights[rows]
    base, rightward = examples.base[rows], examples.rightward[rows]
    folds = int(examples.fold.max()) + 1
    taught = weights[:, None] * (fold[:, None] != np.arange(folds))

    def losses(slopes: Floats) -> Floats:
        log_odds = base[:, None] + design @ slopes.T
        return np.asarray(np.logaddexp(0, np.where(rightward[:, None], -log_odds, log_odds)))

    def cost(slopes: Floats, ridge: Floats) -> Floats:
        return np.asarray((taught * losses(slopes)).sum(axis=0) + slopes**2 @ ridge / 2)

    slopes = best = np.zeros((folds, design.shape[1]))
    least = np.inf
    for penalty in PENALTIES:
        ridge = np.append(np.where(is_guide, GUIDE_PENALTY, penalty), 10.0)
        current = cost(slopes, ridge)
        for _ in range(20):
            chance = expit(base[:, None] + design @ slopes.T)
            gradient = (taught * (chance - rightward[:, None])).T @ design + ridge * slopes
            # The folds share one curvature. It sets only the path, and not where each one ends.
            scaled = design * np.sqrt((taught * chance * (1 - chance)).mean(axis=1))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), gradient.T).T
            for _ in range(12):
                worse = (after := cost(slopes - step, ridge)) > current + 1e-9
                if not worse.any():
                    break
                step[worse] /= 2
            slopes, gain, current = slopes - step, (current - after).max(), after
            if gain < 0.02 + 2e-5 * current.max():
                break
        loss = ((weights[:, None] - taught) * losses(slopes)).sum()
        if loss >= least:
            break
        best, least = slopes, loss
    # Rounding hides the last digits, which depend on how many threads did the sums.
    return best.round(6)


def _boost(
    features: Matrix, examples: Examples, linear: Floats, held_out: Floats, seed: int
) -> tuple[Forest, Floats, int]:
    """Grow trees for the folds side by side, until together they stop getting better."""
    import lightgbm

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

    def hush() -> None:
        # LightGBM keeps a log level for each thread, and sets it when it reads any parameters.
        lightgbm.Dataset(np.eye(2), params=settings).construct()

    tested = (examples.fold >= 0) & (examples.fold < folds)
    least, best = examples.loss(held_out, tested), 0
    with ThreadPoolExecutor(min(folds, os.cpu_count() or 1), initializer=hush) as pool:
        for rounds in range(ROUNDS_PER_CHECK, MOST_ROUNDS + 1, ROUNDS_PER_CHECK):
            loss = sum(
                mean * size for mean, size in zip(pool.map(grow, boosters), sizes, strict=True)
            )
            if loss < least * (1 - LEAST_GAIN / examples.weights.mean()):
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
