"""A language model's personas: recorded in a table, or asked as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.seeding import pick
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json
from likeus.proxies.stack.upgrade.counts import AnswerCounts


@dataclass(frozen=True)
class PersonaAnswers:
    """Rows that get the same answers, and the probabilities of each persona that has any."""

    positions: Ints
    personas: Ints
    probabilities: Floats

    def mixed(self, weights: Floats) -> Floats:
        """One distribution for each row of weights over all personas."""
        own = weights[..., self.personas]
        return np.asarray(own @ self.probabilities / own.sum(axis=-1, keepdims=True))


class RecordedPersonas:
    """Each person in the table is a persona."""

    def __init__(self, counts: AnswerCounts) -> None:
        self.counts = counts
        self.size = int(counts.speaker.max()) + 1

    def answers(self, situations: Situations) -> Iterator[PersonaAnswers]:
        for key, positions in self.counts.keys_of(situations.rows):
            # Answers under one condition never stand in for another: that would show a null effect.
            nearest = next((k for k in (key, key[:4], (*key[:3], None)) if k in self.counts), key)
            personas, counts = self.counts.by_speaker(nearest, situations.options)
            if len(personas):
                yield PersonaAnswers(positions, personas, counts / counts.sum(axis=1)[:, None])

    def one_each(self, situations: Situations, weights: Floats, draws: Floats) -> Floats:
        """The probabilities of the one persona that each row's draw selects; NaN if it has none."""
        probabilities = np.full((len(situations), len(situations.options)), np.nan)
        for given in self.answers(situations):
            edges = np.cumsum(weights[given.personas])
            chosen = np.searchsorted(edges[:-1], draws[given.positions] * edges[-1], side="right")
            probabilities[given.positions] = given.probabilities[chosen]
        return probabilities


class LivePersonas:
    """A model with personas of its own, or else one that takes each row's traits as they are."""

    def __init__(self, model: Proxy, personas: list[dict[str, Any]]) -> None:
        self.model = model
        self.personas = personas
        self.size = len(personas)

    def answers(self, situations: Situations) -> Iterator[PersonaAnswers]:
        """Personas that gave no answer are left out, and so are rows that none answered."""
        answers = np.stack([self._ask(situations, persona) for persona in range(self.size)], axis=1)
        flat = np.nan_to_num(answers.reshape(len(situations), -1), nan=-1)
        for _, positions in groups_of(np.unique(flat, axis=0, return_inverse=True)[1].ravel()):
            given = answers[positions[0]]
            if len(answered := np.flatnonzero(~np.isnan(given[:, 0]))):
                yield PersonaAnswers(positions, answered, given[answered])

    def one_each(self, situations: Situations, weights: Floats, draws: Floats) -> Floats:
        probabilities = np.empty((len(situations), len(situations.options)))
        for persona, positions in groups_of(pick(weights[None, :], draws)):
            probabilities[positions] = self._ask(situations.take(positions), persona)
        return probabilities

    def _ask(self, situations: Situations, persona: int) -> Floats:
        traits = {name: pl.lit(value) for name, value in self.personas[persona].items()}
        rows = situations.rows.with_columns(**traits)
        return self.model.predict_or_nan(replace(situations, rows=rows))


PersonaSource = RecordedPersonas | LivePersonas


def restore_personas(state: dict[str, Any], request: ProxyRequest) -> PersonaSource:
    if "recorded" in state:
        return RecordedPersonas(AnswerCounts.restore(state["recorded"]))
    return LivePersonas(proxy_from_json(state["model"], request), list(state["personas"]))
