"""A fast copy of any proxy, or of people: one small network scores each possible move."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest, checked_predict
from likeus.core.situations import Situations
from likeus.domains.staghunt.minds.perception import Singles, View
from likeus.domains.staghunt.minds.recall import Moments, moments_in, moments_of, numbered
from likeus.domains.staghunt.proxies.policies import Policy, allowed
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES, SHIFTS, STAY, Cells, Ground, Rules
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Study
from likeus.proxies.trained.network import Network, softmax

HIDDEN = (32, 32)
NEAREST_HARES = 3
FEATURES = 41
EXPLORATION = 0.2
"""The share of random moves, so that the copy also sees states that the teacher would avoid."""
PENALTY_ON_PROBABILITIES, PENALTY_ON_ANSWERS = 0.01, 6.0
"""On the network's weights. Single answers are noisier than a teacher's probabilities."""


@dataclass(frozen=True)
class Demonstrations:
    """Moments, and what the teacher would do in each."""

    moments: list[Moments]
    targets: list[Floats]

    def take(self, kept: Bools) -> "Demonstrations":
        """`kept` runs through all the moments."""
        edges = np.cumsum([len(targets) for targets in self.targets])[:-1]
        some = Demonstrations([], [])
        for moments, targets, keep in zip(
            self.moments, self.targets, np.split(kept, edges), strict=True
        ):
            if len(rows := np.flatnonzero(keep)):
                view = moments.view.take(rows)
                some.moments.append(Moments(moments.task, moments.positions[rows], view))
                some.targets.append(targets[rows])
        return some


class Imitation(Policy):
    kind = "imitation"

    def __init__(self, seed: int = 0, network: Network | None = None) -> None:
        self.seed, self.network = seed, network

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(request.seed)

    def fit(self, decisions: Decisions) -> None:
        history = decisions.past.history
        found = [m for m in moments_of(history) if isinstance(m.task, GridStagHunt)]
        if not found:
            raise InputError("imitation learns from rows of stag-hunt-grid, and there are none.")
        chosen = np.eye(len(MOVES))[numbered(history.rows["choice"])]
        targets = [chosen[moments.positions] for moments in found]
        self.learn(Demonstrations(found, targets), PENALTY_ON_ANSWERS)

    def learn(
        self, demonstrations: Demonstrations, penalty: float = PENALTY_ON_PROBABILITIES
    ) -> Self:
        features = np.concatenate(
            [move_features(m.task.rules, m.task.ground, m.view) for m in demonstrations.moments]
        )
        legal = np.concatenate([allowed(m.task.ground, m.view) for m in demonstrations.moments]) > 0
        targets = np.concatenate(demonstrations.targets)
        self.network = Network.fit(features, legal, targets, HIDDEN, penalty, self.seed)
        return self

    def chances(self, rules: Rules, ground: Ground, view: View) -> Floats:
        if self.network is None:
            raise NeedsData("imitation has nothing to copy. Fit it, or use likeus.rl.distil.")
        scores = self.network(move_features(rules, ground, view).reshape(-1, FEATURES))
        return softmax(scores.reshape(-1, len(MOVES)), allowed(ground, view))

    def state(self) -> dict[str, Any]:
        return {"network": self.network and self.network.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        network = Network.restore(state["network"])
        if (network.sizes[0], network.sizes[-1]) != (FEATURES, 1):
            raise ValueError("its network does not score moves")
        return cls(request.seed, network)


def demonstrate(teacher: StandIn, task: GridStagHunt, games: int, seed: int) -> Demonstrations:
    """Let a teacher play every seat. It is asked once for each move, for its probabilities."""
    demonstrator = Demonstrator(teacher.proxy)
    people = games * len(task.seats)
    Simulation(
        Study.of(task), StandIn(teacher.name, demonstrator, teacher.rulebook), people, seed
    ).run()
    return demonstrator.demonstrations


class Demonstrator(Proxy):
    """Plays as a teacher does, and keeps what it was asked and what it answered."""

    def __init__(self, teacher: Proxy, exploration: float = EXPLORATION) -> None:
        self.teacher, self.exploration, self.demonstrations = (
            teacher,
            exploration,
            Demonstrations([], []),
        )
        self.people: list[Ints] = []
        """Who made each move of the demonstrations."""

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        return self.teacher.traits(people, keys)

    def predict(self, situations: Situations) -> Floats:
        assert situations.seats is not None
        taught = checked_predict(self.teacher, situations)
        targets = np.zeros((len(situations), len(MOVES)))
        targets[:, [MOVES.index(label) for label in situations.options.labels]] = taught
        for moments in moments_in(situations, "imitation"):
            self.demonstrations.moments.append(moments)
            self.demonstrations.targets.append(targets[moments.positions])
            self.people.append(situations.seats[moments.positions])
        return np.asarray((1 - self.exploration) * taught + self.exploration / taught.shape[1])


def move_features(rules: Rules, ground: Ground, view: View) -> Singles:
    """By row and move: what the move does to each distance, and the scene that all moves share."""
    here, first_hare = view.scenes[:, :1], rules.hunters + rules.stags
    kinds = (
        (1, rules.hunters, 1),
        (rules.hunters, first_hare, 1),
        (first_hare, None, NEAREST_HARES),
    )
    pieces = np.hstack([_nearest(ground, here, view.scenes[:, a:b], n) for a, b, n in kinds])
    seen, steps = pieces >= 0, ground.steps[here, pieces]
    theirs = np.where(seen[:, 1:] & seen[:, :1], ground.steps[pieces[:, :1], pieces[:, 1:]], 12)
    ends = ground.leads[here[:, 0]]
    gained = (steps[:, None] - ground.steps[ends[:, :, None], pieces[:, None]]) * seen[:, None]
    down, right = ground.row[pieces] - ground.row[here], ground.col[pieces] - ground.col[here]
    shifts = np.array(SHIFTS, dtype=np.int16)
    along = np.sign(abs(down) - abs(right))[:, None] * (abs(shifts) @ [1, -1])[:, None]
    steps = np.where(seen, steps, 12)
    by_move = [
        gained,
        (along * (gained > 0))[:, :, 1:3],
        ((ends[:, :, None] == pieces[:, None]) & seen[:, None])[:, :, 1:3],
        (shifts[view.moves[:, 0]] @ shifts.T)[:, :, None],
        np.column_stack([shifts, abs(shifts[:, 0]), np.arange(len(MOVES)) == STAY]),
    ]
    shared: list[Any] = [
        steps / 2 - 1.5,
        theirs / 2 - 1.5,
        np.clip(steps[:, 1:] - theirs, -1, 1),
        np.minimum(steps[:, 3:] - steps[:, 2:3], 2) - 1,
        np.maximum(steps[:, 1:2], theirs[:, :1]) / 2 - 1.5,
        theirs[:, 1:].min(axis=1, keepdims=True) / 2 - 1,
        ~seen[:, :2],
        (view.before[:, first_hare:] != view.scenes[:, first_hare:]).any(axis=1, keepdims=True),
        np.minimum(view.rounds[:, None] / rules.rounds, 1),
        2 * view.averages,
    ]
    features = np.empty((len(here), len(MOVES), FEATURES), dtype=np.float32)
    place = 0
    for part in (*by_move, np.hstack(shared).astype(np.float32)[:, None]):
        features[:, :, place : place + part.shape[-1]] = part
        place += part.shape[-1]
    assert place == FEATURES
    return features


def _nearest(ground: Ground, here: Cells, pieces: Cells, count: int) -> Cells:
    """The nearest few pieces, with -1 where there are fewer."""
    pieces = np.pad(pieces, ((0, 0), (0, max(count - pieces.shape[1], 0))), constant_values=-1)
    steps = np.where(pieces < 0, len(ground.row), ground.steps[here, pieces])
    return np.take_along_axis(pieces, steps.argsort(axis=1, kind="stable")[:, :count], axis=1)
