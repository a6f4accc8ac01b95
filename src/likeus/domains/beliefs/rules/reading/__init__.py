"""From a person's words to claims about their reasons."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from likeus.domains.beliefs.rules.graph import AnswerCoding
from likeus.domains.beliefs.rules.reading.mentions import Subject
from likeus.domains.beliefs.rules.transcript import Turn
from likeus.text import encoders

__all__ = ["AnswerReader", "Subject", "reader_for"]


class AnswerReader(Protocol):
    def read(self, turns: Sequence[tuple[Turn, Subject]]) -> list[AnswerCoding]:
        """What each answer says. One reading does not depend on the others."""

    def changes(self, evidence: str, subject: Subject) -> dict[str, float]:
        """The reasons of which a piece of evidence promises more (up to 1) or less (to -1)."""


def reader_for(
    llm: str | None, options: Mapping[str, Any], encoder: str | None = None
) -> AnswerReader:
    if llm:
        from likeus.domains.beliefs.rules.reading.model import ModelReader

        return ModelReader(llm, options)
    from likeus.domains.beliefs.rules.reading.local import local_reader

    return local_reader(encoders.encoder(encoder).name)
