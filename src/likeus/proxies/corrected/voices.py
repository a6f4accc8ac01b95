"""A language model's personas: recorded in a table, or asked as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.seeding import keyed, pick
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json, proxy_to_json
from likeus.proxies.corrected.tally import Key, Tally
from likeus.proxies.llm.proxy import LlmProxy

MOST_PERSONAS = 32
"""A live model is asked every question once for each persona, so their number is the bill."""


@dataclass(frozen=True)
class Block:
    """Rows that get the same answers, and the probabilities of each persona that has any."""

    positions: Ints
    personas: Ints
    probabilities: Floats

    def mixed(self, weights: Floats) -> Floats:
        """One distribution for each row of weights over all personas."""
        own = weights[:, self.personas]
        return np.asarray(own @ self.probabilities / own.sum(axis=1, keepdims=True))


class Recorded:
    """Each person in the table is a persona."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.size = int(tally.speaker.max()) + 1

    @classmethod
    def of(cls, answers: Decisions) -> "Recorded":
        return cls(Tally.of(answers, distinct_rows(answers.rows, ["source", "person"])[1]))

    def covers(self, situations: Situations) -> Bools:
        covered = np.zeros(len(situations), dtype=bool)
        for block in self.blocks(situations):
            covered[block.positions] = True
        return covered

    def blocks(self, situations: Situations) -> Iterator[Block]:
        for key, positions in self.tally.cells(situations.rows):
            personas, counts = self.tally.counts(self._nearest(key), situations.options)
            if len(personas):
                yield Block(positions, personas, counts / counts.sum(axis=1, keepdims=True))

    def _nearest(self, key: Key) -> Key:
        # Answers under one condition never stand in for another: that would show a null effect.
        choices = (key, key[:4], (*key[:3], None))
        return next((choice for choice in choices if choice in self.tally), key)

    def speak(self, situations: Situations, weights: Floats, draws: Floats) -> Floats:
        """The probabilities of the one persona that each row's draw selects."""
        probabilities = np.zeros((len(situations), len(situations.options)))
        for block in self.blocks(situations):
            edges = np.cumsum(weights[block.personas])
            chosen = np.searchsorted(edges[:-1], draws[block.positions] * edges[-1], side="right")
            probabilities[block.positions] = block.probabilities[chosen]
        return probabilities

    def state(self) -> dict[str, Any]:
        return {"recorded": self.tally.state()}


class Live:
    """A model with personas of its own, or else one that takes each row's traits as they are."""

    def __init__(self, model: Proxy, personas: list[dict[str, Any]]) -> None:
        self.model = model
        self.personas = personas
        self.size = len(personas)

    @classmethod
    def of(cls, model: Proxy, seed: int) -> "Live":
        people = np.arange(MOST_PERSONAS)
        traits = model.traits(people, keyed(seed, "persona", people))
        if traits is None or not traits.width:
            return cls(model, [{}])
        if isinstance(model, LlmProxy):
            # A sample of a long table, since its first rows may all be of one kind.
            traits = model.personas.panel(MOST_PERSONAS, seed)
        return cls(model, traits.unique(maintain_order=True).to_dicts())

    def covers(self, situations: Situations) -> Bools:
        """Every row can be asked. Only asking shows which of them get an answer."""
        return np.ones(len(situations), dtype=bool)

    def blocks(self, situations: Situations) -> Iterator[Block]:
        """A persona that gave no answer has no say, and a row that none answered is in no block."""
        answers = np.stack([self._ask(situations, persona) for persona in range(self.size)], axis=1)
        flat = np.nan_to_num(answers.reshape(len(situations), -1), nan=-1)
        for _, positions in groups_of(np.unique(flat, axis=0, return_inverse=True)[1].ravel()):
            given = answers[positions[0]]
            if len(spoke := np.flatnonzero(~np.isnan(given[:, 0]))):
                yield Block(positions, spoke, given[spoke])

    def speak(self, situations: Situations, weights: Floats, draws: Floats) -> Floats:
        probabilities = np.empty((len(situations), len(situations.options)))
        for persona, positions in groups_of(pick(weights[None, :], draws)):
            probabilities[positions] = self._ask(situations.take(positions), persona)
        return probabilities

    def _ask(self, situations: Situations, persona: int) -> Floats:
        traits = {name: pl.lit(value) for name, value in self.personas[persona].items()}
        rows = situations.rows.with_columns(**traits)
        return self.model.attempt(replace(situations, rows=rows))

    def state(self) -> dict[str, Any]:
        return {"model": proxy_to_json(self.model), "personas": self.personas}


Voices = Recorded | Live


def restore_voices(state: dict[str, Any], request: ProxyRequest) -> Voices:
    if "recorded" in state:
        return Recorded(Tally.restore(state["recorded"]))
    return Live(proxy_from_json(state["model"], request), list(state["personas"]))
