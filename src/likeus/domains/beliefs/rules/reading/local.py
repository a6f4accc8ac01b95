"""Reading English on this machine.

A remark's sign is the speaker's attitude times the direction that they speak of: dread of fewer
parks means that more parks raise their support.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.beliefs.rules.graph import (
    PLAIN,
    STRONG,
    SUPPORT,
    UNHEARD,
    WEAK,
    AnswerCoding,
    Claim,
)
from likeus.domains.beliefs.rules.reading.features import OTHER, THING, WORD
from likeus.domains.beliefs.rules.reading.judge import Judge
from likeus.domains.beliefs.rules.reading.mentions import (
    Mention,
    Words,
    mentions_in,
    spelled_out,
    words_of,
)
from likeus.domains.beliefs.rules.reading.subject import Subject, is_new_reason
from likeus.domains.beliefs.rules.script import ON_EVIDENCE
from likeus.domains.beliefs.rules.transcript import Turn
from likeus.text import encoders

LONGEST_SENTENCE = 60
COMMON_SENSE = 0.6
"""How far "it would bring noise" is taken to mean what most people would mean by it."""
ENTAILMENT_COUNTS = 0.5
RELATED = 0.3
"""The cosine from which a piece of evidence is checked for a reason that it does not name."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_JOINTS = frozenset((*",;:()\u2013\u2014", "and", "or", "but", "while", "though", "although"))
_BARE = frozenset(
    (THING.lower(), "the", "more", "less", "fewer", "higher", "lower", "also", "mainly")
)
"""A remark of these words alone names a reason, and does not say whether it is welcome."""
_FORESEEN = np.array([0.0, 0.0, 0.0, 0.0, 1.0])
_MORE = np.array([0.0, 0.0, 1.0])
Mentions = list[Mention]


@dataclass(frozen=True)
class _Remark:
    """A sentence, or the part of one that is about one thing."""

    sentence: str
    reasons: dict[str, float]
    attitude: Floats
    direction: Floats
    strength: Floats
    phrase: str = ""
    is_fragment: bool = False

    @property
    def feeling(self) -> float:
        """The chance that it takes a side, or says that there is none to take."""
        return float(self.attitude[:3].sum())


