"""Stages laid out as flat arrays for the compiled mind."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.options import Options
from likeus.domains.games.rules.stage import Stage, thin

N_FEATURES = 8
OWN, OWN_SQUARED, BEST, LOSS, OTHER, AHEAD, BEHIND, FUTURE = range(N_FEATURES)
# Columns of Stages.shape. THEIRS is the stage that the other player faces; -1 against chance.
# PEERS is the number of other players if they have the same moves as this one, and otherwise 0.
OPTIONS, RESPONSES, FIRST_FEATURE, FIRST_OPTION, FIRST_RESPONSE, THEIRS, PEERS = range(7)
# Columns of Stages.marks.
PLACE, ROUNDNESS, LANDMARK, MIDDLE, NOTHING, BESIDE_LANDMARK = range(6)
# Columns of Stages.mood.
KINDNESS_SEEN, OPENING_HORIZON = range(2)
FEWEST_IMAGINED_MOVES = 21


class Stages(NamedTuple):
    shape: Ints
    mood: Floats
    features: Floats
    """For each stage, a (responses, features, options) block. Utility is nearly linear in them."""
    marks: Floats
    kindness: Floats
    """How good each response is for the player, from -1 to 1."""


@dataclass
class StageTable:
    responses: list[Options | None] = field(default_factory=list)
    _shape: list[list[int]] = field(default_factory=list)
    _mood: list[tuple[float, float]] = field(default_factory=list)
    _blocks: list[tuple[Floats, Floats, Floats]] = field(default_factory=list)
    _ends: Ints = field(default_factory=lambda: np.zeros(3, dtype=np.int64))

    def add(self, stage: Stage, options: Options, horizon: float) -> int:
        """Add a stage, and those that a mind needs to reason about the other player."""
        index = self._append(stage, options, horizon)
        if stage.responses is None or stage.other is None:
            return index
        coarse = thin(len(options), max(len(stage.responses), FEWEST_IMAGINED_MOVES))
        mine = Options.of(options.labels[k] for k in coarse)
        own, other = stage.own[coarse], stage.other[coarse]
        echo = replace(stage, own=own, other=other, kindness=0.0)
        symmetric = stage.others > 1 and mine.labels == stage.responses.labels
        self._append(
            echo if symmetric else replace(echo, own=other.T, other=own.T, responses=mine),
            stage.responses,
            horizon,
        )
        self._append(echo, mine, horizon)
        for row, faces in ((0, 1), (1, 2), (2, 1)):
            self._shape[index + row][THEIRS] = index + faces
        return index

    def freeze(self) -> Stages:
        features, marks, kindness = map(np.concatenate, zip(*self._blocks, strict=True))
        return Stages(np.array(self._shape), np.array(self._mood), features, marks, kindness)

    def _append(self, stage: Stage, options: Options, horizon: float) -> int:
        features = _features(stage, options)
        kindness = _kindness(stage.own) if stage.odds is None else np.zeros(1)
        self._shape.append(
            [len(options), len(features), *self._ends, -1, stage.others * stage.mutual]
        )
        self._mood.append((float(stage.kindness), horizon))
        self._blocks.append((features.ravel(), _marks(options), kindness))
        self._ends += [len(block) for block in self._blocks[-1]]
        self.responses.append(stage.responses)
        return len(self._shape) - 1


def _features(stage: Stage, options: Options) -> Floats:
    paid = stage.own if stage.other is None else np.stack([stage.own, stage.other])
    stakes = float(np.ptp(paid)) or 1.0
    own = stage.own / stakes
    features = np.zeros((N_FEATURES, *own.shape))
    features[OWN], features[OWN_SQUARED], features[LOSS] = own, own**2, np.minimum(own, 0)
    possible = own if stage.odds is None else np.where(stage.odds > 0, own, -np.inf)
    features[BEST] = possible.max(axis=1, keepdims=True)
    if stage.other is not None:
        other = stage.other / stakes
        ahead, behind = np.maximum(own - other, 0), np.maximum(other - own, 0)
        features[OTHER], features[AHEAD], features[BEHIND] = other * stage.others, ahead, behind
    if stage.odds is not None:
        expected: Floats = (features * stage.odds).sum(axis=2)
        if stage.plan:
            expected[OWN_SQUARED], expected[BEST] = expected[OWN] ** 2, expected[OWN]
        return expected[None]
    if stage.mutual and stage.responses and set(stage.responses.labels) <= set(options.labels):
        # Later rounds are expected to settle at the less cooperative of the two moves.
        matched = np.abs(options.values[:, None] - stage.responses.values).argmin(axis=1)
        mine = own[np.arange(len(options)), matched]
        theirs = mine[[options.index(label) for label in stage.responses.labels]]
        features[FUTURE] = np.minimum(mine[:, None], theirs) - mine.min()
    return np.ascontiguousarray(features.transpose(2, 0, 1))


def _kindness(own: Floats) -> Floats:
    worth = own.mean(axis=0)
    spread = float(np.ptp(worth))
    return 2 * (worth - worth.min()) / spread - 1 if spread > 1e-12 else np.zeros(len(worth))


def _marks(options: Options) -> Floats:
    marks = np.zeros((len(options), 6))
    marks[:, PLACE] = options.positions if options.ordered else np.arange(len(options))
    if options.numeric and len(options) > 2:
        unit = 10 ** np.floor(np.log10(np.ptp(options.values) / 2) + 1e-9)
        fives, tens, fifties = (_whole(options.values / (unit * size)) for size in (0.5, 1, 5))
        marks[:, ROUNDNESS] = fives + 0.5 * tens + 0.5 * fifties
        marks[:, LANDMARK] = _whole(2 * options.positions) | fifties
        marks[:, MIDDLE] = marks[:, LANDMARK] * ~_whole(options.positions)
        marks[:, NOTHING] = options.values == 0
        if len(options) > FEWEST_IMAGINED_MOVES:
            marks[:, BESIDE_LANDMARK] = np.convolve(marks[:, LANDMARK], [1, 0, 1], "same")
    return marks


def _whole(numbers: Floats) -> Bools:
    return np.asarray(np.abs(numbers - numbers.round()) < 1e-9)
