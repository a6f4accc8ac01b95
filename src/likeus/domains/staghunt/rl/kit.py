"""What the grid gives `likeus.rl`. Each part is imported only when it is used."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from likeus.core.proxy import Proxy
from likeus.core.task import State
from likeus.domains.staghunt.minds.perception import View, look
from likeus.domains.staghunt.proxies.imitation import Imitation, demonstrate
from likeus.domains.staghunt.proxies.observation import observation_names, observe
from likeus.domains.staghunt.rl.batch import can_play, frame_of
from likeus.domains.staghunt.rl.single import SingleHunt
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import MOVES
from likeus.engine.rl.seats import Frame, Numbers, Observer
from likeus.engine.standin import StandIn

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode

    from likeus.domains.staghunt.rl.vector import HuntVectorEnv


class GridKit:
    actions: tuple[str, ...] = MOVES

    def __init__(self, task: GridStagHunt) -> None:
        self.task = task
        self.observation_names = observation_names(task.rules)

    def observer(self) -> Observer:
        rules, ground = self.task.rules, self.task.ground
        views = [View.blank(rules, 1) for _ in self.task.seats]

        def observations(state: State) -> Numbers:
            arrays = [state[name] for name in ("cells", "round", "moves", "caught")]
            for seat, view in enumerate(views):
                # Others may play on after a hunter has left, and it sees nothing of that.
                if state["round"][0] == 1 or view.scenes[0, 0] >= 0:
                    look(rules, ground, seat, np.arange(1), *arrays, view)
            return np.vstack([observe(rules, ground, view) for view in views])

        return observations

    def frame(self, state: State, before: State | None = None) -> Frame:
        return frame_of(self.task, state, before)

    def game(self, holders: Sequence[Proxy | None]) -> SingleHunt | None:
        compiled = all(proxy is None or can_play(proxy) for proxy in holders)
        # A subclass may have changed the rules or the wording.
        unchanged = type(self.task) is GridStagHunt
        return SingleHunt(self.task, holders) if compiled and unchanged else None

    def vector_env(
        self,
        holders: Sequence[Proxy | None],
        games: int,
        autoreset: "AutoresetMode",
        render_mode: str | None,
    ) -> "HuntVectorEnv":
        from likeus.domains.staghunt.rl.vector import HuntVectorEnv

        return HuntVectorEnv(self.task, holders, games, autoreset, render_mode)

    def distil(self, teacher: StandIn, games: int, seed: int) -> Proxy:
        return Imitation(seed).learn(demonstrate(teacher, self.task, games, seed))

    def train(self, holders: Sequence[Proxy | None], steps: int, seed: int, team: bool) -> Proxy:
        from likeus.domains.staghunt.rl.ppo import train

        return train(self.task, holders, steps, seed, team)
