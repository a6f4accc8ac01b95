"""A questionnaire as its author writes it: items, and the flow that leads through them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from likeus.core.options import MAX_OPTIONS, Options, label_of, number_in
from likeus.core.questionnaire.expressions import filled, references, renamed, split
from likeus.core.scales import FREE_TEXT
from likeus.core.settings import Settings

_COMMON = {"name", "text", "kind", "show_if", "id", "optional"}
_ROWS = {"rows", "shuffle", "pick"}
_LIST = {"options", "shuffle", "pick"}
_KEYS = {
    "likert": {"points", "labels", *_ROWS},
    "numeric": {"low", "high", "step", "labels", *_ROWS},
    "number": {"low", "high", "step", *_ROWS},
    "categorical": {"options", *_ROWS},
    "text": _ROWS,
    "multiple": {"least", "most", *_LIST},
    "rank": _LIST,
    "sum": {"total", *_LIST},
    "description": set(),
}
LISTS = ("multiple", "rank", "sum")
"""Kinds in which each option gets an answer of its own."""
LARGEST_NUMBER = 10_000_000
_TICKED = Options(("0", "1"), ordered=True, words=("No", "Yes"))


class Choice(Settings):
    """An option, or a row of a matrix."""

    text: str | float
    code: str | float | None = None
    """What the `choice` column says, in place of the text."""
    name: str | None = None
    """What the `item` column says of a row. The default is the item's name, _ and its number."""
    fixed: bool = False
    exclusive: bool = False
    show_if: str | None = None
    id: str | None = None
    """Its identifier in the survey tool."""
    exported: str | None = None
    """What the tool's export calls it, if that is not the text."""


def _choices(entries: tuple[Any, ...]) -> tuple[Choice, ...]:
    return tuple(e if isinstance(e, Choice) else Choice(text=e) for e in entries)


class Item(Settings):
    """One question, or a text to read. `{name}` stands for an earlier answer or a field."""

    name: str = Field(min_length=1)
    text: str
    kind: Literal[
        "likert", "numeric", "number", "categorical", "text", "multiple", "rank", "sum",
        "description",
    ] = "likert"  # fmt: skip
    points: int | None = Field(None, ge=2, le=101)
    labels: tuple[str, ...] = ()
    """A scale's words: one for each point, or one for each end."""
    low: float = 0
    high: float = 100
    step: float = Field(1, gt=0)
    options: tuple[str | float | Choice, ...] = ()
    rows: tuple[str | float | Choice, ...] = ()
    """Statements, each of which is asked on the item's scale."""
    shuffle: bool | None = None
    """Whether the rows, or else the options, come in random order."""
    pick: int | None = Field(None, ge=1)
    """Show only so many of them, at random."""
    least: int = Field(0, ge=0)
    most: int | None = Field(None, ge=1)
    total: int = Field(100, ge=1, lt=MAX_OPTIONS)
    optional: bool = False
    show_if: str | None = None
    id: str | None = None

    @field_validator("options", "rows", mode="before")
    @classmethod
    def _tables(cls, entries: Any) -> Any:
        """Parsed here, since the error of a union would blame the table for not being text."""
        if not isinstance(entries, list | tuple):
            return entries
        return [Choice.parse(e, "In its table") if isinstance(e, dict) else e for e in entries]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if stray := sorted(self.model_fields_set - _KEYS[self.kind] - _COMMON):
            raise ValueError(f"'{stray[0]}' does not apply to an item of kind '{self.kind}'")
        if "options" in _KEYS[self.kind] and len(self.options) < (1 if self.id else 2):
            raise ValueError(f"A {self.kind} item needs at least two 'options'")
        if self.low >= self._high:
            raise ValueError("'low' must be below 'high'")
        if self.kind == "likert" and len(self.labels) not in (0, 2, self._points):
            raise ValueError(f"'labels' needs 2 or {self._points} entries")
        if self.least > min(self.most or self.least, len(self.options)):
            raise ValueError("'least' is more than can be chosen")
        self.scale()
        return self

    @property
    def _points(self) -> int:
        return self.points or (len(self.labels) if len(self.labels) > 2 else 7)

    @property
    def _high(self) -> float:
        unbounded = self.kind == "number" and "high" not in self.model_fields_set
        return max(LARGEST_NUMBER, 10 * self.low) if unbounded else self.high

    @cached_property
    def choices(self) -> tuple[Choice, ...]:
        return _choices(self.options)

    @cached_property
    def parts(self) -> tuple["Subitem", ...]:
        """What it adds to the table: one `item` for each row, or for each option of a list."""
        rows = self.choices if self.kind in LISTS else _choices(self.rows)
        if not rows:
            return () if self.kind == "description" else (Subitem(self.name, self, None),)
        return tuple(
            Subitem(row.name or f"{self.name}_{place}", self, row)
            for place, row in enumerate(rows, 1)
        )

    @cached_property
    def piped(self) -> bool:
        """Whether its options' words differ from person to person."""
        return any(
            split(name)[1] or re.fullmatch(r"\w[\w-]*", name)
            for choice in self.choices
            for name in references(str(choice.text))
        )

    @property
    def anchors(self) -> dict[str, str]:
        """The words that go with points of a scale. They are spread evenly along it."""
        low, high = (1, self._points) if self.kind == "likert" else (self.low, self.high)
        steps = max(len(self.labels) - 1, 1)
        return {
            label_of(round(low + (high - low) * place / steps, 2)): words
            for place, words in enumerate(self.labels)
            if words
        }

    def scale(self) -> Options:
        return self._scale

    @cached_property
    def _scale(self) -> Options:
        match self.kind:
            case "categorical":
                return self._categories()
            case "numeric":
                return Options.span(self.low, self.high, self.step)
            case "number":
                return _round_numbers(self.low, self._high, self.step < 1)
            case "multiple":
                return _TICKED
            case "rank":
                return Options.span(1, len(self.options))
            case "sum":
                return Options.span(0, self.total)
            case "text" | "description":
                return Options((FREE_TEXT,), written=True)
        aliases = tuple((words, point) for point, words in self.anchors.items())
        return Options.of(range(1, self._points + 1), aliases=aliases)

    def _categories(self) -> Options:
        words = tuple(
            f"Option {place}" if self.piped else label_of(plain(str(choice.text)))
            for place, choice in enumerate(self.choices, 1)
        )
        in_order = self.shuffle is False or bool(self.rows and self.shuffle is not None)
        fixed = tuple(i for i, choice in enumerate(self.choices) if choice.fixed or in_order)
        codes = tuple(label_of(c.code) for c in self.choices if c.code is not None)
        if not codes:
            return Options.of(words, fixed=fixed)
        if len(codes) < len(words):
            raise ValueError("Give every option a 'code', or none")
        if len(set(codes)) < len(codes):
            return Options.of(words, fixed=fixed)
        numbers = [number for code in codes if (number := number_in(code)) is not None]
        # Codes are a scale only if they rise or fall along options that keep their order.
        monotone = len(numbers) == len(codes) and sorted(numbers) in (numbers, numbers[::-1])
        ordered = len(codes) == 2 or bool(self.rows) or not self.shuffle
        aliases = tuple(zip(words, codes, strict=True))
        return Options(codes, monotone and ordered, aliases, words=words, fixed=fixed)

    def looped(self, prefix: str, new: Callable[[str], str]) -> "Item":
        """Its copy for one pass of a loop. `new` renames what it refers to."""

        def copied(entry: Any, own: dict[str, Any]) -> Any:
            own |= {"text": renamed(str(entry.text), new)}
            own |= {"name": prefix + entry.name} if entry.name else {}
            own |= {"show_if": renamed(entry.show_if, new)} if entry.show_if else {}
            given = {name: getattr(entry, name) for name in entry.model_fields_set}
            return type(entry).model_construct(**given | own)

        lists: dict[str, Any] = {
            name: tuple(copied(choice, {}) for choice in _choices(getattr(self, name)))
            for name in {"options", "rows"} & self.model_fields_set
        }
        item: Item = copied(self, lists | ({"id": prefix + self.id} if self.id else {}))
        return item


