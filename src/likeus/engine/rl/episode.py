"""One pool as an environment sees it, in general play or in a domain's own kernels."""

import copy
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Keys
from likeus.core.options import Options
from likeus.core.task import State, Task
from likeus.engine.rl.pools import Holders, Interfaces, Pools, opens_ahead
from likeus.engine.rl.seats import (
    FRAMES_PER_SECOND,
    CompiledGame,
    Kit,
    Labels,
    Numbers,
    Written,
    episode_key,
    episode_keys,
    kit_of,
)
from likeus.engine.standin import StandIn

MOST_AHEAD = 32
"""Episodes that are opened together, which costs little more than to open one."""


class Episode:
    """It pauses whenever a learner must move."""

    state: State
    offered: dict[int | None, Options]
    """The options of each learner who must move now."""
    finished: bool

    def __init__(self, task: Task, kit: Kit | None = None) -> None:
        self.task = task
        self.numbers: Numbers | None = None
        """What the task's own observer shows each seat, if it has one."""
        self._observer = kit.observer() if kit else None

    @property
    def ending(self) -> str:
        """Why it ended. Empty until then."""
        return "finished" if self.finished else ""

    def observation(self, seat: int | None) -> Numbers:
        assert self.numbers is not None
        return np.array(self.numbers[seat])

    def mask(self, seat: int | None) -> NDArray[np.int8]:
        """1 for each action on offer. Where nothing is asked, any action will do."""
        raise NotImplementedError

    def collect(self, seat: int | None) -> float:
        """What a seat, or the task's own agent, has earned since it last collected."""
        raise NotImplementedError

    def play(self, labels: Labels) -> None:
        """Answer for the learners' seats. A label that is not on offer is a missing answer."""
        raise NotImplementedError

    def told(self, seat: int | None) -> dict[str, Any]:
        """What a seat that must move is shown in words: `text`, and anything more."""
        raise NotImplementedError

    def decisions(self) -> pl.DataFrame:
        """Every seat's answers so far."""
        raise NotImplementedError

    def watch(self, state: State) -> None:
        if self._observer:
            self.numbers = self._observer(state)


class PoolEpisode(Episode):
    """Any task with any stand-ins, on the machine that `simulate` uses."""

    def among(self, pools: Pools, pool: int, begin: bool = False) -> "PoolEpisode":
        self._pools, self._pool, self._only = pools, pool, np.array([pool])
        if begin:
            pools.begin(self._only)
        self.state = pools.state
        self._look()
        return self

    @property
    def following(self) -> tuple[Pools, int] | None:
        """The next of the pools that were opened with this one."""
        return (self._pools, self._pool + 1) if self._pool + 1 < len(self._pools.finished) else None

    @property
    def ending(self) -> str:
        return str(self._pools.endings[self._pool])

    def observation(self, seat: int | None) -> Numbers:
        if self._observer:
            return super().observation(seat)
        return self._pools.views[seat].observations(self._pool)

    def mask(self, seat: int | None) -> NDArray[np.int8]:
        view = self._pools.views[seat]
        mask: NDArray[np.int8] = view.interface.masks[view.offered.item(self._pool)]
        return mask.copy()

    def collect(self, seat: int | None) -> float:
        earned = self._pools.views[seat].earned
        reward, earned[self._pool] = earned.item(self._pool), 0
        return reward

    def play(self, labels: Labels) -> None:
        places = dict.fromkeys(self._pools.views, -1)
        for seat, options in self.offered.items():
            if (label := labels.get(seat)) is not None and not isinstance(label, Written):
                places[seat] = options.index(label)
        if None in self.offered:
            # An agent whose answer is missing says nothing.
            words = label if isinstance(label := labels.get(None), Written) else ""
            self._pools.send(self._only, [str(words) if places[None] < 0 else places[None]])
        else:
            answers = {s: np.array([place]) for s, place in places.items() if s is not None}
            self._pools.play(self._only, answers)
        self._look()

    def told(self, seat: int | None) -> dict[str, Any]:
        return {name: own[self._pool] for name, own in self._pools.views[seat].told.items()}

    def decisions(self) -> pl.DataFrame:
        return self._pools.decisions(self._pool)

    def _look(self) -> None:
        self.finished = self._pools.finished.item(self._pool)
        self.offered = {
            seat: view.interface.option_sets[code]
            for seat, view in self._pools.views.items()
            if (code := view.offered.item(self._pool)) >= 0
        }


