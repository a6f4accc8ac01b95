"""What people make of earlier rounds at one information set, for the mechanisms that use them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options

HALF_FUTURE = 4.0
"""With this many rounds to come, the future counts half as much as an endless one."""
IN_ORDER = 2
"""So many of the latest rounds are told apart. The rest come in any order, and count as a whole."""


@dataclass(frozen=True, eq=False)
class MomentSummary:
    """What is kept of a moment. Arrays have a value for each option."""

    options: Options
    other: Floats
    mutual: Floats
    shrewd: Floats
    """Own payoff against players who reason."""
    standing_out: float
    cooperative: float
    """From 0 to 1: how far the options that are good for all are also good to the others."""
    exposed: float
    """1 where others may then aim a move at the player."""
    others: int
    calculating: float
    talk: bool


@dataclass(frozen=True, eq=False)
class Recall(MomentSummary):
    """A row for each person. Their rounds run from the latest back, and a mask says which exist.

    They are those with the present partners, or else first rounds with earlier ones.
    """

    horizon: Floats
    partners: Floats
    """1 where the rounds were with the present partners."""
    skipped: Floats
    """Near 1 where many rounds were played and none is on record."""
    known: Floats
    answers: Ints
    """-1 where the round was at another information set."""
    treatment: Floats
    """How good the others' moves were for the person, from -1 to 1."""
    earned: Floats
    """The last payoff, above what was to be expected."""
    unlike: Floats
    """How far each option is from what the others last did."""
    peers: Floats
    """Where on the scale they were, from 0 to 1; NaN if there is no such scale."""
    forgone: Floats
    """What each option would last have paid."""

    @cached_property
    def future(self) -> Floats:
        return self.horizon / (self.horizon + HALF_FUTURE)

    @cached_property
    def experienced(self) -> Floats:
        return self.known[:, :1]

    def chose(self, back: int) -> Floats:
        chosen = self.answers[:, :IN_ORDER][:, back, None] == np.arange(len(self.options))
        return np.asarray(chosen, dtype=np.float64)

    @cached_property
    def usually_chose(self) -> Floats:
        rounds = np.maximum(self.known.sum(axis=1, keepdims=True), 1)
        size = len(self.options) + 1
        cells = self.answers + 1 + size * np.arange(len(rounds))[:, None]
        counts = np.bincount(cells.ravel(), minlength=size * len(rounds)).reshape(-1, size)
        return np.asarray(counts[:, 1:] / rounds)

    @cached_property
    def step(self) -> Floats:
        """How far each option is from the last choice, on a scale."""
        options, last = self.options, self.answers[:, :1]
        scale = options.ordered and len(options) > 2
        return np.asarray(np.abs(options.positions - options.positions[last]) * (last >= 0) * scale)

    @cached_property
    def from_best(self) -> Floats:
        """How far each option is, on a scale, from those that would last have paid most."""
        options, best = self.options, self.forgone >= self.forgone.max(axis=1)[:, None] - 1e-6
        aim = best @ options.positions / best.sum(axis=1)
        scale = options.ordered and len(options) > 2 and self.known[:, :1]
        return np.asarray(
            np.abs(options.positions - aim[:, None]) * ~best.all(axis=1)[:, None] * scale
        )

    @cached_property
    def lead(self) -> Floats:
        """How much kinder each option is, on a scale, than what the others last did."""
        kinder = np.sign(self.other[-1] - self.other[0]) * (self.options.positions - self.peers)
        return np.asarray(np.nan_to_num(kinder) * self.cooperative)

    def treated(self, back: int) -> Floats:
        return self.treatment[:, :IN_ORDER][:, back, None]

    @cached_property
    def usually_treated(self) -> Floats:
        rounds = np.maximum(self.known.sum(axis=1, keepdims=True), 1)
        return np.asarray(self.treatment.sum(axis=1, keepdims=True) / rounds)
