"""The sentences that every game gets from its declaration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Any

from likeus.core.options import label_of, number_in
from likeus.core.task import Row
from likeus.domains.games.rules.declaration import Declaration
from likeus.domains.games.rules.form import DecisionPoint

_PHRASES = {
    "own_": "Your {}",
    "other_": "The other player's {}",
    "others_mean_": "The others' average {}",
    "others_": "Others with {}",
    "target_": "That player's {}",
    "received_": "Total aimed at you ({})",
}
_ORDER = {"outcome_own_move": -1, "outcome_result": 1, "outcome_payoff": 2}


@dataclass(frozen=True)
class _Value:
    """Spelled as in a table, unless the sentence has a format of its own, such as {chance:.0%}."""

    value: Any

    def __format__(self, spec: str) -> str:
        number = None if self.value is None else number_in(str(self.value))
        return format(number, spec) if spec and number is not None else _text(self.value)


def named_in(question: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(question) if name is not None]


def question(asked: str, row: Row, shown: Iterable[str]) -> str:
    """Whatever the mover sees and the question does not mention goes before it."""
    unsaid = (name for name in shown if name not in named_in(asked))
    facts = [_fact(name, seen) for name in unsaid if (seen := row.get(f"seen_{name}")) is not None]
    return " ".join([*facts, _filled(asked, row)])


def recap(game: Declaration, row: Row, point: DecisionPoint, shown: Iterable[str]) -> str:
    def sentence(column: str) -> str:
        if column in game.news:
            return game.news[column].format(_Value(row[column]))
        return _fact(column.partition("_")[2], row[column])

    if point.stage.move.recap is not None:
        move = [_filled(point.stage.move.recap, row, choice=label_of(row["choice"]))]
    else:
        seen = [column for name in shown if row.get(column := f"seen_{name}") is not None]
        which = f" ({point.item})" if point.item else ""
        move = [*map(sentence, seen), f"You chose {label_of(row['choice'])}{which}."]
    told = [column for column in row if column.startswith("outcome_") and row[column] is not None]
    told.sort(key=lambda name: (_ORDER.get(name, 0), name))
    # What was seen before the move may be told again when the round ends.
    return when(game, row) + " ".join(filter(None, dict.fromkeys([*move, *map(sentence, told)])))


def either(labels: Sequence[str], word: str = "or") -> str:
    return f" {word} ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))


def when(game: Declaration, row: Row) -> str:
    if game.rounds == 1 and not game.continuation and row.get("episode") is None:
        return ""
    episode = "" if row.get("episode") is None else f"Game {row['episode']}, "
    return f"{episode}round {row.get('round') or 1}. ".capitalize()


def repetition(game: Declaration) -> str:
    if game.rounds == 1 and not game.continuation:
        return "The game has one round."
    length = f"The game has {game.rounds} rounds."
    if game.continuation:
        start = "After each round" if game.rounds == 1 else f"From round {game.rounds} on"
        length = f"{start}, there is a {100 * game.continuation:g}% chance of one more round."
    if not game.announced:
        length = "The game has several rounds, and you are not told how many."
    if len(game.roles) == 1:
        return length
    same = game.matching == "partner"
    return f"{length} {'You stay with the same' if same else 'Each round you meet new'} people."


def _filled(text: str, row: Row, **more: Any) -> str:
    values = {name: _Value(row.get(f"seen_{name}")) for name in named_in(text)}
    return text.format_map(values | {name: _Value(value) for name, value in more.items()})


def _fact(name: str, value: Any) -> str:
    if name == "target":
        return f"This is about player {_text(value)}."
    prefix = max((p for p in _PHRASES if name.startswith(p)), key=len, default="")
    words = name.removeprefix(prefix).replace("_", " ")
    return f"{_PHRASES[prefix].format(words) if prefix else words.capitalize()}: {_text(value)}."


def _text(value: Any) -> str:
    if value is None:
        return "unknown"
    return label_of(round(value, 2) if isinstance(value, float) else value)
