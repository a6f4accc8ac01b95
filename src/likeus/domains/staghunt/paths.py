"""Whole paths from given layouts to the first catch, and how far two paths are apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import NOTHING, STAG, Cells, Ground
from likeus.engine.play.match import Match
from likeus.engine.play.room import Room, Seating
from likeus.engine.standin import StandIn


@dataclass(frozen=True)
class Paths:
    cells: Cells
    """By path and move, from the start. A path that has ended stays on its last cell."""
    lengths: Ints
    targets: Ints
    """HARE or STAG; NOTHING where the moves ran out first."""

    @classmethod
    def to_first_catch(cls, cells: Cells, caught: Ints) -> Self:
        """`cells` has the start and each move's end, and `caught` what each move caught."""
        made = (caught > NOTHING).any(axis=1)
        lengths = np.where(made, (caught > NOTHING).argmax(axis=1) + 1, caught.shape[1])
        held = np.minimum(np.arange(cells.shape[1]), lengths[:, None])
        targets = np.minimum(caught[np.arange(len(cells)), lengths - 1], STAG)
        return cls(np.take_along_axis(cells, held, axis=1), lengths, targets)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        fields = zip(*((p.cells, p.lengths, p.targets) for p in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, paths: Ints) -> "Paths":
        return Paths(self.cells[paths], self.lengths[paths], self.targets[paths])

    def efficiency(self, ground: Ground) -> Floats:
        """The shortest way to the place of the catch over the steps taken; 0 without a catch."""
        walked = (np.diff(self.cells, axis=1) != 0).sum(axis=1)
        shortest = ground.steps[self.cells[:, 0], self.cells[:, -1]]
        directness = np.where(walked > 0, shortest / np.maximum(walked, 1), 1)
        return np.where(self.targets == NOTHING, 0.0, directness)

    def distance_to(self, other: "Paths", ground: Ground) -> Floats:
        """The discrete Fréchet distance in steps: the shortest leash between the two walkers."""
        apart = ground.steps[self.cells[:, :, None], other.cells[:, None, :]]
        leash = np.full((len(apart), apart.shape[1] + 1, apart.shape[2] + 1), np.inf)
        leash[:, 0, 0] = 0
        for i, j in np.ndindex(apart.shape[1:]):
            before = np.minimum(np.minimum(leash[:, i, j], leash[:, i, j + 1]), leash[:, i + 1, j])
            leash[:, i + 1, j + 1] = np.maximum(before, apart[:, i, j])
        return leash[:, -1, -1]


def walk(standin: StandIn, task: GridStagHunt, starts: Cells, moves: int, seed: int) -> Paths:
    """A newly drawn person plays blue from each layout. The task's script plays the others."""
    games = np.arange(len(starts))
    keys, people = keyed(seed, "walk", games), keyed(seed, "walker", games)
    state = task.start(keys) | {"cells": starts.copy()}
    traits = standin.traits(games, keyed(people, "traits"))
    room = Room([standin.proxy], people, standin.rulebook | Rulebook.of([task]), traits)
    seating = Seating(games, np.zeros_like(games))
    cells, caught = [starts[:, 0]], []
    for _ in range(moves):
        if not (match := Match(task, state=state)).finished:
            room.act(match, seating)
            room.advance(match, seating)
        cells.append(task.ground.leads[cells[-1], state["moves"][:, 0]])
        caught.append(state["caught"][:, 0].astype(np.int64))
        state["round"][caught[-1] > NOTHING] = task.rules.rounds + 1
    return Paths.to_first_catch(np.column_stack(cells), np.column_stack(caught))
