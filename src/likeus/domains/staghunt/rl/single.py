"""A batch of one game, for the Gymnasium and PettingZoo environments."""

from collections.abc import Sequence

from likeus.core.arrays import Keys
from likeus.core.options import Options
from likeus.core.proxy import Proxy
from likeus.domains.staghunt.rl.batch import Hunts
from likeus.domains.staghunt.rules import wording
from likeus.domains.staghunt.rules.scenes import scenes_of
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import COLOURS, MOVES
from likeus.engine.rl.seats import Labels


class SingleHunt:
    def __init__(self, task: GridStagHunt, holders: Sequence[Proxy | None]) -> None:
        self._hunts, self._seats = Hunts(task, holders, 1), range(len(holders))
        self._learners = [seat for seat, proxy in enumerate(holders) if proxy is None]
        self._options = [
            [task.options_at(cell, seat) for cell in range(task.size**2)] for seat in self._seats
        ]
        self.state = self._hunts.state

    def restart(self, key: Keys) -> None:
        self._hunts.restart(self._hunts.everyone, key)

    def offered(self) -> dict[int, Options]:
        hunts = self._hunts
        if hunts.rounds[0] > hunts.rules.rounds:
            return {}
        cells = hunts.cells[0].tolist()
        return {seat: self._options[seat][cells[seat]] for seat in self._seats if cells[seat] >= 0}

    def question(self, seat: int) -> str:
        hunts = self._hunts
        rules, ground, view = hunts.rules, hunts.ground, hunts.views.get(seat)
        scenes = (
            view.scenes if view else scenes_of(rules, ground, hunts.cells, hunts.everyone + seat)
        )
        return wording.move_question(rules, ground, scenes[0], COLOURS[seat], int(hunts.rounds[0]))

    def advance(self, labels: Labels) -> list[float]:
        hunts = self._hunts
        for seat in self._learners:
            hunts.moves[0, seat] = MOVES.index(labels.get(seat) or "stay")
        hunts.advance()
        return list(hunts.rewards[0, : len(self._seats)].tolist())
