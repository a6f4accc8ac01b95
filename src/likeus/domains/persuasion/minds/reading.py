"""Reading a review: what it says of which things, by fixed rules that see no score."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import log1p
from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows
from likeus.core.seeding import text_key
from likeus.domains.persuasion.minds import lexicon
from likeus.text.known import KnownTexts

TEXT_COLUMNS = ("seen_positive", "seen_negative", "seen_text")
Review = tuple[str | None, ...]
"""The texts of `TEXT_COLUMNS`."""
MEANING = {
    "liked_topics": 0.4,
    "praise": 0.45,
    "liked_everything": 0.8,
    "lukewarm": -0.3,
    "blame_in_liked": -0.35,
    "denials_in_liked": -0.1,
    "disliked_topics": -0.4,
    "blame": -0.7,
    "denials": -0.55,
    "praise_in_disliked": 0.25,
    "no_complaint": 0.8,
    "advice": 0.5,
    "deal_breaker": -0.7,
}
"""The cues that minds read, each with its weight in the tone."""
_FORM = ("liked_length", "liked_points", "disliked_length", "disliked_points", "left_blank")
CUES = (*MEANING, "excuses", *_FORM)
"""Learned proxies are told these."""
_WEIGHTS = np.array(list(MEANING.values()))
NOTHING = -0.5
"""The tone of a message that says nothing."""
WARMEST, RUINED = 2.2, -2.5
"""The most that a tone can be, which one real review in 20 reaches; and with a deal-breaker."""
_PHRASES = "|".join(sorted(word for word in lexicon.VERDICTS if " " in word))
_TOKEN = re.compile(rf"\b(?:{_PHRASES})\b|[a-z][a-z']*|[.,!?;:\n()]")
_BREAKS = frozenset([*".,!?;:\n()", "but"])
_NEXT_POINT = re.compile(r"[.!\n,]\s*\w")
_CLAUSE = re.compile(r"[.!?;\n]+|\bbut\b")
_LABEL = re.compile(r"\b(liked|disliked):")
_DENIAL_REACH, _DEGREE_REACH = 3, 2
"""How many of the following words a "not", or a "very", acts on."""
_UNSUPPORTED = 2
"""How many words of praise count beyond one for each thing that is named."""
_MOST_PRAISE = 3
"""By how many a review's words of praise may outnumber all its other words."""


class _Part(NamedTuple):
    """Counts in one side of a review. A verdict counts once, by the square of its grade."""

    words: int
    points: int
    topics: int
    praise: float
    blame: float
    lukewarm: int
    denials: int
    excuses: int
    deal_breaker: bool


def read_cues(rows: pl.DataFrame) -> Floats:
    """One row of `CUES` for each row's review. Counts are on a log scale."""
    reviews, which = reviews_in(rows)
    return np.array([_cues(*review) for review in reviews]).reshape(-1, len(CUES))[which]


def tone_of(cues: Floats) -> Floats:
    """How favourable each review sounds. Above 0 is on the side of going."""
    tone = (cues[:, : len(MEANING)] * _WEIGHTS).sum(axis=1) + NOTHING
    most = np.where(cues[:, CUES.index("deal_breaker")], RUINED, WARMEST)
    return np.asarray(np.minimum(tone, most))


def messages_of(reviews: list[Review], known: KnownTexts | None) -> Floats:
    """What a mind takes from each review, as `kernels.Message`.

    One that is unlike the `known` texts is no warmer than one that says nothing.
    """
    cues = np.array([_cues(*review) for review in reviews]).reshape(-1, len(CUES))
    tone, advice = tone_of(cues), cues[:, CUES.index("advice")]
    says = np.where(advice, 2 * advice, np.sign((tone - NOTHING).round(6)))
    if known is not None:
        tone = np.where(unlike(reviews, known), np.minimum(tone, NOTHING), tone)
    return np.column_stack([tone, says, [*map(_key, reviews)]])


def unlike(reviews: list[Review], known: KnownTexts) -> Bools:
    """Reviews have so many pairs of kind words that a mere string of them would pass as known."""
    texts = [*map(whole_text, reviews)]
    return known.unlike(texts) | np.array([*map(_is_only_praise, texts)], dtype=np.bool_)


def messages_in(rows: pl.DataFrame, known: KnownTexts | None) -> Floats:
    reviews, which = reviews_in(rows)
    return messages_of(reviews, known)[which]


def reviews_in(rows: pl.DataFrame) -> tuple[list[Review], Ints]:
    """The distinct reviews, and which one each row has."""
    texts = rows.select(
        (pl.col(name) if name in rows.columns else pl.repeat(None, pl.len()))
        .cast(pl.String)
        .alias(name)
        for name in TEXT_COLUMNS
    )
    distinct, which = distinct_rows(texts, TEXT_COLUMNS)
    return distinct.rows(), which


def whole_text(review: Review) -> str:
    return " ".join(filter(None, review))


@lru_cache(maxsize=32_768)
def _is_only_praise(text: str) -> bool:
    words = [w for w in _TOKEN.findall(_LABEL.sub("", text.lower())) if w not in _BREAKS]
    return sum(1 if lexicon.VERDICTS.get(word, 0) > 0 else -1 for word in words) > _MOST_PRAISE