class LocalReader:
    def __init__(self, encoder: str) -> None:
        self.encoder, self.judge = encoders.encoder(encoder), Judge(encoder)
        self._mentions = lru_cache(20_000)(self._find_mentions)

    def __reduce__(self) -> tuple[Any, ...]:
        return local_reader, (self.encoder.name,)

    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[AnswerCoding]:
        return [self._read_turn(turn, subject) for turn, subject in turns]

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        found: dict[str, float] = {}
        for sentence in _sentences(evidence):
            for reason, change in self._changes(sentence, subject):
                found[reason] = max(found.get(reason, 0.0), change, key=abs)
        return found

    def named(self, words: str, subject: Subject) -> list[str]:
        """The reasons that a text mentions."""
        mentions = (m for one in _sentences(words) for m in self._mentions(one, subject, ()))
        found = (reason for m in mentions for reason, chance in m.reasons.items() if chance > 0.5)
        return list(dict.fromkeys(found))

    def _find_mentions(self, sentence: str, subject: Subject, asked: Words) -> Mentions:
        return mentions_in(_plain(sentence), subject, asked, self.judge, self.encoder)

    def _changes(self, news: str, subject: Subject) -> Iterator[tuple[str, float]]:
        listed = [mention for mention in self._mentions(news, subject, ()) if mention.reasons]
        for mention in listed:
            others = [other for other in listed if other is not mention]
            less, same, more = self.judge.remark(_masked(news, mention, others))["direction"]
            for reason, chance in mention.reasons.items():
                odds = (
                    np.log(more / less) + ENTAILMENT_COUNTS * self.judge.entailed(news, reason)[0]
                )
                yield reason, chance * float(np.tanh(odds / 2)) if same < 0.5 else 0.0
        # News may tell of a reason without naming it, as "people slept longer" does of sleep.
        likeness = self.encoder.encode(subject.reasons) @ self.encoder.encode([news])[0]
        for reason, alike in zip(subject.reasons, likeness, strict=True):
            if alike > RELATED and all(mention.reasons.get(reason, 0) < 0.5 for mention in listed):
                odds, follows = self.judge.entailed(news, reason)
                if follows > 0.9:
                    yield reason, follows * float(np.tanh(odds / 2))

    def _read_turn(self, turn: Turn, subject: Subject) -> AnswerCoding:
        if turn.question and self._asks_about_evidence(turn.question):
            return AnswerCoding(rule=tuple(self.judge.remark(_plain(turn.answer))["rule"].tolist()))
        question = turn.question.replace(subject.policy, "") if subject.policy else turn.question
        question = _plain(question)
        named = spelled_out(words_of(question), subject.reasons)
        asked = tuple(dict.fromkeys(reason for mention in named for reason in mention.reasons))
        claims: list[Claim] = []
        remarks: list[_Remark] = []
        for sentence in _sentences(turn.answer):
            mentions = self._mentions(sentence, subject, asked)
            mentions = _likeliest([m for m in mentions if _is_reason(m, sentence, subject)])
            if link := self._link(sentence, mentions):
                claims.append(link)
            else:
                remarks += self._remarks(sentence, mentions)
        remarks = _joined(remarks)
        if len(asked) == 1 and not any(asked[0] in remark.reasons for remark in remarks):
            remarks = self._replies(question, named[0], remarks)
        claims += [claim for remark in remarks for claim in self._claims(remark)]
        return AnswerCoding(tuple(claims))

    def _asks_about_evidence(self, question: str) -> bool:
        asked, ours = self.encoder.encode([question, ON_EVIDENCE])
        return bool(asked @ ours > 0.7)

    def _link(self, sentence: str, mentions: Mentions) -> Claim | None:
        if len(mentions) != 2 or not all(mention.reasons for mention in mentions):
            return None
        source, target = (max(m.reasons, key=m.reasons.__getitem__) for m in mentions)
        cause = self.judge.remark(_masked(sentence, mentions[0], mentions[1:]))
        if source == target or cause["link"][1] < 0.5:
            return None
        effect = self.judge.remark(_masked(sentence, mentions[1], mentions[:1]))
        chances = _times(cause["direction"], effect["direction"])
        sure = cause["link"][1] * mentions[0].reasons[source] * mentions[1].reasons[target]
        return Claim.of(source, target, sure * chances + (1 - sure) * UNHEARD, PLAIN, sentence)

    def _remarks(self, sentence: str, mentions: Mentions) -> Iterator[_Remark]:
        words = words_of(_plain(sentence))
        if not mentions:
            said = self.judge.remark(_plain(sentence))
            yield _Remark(sentence, {}, said["attitude"], _MORE, said["strength"])
        for mention, (start, stop) in zip(mentions, _clauses(words, mentions), strict=False):
            masked = _masked(sentence, mention, [], start, stop)
            said = self.judge.remark(masked)
            own = [word for word in words_of(masked) if word[0].isalnum() and word not in _JOINTS]
            yield _Remark(
                sentence,
                mention.reasons,
                _FORESEEN if _BARE.issuperset(own) else said["attitude"],
                said["direction"],
                said["strength"],
                " ".join(words[mention.start : mention.stop]),
                len(own) <= 2,
            )

    def _replies(self, question: str, named: Mention, remarks: list[_Remark]) -> list[_Remark]:
        """An answer that does not name the one reason that was asked about is still about it."""
        end = re.compile(r"[.?!]").search(question, [*WORD.finditer(question)][named.start].end())
        supposed = _masked(question[: end.end()] if end else question, named, [])
        direction = self.judge.remark(supposed)["direction"]
        direction = direction if direction[0] > 0.8 else _MORE
        return [
            remark
            if sum(remark.reasons.values()) > 0.5
            else replace(remark, reasons=named.reasons)
            if remark.phrase
            else replace(remark, reasons=named.reasons, direction=direction)
            for remark in remarks
        ]

    def _claims(self, remark: _Remark) -> Iterator[Claim]:
        reasons = remark.reasons
        bad, neither, good, silent, foreseen = remark.attitude
        if remark.phrase and sum(reasons.values()) < 0.5 and bad + good + foreseen > 0.7:
            reasons = reasons | {remark.phrase: 1 - sum(reasons.values())}
        signs = _times(np.array([bad, neither, good]), remark.direction)
        strength = float(remark.strength @ [WEAK, PLAIN, STRONG])
        for reason, chance in reasons.items() if silent < 0.6 or remark.is_fragment else ():
            unsaid = self._usual_sign(reason) if foreseen + silent > 0.3 else UNHEARD
            chances = chance * (signs + (foreseen + silent) * unsaid) + (1 - chance) * UNHEARD
            yield Claim.of(reason, SUPPORT, chances, strength, remark.sentence)

    def _usual_sign(self, reason: str) -> Floats:
        """For a reason that is brought up with no word on whether it is welcome."""
        bad, _, good, *_ = self.judge.remark(f"It would give us more {reason}.")["attitude"]
        return np.asarray(
            COMMON_SENSE * np.array([bad, 0, good]) / (bad + good) + (1 - COMMON_SENSE) / 3
        )


