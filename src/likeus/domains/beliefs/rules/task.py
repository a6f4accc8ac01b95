"""The `beliefs` task: a stance and its reasons, and both again after each piece of evidence."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from likeus.core.arrays import Ints, Keys
from likeus.core.errors import nearest
from likeus.core.options import Options
from likeus.core.task import Row, State, Task
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.topic import Topic, read_topic

if TYPE_CHECKING:
    from likeus.domains.beliefs.rules.interviewer import Interviewer


class Beliefs(Task):
    name = questions.TASK
    cues = ("seen_asks",)
    unrecorded = ("topic", "most_questions", "all_ratings")

    topic: Topic = Field(default_factory=lambda: read_topic("zoning"))
    """A built-in topic's name, a TOML file, or the same keys in a table."""
    most_questions: int = Field(20, ge=2, le=100)
    """The longest that the open part of an interview may run. Left out, it is 12."""
    all_ratings: bool = False
    """Have every reason rated at every step, even one that the person has waved away."""

    @field_validator("topic", mode="before")
    @classmethod
    def _read(cls, given: object) -> object:
        return read_topic(given) if isinstance(given, str | Path) else given

    @cached_property
    def items(self) -> pl.DataFrame:
        return questions.questionnaire(self.topic)

    def start(self, keys: Keys) -> State:
        return {"next": np.zeros(len(keys), dtype=np.int64)}

    def turn(self, state: State) -> pl.DataFrame:
        seats = np.flatnonzero(state["next"] < self.items.height)
        return self.items[state["next"][seats]].with_columns(seat=seats)

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> None:
        state["next"][turn["seat"].to_numpy()] += 1

    def options(self, row: Row) -> Options:
        asks = row.get("seen_asks")
        if asks not in questions.SCALES:
            hint = nearest(str(asks or ""), questions.SCALES)
            raise KeyError(f"a row of '{self.name}' must say in 'seen_asks' what it asks. {hint}")
        return questions.SCALES[asks]

    def instructions(self, role: str | None) -> str:
        return "These questions are about your own views. There are no right answers."

    def question(self, row: Row) -> str:
        return questions.wording(row)

    def recap(self, row: Row) -> str:
        # The words are quoted on one line, so that they cannot pass for part of the prompt.
        why = " ".join(str(row.get("outcome_text") or "").replace('"', "'").split())
        answered = f"{questions.wording(row)} You answered {row['choice']}."
        return f'{answered} Your explanation was: "{why}"' if why else answered

    def replay(self, rows: pl.DataFrame) -> None:
        """The answers follow from each person's own interview, which free play would lack."""

    def converse(self, seed: int = 0, options: Mapping[str, Any] | None = None) -> "Interviewer":
        """The interview, which draws nothing at random. `options["llm"]` may name a model."""
        from likeus.domains.beliefs.rules.interviewer import Interviewer
        from likeus.domains.beliefs.rules.listeners import listener_for

        listener = listener_for(options or {})
        # The field's default is part of what identifies a lab's saved study, so it cannot move.
        is_given = "most_questions" in self.model_fields_set
        limit = self.most_questions if is_given else Interviewer.most_questions
        return Interviewer(self.topic, listener, limit, self.all_ratings)

    @staticmethod
    def targets() -> tuple[pl.Expr, str]:
        """The rows that `diagnose` asks about, unless it is told otherwise."""
        return pl.col("seen_step") == 0, "the belief state, before any evidence"
