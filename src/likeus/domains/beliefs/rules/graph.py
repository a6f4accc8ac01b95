"""One person's reasons as a signed, weighted graph, with the words behind each edge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likeus.core.arrays import Floats

SUPPORT = "support"
"""The node for the stance. No reason may have this text."""
RULES = ("open-minded", "stubborn", "backfiring")
USUAL_RULES = np.array([0.5, 0.35, 0.15])
WEAK, PLAIN, STRONG = 0.25, 0.6, 1.0
UNHEARD = np.array([0.15, 0.7, 0.15])
"""The chances of each sign, for a reason that a person has not spoken of."""
PASSED_ON = 0.5
"""How much of a change in one reason reaches another that it is linked to."""


class Claim(NamedTuple):
    """Something a person said: more of `source` brings more (1) or less (-1) of `target`."""

    source: str
    target: str
    chances: Sequence[float]
    """That the sign is -1, 0 and 1, from these words alone. 0 is for "it makes no difference"."""
    strength: float
    quote: str

    @classmethod
    def of(
        cls, source: str, target: str, chances: Iterable[float], strength: float, quote: str
    ) -> "Claim":
        """In plain, rounded numbers, as an unfinished interview saves them."""
        rounded = [round(float(chance), 3) for chance in chances]
        return cls(source, target, rounded, round(strength, 3), quote)

    @property
    def sign(self) -> int:
        return int(np.argmax(self.chances)) - 1


class AnswerCoding(NamedTuple):
    """What one answer says."""

    claims: tuple[Claim, ...] = ()
    rule: tuple[float, ...] | None = None
    """How well it fits each of `RULES`, if it tells how the person takes evidence."""


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    chances: Floats
    """That the sign is -1, 0 and 1."""
    strength: float
    quote: str

    @classmethod
    def of(cls, claims: list[Claim]) -> "Edge":
        chances = UNHEARD
        for claim in claims:
            chances = chances * (np.array(claim.chances) + 0.01) / UNHEARD
            chances /= chances.sum()
        behind = [claim.chances[int(chances.argmax())] + 0.01 for claim in claims]
        strength = float(np.average([claim.strength for claim in claims], weights=behind))
        best = claims[int(np.argmax(behind))]
        return cls(best.source, best.target, chances, strength, best.quote)

    @property
    def sign(self) -> int:
        return int(self.chances.argmax()) - 1

    @property
    def confidence(self) -> float:
        return float(self.chances.max())


@dataclass(frozen=True)
class Graph:
    edges: Mapping[tuple[str, str], Edge]
    rules: Floats
    """The chance of each of `RULES`."""

    @classmethod
    def of(cls, readings: Iterable[AnswerCoding]) -> "Graph":
        said: dict[tuple[str, str], list[Claim]] = {}
        rules = USUAL_RULES
        for reading in readings:
            for claim in reading.claims:
                if claim.source not in (claim.target, SUPPORT):
                    said.setdefault((claim.source, claim.target), []).append(claim)
            if reading.rule is not None:
                rules = rules * (np.array(reading.rule) + 0.02)
                rules = rules / rules.sum()
        return cls({ends: Edge.of(claims) for ends, claims in said.items()}, rules)

    @cached_property
    def reasons(self) -> dict[str, Edge]:
        """The edges that lead straight to the stance."""
        return {source: edge for (source, to), edge in self.edges.items() if to == SUPPORT}

    def sign(self, reason: str) -> int:
        edge = self.edges.get((reason, SUPPORT))
        return edge.sign if edge else 0

    def spread(self, changes: Mapping[str, float]) -> dict[str, float]:
        """Changes in some reasons, with what they do to the reasons one link further on."""
        reached = dict(changes)
        for (source, target), edge in self.edges.items():
            if target != SUPPORT and source in changes:
                passed = PASSED_ON * changes[source] * float(edge.chances[2] - edge.chances[0])
                reached[target] = reached.get(target, 0.0) + passed
        return reached

    def to_json(self) -> list[dict[str, object]]:
        return [
            {
                "source": edge.source,
                "target": edge.target,
                "weight": round(edge.sign * edge.strength, 2),
                "confidence": round(edge.confidence, 2),
                "quote": edge.quote,
            }
            for edge in self.edges.values()
        ]
