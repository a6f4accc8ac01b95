"""The crowd preset in plain Python, one game at a time, with `follow_stag` as purple.

It shares no code with the compiled game. It is the yardstick for speed, and tests hold the two
equal, observations included.
"""

import random
from collections.abc import Callable

import numpy as np

from likeus.domains.staghunt.minds.perception import Singles

Cell = tuple[int, int]
Draw = Callable[[], float]
SHIFTS = ((-1, 0), (1, 0), (0, -1), (0, 1), (0, 0))
CELLS = [(row, col) for row in range(5) for col in range(5)]
POSSIBLE = {(r, c): [(y, x) for y, x in SHIFTS if (r + y, c + x) in CELLS] for r, c in CELLS}


class PlainHunt:
    def __init__(self, draw: Draw = random.random, partner_draw: Draw = random.random) -> None:
        self.draw, self.partner_draw = draw, partner_draw

    def reset(self) -> Singles:
        self.blue, self.purple, self.stag, self.round = (0, 0), (0, 4), (2, 2), 1
        self.hares: list[Cell] = []
        for _ in range(3):
            self.hares.append(self._free_cell())
        self.moves = [0, 0, 0, 0]
        self.averages = [1 / 3, 1 / 3, 0.0, 0.0, 0.0, 0.0]
        return self._observation()

    def step(self, action: int) -> tuple[Singles, float, bool]:
        blue, purple, stag, hares = self.blue, self.purple, self.stag, self.hares.copy()
        mine = SHIFTS[action] if SHIFTS[action] in POSSIBLE[blue] else (0, 0)
        theirs = _toward(purple, stag) or _any_move(purple, self.partner_draw())
        mood, wander = self.draw(), _any_move(stag, self.draw())
        if mood < 1 / 3:
            nearer = blue if _squared(stag, blue) <= _squared(stag, purple) else purple
            self.stag = _moved(stag, _toward(stag, nearer) or wander)
        elif mood < 1 - 0.254:
            self.stag = _moved(stag, wander)
        self.blue, self.purple = _moved(blue, mine), _moved(purple, theirs)
        caught = self.blue == self.purple == self.stag
        reward = 5.0 * caught + (self.blue in hares)
        if caught:
            self.stag = self._free_cell()
        for place, hare in enumerate(hares):
            if hare in (self.blue, self.purple):
                self.hares[place] = self._free_cell()
        self.moves, self.round = [*mine, *theirs], self.round + 1
        own = _neared(blue, self.blue, [stag]), _neared(blue, self.blue, hares)
        other = _neared(purple, self.purple, [stag]), _neared(purple, self.purple, hares)
        self._notice(own, other, caught)
        return self._observation(), reward, self.round > 60

    def _notice(self, own: tuple[bool, bool], other: tuple[bool, bool], caught: bool) -> None:
        hunts, forages, *running = self.averages
        wanders = 1 - hunts - forages
        hunts *= 0.9 / 0.45 if other[0] else 0.1 / 0.55
        forages *= 0.9 / 0.45 if other[1] else 0.1 / 0.55
        scale = 0.97 / (hunts + forages + wanders)
        news = (other[0] - other[1], own[0] - own[1], own[0] or own[1], caught)
        self.averages = [hunts * scale + 0.01, forages * scale + 0.01]
        self.averages += [old + 0.1 * (new - old) for old, new in zip(running, news, strict=True)]

    def _free_cell(self) -> Cell:
        while True:
            cell = CELLS[int(self.draw() * 25)]
            if cell not in (self.blue, self.purple, self.stag, *self.hares):
                return cell

    def _observation(self) -> Singles:
        row, col = here = self.blue
        numbers = [row / 2 - 1, col / 2 - 1, (61 - self.round) / 60]
        for y, x in (self.purple, self.stag, *sorted(self.hares, key=lambda h: _steps(here, h))):
            tall, wide = abs(y - row), abs(x - col)
            steps = tall + wide
            numbers += ((y - row) / (1 + tall), (x - col) / (1 + wide), steps / (1 + steps))
        steps = _steps(self.purple, self.stag)
        return np.array([*numbers, steps / (1 + steps), *self.moves, *self.averages], np.float32)


def _steps(a: Cell, b: Cell) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def _squared(a: Cell, b: Cell) -> int:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2


def _moved(cell: Cell, shift: Cell) -> Cell:
    return cell[0] + shift[0], cell[1] + shift[1]


def _any_move(cell: Cell, draw: float) -> Cell:
    return POSSIBLE[cell][int(draw * len(POSSIBLE[cell]))]


def _toward(here: Cell, there: Cell) -> Cell | None:
    if here[0] != there[0]:
        return (1, 0) if there[0] > here[0] else (-1, 0)
    return None if here[1] == there[1] else (0, 1) if there[1] > here[1] else (0, -1)


def _neared(before: Cell, after: Cell, prey: list[Cell]) -> bool:
    was, now = min([_steps(before, p) for p in prey]), min([_steps(after, p) for p in prey])
    return now < was or now == was == 0
