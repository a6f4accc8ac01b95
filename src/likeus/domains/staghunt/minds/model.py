"""Minds for the grid: noisy planners that read their partner's goal from its moves."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.history import History
from likeus.core.minds import LogLikelihood, MindModel
from likeus.core.situations import Situations
from likeus.domains.staghunt.minds import acting, thinking
from likeus.domains.staghunt.minds.cues import FOCUS, RISK, Cues, sense_all
from likeus.domains.staghunt.minds.perception import Singles
from likeus.domains.staghunt.minds.recall import as_offered, moments_of, numbered
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, PREY

PERSONA = "trait_modifier"
ATTITUDES = ("risk-averse", "risk-neutral", "risk-seeking")
"""Personas that minds heed. Each picks its third of the population, by appetite for the stag."""
BLOCK = 208
"""Minds that think at once: few enough to stay in cache, and no power of two, which would clash."""


@dataclass(frozen=True)
class _Reading:
    """The cues of a history's rows and then of some situations."""

    cues: Cues
    moves: Ints
    """The numbered answer of each history row; -1 where it says nothing of these minds."""

    @classmethod
    def of(cls, history: History, situations: Situations | None = None) -> "_Reading":
        found = list(moments_of(history, situations))
        goals = max((m.task.rules.stags + m.task.rules.hares for m in found), default=1)
        cues = Cues.blank(len(history) + (len(situations) if situations else 0), goals)
        for moments in found:
            task = moments.task
            sense_all(task.rules, task.ground, moments.view, moments.positions, cues)
            if not isinstance(task, GridStagHunt):
                _ask_for_the_goal(cues, moments.positions, task.stags)
        moves = numbered(history.rows["choice"])
        return cls(cues, np.where(cues.legal[np.arange(len(moves)), moves], moves, -1))

    def workspace(self, minds: int) -> thinking.Workspace:
        return thinking.Workspace.of(self.cues.status.shape[1], minds)


class GridMinds(MindModel):
    name = "staghunt"
    parameters = thinking.PARAMETERS
    shipped = Path(__file__).with_name("population.likeus")

    def likelihood(self, history: History, people: Ints) -> LogLikelihood:
        reading = history.derived(self.name, lambda: _Reading.of(history))
        ends = [np.searchsorted(history.who, people, side=side) for side in ("left", "right")]
        spans = np.column_stack(ends)

        def of_minds(minds: Floats) -> NDArray[np.float32]:
            parts = []
            for first in range(0, len(minds), BLOCK):
                block = _across(minds[first : first + BLOCK])
                count = block.shape[1]
                parts.append(np.empty((len(people), count), dtype=np.float32))
                scratch = reading.workspace(count), np.empty(count)
                thinking.explain(reading.cues, reading.moves, spans, block, *scratch, parts[-1])
            return np.hstack(parts)

        return of_minds

    def predict(self, situations: Situations, minds: Floats, weights: Floats) -> Floats:
        reading, asked = _Reading.of(situations.past.history, situations), _asked(situations)
        chances = np.empty((len(situations), len(MOVES)))
        kinds, kind_of_row = distinct_rows(situations.rows, [PERSONA])
        for kind, rows in groups_of(kind_of_row):
            rows = rows[np.lexsort((asked[rows, 1], asked[rows, 0]))]
            attitude = kinds.row(kind, named=True).get(PERSONA)
            share = weights * _holds(attitude, minds, weights)
            chances[rows] = _twin(reading, asked[rows], minds[share > 0], share[share > 0])
        return as_offered(chances, situations)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        reading = _Reading.of(situations.past.history, situations)
        chances = np.empty((len(situations), len(MOVES)))
        own, goals = minds[mind_of_row].astype(np.float32, order="C"), reading.cues.status.shape[1]
        scratch = np.empty(goals, dtype=np.float32), acting.Scratch.of(goals)
        acting.decide(reading.cues, reading.moves, _asked(situations), own, *scratch, chances)
        return as_offered(chances, situations)


def _across(minds: Floats) -> Singles:
    return np.ascontiguousarray(minds.T, dtype=np.float32)


def _asked(situations: Situations) -> Ints:
    past = situations.past
    return np.column_stack([past.start, past.stop, len(past.history) + np.arange(len(situations))])


def _twin(reading: _Reading, asked: Ints, minds: Floats, weights: Floats) -> Floats:
    firsts = range(0, len(minds), BLOCK)
    chances = np.zeros((len(firsts), len(asked), len(MOVES)))
    scales = np.empty((len(firsts), len(asked)))
    for place, first in enumerate(firsts):
        block, share = _across(minds[first : first + BLOCK]), weights[first : first + BLOCK]
        scratch = reading.workspace(len(share)), np.empty(len(share))
        results = chances[place], scales[place]
        thinking.foresee(reading.cues, reading.moves, asked, block, share, *scratch, *results)
    return np.asarray(np.einsum("brm,br->rm", chances, np.exp(scales - scales.max(axis=0))))


def _holds(attitude: object, minds: Floats, weights: Floats) -> Floats:
    """How much of each mind's weight lies in the third of people who have this attitude."""
    if attitude not in ATTITUDES:
        return np.ones(len(minds))
    order = np.argsort(minds[:, RISK])
    edges = np.concatenate([[0], np.cumsum(weights[order])]) * len(ATTITUDES) / weights.sum()
    inside = np.diff(np.clip(edges - ATTITUDES.index(attitude), 0, 1))
    return np.asarray((inside / np.maximum(np.diff(edges), 1e-300))[np.argsort(order)])


def _ask_for_the_goal(cues: Cues, rows: Ints, stags: int) -> None:
    """Recast "stag or hare?" as a choice of two moves, each of which serves one kind of goal."""
    cues.course[rows], cues.habit[rows] = 0, 0
    cues.legal[rows] = np.arange(len(MOVES)) < len(PREY)
    cues.course[rows, :stags, PREY.index("stag"), FOCUS] = 2
    cues.course[rows, stags:, PREY.index("hare"), FOCUS] = 2


GRID_MINDS = GridMinds()
