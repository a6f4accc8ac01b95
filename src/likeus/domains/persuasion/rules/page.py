"""The hotel game in the lab."""

from collections.abc import Sequence
from typing import Any

from likeus.core.page import LabPage, Result
from likeus.core.task import Row, Task
from likeus.domains.persuasion.rules import wording


class HotelPage(LabPage):
    def __init__(self, task: Task, rounds: int, games: int, experts: int) -> None:
        super().__init__(task)
        self._rounds, self._games, self._experts = rounds, games, experts

    def instructions(self, role: str | None) -> str:
        games = f"You play until you win a game, for at most {self._games} games."
        if self._games == 1:
            games = "You play one game."
        if self._experts > 1:
            games = f"You meet {self._experts} experts in turn. With each, y{games[1:]}"
        return f"{self.task.instructions(role)}\n\n{games}"

    def prompt(self, row: Row) -> dict[str, Any]:
        standing = (
            f"In this game you have {row['seen_points']} of the {_points(row['seen_target'])} "
            f"that you need to win. The expert has {row['seen_expert_points']}, and shows you "
            "this review."
        )
        question = f"{standing}\n{wording.review(row)}\nDo you go to the hotel, or stay away?"
        options = self.task.options(row)
        assert options is not None
        words = {label: spelling for spelling, label in options.aliases}
        return {"when": self._when(row), "question": question, "words": words}

    def result(self, rows: Sequence[Row], told: Row, seat: int) -> Result:
        news, scored = "You gave up the game.", told.get("outcome_payoff") or 0
        if not told.get("outcome_quit"):
            news = (
                f"You {'went' if told['choice'] == 'go' else 'stayed away'}, and the hotel was "
                f"{'good' if told['outcome_good'] else 'bad'}. "
                f"You earned {'a' if scored else 'no'} point."
            )
        text = f"{self._when(told)}\n{wording.review(told)}\n{news}"
        if (ending := wording.ending(told, self._rounds)) is None:
            return Result(text)
        game = f"game {told['episode']}" if self._games * self._experts > 1 else "the game"
        score = f"{_points(told['seen_points'] + scored)}. The target was {told['seen_target']}"
        return Result(text, f"You {ending.replace('quit', 'gave up')} {game}, with {score}.")

    def _when(self, row: Row) -> str:
        rounds, most = f"round {row['round']} of {self._rounds}", self._games * self._experts
        games = f"{'at most ' * (self._games > 1)}{most}"
        return f"Game {row['episode']} of {games}, {rounds}" if most > 1 else rounds.capitalize()


def _points(count: int) -> str:
    return f"{count} point{'s' * (count != 1)}"
