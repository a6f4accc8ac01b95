"""Hunters that follow a fixed rule. Each gives the probabilities of the five moves in a scene."""

from collections.abc import Callable

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.staghunt.planner import planner
from likeus.domains.staghunt.world import MOVES, NOWHERE, Cells, Ground, Rules

Script = Callable[[Rules, Ground, Cells], Floats]


def wander(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    """Any possible move, staying included."""
    possible = (ground.leads >= 0) / ground.choices[:, :1]
    return np.asarray(possible[scenes[:, 0]])


def follow_stag(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    stags = scenes[:, rules.hunters : rules.hunters + rules.stags]
    return _step_toward(rules, ground, scenes, _nearest(ground.squared, scenes[:, 0], stags))


def closest(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    hares = scenes[:, rules.hunters + rules.stags :]
    return _step_toward(rules, ground, scenes, _nearest(ground.squared, scenes[:, 0], hares))


def nearer_prey(rules: Rules, ground: Ground, scenes: Cells) -> Floats:
    """Walks to the nearest prey, the stag on a tie, and waits there. Alone, it takes a hare."""
    here, prey = scenes[:, 0], scenes[:, rules.hunters :].copy()
    prey[(scenes[:, 1 : rules.hunters] < 0).all(axis=1), : rules.stags] = NOWHERE
    target = _nearest(ground.steps, here, prey)
    moves = np.eye(len(MOVES))[ground.toward[here, target]]
    return np.where(target[:, None] < 0, wander(rules, ground, scenes), moves)


SCRIPTS: dict[str, Script] = {
    "follow_stag": follow_stag,
    "closest": closest,
    "random": wander,
    "nearer_prey": nearer_prey,
    "planner": planner,
}


def _nearest(table: Cells, here: Cells, pieces: Cells) -> Cells:
    distances = np.where(pieces < 0, np.iinfo(np.int16).max, table[here[:, None], pieces])
    return pieces[np.arange(len(here)), distances.argmin(axis=1)]


def _step_toward(rules: Rules, ground: Ground, scenes: Cells, target: Cells) -> Floats:
    here = scenes[:, 0]
    aimless = (target < 0) | (target == here)
    moves = np.eye(len(MOVES))[ground.toward[here, target]]
    return np.where(aimless[:, None], wander(rules, ground, scenes), moves)
