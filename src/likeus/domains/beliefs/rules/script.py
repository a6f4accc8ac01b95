"""The open questions of an interview, in their plain wording."""

import re
from collections.abc import Sequence
from typing import NamedTuple

OPEN, QUOTE, SWEEP, PROBE = "open", "quote", "sweep", "probe"
LINKS, EVIDENCE = "links", "evidence"
SWEPT_AT_ONCE = 3
ON_EVIDENCE = "Suppose that a careful study went against your view. How would you react?"
ON_A_QUOTE = (
    "Could you say more about that, and why it matters to you?",
    "How much does that count in your overall view, and why?",
    "What makes that important to you?",
    "Could you tell me more about what you have in mind there?",
    "How does that bear on where you stand?",
)
"""One for each clause that an interview may quote."""
WHAT_ELSE = ("What else weighs with you, for or against?", "Is there anything more on your mind?")
ON_A_SWEEP = "If any of these matters to you, name it and say how."
_QUOTED = re.compile(r"You said: \u201c(.+)\u201d")


class Question(NamedTuple):
    kind: str
    text: str
    about: tuple[str, ...] = ()


def opening(policy: str) -> Question:
    return Question(OPEN, f"What do you think about {policy}? What speaks for it or against it?")


def say_more() -> Question:
    return Question(OPEN, "Could you say more about what lies behind that?")


def what_else(number: int = 0) -> Question:
    return Question(OPEN, WHAT_ELSE[number])


def quote(reason: str, clause: str, asking: str) -> Question:
    stop = "" if clause.endswith("?") else "."
    return Question(QUOTE, f"You said: \u201c{clause}\u201d{stop} {asking}", (reason, clause))


def quoted_in(question: str) -> str | None:
    """The clause that a question takes up."""
    found = _QUOTED.match(question)
    return found[1] if found else None


def probe(
    reason: str, asking: str = "How would you feel about that, and how strongly?"
) -> Question:
    return Question(PROBE, f"Suppose it meant an increase in {reason}. {asking}", (reason,))


def sweep(reasons: Sequence[str]) -> Question:
    """A few reasons in one question, since most that a person leaves out matter little to them."""
    if len(reasons) == 1:
        return probe(reasons[0])
    return Question(SWEEP, f"What about {_listed(reasons)}? {ON_A_SWEEP}", tuple(reasons))


def links(reasons: Sequence[str]) -> Question:
    text = f"Think of {_listed(reasons)}. Would a change in one of these affect another? How?"
    return Question(LINKS, text, tuple(reasons))


def on_evidence() -> Question:
    return Question(EVIDENCE, ON_EVIDENCE)


def why(evidence: str | None) -> str:
    return f"Why? What did you make of this: {evidence}" if evidence else "Why that number?"


def _listed(reasons: Sequence[str]) -> str:
    return f"{', '.join(reasons[:-1])} and {reasons[-1]}"
