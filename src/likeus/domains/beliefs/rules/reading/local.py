"""Reading English on this machine.

A remark's sign is the speaker's attitude times the direction that they speak of: dread of fewer
parks means that more parks raise their support. A reason that is not listed is a whole clause.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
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
from likeus.domains.beliefs.rules.reading import clauses
from likeus.domains.beliefs.rules.reading.clauses import WORD, Words, plain, words_of
from likeus.domains.beliefs.rules.reading.judge import OTHER, THING, Judge
from likeus.domains.beliefs.rules.reading.mentions import Mention, Subject, mentions_in, spelled_out
from likeus.domains.beliefs.rules.script import ON_A_SWEEP, ON_EVIDENCE, quoted_in
from likeus.domains.beliefs.rules.transcript import Turn
from likeus.text import encoders

IN_SIGHT = 30
"""How many words on each side of a reason are judged."""
CERTAIN = 0.97
SHORT = 10
"""The words in a remark like those that attitudes were learned from."""
COMMON_SENSE = 0.6
"""How far "it would bring noise" is taken to mean what most people would mean by it."""
ENTAILMENT_COUNTS = 0.5
RELATED = 0.3
"""The cosine from which a piece of evidence is checked for a reason that it does not name."""
_OTHERS = re.compile(r"\b(?:he|she|they|nobody|no one|people)\b", re.IGNORECASE)
_JOINTS = frozenset((*",;:()\u2013\u2014", "and", "or", "but", "while", "though", "although"))
_BARE = frozenset(
    (THING.lower(), "the", "more", "less", "fewer", "higher", "lower", "also", "mainly")
)
"""A remark of these words alone names a reason, and does not say whether it is welcome."""
_ANOTHER_THING = re.compile(
    r"(?:,| and| or| but) (?:[^|,]* )??"
    r"(?:more|less|fewer|no|about|(?:loss|lack) of|los(?:e|ing)|so (?:is|are))"
    r" (?:(?:the|my|our) )?(\w+)(?![^|,]*\|)"
)
"""What is wanted or feared in a part of a clause that has no listed reason, which is a bar."""
_FORESEEN = np.array([0.0, 0.0, 0.0, 0.0, 1.0])
_WAVED_AWAY = np.array([0.01, 0.98, 0.01, 0.0, 0.0])
_EITHER_WAY = (0.45, 0.1, 0.45)
_MORE = np.array([0.0, 0.0, 1.0])
Mentions = list[Mention]


@dataclass(frozen=True)
class _Remark:
    """A clause, or the part of one that is about one reason."""

    quote: str
    reason: str | None
    chance: float
    attitude: Floats
    direction: Floats
    strength: Floats
    is_fragment: bool = False

    @property
    def feeling(self) -> float:
        """The chance that it takes a side, or says that there is none to take."""
        return float(self.attitude[:3].sum())


class LocalReader:
    def __init__(self, encoder: str) -> None:
        self.encoder, self.judge = encoders.encoder(encoder), Judge(encoder)
        self._mentions = lru_cache(20_000)(partial(mentions_in, encoder=self.encoder))

    def __reduce__(self) -> tuple[Any, ...]:
        return local_reader, (self.encoder.name,)

    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[AnswerCoding]:
        return [self._read_turn(turn, subject) for turn, subject in turns]

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        found: dict[str, float] = {}
        for clause in clauses.clauses_of(evidence):
            for reason, change in self._changes(clause, subject):
                found[reason] = max(found.get(reason, 0.0), change, key=abs)
        return found

    def named(self, words: str, subject: Subject) -> list[str]:
        """The reasons that a text mentions."""
        return list(dict.fromkeys(m.reason for m in self._mentions(words, subject, ())))

    def _changes(self, news: str, subject: Subject) -> Iterator[tuple[str, float]]:
        mentions = self._mentions(news, subject, ())
        for mention in mentions:
            others = [other for other in mentions if other is not mention]
            less, same, more = self.judge.remark(_masked(news, mention, others))["direction"]
            entailed = self.judge.entailed(news, mention.reason)[0]
            odds = np.log(more / less) + ENTAILMENT_COUNTS * entailed
            yield mention.reason, mention.chance * float(np.tanh(odds / 2)) if same < 0.5 else 0.0
        # News may tell of a reason without naming it, as "people slept longer" does of sleep.
        likeness = self.encoder.encode(subject.reasons) @ self.encoder.encode([news])[0]
        for reason, alike in zip(subject.reasons, likeness, strict=True):
            if alike > RELATED and all(mention.reason != reason for mention in mentions):
                odds, follows = self.judge.entailed(news, reason)
                if follows > 0.9:
                    yield reason, follows * float(np.tanh(odds / 2))

    def _read_turn(self, turn: Turn, subject: Subject) -> AnswerCoding:
        quoted = quoted_in(turn.question)
        if turn.question and not quoted and self._asks_about_evidence(turn.question):
            return AnswerCoding(rule=tuple(self.judge.remark(plain(turn.answer))["rule"].tolist()))
        question = "" if quoted else turn.question.replace(subject.policy or "\n", "")
        named = spelled_out(words_of(question), subject)
        asked = tuple(dict.fromkeys(mention.reason for mention in named))
        claims, own = list[Claim](), list[Claim]()
        remarks: list[_Remark] = []
        for clause in clauses.clauses_of(turn.answer):
            mentions = self._mentions(clause, subject, asked)
            if link := self._link(clause, mentions):
                claims.append(link)
                continue
            remarks += self._remarks(clause, mentions)
            if not quoted and _gives_own_reason(clause, mentions, subject, asked):
                own.append(self._own_reason(clause, subject))
        remarks = _joined(remarks)
        unnamed = [r for r in asked if all(remark.reason != r for remark in remarks)]
        if len(asked) == 1 and unnamed:
            remarks = self._replies(question, named[0], remarks)
        elif quoted and _dismisses(turn.answer):
            claims.append(Claim.of(quoted, SUPPORT, _WAVED_AWAY[:3], WEAK, turn.answer))
        elif turn.question.endswith(ON_A_SWEEP):
            claims += _on_the_rest(turn.answer, unnamed) or self._perhaps_meant(
                remarks, unnamed, subject
            )
        claims += filter(None, (self._claim(remark, subject) for remark in remarks))
        return AnswerCoding((*claims, *own))

    def _perhaps_meant(
        self, remarks: list[_Remark], unnamed: list[str], subject: Subject
    ) -> list[Claim]:
        """What seems unlisted may be an offered reason in other words, so that stays open."""
        other = [
            r.quote for r in remarks if not r.reason and _gives_own_reason(r.quote, [], subject, ())
        ]
        if not (other and unnamed):
            return []
        nearest = (self.encoder.encode(other) @ self.encoder.encode(unnamed).T).argmax(axis=1)
        return [
            Claim.of(unnamed[n], SUPPORT, UNHEARD, PLAIN, quote)
            for n, quote in zip(nearest, other, strict=True)
        ]

    def _asks_about_evidence(self, question: str) -> bool:
        asked, ours = self.encoder.encode([question, ON_EVIDENCE])
        return bool(asked @ ours > 0.7)

    def _link(self, clause: str, mentions: Mentions) -> Claim | None:
        if len(mentions) != 2 or clauses.waves_away(clause):
            return None
        first, second = mentions
        cause = self.judge.remark(_masked(clause, first, [second]))
        if first.reason == second.reason or cause["link"][1] < 0.5:
            return None
        effect = self.judge.remark(_masked(clause, second, [first]))
        sure = cause["link"][1] * first.chance * second.chance
        chances = sure * _times(cause["direction"], effect["direction"]) + (1 - sure) * UNHEARD
        return Claim.of(first.reason, second.reason, chances, PLAIN, clause)

    def _remarks(self, clause: str, mentions: Mentions) -> Iterator[_Remark]:
        if not mentions:
            said = self.judge.remark(plain(clause))
            attitude = _WAVED_AWAY if clauses.waves_away(clause) else said["attitude"]
            yield _Remark(clause, None, 1.0, attitude, _MORE, said["strength"])
        for mention, part in zip(mentions, _parts(words_of(clause), mentions), strict=False):
            masked = _masked(clause, mention, [], *part)
            said = self.judge.remark(masked)
            own = [word for word in words_of(masked) if word[0].isalnum() and word not in _JOINTS]
            attitude = _FORESEEN if _BARE.issuperset(own) else said["attitude"]
            attitude = _WAVED_AWAY if clauses.waves_away(masked) else attitude
            judged = attitude, said["direction"], said["strength"]
            yield _Remark(clause, mention.reason, mention.chance, *judged, len(own) <= 2)

    def _replies(self, question: str, named: Mention, remarks: list[_Remark]) -> list[_Remark]:
        """An answer that does not name the one reason that was asked about is still about it."""
        end = re.compile(r"[.?!]").search(question, [*WORD.finditer(question)][named.start].end())
        supposed = _masked(question[: end.end()] if end else question, named, [])
        direction = self.judge.remark(supposed)["direction"]
        direction = direction if direction[0] > 0.8 else _MORE
        return [
            remark if remark.reason else replace(remark, reason=named.reason, direction=direction)
            for remark in remarks
        ]

    def _claim(self, remark: _Remark, subject: Subject) -> Claim | None:
        silent, foreseen = remark.attitude[3:]
        if remark.reason is None or (silent > 0.6 and not remark.is_fragment):
            return None
        signs, unsaid = _times(remark.attitude[:3], remark.direction), UNHEARD
        if foreseen + silent > 0.3:
            # "It would raise taxes" does not say whether that is welcome, but it takes a side.
            side = self.judge.side(remark.quote, subject.policy)
            sided = _times(np.array([1 - side, 0, side]), remark.direction)
            unsaid = COMMON_SENSE * sided + (1 - COMMON_SENSE) / 3
        chances = signs + (foreseen + silent) * unsaid
        rest = clauses.content_of(remark.quote, remark.reason) or _OTHERS.search(remark.quote)
        if rest and remark.attitude is not _WAVED_AWAY:
            # Indifference ends all questions on a reason, and this may be someone else's.
            chances = chances + chances[1] * np.array([0.1, -0.2, 0.1])
        chances = remark.chance * chances + (1 - remark.chance) * UNHEARD
        strength = float(remark.strength @ [WEAK, PLAIN, STRONG])
        return Claim.of(remark.reason, SUPPORT, chances, strength, remark.quote)

    def _own_reason(self, clause: str, subject: Subject) -> Claim:
        """Its sign is the side that the clause takes, or 0 if that is in doubt."""
        said = self.judge.remark(plain(clause))
        bad, _, good, silent, _ = said["attitude"]
        is_plain = len(clause.split()) <= SHORT and max(bad, good) > 0.8
        side = good / (bad + good) if is_plain else self.judge.side(clause, subject.policy)
        chances = np.array([1 - side, 2.4 * side * (1 - side), side])
        strength = float(said["strength"] @ [WEAK, PLAIN, STRONG] * (1 - silent / 2))
        return Claim.of(
            clauses.quotable(clause), SUPPORT, chances / chances.sum(), strength, clause
        )


@cache
def local_reader(encoder: str) -> LocalReader:
    return LocalReader(encoder)


def _gives_own_reason(clause: str, mentions: Mentions, subject: Subject, asked: Words) -> bool:
    """Whether it speaks of more than the listed reasons, and does not wave that away."""
    # One word that is only like a reason may well be another, as parking is like traffic.
    mentions = [m for m in mentions if m.chance > CERTAIN or (asked and m.stop - m.start > 1)]
    words = list(words_of(clause))
    for mention in reversed(mentions):
        words[mention.start : mention.stop] = ["|"]
    rest = " ".join(words)
    if clauses.waves_away(clause) or len(clause.split()) > clauses.LONGEST_QUOTE:
        return False
    # As parking is in "traffic and parking", or in "more traffic, and less parking".
    beside = re.findall(r"(?=(\S+) (?:and|or|,) (?:the )?\||\| (?:and|or|,) (?:the )?(\S+))", rest)
    things = [*map("".join, beside), *_ANOTHER_THING.findall(rest)]
    if clauses.content_of(" ".join(things), subject.policy):
        return True
    # A few words beside a reason, or in reply on one, are only what is said about it.
    needed = 5 if mentions else 3 if len(asked) == 1 else 1
    return len(clauses.content_of(rest, subject.policy)) >= needed


def _dismisses(answer: str) -> bool:
    """Whether it waves away whatever was asked about, as "the others don't matter" does."""
    parts = re.split(r"[.;,]| but | and (?=the (?:rest|other))", answer)
    return any(clauses.waves_away(part) and not clauses.content_of(part) for part in parts)


def _on_the_rest(answer: str, unnamed: list[str]) -> list[Claim]:
    """What "none of those" and "all of them" say of reasons that were offered together."""
    if _dismisses(answer) or clauses.says_none(answer):
        return [Claim.of(reason, SUPPORT, _WAVED_AWAY[:3], WEAK, answer) for reason in unnamed]
    matter = unnamed if clauses.says_all(answer) else []
    return [Claim.of(reason, SUPPORT, _EITHER_WAY, PLAIN, answer) for reason in matter]


def _masked(
    clause: str, mention: Mention, others: Mentions, start: int = 0, stop: int | None = None
) -> str:
    """The words from `start` to `stop`, with letters in place of the mentions."""
    clause = plain(clause)
    words = list(WORD.finditer(clause))
    start = max(start, min([mention, *others]).start - IN_SIGHT)
    clause = clause[: words[:stop][: max([mention, *others]).stop + IN_SIGHT][-1].end()]
    for one in sorted([mention, *others], reverse=True):
        before, after = words[one.start].start(), words[one.stop - 1].end()
        clause = f"{clause[:before]}{THING if one is mention else OTHER}{clause[after:]}"
    return clause[words[start].start() :]


def _parts(words: Words, mentions: Mentions) -> Iterator[tuple[int, int]]:
    """Each mention's own part of the clause."""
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
    places = range(len(remarks))
    for place, other in [*zip(places[1:], places, strict=False), *reversed([*pairwise(places)])]:
        one, beside = remarks[place], remarks[other]
        if one.quote != beside.quote or beside.is_fragment:
            continue
        if one.is_fragment or one.feeling < 0.5 < beside.feeling:
            is_bare = one.is_fragment and one.direction[2] > 0.5 and other < place
            direction = beside.direction if is_bare and one.feeling < 0.5 else one.direction
            remarks[place] = replace(_borrowing(one, beside), direction=direction)
    for place, (one, following) in enumerate(pairwise(remarks)):
        is_open = one.feeling < 0.7 or one.quote.endswith("?")
        is_verdict = not following.reason and len(clauses.content_of(following.quote)) < 2
        if one.reason and is_open and is_verdict and following.feeling > 0.7:
            quote = f"{one.quote} {following.quote}"
            remarks[place] = replace(_borrowing(one, following), quote=quote)
    return remarks


def _borrowing(remark: _Remark, other: _Remark) -> _Remark:
    return replace(remark, attitude=other.attitude, strength=other.strength, is_fragment=False)


def _times(one: Floats, other: Floats) -> Floats:
    """The chances that the product of two signs is -1, 0 and 1. The second is taken not to be 0."""
    down = other[0] / (other[0] + other[2])
    return np.asarray(down * one[::-1] + (1 - down) * one)
