"""One pool as an environment sees it, whether it is played through tables or compiled."""

import copy
import io
from collections.abc import Sequence
from typing import Any

import polars as pl

from likeus.core.arrays import Keys
from likeus.core.options import Options
from likeus.core.task import State, Task
from likeus.engine.rl.pools import Holders, Pools, PoolStatus
from likeus.engine.rl.seats import FRAMES_PER_SECOND, CompiledGame, Kit, Labels, Numbers, kit_of
from likeus.engine.standin import StandIn


class Episode:
    """It pauses whenever a learner must move."""

    state: State
    status: PoolStatus

    def __init__(self, task: Task) -> None:
        self.task = task
        self.numbers: Numbers | None = None
        """What the task's own observer shows each seat, if it has one."""
        kit = kit_of(task)
        self._observer = kit.observer() if kit else None

    @property
    def offered(self) -> dict[int | None, Options]:
        return self.status.offered

    @property
    def finished(self) -> bool:
        return not self.status.offered

    @property
    def ending(self) -> str:
        """Why it ended: in the task's word, if it has `ending(row)`. Empty until then."""
        if not self.finished:
            return ""
        return getattr(self.task, "ending", lambda _: None)(self.status.latest) or "finished"

    def collect(self, seat: int | None) -> float:
        """What a seat, or the task's own agent, has earned since it last collected."""
        return self.status.earned.pop(seat, 0.0)

    def play(self, labels: Labels) -> None:
        """Answer for the learners' seats. A label that is not on offer is a missing answer."""
        raise NotImplementedError

    def told(self, seat: int | None) -> dict[str, Any]:
        """What a seat that must move is shown in words: `text`, and anything more."""
        raise NotImplementedError

    def decisions(self) -> pl.DataFrame:
        """Every seat's answers so far."""
        raise NotImplementedError

    def _observe(self, state: State) -> None:
        if self._observer:
            self.numbers = self._observer(state)


class TableEpisode(Episode):
    """Any task with any stand-ins, on the machine that `simulate` uses."""

    def alone(self, holders: Holders, key: Keys, hosted: bool = False) -> "TableEpisode":
        return self.among(Pools(self.task, holders, key, hosted, self._observe), 0)

    def among(self, pools: Pools, pool: int) -> "TableEpisode":
        self.pools, self.pool = pools, pool
        self.state, self.status = pools.state, pools.statuses[pool]
        return self

    def play(self, labels: Labels) -> None:
        self.pools.play({self.pool: labels})

    def told(self, seat: int | None) -> dict[str, Any]:
        if seat is None and self.pools.host:
            return self.pools.host.told(self.state, self.pool)
        return {"text": self.task.question(self.status.seen[seat])}

    def decisions(self) -> pl.DataFrame:
        return self.pools.decisions(self.pool)


class CompiledEpisode(Episode):
    """The same episode with no tables. Its rows are made on demand, by playing it again."""

    def __init__(self, task: Task, holders: Holders, key: Keys, game: CompiledGame) -> None:
        super().__init__(task)
        game.restart(key)
        self._game, self._holders, self._key = game, holders, key
        self.state, self.status = game.state, PoolStatus(dict(game.offered().items()))
        self._replay: Pools | None = None
        self._unreplayed: list[Labels] = []
        self._observe(self.state)
        self._play_standins()

    def play(self, labels: Labels) -> None:
        self._unreplayed.append(labels)
        self._resolve(labels)
        self._play_standins()

    def told(self, seat: int | None) -> dict[str, Any]:
        assert seat is not None
        return {"text": self._game.question(seat)}

    def decisions(self) -> pl.DataFrame:
        self._replay = self._replay or Pools(self.task, self._holders, self._key)
        while self._unreplayed:
            self._replay.play({0: self._unreplayed.pop(0)})
        return self._replay.decisions(0)

    def _play_standins(self) -> None:
        while self.status.only_standins_move(self._holders):
            self._resolve({})

    def _resolve(self, labels: Labels) -> None:
        for seat, reward in enumerate(self._game.advance(labels)):
            self.status.earn(seat, reward)
        self.status.offered = dict(self._game.offered().items())
        self._observe(self.state)


class Episodes:
    """Opens one episode after another, compiled if the task and its stand-ins can be."""

    def __init__(self, task: Task, holders: Holders, hosted: bool = False) -> None:
        self._task, self._holders, self._hosted = task, holders, hosted
        kit = kit_of(task)
        self._game = kit.game([held.proxy if held else None for held in holders]) if kit else None

    def open(self, key: Keys) -> Episode:
        if self._game is None:
            return TableEpisode(self._task).alone(self._holders, key, self._hosted)
        return CompiledEpisode(self._task, self._holders, key, self._game)

    def open_together(self, keys: Keys) -> list[TableEpisode]:
        """For a task with no kit."""
        pools = Pools(self._task, self._holders, keys, self._hosted)
        return [TableEpisode(self._task).among(pools, pool) for pool in range(len(keys))]


def film(task: Task, kit: Kit, players: Sequence[StandIn], key: Keys) -> bytes:
    """One episode among stand-ins, as a GIF."""
    from PIL import Image

    states: list[State] = []
    Pools(task, players, key, on_turn=lambda now: states.append(copy.deepcopy(now)))
    frames = [Image.fromarray(each) for each in map(kit.frame, states, [None, *states])]
    gif = io.BytesIO()
    pause = [1000 // FRAMES_PER_SECOND] * (len(frames) - 1) + [1000]
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=pause, loop=0)
    return gif.getvalue()