@dataclass(frozen=True, eq=False)
class Subitem:
    """What one row of the table answers."""

    name: str
    item: Item
    row: Choice | None

    @cached_property
    def template(self) -> str:
        """The wording, before anything is piped into it."""
        item = self.item
        text = item.text
        if item.kind in LISTS:
            # Options that only some people are shown would give away a list that they never saw.
            listed = [f"- {c.text}" for c in item.choices if not (c.show_if or item.pick)]
            text = "\n".join([text, *listed])
        elif item.piped:
            listed = [f"Option {place}: {c.text}" for place, c in enumerate(item.choices, 1)]
            text = "\n".join([text, *listed])
        row = "" if self.row is None else str(self.row.text)
        asked = {
            "multiple": f'Do you select "{row}"?',
            "rank": f'Which rank do you give "{row}"? 1 is the top.',
            "sum": f'How much of the {item.total} do you give to "{row}"?',
        }.get(item.kind, row)
        return "\n\n".join(filter(None, (text, asked)))


class FlowStep(Settings):
    """A piece of the flow. In order: `show_if`, `set`, `compute`, `steps`, `skip_to`, `end`."""

    name: str | None = None
    """For `skip_to`, and for the condition if it is an arm."""
    show_if: str | None = None
    set: dict[str, str | float] = Field(default_factory=dict)
    compute: dict[str, str] = Field(default_factory=dict)
    steps: tuple["str | FlowStep", ...] = ()
    """Items, by name, and further steps."""
    shuffle: bool = False
    pick: int | None = Field(None, ge=1)
    """Take so many of the steps, or of the loop's passes. With 1, steps are conditions."""
    even: bool = True
    fixed: bool = False
    """Among steps that are shuffled or picked, this one is always taken, in its place."""
    loop: tuple[dict[str, str | float], ...] = ()
    """The fields of each pass. A pass may also have a `name` and a `show_if`."""
    page: bool = False
    """It begins a new page, on which earlier descriptions are no longer in view."""
    skip_to: str | None = None
    end: bool = False
    id: str | None = None

    @field_validator("steps", mode="before")
    @classmethod
    def _tables(cls, entries: Any) -> Any:
        return parsed_steps(entries)


def parsed_steps(entries: Any) -> Any:
    if not isinstance(entries, list | tuple):
        return entries
    return [FlowStep.parse(e, "In a step") if isinstance(e, dict) else e for e in entries]


def plain(text: str) -> str:
    """Text that refers to nothing, as it is shown."""
    return filled(text, lambda name: f"{{{name}}}")


@cache
def _round_numbers(low: float, high: float, tenths: bool) -> Options:
    """Where any number may be typed: all small ones, recent years, and two digits of the rest."""
    sizes = {*range(200), *range(1900, 2040), *(n / 10 for n in range(100 * tenths))}
    sizes |= {digits * 10**power for digits in range(10, 100) for power in range(1, 14)}
    numbers = {sign * size for size in sizes for sign in (1, -1)} | {low, high}
    return Options.of(sorted(n for n in numbers if low <= n <= high), binned=True, typed=True)
