"""The games' minds, as the population sees them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from likeus.core.arrays import Floats, Ints, spans
from likeus.core.history import History
from likeus.core.minds import Act, Chances, MindModel, Steps
from likeus.core.situations import Situations
from likeus.domains.games.minds.blocks import CueBlock, blocks, shifted_by
from likeus.domains.games.minds.choice import PARAMETERS, CueWeights, chances
from likeus.domains.games.minds.cues import Singles
from likeus.domains.games.minds.experience import (
    Contexts,
    Experience,
    LiveExperience,
    RecordedExperience,
)

CELLS_AT_ONCE = 500_000
"""Options times minds in one step, few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class GameMinds(MindModel):
    name = "games"
    parameters = PARAMETERS
    shipped = Path(__file__).with_name("population.likeus")
    left_out = Path(__file__).with_name("left_out.json")
    can_shift = True
    cells_at_once = 2**30  # Alike moments are worked out once, so the more the better.

    shifts: dict[str, Floats] = field(default_factory=dict)
    """For a game or move that people were seen in, what it adds to every mind's standard scores."""
    pools: dict[str, Floats] = field(default_factory=dict)
    """Likewise for the people of a data set who differed from the rest."""

    def read(self, history: History, situations: Situations | None) -> Callable[[Floats], Steps]:
        experience = RecordedExperience.of(history)
        asked = None if situations is None else _PlacedSituations(experience, situations)
        return lambda minds: _GameSteps(_WeightsByMove(self, minds), experience, asked)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        experience = RecordedExperience.of(situations.past.history)
        contexts = _PlacedSituations(experience, situations).contexts(np.arange(len(situations)))
        return _act(_WeightsByMove(self, minds), experience, *contexts, mind_of_row)

    def actor(self, people: int) -> Act:
        live: LiveExperience | None = None
        weights: _WeightsByMove | None = None

        def act(situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
            nonlocal live, weights
            assert situations.seats is not None
            live = live or LiveExperience(situations.rulebook, people)
            if weights is None or weights.minds is not minds:
                weights = _WeightsByMove(self, minds)
            return _act(weights, live, *live.contexts(situations, situations.seats), mind_of_row)

        return act

    def pool_shifts(self) -> dict[str, Floats]:
        return self.pools

    def state(self) -> dict[str, Any]:
        return {"shifts": self.shifts, "pools": self.pools}

    def restore(self, state: dict[str, Any]) -> "GameMinds":
        shifts, pools = state.get("shifts", {}), state.get("pools", {})
        arrays = [*shifts.values(), *pools.values()]
        if not all(isinstance(array, np.ndarray) and np.isfinite(array).all() for array in arrays):
            raise ValueError("what its minds share is out of range")
        return GameMinds(shifts, pools)

    def upgrade(self, saved: dict[str, Any]) -> dict[str, Any]:
        if "shared" in saved:
            return saved
        from likeus.domains.games.minds.upgrade.convert import upgraded

        return upgraded(self, saved)


class _WeightsByMove:
    """The weights that a set of minds put on cues, in each move's own shift."""

    def __init__(self, model: GameMinds, minds: Floats) -> None:
        self._model, self.minds = model, minds
        self._found: dict[tuple[str, ...], CueWeights] = {}

    def __getitem__(self, move: str) -> CueWeights:
        shifts = self._model.shifts
        if (names := tuple(name for name in shifted_by(move) if name in shifts)) not in self._found:
            minds = self.minds
            if np.any(total := sum(shifts[name] for name in names)):
                minds = self._model.values(self._scores + total)
            self._found[names] = CueWeights.of(np, minds.astype(np.float32))
        return self._found[names]

    @cached_property
    def _scores(self) -> Floats:
        return self._model.scores(self.minds)


class _PlacedSituations:
    """Situations, each with the range of the games' rows that comes before it."""

    def __init__(self, experience: RecordedExperience, situations: Situations) -> None:
        self._experience, self._placed = experience, experience.place(situations)
        self._ends = (
            experience.before(situations.past.start),
            experience.before(situations.past.stop),
        )

    def contexts(self, places: Ints) -> tuple[Contexts, Ints]:
        starts, stops = self._ends
        return self._experience.contexts(self._placed.take(places), starts[places], stops[places])


@dataclass(frozen=True, eq=False)
class _GameSteps(Steps):
    weights: _WeightsByMove
    experience: RecordedExperience
    asked: _PlacedSituations | None

    def observe(self, rows: Ints) -> Iterator[Chances]:
        own = self.experience.before(rows)
        ours = np.flatnonzero(self.experience.before(rows + 1) > own)
        for places, entries, table, _ in self._chances(*self.experience.contexts_at(own[ours])):
            yield Chances(ours[places], entries, table, self.experience.answers[own[ours[places]]])

    def foresee(self, places: Ints) -> Iterator[Chances]:
        assert self.asked is not None
        return self._chances(*self.asked.contexts(places))

    def _chances(self, contexts: Contexts, context_of: Ints) -> Iterator[Chances]:
        cells = max(CELLS_AT_ONCE // len(self.weights.minds), 1)
        for block, places, entries in _with_rows(self.experience, contexts, context_of, cells):
            yield Chances(places, entries, chances(np, block, self.weights[block.move]))


def _act(
    weights: _WeightsByMove,
    experience: Experience,
    contexts: Contexts,
    context_of: Ints,
    mind_of_row: Ints,
) -> Floats:
    options = len(experience.infosets.listed[contexts.infoset[0]][1].options)
    result, size = np.empty((len(context_of), options)), max(CELLS_AT_ONCE // options, 1)
    for block, rows, local in _with_rows(experience, contexts, context_of, CELLS_AT_ONCE // 10):
        for start in range(0, len(rows), size):
            some, own = rows[start : start + size], local[start : start + size]
            dot = partial(_own_mind, own, mind_of_row[some])
            result[some] = chances(np, block, weights[block.move], dot)[..., 0]
    return np.asarray(result / result.sum(axis=1, keepdims=True))


def _own_mind(
    contexts: Ints, minds: Ints, cues: Singles, of: Ints | None, weights: Singles
) -> Singles:
    """As `choice.for_all`, where each row has one context and one mind."""
    sums = _paired(cues, contexts if of is None else of[contexts], weights, minds)
    return np.asarray(sums).transpose(1, 0, 2)


def _with_rows(
    experience: Experience, contexts: Contexts, context_of: Ints, cells: int
) -> Iterator[tuple[CueBlock, Ints, Ints]]:
    order = np.argsort(context_of, kind="stable")
    edges = np.searchsorted(context_of[order], np.arange(len(contexts) + 1))
    for block in blocks(experience, contexts, cells):
        starts, stops = edges[block.members], edges[block.members + 1]
        yield block, order[spans(starts, stops)], np.repeat(np.arange(len(starts)), stops - starts)


@njit(cache=True, fastmath=True)
def _paired(cues: Singles, rows: Ints, weights: Singles, minds: Ints) -> Singles:
    """Each row's cues times its own mind's weights, by option and row."""
    sums = np.empty((cues.shape[1], len(rows), 1), dtype=np.float32)
    for i in range(len(rows)):
        for option in range(cues.shape[1]):
            total = np.float32(0)
            for term in range(cues.shape[2]):
                total += cues[rows[i], option, term] * weights[minds[i], term]
            sums[option, i, 0] = total
    return sums


GAME_MINDS = GameMinds()
