"""From a twin's guess at a shift to a distribution over a scale, fitted to people's answers."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from likeus.core.arrays import Bools, Floats, Ints

PRIOR_PRECISION = 1.0
POOLED_PRECISION = 8.0
"""The precision with which a topic's own settings are held to those of all topics."""
FLOOR = 0.002


@dataclass(frozen=True)
class Guesses:
    """For each row, a point on the scale and some shifts from it, each with its chance."""

    anchor: Floats
    anchored: Bools
    """Whether the point is the person's own last answer, which they may simply repeat."""
    shifts: Floats
    chances: Floats
    topic: NDArray[np.str_]

    def take(self, rows: Ints | Bools) -> "Guesses":
        return Guesses(*(getattr(self, part.name)[rows] for part in fields(self)))


@dataclass(frozen=True)
class ShiftCalibration:
    """Settings are the gain on a shift, a bias, a log spread and the log odds of not moving."""

    pooled: Floats
    robust: bool = True
    """Heavy tails (Student's t, 2 degrees of freedom), so a few wild shifts cannot steer a fit."""
    by_topic: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def before_data(cls, values: Floats, robust: bool = True) -> Self:
        return cls(np.array([1.0, 0.0, np.log(0.1 * np.ptp(values)), -1.0]), robust)

    def fit(
        self, guesses: Guesses, values: Floats, answers: Ints, by_topic: bool
    ) -> "ShiftCalibration":
        pooled = self._best(guesses, values, answers, self.pooled, PRIOR_PRECISION)
        own = {}
        for topic in np.unique(guesses.topic) if by_topic else ():
            rows = guesses.topic == topic
            own[str(topic)] = self._best(
                guesses.take(rows), values, answers[rows], pooled, POOLED_PRECISION
            )
        return ShiftCalibration(pooled, self.robust, own)

    def predict(self, guesses: Guesses, values: Floats) -> Floats:
        topics, which = np.unique(guesses.topic, return_inverse=True)
        settings = np.array([self.by_topic.get(str(topic), self.pooled) for topic in topics])
        edges = _edges(values)[None, :]
        chances = self._mass(guesses, settings[which], edges[:, :-1], edges[:, 1:])
        return (1 - FLOOR) * chances + FLOOR / len(values)

    def _best(
        self, guesses: Guesses, values: Floats, answers: Ints, start: Floats, precision: float
    ) -> Floats:
        from scipy.optimize import minimize

        low, high = (_edges(values)[answers + side, None] for side in (0, 1))

        def loss(settings: Floats) -> float:
            chance = self._mass(guesses, settings[None, :], low, high)
            penalty = precision / 2 * ((settings - start) ** 2).sum()
            return float(penalty - np.log(chance + 1e-12).sum()) / len(answers)

        bounds = [(-10, 10), (-20, 20), (-4, 4), (-8, 8)]
        return np.asarray(minimize(loss, start, method="L-BFGS-B", bounds=bounds).x)

    def _mass(self, guesses: Guesses, settings: Floats, low: Floats, high: Floats) -> Floats:
        """The chance of an answer between `low` and `high`, which have a column for each bin."""
        gain, bias, log_spread, odds = settings.T[:, :, None]
        anchor = guesses.anchor[:, None]
        centres = (anchor + bias + gain * guesses.shifts)[:, :, None]
        spread = np.exp(log_spread)[:, :, None]
        below = _t2_cdf if self.robust else ndtr
        inside = below((high[:, None] - centres) / spread) - below(
            (low[:, None] - centres) / spread
        )
        moved = (inside * guesses.chances[:, :, None]).sum(axis=1)
        stays = expit(odds) * guesses.anchored[:, None]
        return np.asarray((1 - stays) * moved + stays * ((low < anchor) & (anchor <= high)))

    def state(self) -> dict[str, Any]:
        own = {topic: settings.tolist() for topic, settings in self.by_topic.items()}
        return {"pooled": self.pooled.tolist(), "robust": self.robust, "by_topic": own}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        def checked(settings: object) -> Floats:
            numbers = np.array(settings, dtype=np.float64).reshape(4)
            if not (np.abs(numbers) <= 20).all():
                raise ValueError("its calibration is out of range")
            return numbers

        own = {str(topic): checked(settings) for topic, settings in state["by_topic"].items()}
        return cls(checked(state["pooled"]), bool(state["robust"]), own)


def _edges(values: Floats) -> Floats:
    """The ends of a scale take in all that lies beyond them."""
    return np.concatenate([[-1e7], (values[1:] + values[:-1]) / 2, [1e7]])


def _t2_cdf(scores: Floats) -> Floats:
    return np.asarray(0.5 + scores / (2 * np.sqrt(2 + scores**2)))
