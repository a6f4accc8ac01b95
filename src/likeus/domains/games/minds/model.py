"""The games' minds, as the population sees them."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from likeus.core.arrays import Floats, Ints, spans
from likeus.core.history import History
from likeus.core.live import is_coded
from likeus.core.memo import GROWING
from likeus.core.minds import Act, Chances, MindModel, Steps
from likeus.core.situations import Situations
from likeus.domains.games.minds.blocks import CueBlock, blocks
from likeus.domains.games.minds.choice import PARAMETERS, chances
from likeus.domains.games.minds.experience import (
    Contexts,
    Experience,
    RecordedExperience,
)
from likeus.domains.games.minds.live import Memories
from likeus.domains.games.minds.own_choice import OwnChoice, WeightsByMove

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
        return lambda minds: _GameSteps(WeightsByMove(self, self.shifts, minds), experience, asked)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        experience = RecordedExperience.of(situations.past.history)
        placed = _PlacedSituations(experience, situations)
        contexts, own = placed.contexts(np.arange(len(situations)))
        pairs, alike = np.unique(own * len(minds) + mind_of_row, return_inverse=True)
        own, mind_of_pair = np.divmod(pairs, len(minds))
        return OwnChoice(experience).chances(
            _weights(self, minds),
            contexts.infoset[own],
            mind_of_pair,
            own[:, None],
            lambda keys: contexts.take(keys[:, 0]),
        )[alike]

    def actor(self, people: int) -> Act:
        memories: Memories | None = None

        def act(situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
            nonlocal memories
            if not is_coded(situations):
                return self.act(situations, minds, mind_of_row)
            memories = memories or Memories(people, situations.rulebook)
            with GROWING:
                live, infosets, keys = memories.contexts(situations)
                weights = _weights(self, minds)
                return live.choice.chances(weights, infosets, mind_of_row, keys, live.contexts)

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


_latest: deque[tuple[GameMinds, WeightsByMove]] = deque(maxlen=4)


def _weights(model: GameMinds, minds: Floats) -> WeightsByMove:
    """The same object for the same minds, so that what was worked out for them is found again."""
    for own, weights in tuple(_latest):
        if own is model and weights.minds is minds:
            return weights
    _latest.appendleft((model, weights := WeightsByMove(model, model.shifts, minds)))
    return weights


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
    weights: WeightsByMove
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


def _with_rows(
    experience: Experience, contexts: Contexts, context_of: Ints, cells: int
) -> Iterator[tuple[CueBlock, Ints, Ints]]:
    order = np.argsort(context_of, kind="stable")
    edges = np.searchsorted(context_of[order], np.arange(len(contexts) + 1))
    for block in blocks(experience, contexts, cells):
        starts, stops = edges[block.members], edges[block.members + 1]
        yield block, order[spans(starts, stops)], np.repeat(np.arange(len(starts)), stops - starts)


GAME_MINDS = GameMinds()
