"""Proxies that need only a view, and so can also play in the batch environment."""

from typing import Any, Self

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError, nearest
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.staghunt.minds.perception import View
from likeus.domains.staghunt.minds.recall import as_offered, moments_in
from likeus.domains.staghunt.proxies import planner
from likeus.domains.staghunt.rules.hunt import Hunt
from likeus.domains.staghunt.rules.scripts import AT_RANDOM, intend
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, SCRIPTS, STAY, Ground, Rules


class Policy(Proxy):
    def chances(self, rules: Rules, ground: Ground, view: View) -> Floats:
        """A weight for each of the five moves. Those that are not allowed are dropped later."""
        raise NotImplementedError

    def prefers(self, task: Hunt, view: View) -> Floats:
        """The probabilities of "stag" and "hare"."""
        raise InputError(f"{self.kind} makes moves, and cannot answer '{task.label}'.")

    def predict(self, situations: Situations) -> Floats:
        chances = np.zeros((len(situations), len(MOVES)))
        for moments in moments_in(situations, self.kind):
            task = moments.task
            if isinstance(task, GridStagHunt):
                chances[moments.positions] = self.chances(task.rules, task.ground, moments.view)
            else:
                chances[moments.positions, :2] = self.prefers(task, moments.view)
        return as_offered(chances, situations)


class Planner(Policy):
    """The exact planner. It is a reference, and stands for no person."""

    kind = "planner"
    scripted = True

    def chances(self, rules: Rules, ground: Ground, view: View) -> Floats:
        return planner.best_moves(rules, ground, view.scenes)

    def prefers(self, task: Hunt, view: View) -> Floats:
        hunts = planner.stag_margin(task.rules, task.ground, view.scenes) > 0
        return np.column_stack([hunts, ~hunts]).astype(np.float64)


class Script(Policy):
    kind = "hunter"
    scripted = True

    def __init__(self, name: str) -> None:
        if name not in SCRIPTS:
            raise InputError(f"There is no script hunter:{name}. {nearest(name, SCRIPTS)}")
        self.name, self.number = name, SCRIPTS.index(name)

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        return cls(request.argument or "")

    def chances(self, rules: Rules, ground: Ground, view: View) -> Floats:
        moves = np.empty(len(view.scenes), dtype=np.int64)
        intend(rules, ground, self.number, view.scenes, moves)
        return np.where(moves[:, None] == AT_RANDOM, 1.0, np.eye(len(MOVES))[moves])

    def state(self) -> dict[str, Any]:
        return {"name": self.name}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls(str(state["name"]))


def allowed(ground: Ground, view: View) -> Floats:
    """1 for each move that the hunter may choose, and otherwise 0."""
    legal = (ground.leads >= 0).astype(np.float64)[view.scenes[:, 0]]
    legal[:, STAY] = view.may_stay
    return legal
