"""Reading English with word lists and a small sentence encoder, on this machine.

A remark's sign is the speaker's attitude times the direction that they speak of: dread of fewer
parks means that more parks raise their support.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from likeus.domains.beliefs.graph import PLAIN, STRONG, SUPPORT, WEAK, Claim, Reading
from likeus.domains.beliefs.reading import Subject
from likeus.domains.beliefs.reading.cues import Classifier, Cues, english, softmax, tokens_of
from likeus.domains.beliefs.script import ON_EVIDENCE
from likeus.domains.beliefs.transcript import Turn
from likeus.proxies import text

ALIKE = 0.5
"""The cosine from which a phrase counts as naming a reason."""
ALIKE_IF_ASKED = 0.3
"""The same, for a reason that the question itself has named."""
LONGEST_PHRASE = 4
LONGEST_SENTENCE = 80
REACH = 4
"""How many words away a negation, or a word for more or less, still applies."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_BREAKS = frozenset((*",;:.!?()", "but", "and", "while", "though", "although", "whereas"))
_LEADS_IN = frozenset(("about", "of", "because", "is"))
_MEANING = frozenset(("more", "less", "good", "bad"))
Words = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    stop: int
    reason: str
    likeness: float


class LocalReader:
    def __init__(self, encoder: text.Encoder, cues: Cues | None = None) -> None:
        self.encoder, self.cues = encoder, cues or english()
        self._kinds = lru_cache(20_000)(self.cues.kinds)
        self._sentence = lru_cache(20_000)(self._read_sentence)
        self._mentions = lru_cache(20_000)(self._find_mentions)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.encoder, self.cues)

    @cached_property
    def _remarks(self) -> Classifier:
        return Classifier(self.cues.remarks, self.encoder)

    @cached_property
    def _rules(self) -> Classifier:
        return Classifier(self.cues.rules, self.encoder)

    @cached_property
    def _amounts(self) -> Classifier:
        words = self.cues.words
        others = sorted(words["good"] | words["bad"] | words["filler"])[::3]
        examples = {"more": words["more"], "less": words["less"], "other": frozenset(others)}
        return Classifier(examples, self.encoder)

    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[Reading]:
        return [self._read_turn(turn, subject) for turn, subject in turns]

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        found: dict[str, float] = {}
        for sentence in _SENTENCE_END.split(evidence):
            direction = 1
            words = _words(sentence)
            for clause, mention in _clauses(words, self._mentions(words, subject.reasons)):
                # A clause with no word of its own follows the last, as in "and so did rents".
                stated, place = self._direction(clause, mention, len(clause))
                direction = direction if place is None else stated
                negated = any("negation" in self._kinds(word) for word in clause)
                found[mention.reason] = 0.0 if negated else float(direction)
        return found

    def named(self, words: str, reasons: Sequence[str]) -> list[str]:
        """The reasons that a text mentions."""
        sentences = map(_words, _SENTENCE_END.split(words))
        found = (m.reason for one in sentences for m in self._mentions(one, tuple(reasons)))
        return list(dict.fromkeys(found))

    def _read_turn(self, turn: Turn, subject: Subject) -> Reading:
        if turn.question and self._asks_about_evidence(turn.question):
            return Reading(rule=tuple(softmax(5 * self._rules.scores(turn.answer)).tolist()))
        question = turn.question.replace(subject.policy, "") if subject.policy else turn.question
        asked = tuple(m.reason for m in _spelled_out(_words(question), subject.reasons))
        sentences = filter(None, _SENTENCE_END.split(turn.answer))
        return Reading(tuple(c for one in sentences for c in self._sentence(one, asked, subject)))

    def _asks_about_evidence(self, question: str) -> bool:
        asked, ours = self.encoder.encode([question, ON_EVIDENCE])
        return bool(asked @ ours > 0.7)

    def _read_sentence(self, sentence: str, asked: Words, subject: Subject) -> list[Claim]:
        words = _words(sentence)
        mentions = self._mentions(words, subject.reasons)
        if len(mentions) == 2 and (link := self._link(words, *mentions)):
            return [Claim(mentions[0].reason, mentions[1].reason, link, PLAIN, 0.85, sentence)]
        if asked and all(m.reason not in asked and m.likeness < 0.75 for m in mentions):
            # A loose likeness to some other reason is more likely a synonym of one that was asked.
            loose = self._mentions(words, asked, ALIKE_IF_ASKED)
            best = sorted(loose, key=lambda m: -m.likeness)[:1]
            mentions = [m._replace(likeness=0.6) for m in best] or mentions
            if not best and len(asked) == 1:
                implied = [Mention(len(words), len(words), asked[0], 1.0)]
                mentions = [m._replace(reason=asked[0]) for m in mentions[:1]] or implied
        claims = []
        for clause, mention in _clauses(words, mentions or self._new_reason(words, subject)):
            sign, confidence = self._sign(clause, mention)
            if sign is not None:
                confidence *= min(1.0, 0.4 + mention.likeness * 0.8)
                strength = self._strength(clause, mention)
                claims.append(Claim(mention.reason, SUPPORT, sign, strength, confidence, sentence))
        return [claim for claim in claims if claim.confidence > 1 / 3]

    def _is_content(self, word: str) -> bool:
        return word not in _BREAKS and not self._kinds(word) and not word.isdigit()

    def _find_mentions(self, words: Words, reasons: Words, least: float = ALIKE) -> list[Mention]:
        found = _spelled_out(words, reasons)
        free = [not any(m.start <= i < m.stop for m in found) for i in range(len(words))]
        ends = [i for i, word in enumerate(words) if free[i] and self._is_content(word)]
        spans = [
            (first, last + 1)
            for first in ends
            for last in ends
            if 0 <= last - first < LONGEST_PHRASE and all(free[first:last])
            if not any(w in _BREAKS or self._kinds(w) & _MEANING for w in words[first:last])
        ]
        if not spans or not reasons:
            return found
        phrases = self.encoder.encode([" ".join(words[a:b]) for a, b in spans])
        likeness = phrases @ self.encoder.encode(reasons).T
        for best in np.argsort(-likeness.max(axis=1), kind="stable"):
            (start, stop), reason = spans[best], reasons[int(likeness[best].argmax())]
            # Words that touch a mention are part of it, not a second reason.
            apart = all(m.reason != reason and (stop < m.start or start > m.stop) for m in found)
            if likeness[best].max() >= least and apart:
                found.append(Mention(start, stop, reason, float(likeness[best].max())))
        return sorted(found)

    def _new_reason(self, words: Words, subject: Subject) -> list[Mention]:
        """The longest phrase after a word such as "about" or "more", in a remark with feeling.

        Words of the policy, and those of an interviewer's own questions, are never a reason.
        """
        if not any(self._kinds(word) & {"good", "bad"} for word in words):
            return []
        own = set(tokens_of(subject.policy))
        found = []
        for place, word in enumerate(words):
            if word in _LEADS_IN or self._kinds(word) & _MEANING:
                start = stop = place + 1 + (words[place + 1 : place + 2] == ("the",))
                while stop < min(len(words), start + 3) and self._is_content(words[stop]):
                    stop += 1
                if set(words[start:stop]) - own:
                    found.append(Mention(start, stop, " ".join(words[start:stop]), 0.5))
        return sorted(found, key=lambda m: m.start - m.stop)[:1]

    def _link(self, words: Words, cause: Mention, effect: Mention) -> int:
        """The sign with which one reason is said to act on another; 0 if that is not said."""
        between = words[cause.stop : effect.start]
        kinds = [self._kinds(word) for word in between]
        joined = any("causal" in k for k in kinds) and not _BREAKS.intersection(between)
        if not joined or any(k & {"negation", "good", "bad"} for k in kinds):
            return 0
        before = words[max(cause.start - 2, 0) : cause.start]
        return -1 if sum("less" in self._kinds(word) for word in (*before, *between)) % 2 else 1

    def _direction(self, words: Words, mention: Mention, reach: int) -> tuple[int, int | None]:
        """Whether more or less of a reason is spoken of, and the place of the word that says so."""
        near: list[tuple[float, int]] = []
        for places in (range(mention.start - 1, -1, -1), range(mention.stop, len(words))):
            for distance, place in enumerate(places[:reach]):
                if words[place] in _BREAKS:
                    break
                near.append((distance + 0.5 * (place >= mention.stop), place))
        places_near = [place for _, place in sorted(near)]
        for place in places_near:
            kinds = self._kinds(words[place])
            if kinds & {"more", "less"} and not self._grades_attitude(words, place):
                return (-1 if "less" in kinds else 1), place
        for place in places_near:
            if self._is_content(words[place]):
                scores = self._amounts.scores(words[place])
                if scores[:2].max() > max(scores[2], 0.45):
                    return (1 if scores[0] > scores[1] else -1), place
        return 1, None

    def _grades_attitude(self, words: Words, place: int) -> bool:
        """As in "less supportive" and "lower my support"."""
        following = [word for word in words[place + 1 : place + 3] if word != "my"][:1]
        return any(w in ("likely", "in") or "good" in self._kinds(w) for w in following) and (
            following != ["in"] or words[place] in ("more", "less")
        )

    def _sign(self, words: Words, mention: Mention) -> tuple[int | None, float]:
        named = mention.stop > mention.start
        direction, place = self._direction(words, mention, REACH) if named else (1, None)
        rest = [
            "this" if i == mention.start else word
            for i, word in enumerate(words)
            if i != place and not mention.start < i < mention.stop
        ]
        scores = self._remarks.scores(" ".join(rest))
        felt = self._attitude(tuple(rest))
        scores[:2] += 0.3 * np.tanh(felt) * np.array([1, -1]) + 0.05 * abs(np.tanh(felt))
        chances = softmax(6 * scores)
        sign = (direction, -direction, 0, None)[int(chances.argmax())]
        return sign, float(chances.max())

    def _attitude(self, words: Words) -> float:
        total, negated_until = 0.0, -1
        for place, word in enumerate(words):
            kinds = self._kinds(word)
            if word in _BREAKS:
                total, negated_until = total / 3 if word == "but" else total, -1
            elif "negation" in kinds or ("less" in kinds and self._grades_attitude(words, place)):
                negated_until = place + REACH
            elif kinds & {"good", "bad"}:
                total += (1 if "good" in kinds else -1) * (-1 if place <= negated_until else 1)
        return total

    def _strength(self, words: Words, mention: Mention) -> float:
        kinds = [self._kinds(word) for word in (*words[: mention.start], *words[mention.stop :])]
        lean = sum("strong" in k for k in kinds) - sum("weak" in k for k in kinds)
        return STRONG if lean > 0 else WEAK if lean < 0 else PLAIN


