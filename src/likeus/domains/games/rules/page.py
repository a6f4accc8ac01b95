"""A declared game in the lab. Its words are apart from the prompts, which caches depend on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from likeus.core.options import label_of, number_in
from likeus.core.page import LabPage, Result
from likeus.core.task import Row
from likeus.domains.games.rules import wording
from likeus.domains.games.rules.form import Form
from likeus.domains.games.rules.payoff_display import PayoffDisplay, other_player, stage_name
from likeus.domains.games.rules.random_play import random_play
from likeus.domains.games.rules.stages import Move
from likeus.domains.games.rules.what_if import OwnMove, WhatIf

_ONE_POINT = re.compile(r"(?<![\w.,])1 points\b")
_RULES = {"result_text", "stages", "options", "payoffs", "disclose", "recap", "news"}
_LAST = ("outcome_result", "outcome_payoff")


class GamePage(LabPage):
    def __init__(self, form: Form) -> None:
        super().__init__(form.game)
        self._form, self._game, self._play = form, form.game, random_play(form)

    def instructions(self, role: str | None) -> str:
        game, told = self._game, self._game.instructions(role)
        if game.episodes > 1:
            times = game.episodes if game.announced else "several"
            told += f" You play it {times} times{', with partners drawn anew' * self._others}."
        return _singular(told)

    def prompt(self, row: Row) -> dict[str, Any]:
        question = self._game.question(row).removeprefix(wording.when(self._game, row))
        prompt = {"question": _singular(question), "when": self._when(row)}
        if row["round"] == 1 and (row.get("episode") or 1) > 1:
            prompt["note"] = f"A new game begins.{' Partners were drawn anew.' * self._others}"
        elif row["round"] > 1 and self._game.matching == "stranger" and self._others:
            prompt["note"] = "Partners were drawn anew for this round."
        return prompt

    def result(self, rows: Sequence[Row], told: Row, seat: int) -> Result:
        news = self._own_wording(told) if rows else None
        if news is None:
            moves = [sentence for row in rows for sentence in self._move(row)]
            outcomes = [name for name in told if name.startswith("outcome_")]
            outcomes.sort(key=lambda name: _LAST.index(name) if name in _LAST else -1)
            learned = [self._sentence(column, told[column]) for column in outcomes]
            sentences = [*(moves or ["You had no move in this round."]), *learned]
            news = " ".join(filter(None, dict.fromkeys(sentences)))
        return Result("\n".join(filter(None, [self._when(told), _singular(news)])))

    def payoffs(
        self, rows: Sequence[Row], seat: int, supposed: Mapping[str, str], of_others: bool
    ) -> dict[str, Any] | None:
        player = seat % self._form.players
        # In a list, each line is a round of its own until one is drawn.
        moves = tuple(self._own_move(row, player) for row in rows)
        if self._form.listed:
            first = self._form.moving[0]
            starts = [place for place, move in enumerate(moves) if move.stage is first]
            moves = moves[max(starts, default=0) :]
        return _display(self._form, player, moves, of_others).show(supposed)

    @property
    def _others(self) -> bool:
        return self._form.players > 1

    @property
    def _words(self) -> tuple[str, ...]:
        """The options of a game of one move, if they are text."""
        point, *others = self._form.points
        if others or point.stage.cues:
            return ()
        options = point.stage.options(point.role, {})
        return () if options.numeric else options.labels

    def _when(self, row: Row) -> str:
        game, parts = self._game, []
        if game.episodes > 1:
            parts.append(f"game {row['episode']}" + f" of {game.episodes}" * game.announced)
        if game.rounds > 1 or game.continuation:
            fixed = game.announced and not game.continuation
            parts.append(f"round {row['round']}" + f" of {game.rounds}" * fixed)
        if self._form.listed and not row.get("choice") and str(row.get("item")).startswith("line-"):
            parts.append(f"{row['item'].replace('-', ' ')} of {len(self._form.listed.outcomes)}")
        return ", ".join(parts).capitalize()

    def _own_wording(self, told: Row) -> str | None:
        """What a game's author wrote in `result_text`, or in a `recap` of their own."""
        game, point = self._game, self._play.point_of(told)
        paid = told.get("outcome_payoff")
        # A parent's sentence may be untrue of a game that has changed the rules.
        nearest = next(kind for kind in type(game).__mro__ if vars(kind).keys() & _RULES)
        if paid is not None and (worded := vars(nearest).get("result_text")):
            return f"{worded(game, told)} {self._sentence('outcome_payoff', paid)}"
        recap = game.recap(told)
        usual = recap == wording.recap(game, told, point, self._play.shown(point))
        return None if usual else " ".join(recap.removeprefix(wording.when(game, told)).split())

    def _move(self, row: Row) -> Iterator[str]:
        point, choice = self._play.point_of(row), label_of(row["choice"])
        if (recap := point.stage.move.recap) is not None:
            yield wording.question(recap, {**row, "seen_choice": choice}, ())
            return
        aim = f", at player {label_of(row['seen_target'])}" if point.stage.aimed else ""
        for name in self._play.shown(point):
            if not name.startswith(("own_", "target")):
                yield self._sentence(f"seen_{name}", row.get(f"seen_{name}"))
        yield _about(stage_name(point.stage), f"you chose {choice}{aim}.")

    def _sentence(self, column: str, value: Any) -> str:
        if value is None:
            return ""
        if column == "outcome_others_mean" and (words := self._words):
            # The mean is of places among the options, which says something only of two.
            count = f"{round(value * (self._form.players - 1))} of the {self._form.players - 1}"
            return f"{count} others chose {words[1]}." if len(words) == 2 else ""
        news = self._game.news.get(column)
        if (number := number_in(str(value))) is not None:
            value = number if "{:" in (news or "") else label_of(round(number, 2))
        if news is not None:
            return news.format(value)
        name = column.partition("_")[2]
        stage = self._form.named.get(name)
        if stage is not None and isinstance(stage.rule, Move) and len(stage.players) == 1:
            mover = other_player(self._form, int(stage.players[0]))
            if self._others and column.startswith("outcome_"):
                return _about(stage_name(stage), f"{mover} chose {value}.")
        return wording.question("", {f"seen_{name}": value}, [name]).strip()

    def _own_move(self, row: Row, player: int) -> OwnMove:
        point = self._play.point_of(row)
        stage = point.stage
        own = stage.players == player
        if stage.aimed:
            own &= stage.targets == row["seen_target"] - 1
        seen = {name: row.get(f"seen_{name}") for name in self._play.shown(point)}
        known = tuple((name, value) for name, value in seen.items() if value is not None)
        return OwnMove(stage, int(np.flatnonzero(own)[0]), known, row.get("choice"))


@lru_cache(maxsize=64)
def _display(form: Form, player: int, moves: tuple[OwnMove, ...], of_others: bool) -> PayoffDisplay:
    return PayoffDisplay(WhatIf(form, player, moves), of_others)


def _about(name: str | None, sentence: str) -> str:
    text = f"{name}: {sentence}" if name else sentence
    return text[0].upper() + text[1:]


def _singular(text: str) -> str:
    return _ONE_POINT.sub("1 point", text)
