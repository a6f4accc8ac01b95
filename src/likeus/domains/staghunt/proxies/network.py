"""A small tanh network in NumPy, so that a saved policy needs neither torch nor a pickle."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.staghunt.minds.perception import Singles

BATCH = 128
LEARNING_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Network:
    weights: list[Singles]
    biases: list[Singles]

    @classmethod
    def random(cls, sizes: tuple[int, ...], random: np.random.Generator) -> Self:
        weights = [random.standard_normal(shape) / np.sqrt(shape[0]) for shape in pairwise(sizes)]
        biases = [np.zeros(size, dtype=np.float32) for size in sizes[1:]]
        return cls([layer.astype(np.float32) for layer in weights], biases)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.weights[0]), *map(len, self.biases))

    def __call__(self, inputs: Singles) -> Singles:
        return self._layers(inputs)[-1]

    def learn_to_rank(
        self,
        features: Singles,
        legal: Floats,
        targets: Floats,
        steps: int,
        decay: float,
        random: np.random.Generator,
    ) -> None:
        """Fit one score for each option by cross-entropy, with AdamW and a falling rate."""
        values = [*self.weights, *self.biases]
        means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
        for step in range(1, steps + 1):
            rows = random.integers(len(features), size=BATCH)
            layers = self._layers(features[rows].reshape(-1, features.shape[-1]))
            error = softmax(layers.pop().reshape(BATCH, -1), legal[rows]) - targets[rows]
            gradients = self._gradients(layers, (error / BATCH).astype(np.float32).reshape(-1, 1))
            rate = LEARNING_RATE * min(step / 50, 1 - step / steps)
            for value, gradient, mean, square in zip(
                values, gradients, means, squares, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += max(0.01, 1 / step) * (gradient**2 - square)
                value -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * value)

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

    def _layers(self, inputs: Singles) -> list[Singles]:
        layers = [inputs]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            sums = layers[-1] @ weights
            sums += bias
            layers.append(sums if weights is self.weights[-1] else np.tanh(sums, out=sums))
        return layers

    def _gradients(self, layers: list[Singles], error: Singles) -> list[Singles]:
        of_weights: list[Singles] = []
        of_biases: list[Singles] = []
        for inputs, weights in zip(layers[::-1], self.weights[::-1], strict=True):
            of_weights.insert(0, inputs.T @ error)
            of_biases.insert(0, error.sum(axis=0))
            if inputs is not layers[0]:
                error = (error @ weights.T) * (1 - inputs**2)
        return [*of_weights, *of_biases]


def softmax(scores: Singles, legal: Floats | float = 1.0) -> Floats:
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)).astype(np.float64)) * legal
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))
