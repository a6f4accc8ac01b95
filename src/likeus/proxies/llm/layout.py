"""How options are shown to a model, and how it may spell them back."""

import json
import re
import string
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from likeus.core.options import Options

MOST_ROTATIONS = 8
LISTED_NUMBERS = 12
MOST_IN_A_SCHEMA = 250
LETTERS = string.ascii_uppercase.replace("I", "")
"""A reply that starts with "I" is prose, and often a refusal."""
_LETTER = re.compile(r"(?<![\w'\u2019])(?:[A-Z]|a(?! \w)|[b-z])(?![\w'\u2019])")


@dataclass(frozen=True, eq=False)
class OptionLayout:
    """One order of the options. Letters go by place, so they rotate with it."""

    options: Options
    order: tuple[int, ...]
    lettered: bool

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """What the model should write for each option."""
        if not self.lettered:
            return self.options.labels
        return tuple(LETTERS[self.order.index(i)] for i in range(len(self.order)))

    @cached_property
    def text(self) -> str:
        labels = self.options.labels
        if self.lettered:
            return "".join(f"\n{self.answers[i]}. {labels[i]}" for i in self.order)
        if not self.options.numeric:
            return "".join(f"\n- {labels[i]}" for i in self.order)
        if self.options.typed:
            bounded = not self.options.learned and self.options.values[-1] < 1e6
            return f" any number from {labels[0]} to {labels[-1]}." if bounded else " any number."
        steps = np.diff(self.options.values)
        if len(labels) <= LISTED_NUMBERS or not np.allclose(steps, steps[0]):
            return f" {', '.join(labels)}."
        span = f"from {labels[0]} to {labels[-1]}"
        if steps[0] == 1 and self.options.values[0] % 1 == 0:
            return f" the whole numbers {span}."
        return f" the numbers {span}, in steps of {abs(steps[0]):.6g}."

    @cached_property
    def readable(self) -> Options:
        """The options, with their letters among the other spellings."""
        if not self.lettered:
            return self.options
        aliases = [
            (spelling, label)
            for letter, label in zip(self.answers, self.options.labels, strict=True)
            for spelling in (letter, *(f"{letter}{mark} {label}" for mark in (".", ")", ":", " -")))
        ]
        return replace(self.options, aliases=(*self.options.aliases, *aliases))

    @cached_property
    def spellings(self) -> dict[str, int]:
        """Every whole reply that counts as an option when log-probabilities are read."""
        found: dict[str, int] = {}
        for i, (answer, label) in enumerate(zip(self.answers, self.options.labels, strict=True)):
            forms = [answer, answer.lower(), label, label[:1].upper() + label[1:]]
            for form in forms + [f"{answer}. {label}"] * self.lettered:
                for spelling in (form, f"{form}.", f" {form}", f" {form}."):
                    found.setdefault(spelling, i)
        return found

    @cached_property
    def complete(self) -> dict[str, int]:
        """The spellings, in `folded` form."""
        return {folded(spelling): option for spelling, option in reversed(self.spellings.items())}

    @cached_property
    def begun(self) -> dict[str, list[int]]:
        """For each start of a folded spelling, the options that it may yet become."""
        options: dict[str, set[int]] = defaultdict(set)
        for spelling, option in self.complete.items():
            for length in range(len(spelling) + 1):
                options[spelling[:length]].add(option)
        return {start: sorted(found) for start, found in options.items()}

    def schema(self, explained: bool) -> str:
        """A reply's JSON schema. It allows null, so that a refusal is not forced into a choice."""
        options = self.options
        answer: dict[str, Any] = {"type": "string"}
        if options.numeric:
            numbers = [int(n) if n % 1 == 0 else n for n in options.values.tolist()]
            closed = not (options.binned or options.learned)
            answer = {"type": "integer" if closed and not (options.values % 1).any() else "number"}
            if closed and len(numbers) <= LISTED_NUMBERS:
                answer["enum"] = numbers
        elif len(options) <= MOST_IN_A_SCHEMA:
            answer["enum"] = [self.answers[i] for i in self.order]
        fields: dict[str, Any] = {"explanation": {"type": "string"}} if explained else {}
        fields["answer"] = {"anyOf": [answer, {"type": "null"}]}
        whole = {"type": "object", "properties": fields, "required": list(fields)}
        return json.dumps(whole | {"additionalProperties": False})

    def opening(self, reply: str) -> tuple[str, str] | None:
        """The folded spelling that a reply starts with, and what follows it."""
        text = folded(reply)
        for end in range(len(text), 0, -1):
            if text[:end] in self.complete and not text[end : end + 1].isalnum():
                return text[:end], text[end:]
        return None


def folded(text: str) -> str:
    return text.lstrip(" ").casefold()


@lru_cache(maxsize=256)
def layouts(options: Options, letters: bool = True) -> tuple[OptionLayout, ...]:
    """A scale keeps its order. Other options take turns at coming first, unless they are fixed."""
    options, count = options.as_shown, len(options)
    own_letters = {letter.upper() for label in options.labels for letter in _LETTER.findall(label)}
    lettered = letters and not options.numeric and count <= len(LETTERS)
    # Under "A. Plan B", a reply of "B" could mean either.
    lettered = lettered and not own_letters & set(LETTERS[:count])
    lettered = lettered and all(len(label) > 1 for label in options.labels)
    moving = [] if options.ordered or options.numeric else options.movable
    turns = max(1, min(len(moving), MOST_ROTATIONS))
    orders = np.tile(np.arange(count), (turns, 1))
    for turn, order in enumerate(orders):
        order[moving] = np.roll(moving, -(turn * len(moving) // turns))
    return tuple(OptionLayout(options, tuple(order), lettered) for order in orders.tolist())
