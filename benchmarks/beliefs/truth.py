"""A reader that is told the truth, to show how much of a twin's error comes from reading."""

import json
from collections.abc import Sequence

import numpy as np

from likeus.domains.beliefs.minds.synthetic.people import Believer
from likeus.domains.beliefs.rules.graph import PLAIN, RULES, SUPPORT, AnswerCoding, Claim
from likeus.domains.beliefs.rules.reading import Subject
from likeus.domains.beliefs.rules.topic import Topic
from likeus.domains.beliefs.rules.transcript import Turn


def confession(person: Believer) -> str:
    """Their graph and rule, in place of an interview."""
    texts, signs = person.topic.texts, np.eye(3)
    claims = [
        Claim.of(text, SUPPORT, signs[sign + 1], (weight - 1) / 4, "")
        for text, sign, weight in zip(texts, person.signs, person.weights.tolist(), strict=True)
    ]
    claims += [
        Claim.of(texts[source], texts[target], signs[sign + 1], PLAIN, "")
        for (source, target), sign in person.links.items()
    ]
    return json.dumps([claims, [float(rule == person.rule) for rule in RULES]])


class TrueReader:
    def __init__(self, topics: Sequence[Topic]) -> None:
        self._changes = {
            piece.text: {r.text: float(piece.moves.get(r.name, 0)) for r in topic.reasons}
            for topic in topics
            for piece in topic.evidence
        }

    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[AnswerCoding]:
        told = (json.loads(turn.answer) for turn, _ in turns)
        return [
            AnswerCoding(tuple(Claim(*c) for c in claims), tuple(rule)) for claims, rule in told
        ]

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        return self._changes[evidence]
