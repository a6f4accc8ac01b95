"""The open questions of an interview."""

from collections.abc import Sequence
from typing import NamedTuple

OPEN, SWEEP, PROBE, LINKS, EVIDENCE = "open", "sweep", "probe", "links", "evidence"
SWEPT_AT_ONCE = 3
ON_EVIDENCE = "Suppose that a careful study went against your view. How would you react?"
WHY = "Why?"


class Question(NamedTuple):
    kind: str
    text: str
    about: tuple[str, ...] = ()


def opening(policy: str) -> Question:
    return Question(OPEN, f"What do you think about {policy}? What speaks for it or against it?")


def what_else() -> Question:
    return Question(OPEN, "What else weighs with you, for or against?")


def probe(reason: str) -> Question:
    text = f"Suppose it meant more {reason}. How would you feel about that, and how strongly?"
    return Question(PROBE, text, (reason,))


def sweep(reasons: Sequence[str]) -> Question:
    """A few reasons in one question, since most that a person leaves out matter little to them."""
    if len(reasons) == 1:
        return probe(reasons[0])
    listed = f"{', '.join(reasons[:-1])} and {reasons[-1]}"
    text = f"What about {listed}? If any of these matters to you, name it and say how."
    return Question(SWEEP, text, tuple(reasons))


def follow_up(reason: str) -> Question:
    text = (
        f'I would like to be sure about "{reason}". Would more of that make you like the proposal '
        "better or worse, and by how much?"
    )
    return Question(PROBE, text, (reason,))


def links(reasons: Sequence[str]) -> Question:
    text = f"You spoke of {', '.join(reasons)}. Does any of these bring more or less of another?"
    return Question(LINKS, text, tuple(reasons))


def on_evidence() -> Question:
    return Question(EVIDENCE, ON_EVIDENCE)
