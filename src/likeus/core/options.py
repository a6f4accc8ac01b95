"""The answers that a person may give."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import FEW_ROWS, Floats, Ints, groups_of
from likeus.core.errors import InputError

MAX_OPTIONS = 10_001
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_AMOUNT = re.compile(r"[$€£]?\s*(-?\d+\.?\d*)\s*([$€£%]|[A-Za-z]+)?")
_LAST = re.compile(
    r"(?:(?:none|neither|all|both)(?: of .*)?|(?:some )?other(?:s|\W.*(?:specify|describe).*)?"
    r"|something else|(?:i )?(?:don.?t|do not) know.*|(?:i.m |i am )?(?:not sure|unsure|undecided)"
    r"|no (?:opinion|answer|preference)|(?:i )?(?:prefer|.?(?:woul)?d rather|rather) not.*"
    r"|not applicable|n/a|does not apply|can.?t say|refused?|decline to .*|.* the above)\W*",
    re.IGNORECASE,
)


def number_in(label: str) -> float | None:
    number = float(label) if _NUMBER.fullmatch(label) else math.nan
    return number if math.isfinite(number) else None


def label_of(answer: object) -> str:
    """The one spelling of an answer: 50, 50.0 and " 50" are all "50"."""
    text = str(answer).lower() if isinstance(answer, bool) else str(answer).strip()
    number = number_in(text)
    return text if number is None else format(number + 0.0, ".15g")


def labels_of(answers: pl.Series) -> pl.Series:
    text = answers.cast(pl.String)
    return text.replace({label: label_of(label) for label in text.drop_nulls().unique()})


def stays_last(texts: Sequence[str]) -> range:
    """The closing options that make sense only there, such as "None of the above"."""
    start = len(texts)
    while start and _LAST.fullmatch(texts[start - 1]):
        start -= 1
    return range(start, len(texts))


@dataclass(frozen=True)
class Options:
    """Labels in a fixed order. Numbers are ordered by nature; text only if `ordered` says so."""

    labels: tuple[str, ...]
    ordered: bool = False
    aliases: tuple[tuple[str, str], ...] = ()
    """Other spellings that a table may use, each with the label that it stands for."""
    learned: bool = False
    """Taken from the answers in a table, so a new answer may fall outside them."""
    binned: bool = False
    """Points of a grid, each standing for the numbers nearest to it."""
    words: tuple[str, ...] = ()
    """What a person reads for each option, where the labels are only codes."""
    fixed: tuple[int, ...] = ()
    """The places of options that stay where they are when the rest change order."""
    typed: bool = False
    """People type any number, so these only stand for a scale that has no fixed end."""
    written: bool = False
    """The answer is free text, which goes in `outcome_text`."""

    def __post_init__(self) -> None:
        _check_count(len(self.labels))
        if len(set(self.labels)) < len(self.labels):
            raise InputError(f"An option is listed twice in {self}.")

    @classmethod
    def of(cls, answers: Iterable[object], **settings: Any) -> "Options":
        labels = tuple(map(label_of, answers))
        if all(number_in(label) is not None for label in labels):
            settings["ordered"] = True
        return cls(labels, **settings)

    @staticmethod
    @lru_cache(maxsize=1024)
    def span(low: float, high: float, step: float = 1) -> "Options":
        """The numbers from `low` to `high`, both included."""
        count = math.floor((high - low) / step + 1e-9) + 1
        _check_count(count)
        return Options.of(round(low + step * i, 10) for i in range(count))

    def __len__(self) -> int:
        return len(self.labels)

    def __str__(self) -> str:
        if len(self) > 8:
            return f"{', '.join(self.labels[:3])}, ..., {self.labels[-1]}"
        return ", ".join(self.labels)

    @cached_property
    def numeric(self) -> bool:
        return all(number_in(label) is not None for label in self.labels)

    @cached_property
    def values(self) -> Floats:
        """Each option's number, or its place in the list where options are text."""
        return np.array(self.labels if self.numeric else range(len(self)), dtype=np.float64)

    @cached_property
    def positions(self) -> Floats:
        """Each option's place in the range, from 0 to 1."""
        return np.asarray((self.values - self.values.min()) / (np.ptp(self.values) or 1.0))

    @cached_property
    def as_shown(self) -> "Options":
        """The same options in the same order, labelled as a person reads them."""
        scale = self.ordered and len(self) > 2
        return Options.of(self.words, ordered=scale, fixed=self.fixed) if self.words else self

    @cached_property
    def movable(self) -> list[int]:
        """The places of the options that may change order."""
        still = {*self.fixed, *stays_last(self.words or self.labels)}
        return [place for place in range(len(self)) if place not in still]

    def only(self, labels: Iterable[str]) -> "Options":
        places = [self.labels.index(label) for label in labels]
        kept = tuple(self.labels[place] for place in places)
        return replace(
            self,
            labels=kept,
            aliases=tuple(pair for pair in self.aliases if pair[1] in kept),
            words=tuple(self.words[place] for place in places if self.words),
            fixed=tuple(new for new, old in enumerate(places) if old in self.fixed),
        )

    def find(self, choices: pl.Series) -> Ints:
        """Each choice's index among the options; -1 where it is empty or not among them."""
        text = choices.cast(pl.String)
        if len(text) <= FEW_ROWS:
            listed = text.to_list()
            found = {choice: -1 if choice is None else self.index(choice) for choice in set(listed)}
            return np.array([found[choice] for choice in listed], dtype=np.int64)
        index = {choice: self.index(choice) for choice in text.drop_nulls().unique()}
        if not index:
            return np.full(len(text), -1, dtype=np.int64)
        return text.replace_strict(index, default=-1, return_dtype=pl.Int64).to_numpy()

    def index(self, choice: object) -> int:
        label = label_of(choice)
        found = self._spellings.get(label, self._spellings.get(label.casefold(), -1))
        return self.nearest(label) if found < 0 and self.binned else found

    def nearest(self, label: str) -> int:
        """The index of the option closest to a number; -1 where either side is text."""
        number = number_in(label)
        if number is None or not self.numeric:
            return -1
        return int(np.abs(self.values - number).argmin())

    def at(self, answers: Ints) -> pl.Series:
        """The label of each index, empty for -1."""
        if len(answers) <= FEW_ROWS:
            labels = [None if answer < 0 else self.labels[answer] for answer in answers.tolist()]
            return pl.Series("choice", labels, dtype=pl.String)
        return self._labels_then_null.gather(np.where(answers < 0, len(self), answers))

    @cached_property
    def _labels_then_null(self) -> pl.Series:
        return pl.Series("choice", [*self.labels, None], dtype=pl.String)

    @cached_property
    def _spellings(self) -> dict[str, int]:
        exact = {label: i for i, label in enumerate(self.labels)}
        folded = {label.casefold(): i for label, i in exact.items()}
        aliases = {alias.casefold(): exact[label] for alias, label in self.aliases}
        # Tables read "$5" and "5 points" as 5, so a label written that way answers to its number.
        amounts = [_AMOUNT.fullmatch(label.replace(",", "")) for label in self.labels]
        bare = [label_of(amount[1]) if amount else None for amount in amounts]
        once = Counter(bare)
        numbers = {number: i for i, number in enumerate(bare) if number and once[number] == 1}
        return numbers | aliases | folded | exact


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_OPTIONS:
        raise InputError(f"A choice needs 1 to {MAX_OPTIONS:,} options; this one has {count:,}.")


def positions_of(answers: Ints, option_set: Ints, option_sets: Sequence[Options]) -> Floats:
    """Each answer's place in its own options' range, from 0 to 1; NaN if outside them."""
    places = np.full(len(answers), np.nan)
    for code, members in groups_of(option_set):
        places[members] = np.append(option_sets[code].positions, np.nan)[answers[members]]
    return places