class CompiledEpisode(Episode):
    """The same episode in a domain's own kernels. Its rows are made by playing it again."""

    def __init__(self, source: "Episodes", key: Keys, game: CompiledGame) -> None:
        super().__init__(source.task, source.kit)
        game.restart(key)
        self._game, self._source, self._key, self.state = game, source, key, game.state
        self._earned = np.zeros(len(source.holders))
        self._replay: PoolEpisode | None = None
        self._unreplayed: list[Labels] = []
        self._settle()

    def mask(self, seat: int | None) -> NDArray[np.int8]:
        interface = self._source.interfaces[seat]
        code = interface.code(self.offered[seat]) if seat in self.offered else -1
        return np.array(interface.masks[code])

    def collect(self, seat: int | None) -> float:
        assert seat is not None
        reward, self._earned[seat] = self._earned.item(seat), 0
        return reward

    def play(self, labels: Labels) -> None:
        self._unreplayed.append(labels)
        self._earned += self._game.advance(labels)
        self._settle()

    def told(self, seat: int | None) -> dict[str, Any]:
        assert seat is not None
        return {"text": self._game.question(seat)}

    def decisions(self) -> pl.DataFrame:
        if self._replay is None:
            self._replay = PoolEpisode(self.task).among(self._source.pools(self._key), 0, True)
        while self._unreplayed:
            self._replay.play(self._unreplayed.pop(0))
        return self._replay.decisions()

    def _settle(self) -> None:
        """Play on while only stand-ins must move."""
        while True:
            self.watch(self.state)
            due, learners = self._game.offered(), self._source.interfaces
            self.offered = {seat: own for seat, own in due.items() if seat in learners}
            self.finished = not due
            if self.offered or self.finished:
                return
            self._earned += self._game.advance({})


class Episodes:
    """Opens one episode after another, compiled if the task and its stand-ins can be."""

    def __init__(self, task: Task, holders: Holders, interfaces: Interfaces) -> None:
        self.task, self.holders, self.interfaces = task, holders, interfaces
        self.kit = kit = kit_of(task)
        self._game = kit.game([held.proxy if held else None for held in holders]) if kit else None
        self.ahead = opens_ahead(task) and not kit

    def open(self, seed: int, number: int, before: Episode | None) -> Episode:
        """One of a seed's episodes. Unless it is the first, it follows the one `before`."""
        if self._game is not None:
            return CompiledEpisode(self, episode_key(seed, number), self._game)
        episode = PoolEpisode(self.task, self.kit)
        if not self.ahead:
            return episode.among(self.pools(episode_key(seed, number), episode.watch), 0, True)
        if number and isinstance(before, PoolEpisode) and (following := before.following):
            return episode.among(*following, begin=True)
        # Whoever seeds every episode never gets to a second, so the first come few at a time.
        numbers = np.arange(number, number + min(8 * number + 1, MOST_AHEAD))
        keys = episode_keys(np.array([seed % 2**64], dtype=np.uint64), numbers)
        return episode.among(self.pools(keys), 0, begin=True)

    def pools(self, keys: Keys, on_turn: Callable[[State], None] | None = None) -> Pools:
        return Pools(self.task, self.holders, self.interfaces, keys, on_turn)


def film(task: Task, kit: Kit, players: Sequence[StandIn], key: Keys) -> bytes:
    """One episode among stand-ins, as a GIF."""
    from PIL import Image

    states: list[State] = []
    pools = Pools(task, players, {}, key, on_turn=lambda now: states.append(copy.deepcopy(now)))
    pools.begin(np.arange(1))
    frames = [Image.fromarray(each) for each in map(kit.frame, states, [None, *states])]
    gif = io.BytesIO()
    pause = [1000 // FRAMES_PER_SECOND] * (len(frames) - 1) + [1000]
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=pause, loop=0)
    return gif.getvalue()