@cache
def local_reader(encoder: str) -> LocalReader:
    return LocalReader(encoder)


def _sentences(words: str) -> Iterator[str]:
    """Speech with no full stops is cut into lengths."""
    for sentence in _SENTENCE_END.split(words):
        starts = [word.start() for word in WORD.finditer(_plain(sentence))][::LONGEST_SENTENCE]
        cuts = [0, *starts[1:], len(sentence)] if starts else []
        yield from (sentence[start:stop].strip() for start, stop in pairwise(cuts))


def _plain(sentence: str) -> str:
    """As long as it was, so that places in it still hold."""
    sentence = sentence.replace("\u2019", "'").replace("\u0130", "I")
    return sentence.lower() if sentence.isupper() else sentence


def _is_reason(mention: Mention, sentence: str, subject: Subject) -> bool:
    phrase = " ".join(words_of(_plain(sentence))[mention.start : mention.stop])
    return sum(mention.reasons.values()) > 0.9 or is_new_reason(phrase, subject)


def _likeliest(mentions: Mentions) -> Mentions:
    """Beside a listed reason, other things are only what is said about it."""
    listed = [mention for mention in mentions if sum(mention.reasons.values()) > 0.5]
    return (
        listed or sorted(mentions, key=lambda m: (-sum(m.reasons.values()), m.start - m.stop))[:1]
    )


def _masked(
    sentence: str, mention: Mention, others: Mentions, start: int = 0, stop: int | None = None
) -> str:
    """The words from `start` to `stop`, with letters in place of the mentions."""
    sentence = _plain(sentence)
    words = list(WORD.finditer(sentence))
    sentence = sentence[: words[:stop][-1].end()]
    for one in sorted([mention, *others], reverse=True):
        before, after = words[one.start].start(), words[one.stop - 1].end()
        sentence = f"{sentence[:before]}{THING if one is mention else OTHER}{sentence[after:]}"
    return sentence[words[start].start() :]


def _clauses(words: Words, mentions: Mentions) -> Iterator[tuple[int, int]]:
    """Each mention's own part of the sentence."""
    starts, stops = [0], []
    for first, second in pairwise(mentions):
        joints = [i for i in range(first.stop, second.start) if words[i] in _JOINTS]
        turns = [i for i in joints if words[i] in ("but", ";")]
        cut = (turns or joints or [first.stop])[-1]
        starts.append(cut + bool(joints))
        stops.append(cut)
    return zip(starts, [*stops, len(words)], strict=True)


def _joined(remarks: list[_Remark]) -> list[_Remark]:
    """ "Noise? No thanks" and "I hate noise and dust" each say one thing in two parts."""
    remarks = list(remarks)
    for place, (one, following) in enumerate(pairwise(remarks)):
        is_open = one.feeling < 0.7 or one.sentence.endswith("?")
        if one.phrase and is_open and not following.phrase and following.feeling > 0.7:
            quote = f"{one.sentence} {following.sentence}"
            remarks[place] = replace(_borrowing(one, following), sentence=quote)
    places = range(len(remarks))
    for place, other in [*zip(places[1:], places, strict=False), *reversed([*pairwise(places)])]:
        one, beside = remarks[place], remarks[other]
        if one.sentence != beside.sentence or beside.is_fragment:
            continue
        if one.is_fragment or one.feeling < 0.5 < beside.feeling:
            is_bare = one.is_fragment and one.direction[2] > 0.5 and other < place
            direction = beside.direction if is_bare and one.feeling < 0.5 else one.direction
            remarks[place] = replace(_borrowing(one, beside), direction=direction)
    return remarks


def _borrowing(remark: _Remark, other: _Remark) -> _Remark:
    return replace(remark, attitude=other.attitude, strength=other.strength, is_fragment=False)


def _times(one: Floats, other: Floats) -> Floats:
    """The chances that the product of two signs is -1, 0 and 1. The second is taken not to be 0."""
    down = other[0] / (other[0] + other[2])
    return np.asarray(down * one[::-1] + (1 - down) * one)
