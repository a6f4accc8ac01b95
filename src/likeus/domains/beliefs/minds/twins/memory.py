"""What a person has answered so far, sitting by sitting."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from likeus.core.options import number_in
from likeus.core.situations import Situations
from likeus.core.task import Row
from likeus.domains.beliefs.rules import questions


class PastAnswers:
    def __init__(self) -> None:
        self._answers: dict[tuple[object, ...], float] = {}

    def hear(self, row: Row) -> None:
        answer = questions.SIGNS.get(row["choice"], number_in(row["choice"]))
        if answer is not None:
            self._answers[_key(row, row.get("seen_asks"), row.get("seen_reason"))] = answer

    def last(self, row: Row, asks: str, reason: str | None = None) -> float | None:
        """The latest answer to a question, in the sitting that `row` belongs to."""
        return self._answers.get(_key(row, asks, reason))

    def before(self, row: Row) -> float | None:
        """The answer that this row's evidence may have changed."""
        if not row.get("seen_evidence"):
            return None
        return self.last(row, row["seen_asks"], row.get("seen_reason"))


M = TypeVar("M", bound=PastAnswers)


def with_past_answers(
    situations: Situations, fresh: Callable[[], M]
) -> Iterator[tuple[int, Row, M]]:
    """Each situation with a memory of just its own past. Use one before taking the next."""
    past = situations.past
    rows = situations.rows.rows(named=True)
    earlier = past.history.derived(__name__, lambda: past.history.rows.rows(named=True))
    memory, person, heard = fresh(), -1, 0
    for place in np.lexsort((past.stop, past.start)).tolist():
        start, stop = int(past.start[place]), int(past.stop[place])
        if start != person:
            memory, person, heard = fresh(), start, start
        for row in earlier[heard:stop]:
            if row["task"] == questions.TASK:
                memory.hear(row)
        heard = stop
        yield place, rows[place], memory


def _key(row: Row, asks: str | None, reason: str | None) -> tuple[object, ...]:
    return row.get("episode"), row.get("seen_topic"), asks, reason
