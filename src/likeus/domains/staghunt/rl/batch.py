"""Many games at once on the task's own compiled rules, with no table in between."""

from collections.abc import Sequence

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.task import State
from likeus.domains.staghunt.minds import choice
from likeus.domains.staghunt.minds.cues import GridCues
from likeus.domains.staghunt.minds.model import GRID_MINDS
from likeus.domains.staghunt.minds.perception import View, look
from likeus.domains.staghunt.proxies.policies import Policy, Script, allowed
from likeus.domains.staghunt.rules import physics, scripts
from likeus.domains.staghunt.rules.pictures import frame
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import HARE, SCRIPTS, STAG, STAY
from likeus.engine.rl.seats import Frame, person_keys
from likeus.proxies.baselines import Uniform
from likeus.proxies.population.proxy import Population

_RANDOM = SCRIPTS.index("random")


class Hunts:
    """Each seat is held by a proxy, or by the caller (None), who writes into `moves`.

    A game with a given key goes exactly as it does in `likeus.rl`'s plain environments.
    """

    def __init__(self, task: GridStagHunt, holders: Sequence[Proxy | None], games: int) -> None:
        self.task, self.rules, self.ground = task, task.rules, task.ground
        self.state = task.start(np.zeros(games, dtype=np.uint64))
        self.cells, self.rounds = self.state["cells"], self.state["round"]
        self.moves, self.caught = self.state["moves"], self.state["caught"]
        self.rewards = np.zeros(self.moves.shape)
        self.everyone = np.arange(games)
        self._layout = task.starting_cells()
        filled = (
            [*holders, *[Script(task.partner)] * (task.hunters - 1)] if task.partner else holders
        )
        self._movers = [_mover(p, self, seat) for seat, p in enumerate(filled) if p is not None]
        self.views = {
            seat: View.blank(self.rules, games)
            for seat, proxy in enumerate(filled)
            if not isinstance(proxy, Script)
        }

    def restart(self, games: Ints, keys: Keys) -> None:
        self.state["key"][games], self.rounds[games] = keys, 1
        self.caught[games] = 0
        physics.place(self.ground, self._layout, self.state["key"], games, self.cells)
        for mover in self._movers:
            built_in = self.task.partner and mover.seat
            own = keyed(keys, "script", mover.seat) if built_in else person_keys(keys, mover.seat)
            mover.begin(games, own)
        self._look(games)

    def advance(self) -> None:
        for mover in self._movers:
            mover.move()
        arrays = self.state["key"], self.rounds, self.moves, self.cells, self.caught, self.rewards
        physics.advance(self.rules, self.ground, *arrays)
        self._look(self.everyone)

    def over_for(self, seat: int) -> Bools:
        return np.asarray((self.rounds > self.rules.rounds) | (self.cells[:, seat] < 0))

    def _look(self, games: Ints) -> None:
        for seat, view in self.views.items():
            arrays = self.cells, self.rounds, self.moves, self.caught
            look(self.rules, self.ground, seat, games, *arrays, view)


def tally(task: GridStagHunt, holders: Sequence[Proxy], keys: Keys) -> dict[str, Floats]:
    """Play one game for each key, and give each hunter's `reward`, `stags` and `hares`."""
    hunts = Hunts(task, holders, len(keys))
    hunts.restart(hunts.everyone, keys)
    totals = {name: np.zeros(hunts.rewards.shape) for name in ("reward", "stags", "hares")}
    for _ in range(task.rules.rounds):
        hunts.advance()
        totals["reward"] += hunts.rewards
        totals["stags"] += (hunts.caught & STAG) > 0
        totals["hares"] += (hunts.caught & HARE) > 0
    return totals


def frame_of(task: GridStagHunt, state: State, before: State | None = None) -> Frame:
    """A picture of the first game."""
    cells, caught = state["cells"][0].copy(), state["caught"][0] > 0
    hunters = cells[: len(caught)]
    if before is not None and not task.rules.respawn:
        # Who leaves with a catch is shown once more, on the cell where it was made.
        was = before["cells"][0, : len(caught)]
        hunters[caught] = task.ground.leads[was, state["moves"][0]][caught]
    return frame(task, cells, hunters[caught & (hunters >= 0)].tolist())


def can_play(proxy: Proxy) -> bool:
    return isinstance(proxy, Population | Policy | Uniform)


class _Mover:
    """One seat's player in every game."""

    def __init__(self, hunts: Hunts, seat: int) -> None:
        self.hunts, self.seat = hunts, seat
        self.keys = np.zeros(len(hunts.everyone), dtype=np.uint64)

    def begin(self, games: Ints, keys: Keys) -> None:
        self.keys[games] = keys

    def move(self) -> None:
        raise NotImplementedError


class _PolicyMover(_Mover):
    def __init__(self, hunts: Hunts, seat: int, policy: Policy) -> None:
        super().__init__(hunts, seat)
        self.policy, self._ground = policy, hunts.ground
        self._must_move = hunts.rules.must_move and not seat
        if self._must_move:
            choices = self._ground.choices.copy()
            choices[:, 0] -= 1  # Staying is the last.
            self._ground = self._ground._replace(choices=choices)

    def move(self) -> None:
        hunts, policy = self.hunts, self.policy
        if self.seat not in hunts.views:
            assert isinstance(policy, Script)
            arrays = hunts.cells, self.keys, hunts.rounds, hunts.moves
            scripts.follow(hunts.rules, self._ground, policy.number, self.seat, *arrays)
            if self._must_move and len(waiting := np.flatnonzero(hunts.moves[:, 0] == STAY)):
                # Blue may not wait where its script would, and moves at random.
                *some, moves = (array[waiting] for array in arrays)
                scripts.follow(hunts.rules, self._ground, _RANDOM, 0, *some, moves)
                hunts.moves[waiting] = moves
            return
        view = hunts.views[self.seat]
        legal = allowed(hunts.ground, view)
        chances = policy.chances(hunts.rules, hunts.ground, view) * legal
        chances += legal * (chances.sum(axis=1, keepdims=True) == 0)
        hunts.moves[:, self.seat] = pick(chances, uniform(keyed(self.keys, hunts.rounds - 1)))


class _MindMover(_Mover):
    def __init__(self, hunts: Hunts, seat: int, population: Population) -> None:
        super().__init__(hunts, seat)
        self.mixture = population.mixture(GRID_MINDS)
        self.candidates = choice.in_blocks(self.mixture.minds, 1)
        self.minds = self.candidates[np.zeros_like(hunts.everyone)]
        goals = hunts.rules.stags + hunts.rules.hares
        self.intents = np.zeros((len(self.keys), goals, 1), dtype=np.float32)
        self.scratch = GridCues.blank(1, goals), choice.workspace(1)

    def begin(self, games: Ints, keys: Keys) -> None:
        super().begin(games, keys)
        self.minds[games] = self.candidates[self.mixture.draw(keyed(keys, "mind"))]

    def move(self) -> None:
        hunts = self.hunts
        own = hunts.views[self.seat], self.keys, self.minds, self.intents, *self.scratch
        choice.play(hunts.rules, hunts.ground, *own, self.seat, hunts.moves)


def _mover(proxy: Proxy, hunts: Hunts, seat: int) -> _Mover:
    if isinstance(proxy, Population):
        return _MindMover(hunts, seat, proxy)
    if not can_play(proxy):
        raise InputError(
            f"{proxy.kind or type(proxy).__name__} is too slow for the batch environment. "
            "Make a fast imitation of it first, with likeus.rl.distil."
        )
    return _PolicyMover(hunts, seat, proxy if isinstance(proxy, Policy) else Script("random"))
