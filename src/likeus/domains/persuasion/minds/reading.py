"""Reading a review: cues from its text alone, by rules that are not fitted and see no score."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import log1p
from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, distinct_rows
from likeus.domains.persuasion.minds import lexicon

TEXT_COLUMNS = ("seen_positive", "seen_negative", "seen_text")
CUES = {
    "liked_length": 0.3,
    "liked_points": 0.3,
    "praise": 0.3,
    "liked_everything": 0.5,
    "lukewarm": -0.3,
    "blame_in_liked": -0.3,
    "denials_in_liked": -0.3,
    "disliked_length": -0.3,
    "disliked_points": -0.3,
    "blame": -0.5,
    "denials": -0.3,
    "praise_in_disliked": 0.3,
    "excuses": 0.3,
    "no_complaint": 0.5,
    "left_blank": -0.3,
}
"""Each cue, with its weight in the overall tone: a half if it is strong, and otherwise 0.3."""
_WEIGHTS = np.array(list(CUES.values()))
_TYPICAL_TONE = 0.5
_PHRASES = "|".join(sorted(word for word in lexicon.VERDICTS if " " in word))
_TOKEN = re.compile(rf"\b(?:{_PHRASES})\b|[a-z][a-z']*|[.,!?;:\n()]")
_BREAKS = frozenset([*".,!?;:\n()", "but"])
_NEXT_POINT = re.compile(r"[.!\n,]\s*\w")
_CLAUSE = re.compile(r"[.!?;\n]+|\bbut\b")
_DENIAL_REACH, _DEGREE_REACH = 3, 2
"""How many of the following words a "not", or a "very", acts on."""


class _Part(NamedTuple):
    """Counts in one side of a review. A verdict counts by the square of its grade."""

    words: int
    points: int
    praise: float
    blame: float
    lukewarm: int
    denials: int
    excuses: int


def read_cues(rows: pl.DataFrame) -> Floats:
    """One row of `CUES` for each row's review. Counts are on a log scale."""
    texts = rows.select(
        (pl.col(name) if name in rows.columns else pl.repeat(None, pl.len()))
        .cast(pl.String)
        .alias(name)
        for name in TEXT_COLUMNS
    )
    distinct, which = distinct_rows(texts, TEXT_COLUMNS)
    cues = [_cues(*review) for review in distinct.iter_rows()]
    return np.array(cues, dtype=np.float64).reshape(-1, len(CUES))[which]


def tone_of(cues: Floats) -> Floats:
    """How favourable each review sounds. Above 0 is on the side of going."""
    return np.asarray((cues * _WEIGHTS).sum(axis=1) - _TYPICAL_TONE)


@lru_cache(maxsize=32_768)
def _cues(*texts: str | None) -> tuple[float, ...]:
    liked, disliked = _two_sides(*((text or "").lower().replace("\u2019", "'") for text in texts))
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
        "liked_length": log1p(pro.words * (not no_praise)),
        "liked_points": log1p(pro.points),
        "praise": log1p(pro.praise),
        "liked_everything": everything,
        "lukewarm": log1p(pro.lukewarm),
        "blame_in_liked": log1p(pro.blame),
        "denials_in_liked": log1p(pro.denials),
        "disliked_length": log1p(con.words * (not no_complaint)),
        "disliked_points": log1p(con.points * (not no_complaint)),
        "blame": log1p(con.blame),
        "denials": log1p(con.denials * (not no_complaint)),
        "praise_in_disliked": log1p(con.praise),
        "excuses": log1p(con.excuses),
        "no_complaint": no_complaint,
        "left_blank": not con.words,
    }
    return tuple(cues[name] for name in CUES)


def _two_sides(positive: str, negative: str, text: str) -> tuple[str, str]:
    """What was liked and disliked. A plain text is sorted into the two, clause by clause."""
    liked, disliked = [positive], [negative]
    for clause in filter(str.strip, _CLAUSE.split(text)):
        part = _read(clause)
        complains = part.blame > part.praise or (part.denials and not part.praise)
        (disliked if complains else liked).append(clause)
    return ".".join(filter(None, liked)), ".".join(filter(None, disliked))


def _read(text: str) -> _Part:
    tokens = _TOKEN.findall(text)
    grades = list(_grades(tokens))
    return _Part(
        sum(word not in _BREAKS for word in tokens),
        len(_NEXT_POINT.findall(text)),
        sum(grade**2 for grade in grades if grade > 0) / 3,
        sum(grade**2 for grade in grades if grade < 0) / 3,
        sum(word in lexicon.LUKEWARM for word in tokens),
        sum(map(_denies, tokens)),
        sum(word in lexicon.WEAKER for word in tokens) + len(re.findall(lexicon.EXCUSE, text)),
    )


def _grades(tokens: list[str]) -> Iterator[float]:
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
            yield -2.0 if grade is None else -1.5 if grade > 0 else 0.3
            denied_until = -1
        elif grade and wishing and 0 < grade < 3 and not word.startswith("recommend"):
            yield -0.3
        elif grade:
            yield grade * (degree if place <= graded_until else 1)


def _denies(word: str) -> bool:
    return word in lexicon.NEGATIONS or word.endswith("n't")
