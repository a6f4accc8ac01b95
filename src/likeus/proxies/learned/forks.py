"""Any choice as a series of two-way forks, so that one binary model serves every kind of answer.

Options are laid in a row and halved again and again. An answer's chance is the product of the
chances at the forks that lead to it: one fork for yes or no, seven for a scale of 0 to 100.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.options import Options
from likeus.core.seeding import text_key

LEAST_MASS = 1e-5


@dataclass(frozen=True, eq=False)
class Forks:
    """Fork f parts the places `low[f]:middle[f]` from `middle[f]:high[f]`. Parents come first."""

    options: Options
    order: Ints
    """The option at each place. It does not depend on how a row happens to list its options."""
    low: Ints
    middle: Ints
    high: Ints

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def place(self) -> Ints:
        return np.argsort(self.order)

    @cached_property
    def graded(self) -> bool:
        """Whether a place means more or less of something. Two options always do."""
        return self.options.ordered or len(self.options) <= 2

    @cached_property
    def positions(self) -> Floats:
        """Each place's position from 0 to 1."""
        if self.options.numeric:
            return self.options.positions[self.order]
        return np.linspace(0, 1, len(self.order))

    @cached_property
    def labels(self) -> Keys:
        """A hash of the label at each place."""
        labels = (self.options.labels[option].casefold() for option in self.order)
        return np.fromiter(map(text_key, labels), dtype=np.uint64)

    @cached_property
    def thresholds(self) -> Floats:
        return np.asarray((self.positions[self.middle - 1] + self.positions[self.middle]) / 2)

    @cached_property
    def roundness(self) -> Floats:
        """How much each place draws people who give round numbers."""
        pull = np.ones(len(self.order))
        if self.options.numeric and len(self.order) > 2:
            values = self.options.values[self.order]
            unit = 10.0 ** np.floor(np.log10(np.ptp(values) / 2))
            for step in (unit / 2, unit):
                pull *= 1 + 2 * np.isclose(values / step, np.round(values / step))
            pull *= 1 + 2 * np.isin(self.positions, (0, 0.5, 1))
        return pull

    def every(self, count: int) -> "Turns":
        """Every fork, for each of `count` rows."""
        forks = np.arange(len(self))
        return Turns(self, np.repeat(np.arange(count), len(self)), np.tile(forks, count))

    def leading_to(self, answers: Ints) -> tuple["Turns", Bools]:
        """The forks on the way to each answer, and whether the answer lies to their right."""
        places = self.place[answers]
        row, fork = np.nonzero((self.low <= places[:, None]) & (places[:, None] < self.high))
        return Turns(self, row, fork), places[row] >= self.middle[fork]

    def probabilities(self, rightward: Floats) -> Floats:
        """Each option's chance, from the chance of turning right at each fork (rows x forks)."""
        chances = np.ones((len(rightward), len(self.order)))
        for fork, (low, middle, high) in enumerate(
            zip(self.low, self.middle, self.high, strict=True)
        ):
            chances[:, low:middle] *= 1 - rightward[:, fork, None]
            chances[:, middle:high] *= rightward[:, fork, None]
        return chances[:, self.place]


@dataclass(frozen=True, eq=False)
class Turns:
    """Pairs of a row and a fork, and the ways to turn facts about options into facts about them."""

    forks: Forks
    row: Ints
    fork: Ints

    def __len__(self) -> int:
        return len(self.row)

    def halves(self, amounts: Floats) -> tuple[Floats, Floats]:
        """The totals left and right of each fork, from amounts by place (for each row, or all)."""
        totals = np.cumsum(np.atleast_2d(amounts), axis=1)
        totals = np.column_stack([np.zeros(len(totals)), totals])
        row = self.row if amounts.ndim == 2 else 0
        edges = (self.forks.low, self.forks.middle, self.forks.high)
        low, middle, high = (totals[row, edge[self.fork]] for edge in edges)
        return middle - low, high - middle

    def log_odds(self, chances: Floats) -> Floats:
        left, right = self.halves(chances + LEAST_MASS)
        return np.asarray(np.log(right / left))

    def contrast(self, by_place: Floats) -> Floats:
        """How much higher a value is, on average, right of the fork than left of it."""
        left, right = self.halves(by_place)
        few_left, few_right = self.halves(np.ones(len(by_place)))
        return right / few_right - left / few_left

    def side(self, places: Ints) -> Floats:
        """Where each row's place lies: -1 left, 1 right, 0 beyond the fork, NaN if it has none."""
        forks, place = self.forks, places[self.row]
        within = (forks.low[self.fork] <= place) & (place < forks.high[self.fork])
        sides = np.where(place >= forks.middle[self.fork], 1.0, -1.0) * within
        return np.where(place < 0, np.nan, sides)

    def beyond(self, positions: Floats) -> Floats:
        """How far each row's position lies past the fork's threshold."""
        distance = positions[self.row] - self.forks.thresholds[self.fork]
        return distance if self.forks.graded else np.full(len(self), np.nan)


@lru_cache(maxsize=4096)
def forks_of(options: Options) -> Forks:
    if options.numeric:
        order = np.argsort(options.values)
    else:
        order = np.arange(len(options)) if options.ordered else np.argsort(options.labels)
    spans, found = [(0, len(options))], []
    for low, high in spans:
        if high - low > 1:
            middle = (low + high) // 2
            found.append((low, middle, high))
            spans += [(low, middle), (middle, high)]
    lows, middles, highs = np.array(found, dtype=np.int64).reshape(-1, 3).T
    return Forks(options, order, lows, middles, highs)
