"""A small tanh network. scikit-learn or torch fits it; it is saved and run as plain arrays."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from likeus.core.arrays import Bools, Floats
from likeus.core.seeding import generator
from likeus.engine.rl.seats import Numbers

EPOCHS = 30
MIN_STEPS, MAX_STEPS = 300, 6_000
LEARNING_RATES = (0.02, 0.015, 0.01, 0.005, 0.002, 0.0005)
"""Each is used for an equal share of the epochs."""


@dataclass(frozen=True, eq=False)
class Network:
    weights: list[Numbers]
    biases: list[Numbers]

    @classmethod
    def fit(
        cls,
        features: Numbers,
        legal: Bools,
        targets: Floats,
        hidden: tuple[int, ...],
        penalty: float,
        seed: int,
    ) -> Self:
        """One score for each row and option, such that their softmax matches the targets.

        scikit-learn has no conditional logit, so it is fitted as a Poisson regression in which each
        row has its own total (Baker 1994). `penalty` is the precision of a prior on the weights.
        """
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        inputs, row = features[legal], np.nonzero(legal)[0]
        rows, totals = len(inputs), 1 / targets.max(axis=1)
        batch = min(rows, int(np.clip(rows // 64, 128, 1024)))
        steps = np.clip(EPOCHS * rows / batch, MIN_STEPS, MAX_STEPS)
        epochs = int(np.ceil(steps * batch / rows / len(LEARNING_RATES)))
        model = MLPRegressor(
            loss="poisson",
            hidden_layer_sizes=hidden,
            activation="tanh",
            alpha=penalty * batch / rows,  # scikit-learn divides it by the batch, not by the rows.
            batch_size=batch,
            beta_2=0.99,
            max_iter=epochs,
            n_iter_no_change=MAX_STEPS,
            warm_start=True,
            random_state=int(generator(seed, "network").integers(2**32)),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for stage, rate in enumerate(LEARNING_RATES, 1):
                rates = (targets[legal] * totals[row]).astype(np.float32)
                model.set_params(learning_rate_init=rate).fit(inputs, rates)
                if len(model.loss_curve_) < stage * epochs:
                    raise KeyboardInterrupt  # scikit-learn swallows it, and keeps half a fit.
                totals = np.bincount(row, model.predict(inputs), len(legal))
        return cls(model.coefs_, model.intercepts_)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.weights[0]), *map(len, self.biases))

    def __call__(self, inputs: Numbers) -> Numbers:
        for weights, bias in zip(self.weights, self.biases, strict=True):
            inputs = inputs @ weights
            inputs += bias
            if weights is not self.weights[-1]:
                np.tanh(inputs, out=inputs)
        return inputs

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "biases": self.biases}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        network = cls(
            *([np.asarray(a, np.float32) for a in state[k]] for k in ("weights", "biases"))
        )
        fits = [layer.shape for layer in network.weights] == list(pairwise(network.sizes))
        if not (fits and all(np.isfinite(a).all() for a in (*network.weights, *network.biases))):
            raise ValueError("its network is not well formed")
        return network


def softmax(scores: Numbers, legal: Floats | float = 1.0) -> Floats:
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)).astype(np.float64)) * legal
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))
