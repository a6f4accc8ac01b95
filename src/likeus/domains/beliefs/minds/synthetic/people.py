"""A synthetic person: a known graph of reasons, and a rule for taking evidence."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import generator
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.graph import PASSED_ON, RULES, USUAL_RULES
from likeus.domains.beliefs.rules.topic import Topic

VALUES = 3
"""Traits that a person carries from topic to topic. They tilt which way each reason points."""
HOLDS_A_REASON, HOLDS_A_LINK = 0.55, 0.5
ERROR_RATE = 0.1
"""The share of weights that are reported one point off."""
# For each rule: how far evidence for the person's side is followed, and evidence against it;
# then the chance that a reason which it touches gains a point of weight.
_RESPONSES = {
    "open-minded": (1.0, 1.0, 0.8),
    "stubborn": (0.25, 0.25, 0.2),
    "backfiring": (0.6, -0.5, 0.8),
}


class Answer(NamedTuple):
    choice: str
    moved_by: int | None = None
    """For a new stance, the reason that moved it."""
    without_noise: int | None = None
    """For a new stance, the best guess of someone who knew all there is to know beforehand."""


@dataclass(frozen=True)
class Believer:
    key: int
    topic: Topic
    rule: str
    signs: Ints
    """For each of the topic's reasons, whether more of it lowers or raises support."""
    weights: Ints
    """From 1, for a reason that they do not hold, to 5."""
    links: dict[tuple[int, int], int]
    stance: float

    @classmethod
    def of(cls, key: int, topic: Topic) -> Self:
        shared, own = generator(key, "traits"), generator(key, topic.name)
        values, rule = shared.normal(size=VALUES), str(shared.choice(RULES, p=USUAL_RULES))
        reasons, count = topic.reasons, len(topic.reasons)
        tilts = np.array([generator(topic.name, r.name).normal(size=VALUES) for r in reasons])
        leanings = np.array([reason.leaning for reason in reasons])
        raises = own.random(count) < expit(2.5 * leanings + tilts @ values)
        signs = np.where(raises, 1, -1) * (own.random(count) < HOLDS_A_REASON)
        weights = np.where(signs == 0, 1, own.integers(2, 6, count))
        places = {reason.name: place for place, reason in enumerate(reasons)}
        links = {
            (places[reason.name], places[target]): int(sign)
            for reason in reasons
            for target, sign in reason.affects.items()
            if own.random() < HOLDS_A_LINK and signs[places[reason.name]] and signs[places[target]]
        }
        stance = 5.5 + 2 * float(signs @ (weights - 1)) / 4 + own.normal(0, 0.5)
        return cls(key, topic, rule, signs, weights, links, float(np.clip(stance, 1, 10)))

    def answers(self) -> list[Answer]:
        """Each answer of the questionnaire."""
        rng = generator(self.key, self.topic.name, "answers")
        labels = {sign: label for label, sign in questions.SIGNS.items()}
        stance, weights = self.stance, self.weights.copy()

        def reported() -> list[str]:
            errors = rng.choice(
                [-1, 0, 1], len(weights), p=[ERROR_RATE / 2, 1 - ERROR_RATE, ERROR_RATE / 2]
            )
            return list(map(str, np.clip(weights + errors, 1, 5)))

        given = [Answer(str(round(stance)))]
        for sign, weight in zip(self.signs.tolist(), reported(), strict=True):
            given += [Answer(labels[sign]), Answer(weight)]
        welcome, unwelcome, gains = _RESPONSES[self.rule]
        for evidence in self.topic.evidence:
            changes = self._changes(evidence.moves)
            pulls = changes * self.signs * (weights - 1) / 4
            follows = welcome if pulls.sum() * (stance - 5.5) > 0 else unwelcome
            before, drawn_to = round(stance), float(stance + 3 * follows * pulls.sum())
            stance = float(np.clip(drawn_to + rng.normal(0, 0.3), 1, 10))
            touched = (changes != 0) & (self.signs != 0)
            weights = np.minimum(weights + (touched & (rng.random(len(weights)) < gains)), 5)
            moved = round(stance) != before and pulls.any()
            moved_by = int(np.abs(pulls).argmax()) if moved else None
            given.append(Answer(str(round(stance)), moved_by, min(max(round(drawn_to), 1), 10)))
            given += map(Answer, reported())
        return given

    def _changes(self, moves: dict[str, Literal[-1, 1]]) -> Floats:
        direct = np.array([moves.get(reason.name, 0) for reason in self.topic.reasons], np.float64)
        changes = direct.copy()
        for (source, target), sign in self.links.items():
            changes[target] += PASSED_ON * sign * direct[source]
        return changes
