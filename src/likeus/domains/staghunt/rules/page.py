"""The hunt in the lab."""

from collections.abc import Sequence
from typing import Any

from likeus.core.options import label_of
from likeus.core.page import LabPage, Result
from likeus.core.task import Row, Task


class HuntPage(LabPage):
    def __init__(self, task: Task, rounds: int) -> None:
        super().__init__(task)
        self._rounds = rounds

    def prompt(self, row: Row) -> dict[str, Any]:
        return super().prompt(row) | {"when": f"Round {row['round']} of {self._rounds}"}

    def result(self, rows: Sequence[Row], told: Row, seat: int) -> Result:
        news = self.task.recap(told).removeprefix(f"Round {told['round']}. ")
        text = f"Round {told['round']} of {self._rounds}\n{news}"
        if not (caught := [f"a {prey}" for prey in ("stag", "hare") if told[f"outcome_{prey}"]]):
            return Result(text)
        paid = f"{label_of(told['outcome_payoff'])} point{'s' * (told['outcome_payoff'] != 1)}"
        return Result(text, f"You caught {' and '.join(caught)} in round {told['round']}: {paid}.")
