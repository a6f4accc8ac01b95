"""Where a clause names one of a topic's reasons, in its words or in others."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from likeus.domains.beliefs.rules.reading.clauses import Words, is_content, stem, words_of
from likeus.text.encoders import Encoder

LONGEST_PHRASE = 3
ALIKE = 0.58
"""The cosine at which a phrase is as likely to mean a listed reason as not."""
ALIKE_IF_ASKED = 0.3
"""The same, for a reason that the question has named."""
SHARPNESS = 25.0
_TOO_WIDE = frozenset(
    map(stem, words_of("new local public private space time value power control street medical"))
)
"""Alone, these are in too many phrases to stand for one."""


class Subject(NamedTuple):
    """What an interview is about. People may give reasons beyond those listed."""

    policy: str
    reasons: tuple[str, ...]
    synonyms: tuple[tuple[str, str], ...] = ()
    """Other words for a reason, each with that reason."""


class Mention(NamedTuple):
    start: int
    stop: int
    reason: str
    chance: float = 1.0


def spelled_out(words: Words, subject: Subject) -> list[Mention]:
    stems, found = tuple(map(stem, words)), list[Mention]()
    phrases = dict(subject.synonyms) | {reason: reason for reason in subject.reasons}
    for phrase in sorted(phrases, key=len, reverse=True):
        own = words_of(phrase)
        # "Parks" may stand for green space, but "park" may not.
        is_exact = len(own) == 1 and phrase != phrases[phrase]
        said, own = (words, own) if is_exact else (stems, tuple(map(stem, own)))
        for start in range(len(words) - len(own) + 1 if own else 0):
            stop = start + len(own)
            if said[start:stop] == own and all(stop <= m.start or start >= m.stop for m in found):
                found.append(Mention(start, stop, phrases[phrase]))
    return sorted(found)


def mentions_in(clause: str, subject: Subject, asked: Words, encoder: Encoder) -> list[Mention]:
    """Reasons that are spelled out, then the short phrases that are most like one."""
    words, reasons = words_of(clause), subject.reasons
    found, vague = spelled_out(words, subject), _TOO_WIDE | {*map(stem, words_of(subject.policy))}
    spans = [
        (start, stop)
        for start in range(len(words) if reasons else 0)
        for stop in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
        if is_content(words[start]) and is_content(words[stop - 1]) and _apart(start, stop, found)
        if all(word[0].isalnum() and word != "or" for word in words[start:stop])
        if not vague.issuperset(stem(word) for word in words[start:stop] if is_content(word))
    ]
    phrases = encoder.encode([" ".join(words[start:stop]) for start, stop in spans])
    bars = [ALIKE_IF_ASKED if reason in asked else ALIKE for reason in reasons]
    # A lone word has more senses than a phrase, so it must be nearer.
    lengths = np.array([stop - start for start, stop in spans]).reshape(-1, 1)
    margins = phrases @ encoder.encode(reasons).T - bars + np.where(lengths > 1, 0.03, -0.05)
    for place in np.argsort(-margins.max(axis=1, initial=-1), kind="stable"):
        best, (start, stop) = int(margins[place].argmax()), spans[int(place)]
        if margins[place, best] > 0 and _apart(start, stop, found):
            chance = float(expit(SHARPNESS * margins[place, best]))
            found.append(Mention(start, stop, reasons[best], chance))
    return sorted(found)


def _apart(start: int, stop: int, found: list[Mention]) -> bool:
    """Words that touch a mention are part of it, and no second reason."""
    return all(stop < mention.start or start > mention.stop for mention in found)