@lru_cache(maxsize=32_768)
def _key(review: Review) -> int:
    return text_key(repr(review)) >> 11  # A float holds 53 bits exactly.


@lru_cache(maxsize=32_768)
def _cues(*texts: str | None) -> tuple[float, ...]:
    lowered = [(text or "").lower().replace("\u2019", "'") for text in texts]
    sides, warnings = zip(*(re.subn(lexicon.STAY_AWAY, ".", side) for side in lowered), strict=True)
    urges = any(re.search(lexicon.GO, side) for side in sides)
    liked, disliked = _two_sides(*sides)
    pro, con = _read(liked), _read(disliked)
    no_praise, no_complaint, everything = (
        bool(re.match(pattern, text))
        for pattern, text in (
            (lexicon.NO_PRAISE, liked),
            (lexicon.NO_COMPLAINT, disliked),
            (lexicon.EVERYTHING, liked),
        )
    )
    cues = {
        "liked_topics": log1p(pro.topics),
        "praise": log1p(pro.praise),
        "liked_everything": everything,
        "lukewarm": log1p(pro.lukewarm),
        "blame_in_liked": log1p(pro.blame),
        "denials_in_liked": log1p(pro.denials),
        "disliked_topics": log1p(con.topics * (not no_complaint)),
        "blame": log1p(con.blame),
        "denials": log1p(con.denials * (not no_complaint)),
        "praise_in_disliked": log1p(con.praise),
        "excuses": log1p(con.excuses),
        "no_complaint": no_complaint and bool(con.words or pro.topics or pro.praise or everything),
        "left_blank": not con.words,
        "advice": -1 if any(warnings) else urges,
        "deal_breaker": pro.deal_breaker or con.deal_breaker,
        "liked_length": log1p(pro.words * (not no_praise)),
        "liked_points": log1p(pro.points),
        "disliked_length": log1p(con.words * (not no_complaint)),
        "disliked_points": log1p(con.points * (not no_complaint)),
    }
    return tuple(float(cues[name]) for name in CUES)


def _two_sides(positive: str, negative: str, text: str) -> tuple[str, str]:
    """What was liked and disliked. A text with no such labels is sorted clause by clause."""
    plain, *labelled = _LABEL.split(text)
    sides = {"liked": [positive], "disliked": [negative]}
    for label, words in zip(labelled[::2], labelled[1::2], strict=True):
        sides[label].append(words.strip())
    for clause in filter(str.strip, _CLAUSE.split(plain)):
        part = _read(clause)
        if part.deal_breaker or part.blame > part.praise or (part.denials and not part.praise):
            sides["disliked"].append(clause)
        elif part.praise or part.lukewarm:
            sides["liked"].append(clause)
    liked, disliked = (".".join(filter(None, side)) for side in sides.values())
    return liked, disliked


def _read(text: str) -> _Part:
    tokens = _TOKEN.findall(text)
    grades = set(_grades(tokens))
    topics = len({lexicon.TOPICS[word] for word in tokens if word in lexicon.TOPICS})
    praise = sorted({word: grade**2 for word, grade in sorted(grades) if grade > 0}.values())
    return _Part(
        sum(word not in _BREAKS for word in tokens),
        len(_NEXT_POINT.findall(text)),
        topics,
        sum(praise[-topics - _UNSUPPORTED :]) / 3,
        sum(grade**2 for _, grade in sorted(grades) if grade < 0) / 3,
        sum(word in lexicon.LUKEWARM for word in tokens),
        sum(map(_denies, tokens)),
        len({*lexicon.WEAKER.intersection(tokens), *re.findall(lexicon.EXCUSE, text)}),
        any(grade < 0 and word in lexicon.DEAL_BREAKERS for word, grade in grades),
    )


def _grades(tokens: list[str]) -> Iterator[tuple[str, float]]:
    """Each verdict, as the words before it in its clause change it."""
    denied_until, graded_until, degree, wishing = -1, -1, 1.0, False
    for place, word in enumerate(tokens):
        grade = lexicon.VERDICTS.get(word)
        if word in _BREAKS:
            denied_until, graded_until, wishing = -1, -1, False
        elif _denies(word):
            denied_until = place + _DENIAL_REACH
        elif word in lexicon.STRONGER or word in lexicon.WEAKER:
            degree, graded_until = 1.4 if word in lexicon.STRONGER else 0.5, place + _DEGREE_REACH
        elif word in lexicon.WISHES:
            wishing = True
        elif place <= denied_until and (grade or word in lexicon.EXPECTED):
            # "Not clean" and "no towels" are complaints, but "not dirty" is faint praise.
            yield word, -2.0 if grade is None else -1.5 if grade > 0 else 0.3
            denied_until = -1
        elif grade and wishing and 0 < grade < 3 and not word.startswith("recommend"):
            yield word, -0.3
        elif grade:
            yield word, grade * (degree if place <= graded_until else 1)


def _denies(word: str) -> bool:
    return word in lexicon.NEGATIONS or word.endswith("n't")
