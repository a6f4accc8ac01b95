"""One line on which a cell's human and simulated answers can both be placed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.options import Options, label_of, number_in
from likeus.core.scales import GRID_POINTS
from likeus.scoring.references import counted_of

SHARE_STEPS = 100


@dataclass(frozen=True, eq=False)
class Axis:
    """People's options, and any other answers that the proxy gave."""

    labels: tuple[str, ...]
    positions: Floats
    """Ascending. People's options run from 0 to 1, so another answer may lie beyond them."""
    offered: Floats
    """A uniform guess: equal shares of people's options."""
    ordered: bool
    span: tuple[float, float] | None = None
    """The numbers at positions 0 and 1, if answers are numbers."""
    shares: bool = False
    """Rows have different ranges, so an answer is placed by its share of its own."""
    tracked: str | None = None
    """The option whose share stands in for a mean, if answers have no order."""

    @classmethod
    def of(
        cls, human: Sequence[Options], proxy: Sequence[Options], given: Sequence[str], common: str
    ) -> "Axis":
        """`given` has the proxy's answers, and `common` is people's most frequent one."""
        if all(options.numeric for options in human):
            stated = [] if human[0].learned else [o for o in proxy if o.numeric and not o.learned]
            spans = {span_of(options) for options in (*human, *stated)}
            return _of_numbers(human, given) if len(spans) == 1 else _of_shares(span_of(human[0]))
        own = dict.fromkeys(label for options in human for label in options.labels)
        labels = tuple(own | dict.fromkeys(given))
        ordered = len(human) == 1 and human[0].ordered and len(labels) == len(own)
        offered = (np.arange(len(labels)) < len(own)) / len(own)
        tracked = None if ordered else counted_of([*own]) if len(own) == 2 else common
        return cls(labels, np.linspace(0, 1, len(labels)), offered, ordered, tracked=tracked)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def values(self) -> Floats:
        """What is averaged to give a mean."""
        if self.tracked is None:
            return self.positions
        return np.array([label == self.tracked for label in self.labels], dtype=np.float64)

    @property
    def measure(self) -> str:
        """What a mean of `values` is, in words."""
        return "share of the range" if self.tracked is None else f"share choosing {self.tracked}"

    def place(self, label: str, scale: Options) -> int:
        """Where an answer given on some scale lies; -1 for text among numbers."""
        if self.span is None:
            return self._places[label]
        if (number := number_in(label)) is None:
            return -1
        low, high = span_of(scale) if self.shares and not scale.learned else self.span
        return int(np.abs(self.positions - (number - low) / ((high - low) or 1)).argmin())

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.labels)}


def span_of(options: Options) -> tuple[float, float]:
    return float(options.values.min()), float(options.values.max())


def _of_numbers(human: Sequence[Options], given: Sequence[str]) -> Axis:
    own = np.unique(np.concatenate([options.values for options in human]))
    other = np.setdiff1d([n for label in given if (n := number_in(label)) is not None], own)
    if human[0].binned:
        other = other[(other < own[0]) | (other > own[-1])]
    if len(other) > GRID_POINTS:
        other = np.quantile(other, np.linspace(0, 1, GRID_POINTS), method="nearest")
    numbers = np.union1d(own, other)
    # People's range, so that a proxy cannot shrink its distance by giving one far answer.
    low, high = (own[0], own[-1]) if len(own) > 1 else (numbers[0], numbers[-1])
    positions = (numbers - low) / ((high - low) or 1)
    labels = tuple(label_of(number) for number in numbers.tolist())
    return Axis(labels, positions, np.isin(numbers, own) / len(own), True, (low, high))


def _of_shares(span: tuple[float, float]) -> Axis:
    labels = tuple(f"{100 * step / SHARE_STEPS:g}%" for step in range(SHARE_STEPS + 1))
    even = np.full(len(labels), 1 / len(labels))
    return Axis(labels, np.linspace(0, 1, len(labels)), even, True, span, shares=True)
