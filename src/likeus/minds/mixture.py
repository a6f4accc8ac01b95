"""A weighted set of minds from one model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.history import History
from likeus.core.minds import MindModel
from likeus.core.seeding import generator, keyed, uniform
from likeus.core.situations import Situations
from likeus.minds import shifts
from likeus.minds.effects.effect import Effect

MOST_SCORE = 6.0
MOST_MINDS = 100_000


@dataclass(frozen=True, eq=False)
class Mixture:
    model: MindModel
    scores: Floats
    """Minds x parameters, as standard scores of the model's priors."""
    weights: Floats
    tasks: frozenset[str] = frozenset()
    """The tasks that it was fitted on."""
    effects: tuple[Effect, ...] = ()

    @classmethod
    def before_data(cls, model: MindModel, size: int) -> "Mixture":
        """Minds spread evenly over the model's priors, by a Latin hypercube."""
        from scipy.special import ndtri

        evenly = np.tile((np.arange(size) + 0.5) / size, (len(model.parameters), 1))
        scores = ndtri(generator("before data").permuted(evenly, axis=1).T)
        return cls(model, scores, np.full(size, 1 / size))

    @cached_property
    def minds(self) -> Floats:
        return self.model.values(self.scores)

    def likelihood(self, history: History, people: Ints) -> NDArray[np.float32]:
        """By person (values of `history.who`) and mind, the log-likelihood of all their answers."""
        from likeus.minds.inference import log_likelihood

        steps = shifts.read(self.model, self.effects, history, None)(self.minds)
        return log_likelihood(self.model, steps, len(self.minds), history, people)

    def predict(self, situations: Situations) -> Floats:
        """The twin: each mind's prediction, weighted by how well it explains the person's past."""
        from likeus.minds.inference import twins

        steps_of = shifts.read(self.model, self.effects, situations.past.history, situations)
        result = np.empty((len(situations), len(situations.options)))
        for prior, places in self.model.priors(situations.rows, self.minds, self.weights):
            steps, prior = steps_of(self.minds[prior > 0]), prior[prior > 0] / prior.sum()
            twins(self.model, steps, prior, situations.past, places, result)
        # Where no mind would take any option that is offered, all are as likely.
        result += result.sum(axis=1, keepdims=True) == 0
        return np.asarray(result / result.sum(axis=1, keepdims=True))

    def actor(self, people: int) -> Callable[[Situations, Ints], Floats]:
        """From situations in play and the mind of each, to that mind's probabilities."""
        act = shifts.in_play(self.model, self.effects, people)
        return lambda situations, mind_of_row: act(situations, self.minds, mind_of_row)

    def draw(self, keys: Keys) -> Ints:
        """The mind of the person with each key."""
        return self.at_quantiles(uniform(keyed(keys, self.model.name)))

    def at_quantiles(self, shares: Floats) -> Ints:
        running = np.cumsum(self.weights)
        places: Ints = np.searchsorted(running, shares * running[-1])
        return places.clip(max=len(running) - 1)

    def state(self) -> dict[str, Any]:
        names = [parameter.name for parameter in self.model.parameters]
        minds: dict[str, Any] = {
            "parameters": names,
            "scores": self.scores,
            "weights": self.weights,
        }
        minds |= {"effects": [effect.state() for effect in self.effects]}
        return minds | {"tasks": sorted(self.tasks), "shared": self.model.state()}

    @classmethod
    def restore(cls, model: MindModel, state: dict[str, Any]) -> "Mixture":
        state = model.upgrade(state)
        model = model.restore(state.get("shared", {}))
        if state["parameters"] != [parameter.name for parameter in model.parameters]:
            raise ValueError(f"its minds do not have the parameters of '{model.name}'")
        effects = tuple(Effect.restore(e, len(model.parameters)) for e in state.get("effects", ()))
        if effects and not model.can_shift:
            raise ValueError(f"the minds of '{model.name}' cannot be shifted")
        return replace(cls.as_saved(model, state, MOST_MINDS), effects=effects)

    @classmethod
    def as_saved(cls, model: MindModel, state: dict[str, Any], most: int) -> "Mixture":
        """The minds and weights of a file, whatever parameters it names."""
        scores, weights = (np.asarray(state[n], dtype=np.float64) for n in ("scores", "weights"))
        if (
            weights.ndim != 1
            or scores.shape != (len(weights), len(state["parameters"]))
            or len(weights) > most
            or not (np.abs(scores) <= MOST_SCORE).all()
            or not ((weights >= 0).all() and np.isclose(weights.sum(), 1))
        ):
            raise ValueError("its minds or their weights are out of range")
        return cls(model, scores, weights, frozenset(map(str, state.get("tasks", ()))))
