"""What is known of one question: its shares in each condition, and who departs from them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows
from likeus.core.options import Options
from likeus.proxies.calibrated.calibration import Calibration
from likeus.proxies.calibrated.order import ranks_of
from likeus.proxies.calibrated.shares import shares_by_condition

KEY = ("task", "role", "item")
Key = tuple[str | None, ...]
"""The values of `KEY`, and then the options' labels."""
MOST_SDS = 4
MOST_UNORDERED = 16
"""With more options than this, and no order, people are not told apart."""
LEAST_GUESS_SD = 0.25
"""Of people's SD. Where a model gives nearly all the same answer, the odd one out says little."""
MOST_EXPLAINED = 0.9
BALANCING_STEPS = 12


@dataclass(frozen=True, eq=False)
class QuestionFit:
    """Arrays by condition have a last row for a condition that fitting did not meet."""

    key: Key
    conditions: list[str | None]
    scores: Floats
    """Each option in SDs: one column on a scale, and else one for each option."""
    shares: Floats
    correction: Floats
    guess_means: Floats
    guess_sds: Floats
    features: Ints
    coefficients: Floats
    """A row for each of `features`, and a last one for the row's own guess."""
    base: Floats
    """The shares before each person's tilt, such that they average to `shares` after it."""

    @classmethod
    def of(
        cls,
        key: Key,
        rows: pl.DataFrame,
        answers: Ints,
        guesses: Floats,
        options: Options,
        calibration: Calibration,
    ) -> Self:
        conditions, cell = distinct_rows(rows, ["condition"])
        weights, given = rows["weight"].fill_null(1.0).to_numpy(), answers >= 0
        counts, guessed = np.zeros((2, conditions.height + 1, len(options)))
        np.add.at(counts, (cell[given], answers[given]), weights[given])
        np.add.at(guessed, cell, np.nan_to_num(guesses) * weights[:, None])
        shares, correction = shares_by_condition(guessed, counts, options, calibration)
        scores = _scores(options, np.bincount(cell, weights + 1e-9) @ shares[:-1])
        total = guessed.sum(axis=1, keepdims=True) + 1e-9
        means = guessed @ scores / total
        variance = (guessed @ scores**2 - total * means**2).sum(axis=0) / total.sum()
        means[total[:, 0] < 1e-6] = guessed.sum(axis=0) @ scores / total.sum()
        sds = np.sqrt(variance.clip(LEAST_GUESS_SD**2))
        none = np.zeros(0, dtype=np.int64), np.zeros((1, scores.shape[1]))
        names = conditions["condition"].to_list()
        return cls(key, names, scores, shares, correction, means, sds, *none, shares)

    @cached_property
    def _cells(self) -> dict[str | None, int]:
        return {condition: place for place, condition in enumerate(self.conditions)}

    def cells(self, rows: pl.DataFrame) -> Ints:
        """-1 for a new condition."""
        conditions, which = distinct_rows(rows, ["condition"])
        return np.array([self._cells.get(name, -1) for name in conditions["condition"]])[which]

    def answer_scores(self, answers: Ints, cells: Ints) -> Floats:
        """From the condition's mean; 0 where there is no answer."""
        scores = self.scores[answers] - (self.shares @ self.scores)[cells]
        return np.where(answers[:, None] >= 0, scores, 0)

    def guess_scores(self, guesses: Floats, cells: Ints) -> Floats:
        scores = np.einsum("rk,kd->rd", guesses, self.scores) - self.guess_means[cells]
        return np.asarray(np.nan_to_num(scores / self.guess_sds).clip(-MOST_SDS, MOST_SDS))

    def with_regression(
        self, features: Ints, coefficients: Floats, expected: Floats, cells: Ints
    ) -> Self:
        """`expected` are the scores that it gives to the rows of fitting, which lie in `cells`."""
        # As for normal answers: the more is explained, the less each person's answer varies.
        gain = 1 / (1 - expected.var(axis=0).clip(max=MOST_EXPLAINED))
        fit = replace(self, features=features, coefficients=coefficients * gain)
        base, people = self.shares.copy(), np.bincount(cells, minlength=len(self.shares))
        for _ in range(BALANCING_STEPS):
            totals = np.zeros_like(base)
            np.add.at(totals, cells, self.tilted(base[cells], expected * gain))
            base[people > 0] *= (self.shares * people[:, None] / (totals + 1e-300))[people > 0]
        return replace(fit, base=base / base.sum(axis=1, keepdims=True))

    def tilted(self, base: Floats, tilts: Floats) -> Floats:
        logits = np.einsum("rd,kd->rk", tilts, self.scores).clip(-20, 20)
        chances = base * np.exp(logits)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        key, conditions = tuple(state["key"]), list(state["conditions"])
        count, cells = len(key) - len(KEY), len(conditions) + 1
        features, width = np.asarray(state["features"], np.int64), len(state["guess_sds"])
        shapes = {
            **dict.fromkeys(("shares", "base"), (cells, count)),
            "scores": (count, width),
            "correction": (count,),
            "guess_means": (cells, width),
            "guess_sds": (width,),
            "coefficients": (len(features) + 1, width),
        }
        arrays = {name: np.asarray(state[name], float).reshape(s) for name, s in shapes.items()}
        positive = all((arrays[name] > 0).all() for name in ("base", "correction", "guess_sds"))
        if not (positive and all(np.isfinite(array).all() for array in arrays.values())):
            raise ValueError("its shares are out of range")
        return cls(key=key, conditions=conditions, features=features, **arrays)


def _scores(options: Options, counts: Floats) -> Floats:
    shares, ranks = counts / counts.sum(), ranks_of(options)
    if len(options) == 1 or (ranks is None and len(options) > MOST_UNORDERED):
        return np.zeros((len(options), 0))
    if ranks is not None:
        graded, places = ranks >= 0, ranks if options.words else options.positions
        scores = ((places - np.average(places, weights=shares * graded)) * graded)[:, None]
        scores /= np.sqrt(shares @ scores**2)
    else:
        scores = (np.eye(len(options)) - shares) / np.sqrt(shares)
    return np.asarray(scores.clip(-MOST_SDS, MOST_SDS))
