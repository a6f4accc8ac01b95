"""What the lab shows of a task, where people need other words than language models get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from likeus.core.task import Row, Task


@dataclass(frozen=True)
class Result:
    text: str
    """Its last line is the news. Lines before it say when that was, and what was shown."""
    headline: str | None = None
    """What must not be missed, such as the end of a game."""


class LabPage:
    """The task's own wording. A task's `lab_page` method may give a subclass.

    `rows` are one seat's moves in one round, and `seat` is its place in the pool. A page is given
    nothing else, so it cannot show what a player does not know.
    """

    def __init__(self, task: Task) -> None:
        self.task = task

    def instructions(self, role: str | None) -> str:
        return self.task.instructions(role)

    def prompt(self, row: Row) -> dict[str, Any]:
        """`question`, and any of `when`, a `note` above it, and `words` for its buttons."""
        return {"question": self.task.question(row)}

    def result(self, rows: Sequence[Row], told: Row, seat: int) -> Result | None:
        """`told` is the last of `rows` with its outcomes. With no rows, it has only those."""
        return Result(self.task.recap(told)) if rows else None

    def payoffs(
        self, rows: Sequence[Row], seat: int, supposed: Mapping[str, str], of_others: bool
    ) -> dict[str, Any] | None:
        """A `table`, or a calculator's `fields` and what is `paid` if they are as `supposed`.

        The last of `rows` is the move to be made.
        """
        return None
