"""What an interview is about, and which phrases can be reasons."""

import re
from typing import NamedTuple

_NO_REASONS = """
a an the this that these those it its they them i me my we us our you your some any all of to in on
for and or more less support view opinion stance effect impact influence difference strength
direction positive negative strong weak plan policy proposal idea scheme thing things people one
lot bit reason question matter issue
"""


class Subject(NamedTuple):
    """What an interview is about. People may give reasons beyond those listed."""

    policy: str
    reasons: tuple[str, ...]


def is_new_reason(phrase: str, subject: Subject) -> bool:
    """Words of the policy, and those of an interviewer's own questions, are never a reason."""
    words, own = (set(re.findall(r"[\w']+", text.lower())) for text in (phrase, subject.policy))
    return any(not word.isdigit() for word in words - own - {*_NO_REASONS.split()})
