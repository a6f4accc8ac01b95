"""The simulator as a plain Python loop, to time the compiled one against and to check it."""

from typing import Any

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import text_key
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.simulator import Crowd, Simulator
from likeus.domains.persuasion.rules.experts import space

_BITS = 2**64 - 1
_WAY = text_key("way")
_hear, _note, _decide, _way_taken, _remember = (
    vars(f)["py_func"]
    for f in (kernels.hear, kernels.note, kernels.decide, kernels.way_taken, kernels.remember)
)


def plain_totals(simulator: Simulator, crowd: Crowd, rules: Ints) -> Floats:
    """Rounds, visits and points, for each rule and person."""
    task = simulator.task
    world = (task.good.tolist(), task.hotels.picks.tolist(), simulator.messages(crowd).tolist())
    minds = [{(k, 0): value for k, value in enumerate(mind)} for mind in crowd.minds.tolist()]
    people = list(zip(minds, crowd.pool_keys.tolist(), crowd.person_keys.tolist(), strict=True))
    experts = [(space().rules[rule].actions, int(task.targets[rule])) for rule in rules]
    limits = task.games, task.rounds
    return np.array([[_career(*who, *e, *world, *limits) for who in people] for e in experts])


def _career(
    mind: Any,
    pool: int,
    person: int,
    actions: tuple[int, ...],
    target: int,
    is_good: list[bool],
    picks: list[list[int]],
    messages: list[list[float]],
    games: int,
    rounds: int,
) -> tuple[int, int, int]:
    pool, person = _mix(_mix(pool)), _mix(_mix(person))
    memory, step, visits, all_points = kernels.FRESH, 0, 0, 0
    record = kernels.NO_RECORD
    for episode in range(games):
        memory = kernels.FRESH[: kernels.GAME_MEMORY] + memory[kernels.GAME_MEMORY :]  # type: ignore[assignment]
        game, visited = _mix(pool ^ _mix(episode)), set[int]()
        points, expert_points, went, was_good = 0, 0, False, True
        for played in range(rounds):
            head, attempt = _mix(_mix(_mix(game ^ _mix(played)))), 0
            while (hotel := _mix(head ^ _mix(attempt)) % len(is_good)) in visited:
                attempt += 1
            visited.add(hotel)
            good = is_good[hotel]
            code = good + 2 * was_good + 4 * went + 8 * (points > expert_points)
            message = messages[picks[hotel][actions[code]]]
            heard = _hear(record, message)
            ways = _decide(mind, 0, (*heard, rounds - played + points - target, points), memory)
            key = _mix(person ^ _mix(step))
            went = key / 2**64 >= 1 - (ways[0] + ways[1])
            way = _way_taken(ways, went, _mix(_mix(_mix(key)) ^ _mix(_WAY)) / 2**64)
            left = way == kernels.QUITS
            memory = _remember(memory, *heard, went, -1 if left else good, way in kernels.CLICKS)
            record = _note(record, message, heard[1], -1 if left else good)
            points, expert_points = points + (went == good and not left), expert_points + went
            was_good, step = good, step + 1
            if left or points >= target:
                break
        visits, all_points = visits + expert_points, all_points + points
        if points >= target:
            break
    return step, visits, all_points


def _mix(key: int) -> int:
    key = (key + 0x9E3779B97F4A7C15) & _BITS
    key = ((key ^ (key >> 30)) * 0xBF58476D1CE4E5B9) & _BITS
    key = ((key ^ (key >> 27)) * 0x94D049BB133111EB) & _BITS
    return key ^ (key >> 31)