@cache
def local_reader(encoder: str) -> LocalReader:
    return LocalReader(text.encoder(encoder))


def _words(sentence: str) -> Words:
    return tuple(tokens_of(sentence)[:LONGEST_SENTENCE])


def _spelled_out(words: Words, reasons: Sequence[str]) -> list[Mention]:
    found: list[Mention] = []
    for reason in sorted(reasons, key=len, reverse=True):
        own = _words(reason)
        for start in range(len(words) - len(own) + 1 if own else 0):
            stop = start + len(own)
            if words[start:stop] == own and all(stop <= m.start or start >= m.stop for m in found):
                found.append(Mention(start, stop, reason, 1.0))
                break
    return sorted(found)


def _clauses(words: Words, mentions: list[Mention]) -> list[tuple[Words, Mention]]:
    """Each mention with its own part of the sentence."""
    cuts = [0]
    for first, second in pairwise(mentions):
        breaks = [i for i in range(first.stop, second.start) if words[i] in _BREAKS]
        cuts.append(breaks[-1] + 1 if breaks else first.stop)
    parts: list[tuple[Words, Mention]] = []
    for mention, (start, stop) in zip(mentions, pairwise([*cuts, len(words)]), strict=False):
        if parts and set(words[start : mention.start] + words[mention.stop : stop]) <= _BREAKS:
            # A bare item of a list shares what was said of the item before it.
            earlier, other = parts[-1]
            parts.append((earlier, other._replace(reason=mention.reason)))
        else:
            moved = mention._replace(start=mention.start - start, stop=mention.stop - start)
            parts.append((words[start:stop], moved))
    return parts
