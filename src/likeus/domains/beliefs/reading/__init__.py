"""From a person's words to claims about their reasons."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from likeus.domains.beliefs.graph import Reading
from likeus.domains.beliefs.transcript import Turn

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


class Reader(Protocol):
    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[Reading]:
        """What each answer says. One reading does not depend on the others."""

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        """The reasons of which a piece of evidence promises more (up to 1) or less (to -1)."""


def is_new_reason(phrase: str, subject: Subject) -> bool:
    """Words of the policy, and those of an interviewer's own questions, are never a reason."""
    words, own = (set(re.findall(r"[\w']+", text.lower())) for text in (phrase, subject.policy))
    return any(not word.isdigit() for word in words - own - {*_NO_REASONS.split()})


def reader_for(llm: str | None, options: Mapping[str, Any], encoder: str | None = None) -> Reader:
    if llm:
        from likeus.domains.beliefs.reading.model import ModelReader

        return ModelReader(llm, options)
    from likeus.domains.beliefs.reading.local import local_reader
    from likeus.proxies import text

    return local_reader(text.encoder(encoder).name)
