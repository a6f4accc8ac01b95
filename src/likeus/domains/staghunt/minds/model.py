"""Minds for the grid: noisy planners that read their partner's goal from its moves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.history import History, Past
from likeus.core.minds import Chances, MindModel, Steps
from likeus.core.situations import Situations
from likeus.domains.staghunt.minds import choice
from likeus.domains.staghunt.minds.cues import FOCUS, RISK, GridCues, sense_all
from likeus.domains.staghunt.minds.recall import as_offered, moments_of, numbered, offered_in
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, PREY

PERSONA = "trait_modifier"
ATTITUDES = ("risk-averse", "risk-neutral", "risk-seeking")
"""Personas that minds heed. Each picks its third of the population, by appetite for the stag."""
BLOCK = 256
"""Minds that take a step at once."""


@dataclass(frozen=True)
class _SensedRows:
    """The cues of a history's rows and then of some situations."""

    cues: GridCues
    moves: Ints
    """The numbered answer of each history row; -1 where it says nothing of these minds."""
    who: Ints

    @classmethod
    def of(cls, history: History, situations: Situations | None = None) -> "_SensedRows":
        found = list(moments_of(history, situations))
        goals = max((m.task.rules.stags + m.task.rules.hares for m in found), default=1)
        cues = GridCues.blank(len(history) + (len(situations) if situations else 0), goals)
        for moments in found:
            task = moments.task
            sense_all(task.rules, task.ground, moments.view, moments.positions, cues)
            if not isinstance(task, GridStagHunt):
                _ask_for_the_goal(cues, moments.positions, task.stags)
        moves = numbered(history.rows["choice"])
        return cls(cues, np.where(cues.legal[np.arange(len(moves)), moves], moves, -1), history.who)


class GridMinds(MindModel):
    name = "staghunt"
    parameters = choice.PARAMETERS
    shipped = Path(__file__).with_name("population.likeus")

    def read(self, history: History, situations: Situations | None) -> Callable[[Floats], Steps]:
        if situations is None:
            sensed = history.derived(self.name, lambda: _SensedRows.of(history))
            return partial(_GridSteps, sensed, None)
        asked = situations.past, np.array(offered_in(situations))
        return partial(_GridSteps, _SensedRows.of(history, situations), asked)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        past = situations.past
        sensed = _SensedRows.of(past.history, situations)
        asked = np.column_stack(
            [past.start, past.stop, len(sensed.who) + np.arange(len(past.stop))]
        )
        own, chances = choice.in_blocks(minds, 1)[mind_of_row], np.empty((len(asked), len(MOVES)))
        intent = np.empty((sensed.cues.status.shape[1], 1), dtype=np.float32)
        choice.act(sensed.cues, sensed.moves, asked, own, intent, choice.workspace(1), chances)
        return as_offered(chances, situations)

    def priors(
        self, rows: pl.DataFrame, minds: Floats, weights: Floats
    ) -> Iterator[tuple[Floats, Ints]]:
        kinds, kind_of_row = distinct_rows(rows, [PERSONA])
        for kind, places in groups_of(kind_of_row):
            yield weights * _holds(kinds.row(kind, named=True).get(PERSONA), minds, weights), places


class _GridSteps(Steps):
    """Each mind carries its intent from one move to the next."""

    def __init__(self, sensed: _SensedRows, asked: tuple[Past, Ints] | None, minds: Floats) -> None:
        self._sensed, self._asked, self._count = sensed, asked, len(minds)
        self._blocks, self._work = choice.in_blocks(minds, BLOCK), choice.workspace(BLOCK)
        self._rows = np.array([-2])
        """The rows just observed, after the last one of the call before."""
        goals = sensed.cues.status.shape[1]
        self._intents = np.empty((len(self._blocks), 1, goals, BLOCK), dtype=np.float32)
        """By block, what each of those rows left."""

    def observe(self, rows: Ints) -> Iterator[Chances]:
        sensed, carried = self._sensed, self._intents[:, len(self._rows) - 1]
        self._rows = np.append(self._rows[-1], rows)
        if self._intents.shape[1] < len(self._rows):
            self._intents = np.repeat(carried[:, None], len(self._rows), axis=1)
        self._intents[:, 0] = carried
        follows = (np.diff(self._rows) == 1) & (sensed.who[rows] == sensed.who[rows - 1])
        moves, table = sensed.moves[rows], np.empty((len(rows), 1, self._count), dtype=np.float32)
        state = self._blocks, self._intents, self._work
        choice.observe(sensed.cues, rows, moves, follows, *state, table)
        ours = np.flatnonzero(moves >= 0)
        yield Chances(ours, ours, table)

    def foresee(self, places: Ints) -> Iterator[Chances]:
        assert self._asked is not None
        past, offered = self._asked
        starts, stops = past.start[places], past.stop[places]
        after = np.where(stops > starts, self._rows.searchsorted(stops - 1), -1)
        table = np.empty((len(places), len(offered), self._count), dtype=np.float32)
        rows, state = len(self._sensed.who) + places, (self._blocks, self._intents, self._work)
        choice.foresee(self._sensed.cues, rows, offered, after, *state, table)
        yield Chances(np.arange(len(places)), np.arange(len(places)), table)


def _holds(attitude: object, minds: Floats, weights: Floats) -> Floats:
    """How much of each mind's weight lies in the third of people who have this attitude."""
    if attitude not in ATTITUDES:
        return np.ones(len(minds))
    order = np.argsort(minds[:, RISK])
    edges = np.concatenate([[0], np.cumsum(weights[order])]) * len(ATTITUDES) / weights.sum()
    inside = np.diff(np.clip(edges - ATTITUDES.index(attitude), 0, 1))
    return np.asarray((inside / np.maximum(np.diff(edges), 1e-300))[np.argsort(order)])


def _ask_for_the_goal(cues: GridCues, rows: Ints, stags: int) -> None:
    """Recast "stag or hare?" as a choice of two moves, each of which serves one kind of goal."""
    cues.course[rows], cues.habit[rows] = 0, 0
    cues.legal[rows] = np.arange(len(MOVES)) < len(PREY)
    cues.course[rows, :stags, PREY.index("stag"), FOCUS] = 2
    cues.course[rows, stags:, PREY.index("hare"), FOCUS] = 2


GRID_MINDS = GridMinds()
