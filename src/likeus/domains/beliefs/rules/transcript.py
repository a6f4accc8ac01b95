"""An interview as one text, which is how `trait_interview` holds it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likeus.text.encoders import Encoder

RELEVANT_TURNS = 4


class Turn(NamedTuple):
    question: str
    answer: str


def one_line(text: str) -> str:
    """With no line breaks or control characters, an answer cannot pose as further turns."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def written(turns: Iterable[Turn]) -> str:
    return "\n\n".join(f"Q: {one_line(q)}\nA: {one_line(a)}" for q, a in turns)


@lru_cache(4_096)
def turns_of(transcript: str | None) -> tuple[Turn, ...]:
    """Blank lines part the turns. A paragraph with no "Q:" and "A:" is all answer."""
    turns = []
    for block in str(transcript or "").replace("\r\n", "\n").split("\n\n"):
        question, found, answer = block.strip().partition("\nA:")
        if found:
            turns.append(Turn(one_line(question.removeprefix("Q:")), one_line(answer)))
        elif question:
            turns.append(Turn("", one_line(question)))
    return tuple(turns)


def relevant(turns: tuple[Turn, ...], question: str, encoder: Encoder) -> tuple[Turn, ...]:
    """The turns that are nearest in meaning to a question, in their own order."""
    if len(turns) <= RELEVANT_TURNS:
        return turns
    likeness = encoder.encode([" ".join(turn) for turn in turns]) @ encoder.encode([question])[0]
    return tuple(turns[i] for i in np.sort(np.argsort(-likeness, kind="stable")[:RELEVANT_TURNS]))
