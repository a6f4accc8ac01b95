"""Where a sentence names a reason, in the topic's words or in the speaker's own."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from likeus.core.arrays import Floats
from likeus.domains.beliefs.rules.reading.examples import things
from likeus.domains.beliefs.rules.reading.features import WORD
from likeus.domains.beliefs.rules.reading.judge import Judge
from likeus.domains.beliefs.rules.reading.subject import Subject
from likeus.text.encoders import Encoder

LONGEST_PHRASE = 6
MAX_PHRASES = 10
STANDS_OUT = 0.3
"""The cosine to a listed reason from which a phrase is likelier to be a mention."""
ALIKE = 0.36
"""The cosine at which a phrase is as likely to be a listed reason as to be something else."""
ALIKE_IF_ASKED = 0.1
"""The same, for a reason that the question has named."""
SHARPNESS = 14.0
_POINTING = ("a", "an", "the", "our", "my", "their", "all", "this", "that")
_BINDING = ("of", "for", "to", "on", "at", "with", "from", "in", "about")
Words = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    stop: int
    reasons: dict[str, float]
    """The chance that it means each listed reason. What is left is that of a new one."""


def words_of(text: str) -> Words:
    return tuple(WORD.findall(text.lower().replace("\u2019", "'")))


def spelled_out(words: Words, reasons: Sequence[str]) -> list[Mention]:
    found: list[Mention] = []
    for reason in sorted(reasons, key=len, reverse=True):
        own = words_of(reason)
        for start in range(len(words) - len(own) + 1 if own else 0):
            stop = start + len(own)
            if words[start:stop] == own and all(stop <= m.start or start >= m.stop for m in found):
                found.append(Mention(start, stop, {reason: 1.0}))
    return sorted(found)


def mentions_in(
    sentence: str, subject: Subject, asked: Words, judge: Judge, encoder: Encoder
) -> list[Mention]:
    """A phrase counts if it stands where a reason would, or is much like one, or a bit of both."""
    words, reasons = words_of(sentence), subject.reasons
    found = spelled_out(words, reasons)
    odds = np.clip(judge.things(sentence), -5, 2)
    for place in range(1, len(words) - 1):
        if words[place] in _BINDING and min(odds[place - 1], odds[place + 1]) > 0:
            odds[place] = max(odds[place], 0)
    spans = [
        (start, stop)
        for start in range(len(words))
        for stop in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
        if all(word[0].isalnum() for word in words[start:stop]) and _apart(start, stop, found)
        if words[start] not in (*_POINTING, *_BINDING) and words[stop - 1] not in _BINDING
    ]
    placed = {(start, stop): odds[start:stop].sum() for start, stop in spans}
    spans = sorted((s for s in spans if placed[s] > -6), key=lambda s: -placed[s])[:MAX_PHRASES]
    phrases = [" ".join(words[start:stop]) for start, stop in spans]
    scores = _scores(_meanings(phrases, encoder) @ _meanings(reasons, encoder).T - STANDS_OUT)
    merit = np.array([placed[span] for span in spans]) + logsumexp(scores, axis=1)
    bars = [ALIKE_IF_ASKED if reason in asked else ALIKE for reason in reasons]
    for best in np.argsort(-merit, kind="stable"):
        start, stop = spans[best]
        if merit[best] > 0 and _apart(start, stop, found):
            vectors = _meanings_in_topic([phrases[best], *reasons], subject.policy, encoder)
            (chances,) = softmax(_scores(vectors[:1] @ vectors[1:].T - bars), axis=1).tolist()
            likely = {
                r: chance for r, chance in zip(reasons, chances, strict=False) if chance > 0.1
            }
            found.append(Mention(start, stop, likely))
    return sorted(found)


def _scores(margins: Floats) -> Floats:
    """Log odds for each listed reason, and a last column for something else."""
    return np.column_stack([SHARPNESS * margins, np.zeros(len(margins))])


def _meanings(phrases: Sequence[str], encoder: Encoder) -> Floats:
    """Less what all short phrases have in common."""
    return _unit(encoder.encode(phrases) - _usual(encoder))


def _meanings_in_topic(phrases: Sequence[str], policy: str, encoder: Encoder) -> Floats:
    """With what each phrase adds to talk of the policy, which tells its senses apart."""
    placed = encoder.encode([f"{phrase}, because of {policy}" for phrase in ("that", *phrases)])
    return _unit(_meanings(phrases, encoder) + _unit(placed[1:] - placed[0]))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


@cache
def _usual(encoder: Encoder) -> Floats:
    return np.asarray(encoder.encode(things()).mean(axis=0))


def _apart(start: int, stop: int, found: list[Mention]) -> bool:
    """Words that touch a mention are part of it, and no second reason."""
    return all(stop < mention.start or start > mention.stop for mention in found)
