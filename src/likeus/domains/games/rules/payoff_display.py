"""A move's payoffs for the lab: as a table where that is small, and else as a calculator."""

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import label_of, number_in
from likeus.domains.games.rules.form import Form, Stage
from likeus.domains.games.rules.what_if import Possible, Supposition, WhatIf
from likeus.domains.games.rules.wording import either

MOST_ROWS = 12
MOST_COLUMNS = 7
MOST_LISTED = 4
"""More payoffs than this are given as a range."""
_Ending = tuple[dict[Supposition, str], list[str]]


class PayoffDisplay:
    def __init__(self, what_if: WhatIf, of_others: bool) -> None:
        self._what_if, self._form, self._player = what_if, what_if.form, what_if.player
        self._payees = {self._player: "You"} | (self._others() if of_others else {})

    def show(self, supposed: Mapping[str, str]) -> dict[str, Any] | None:
        if not len(self._what_if.pasts.rounds):
            return None
        shown = self._table or self._calculator(supposed)
        return shown | {"payees": [*self._payees.values()]}

    def _others(self) -> dict[int, str]:
        """In a group of like players, one's own suppositions say too little about any other."""
        form, others = self._form, [p for p in range(self._form.players) if p != self._player]
        if form.players + form.game.bystanders == 2:
            return {1 - self._player: "They"}
        distinct = len(set(form.roles)) == form.players
        return {other: str(form.roles[other]).capitalize() for other in others if distinct}

    def _calculator(self, supposed: Mapping[str, str]) -> dict[str, Any]:
        asked, endings = self._what_if.suppose(supposed)
        fields = [
            {
                "key": one.key,
                "label": self._label(one),
                "own": self._what_if.is_now(one),
                "value": self._what_if.value_of(one, supposed),
                **_choices(one.labels),
            }
            for one in asked
        ]
        return {"fields": fields, "paid": endings and self._paid(endings)}

    @cached_property
    def _table(self) -> dict[str, Any] | None:
        if not (endings := self._endings({}, MOST_ROWS * MOST_COLUMNS)):
            return None
        asked = sorted(endings[0][0], key=lambda one: not self._what_if.is_now(one))
        if len(asked) == 2 and all(set(path) == set(asked) for path, _ in endings):
            down, across = asked
            cells = {(path[down], path[across]): paid for path, paid in endings}
            if len(across.labels) <= MOST_COLUMNS:
                rows = [[a, *(cells.get((a, b), []) for b in across.labels)] for a in down.labels]
                names = {"down": self._label(down), "across": self._label(across)}
                return {"table": rows, "columns": across.labels, **names}
        if len(endings) > MOST_ROWS:
            return None
        alone = all(len(path) == 1 for path, _ in endings)
        rows = [[self._path(path, alone), *([p] for p in paid)] for path, paid in endings]
        return {"table": rows, "down": "If you choose" if alone else "If"}

    def _endings(self, supposed: dict[str, str], most: int) -> list[_Ending] | None:
        """None if there are more than `most`."""
        asked, possible = self._what_if.suppose(supposed)
        if not (free := [one for one in asked if one.key not in supposed]):
            path = {one: supposed[one.key] for one in asked}
            return [] if possible is None else [(path, self._paid(possible))]
        endings, sizes = list[_Ending](), [len(one.labels) for one in free]
        most = most if len(asked) <= 2 else min(most, MOST_ROWS)
        if prod(sizes) > most or max(sizes) > MOST_ROWS:
            return None
        for label in free[0].labels:
            more = self._endings(supposed | {free[0].key: label}, most - len(endings))
            if more is None:
                return None
            endings += more
        return endings if len(endings) <= most else None

    def _path(self, path: dict[Supposition, str], alone: bool) -> str:
        steps = (label if alone else f"{self._label(one)}: {label}" for one, label in path.items())
        return " \u2192 ".join(steps).replace("The other player", "They")

    def _label(self, one: Supposition) -> str:
        form, stage, several = self._form, one.stage, len(one.slots) > 1
        mover, target = int(stage.players[one.slots[0]]), int(stage.targets[one.slots[0]])
        who = "You" if mover == self._player else other_player(form, mover, several).capitalize()
        if one.counted is not None:
            who = f"{(form.roles[mover] or 'other').capitalize()} players who choose {one.counted}"
        if stage.aimed and mover != self._player:
            who += ", at you"
        elif stage.aimed and form.players > 2:
            rest = "each of the rest" if stage is self._what_if.now.stage else "each other player"
            who += f", at {rest}" if several else f", at player {target + 1}"
        name = stage_name(stage)
        return f"{who} ({name})" if name and len(form.moving) > 1 else who

    def _paid(self, endings: Possible) -> list[str]:
        payoffs, days = self._form.payoffs(endings.rounds), self._form.delays(endings.rounds)
        delay = f" in {_amounts(days, endings)} day{'s' * bool(days.max() != 1)}" * bool(days.any())
        return [_amounts(payoffs[:, payee], endings) + delay for payee in self._payees]


def stage_name(stage: Stage) -> str | None:
    """Unless it says nothing."""
    words = stage.name.replace("_", " ").replace("-", " ")
    return None if words.rstrip("0123456789 ") in ("choice", "move", "node", "turn") else words


def other_player(form: Form, player: int, several: bool = False) -> str:
    role = form.roles[player]
    if several:
        return f"each other {role or 'player'}"
    if form.players == 2:
        return "the other player"
    return f"the {role}" if form.roles.count(role) == 1 else f"player {player + 1}"


def _choices(labels: tuple[str, ...]) -> dict[str, Any]:
    numbers = [number for label in labels if (number := number_in(label)) is not None]
    if len(labels) <= MOST_ROWS or len(numbers) < len(labels):
        return {"labels": labels}
    return {"low": min(numbers), "high": max(numbers)}


def _amounts(values: Floats, endings: Possible) -> str:
    amounts, which = np.unique(values.round(2), return_inverse=True)
    labels = [label_of(amount) for amount in amounts]
    if len(labels) == 1:
        return labels[0]
    if not endings.complete or len(labels) > MOST_LISTED:
        return f"{'about ' * (not endings.complete)}{labels[0]} to {labels[-1]}"
    if endings.odds_known:
        shares = np.bincount(which, endings.weights) / endings.weights.sum()
        labels = [f"{label} ({100 * p:.3g}%)" for label, p in zip(labels, shares, strict=True)]
    return either(labels)
