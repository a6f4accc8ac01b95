"""How a mind decides and remembers, and the compiled loops that are built on that.

They share a file because Numba's cache notices changes to one file only. `minds` is always
(parameters x minds), and the formulas avoid `exp`, so that loops over minds use vector units.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from likeus.core.arrays import Bools, Floats, Ints, Keys

Memory = tuple[float, float, float, float, float, float, float, float]
"""In this game: the last choice (1 go, -1 stay, 0 none), whether it was wrong, and the run of
truthful rounds. With this expert: rounds played, the usual tone, recent errors' direction, the
recent share of truthful rounds, and whether the last answer was a click without reading."""
Ways = tuple[float, float, float, float, float]
"""The chances of `WAYS`."""
Moment = tuple[float, float, float]
"""The review's tone, the mistakes to spare, and the points so far."""

WAYS = ("clicks go", "reads and goes", "quits", "clicks stay", "reads and stays")
QUITS, CLICKS = 2, (0, 3)
"""Places in `WAYS`. Those before `QUITS` are the ways of going."""
NEVER_MISLED = 100.0
FRESH: Memory = (0.0, 0.0, NEVER_MISLED, 0.0, 0.0, 0.0, 0.85, 0.0)
GAME_MEMORY = 3
"""How many entries of a memory start afresh with each game."""
FADING = 0.1
DRIFT = 0.01
"""A twin's chance, each round, that the person has become another mind of the population."""
TOTALS = ("rounds", "acceptance", "person_payoff", "tone_if_good", "tone_if_bad")
RECORD = ("met", "episode", "round", "points", "expert_points", "review", "good", "way")

F = TypeVar("F", bound=Callable[..., Any])


def _inlined(function: F) -> F:
    jit = njit(inline="always", fastmath=True, error_model="numpy")
    return cast(F, jit(function))


def _compiled(function: F) -> F:
    jit = njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
    return cast(F, jit(function))


@_inlined
def decide(minds: Floats, j: int, moment: Moment, memory: Memory) -> Ways:
    """What mind j may do. The parameters are those of `minds.py`."""
    tone, spare, points = moment
    last, erred, truthful, practice, usual, lesson, credit, hurried = memory
    lost = 1.0 if spare < 0 else 0.0
    setback = erred if spare == 0 else 0.0
    doubt = 1.0 - credit * credit * credit

    heeded = minds[0, j] * (1.0 - minds[16, j] * doubt)
    appeal = heeded * (tone - minds[2, j] * usual + minds[1, j]) + minds[3, j] * lesson
    # These two lines are close to the logistic curve.
    appeal *= 1.0 + appeal * appeal / 24.0
    reads = 0.5 + 0.5 * appeal / math.sqrt(4.0 + appeal * appeal)
    trusts = reads * (1.0 - minds[6, j] * (truthful < minds[7, j]))
    tries = trusts + minds[4, j] / (1.0 + minds[5, j] * practice) * (0.5 - trusts)

    habit = (2.0 * minds[11, j] - 1.0) * last
    clicks = minds[10, j] * (1.0 - abs(habit)) + max(habit, 0.0)
    restart = setback / (1.0 + minds[14, j] * points * points)
    strain = ((practice + 1.0) * doubt) ** 2
    patience = minds[17, j] * minds[17, j]
    gives_up = (lost * minds[8, j] + restart * minds[9, j]) * strain / (strain + patience)
    bored = minds[18, j] * strain / (strain + 64.0 * patience)
    keeps_on = hurried * minds[19, j] * (1.0 if last else minds[20, j])
    hurries = 1.0 - 0.995 * (1.0 - gives_up) * (1.0 - bored) * (1.0 - keeps_on)

    just_lost = erred if spare == -1 else 0.0
    quits = minds[12, j] * (just_lost + (lost - just_lost) * minds[15, j]) + minds[13, j] * restart
    quits = 0.002 + 0.996 * quits
    fast, slow = (1.0 - quits) * hurries, (1.0 - quits) * (1.0 - hurries)
    return fast * clicks, slow * tries, quits, fast * (1.0 - clicks), slow * (1.0 - tries)


@_inlined
def way_taken(ways: Ways, went: int, draw: float) -> int:
    """The place in `WAYS` that led to a choice, from a uniform draw."""
    if went:
        return int(draw * (ways[0] + ways[1]) >= ways[0])
    draw *= ways[2] + ways[3] + ways[4]
    return 2 + int(draw >= ways[2]) + int(draw >= ways[2] + ways[3])


@_inlined
def remember(memory: Memory, tone: float, went: float, good: float, hurried: float) -> Memory:
    """The memory after a round. `good` is -1 if the person never found out."""
    _, _, truthful, practice, usual, lesson, credit, _ = memory
    error = good - went if good >= 0 else 0.0
    if good >= 0:
        matched = 1.0 if (tone > 0) == (good > 0) else 0.0
        truthful, credit = matched * (truthful + 1.0), credit + FADING / 2 * (matched - credit)
    usual, lesson = usual + FADING * (tone - usual), lesson + FADING * (error - lesson)
    return 2.0 * went - 1.0, abs(error), truthful, practice + 1.0, usual, lesson, credit, hurried


@_inlined
def _next_game(memory: Memory) -> Memory:
    return FRESH[0], FRESH[1], FRESH[2], memory[3], memory[4], memory[5], memory[6], memory[7]


@_inlined
def _unpack(states: Floats, i: int) -> tuple[Moment, Memory]:
    """A state is a moment followed by a memory."""
    s = states[i]
    return (s[0], s[1], s[2]), (s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10])


@_inlined
def _weigh(weights: Floats, minds: Floats, states: Floats, taken: Floats, i: int) -> None:
    """Multiply each mind's weight by its chance of the ways that row i may have taken."""
    moment, memory = _unpack(states, i)
    a, b, c, d, e = taken[i, 0], taken[i, 1], taken[i, 2], taken[i, 3], taken[i, 4]
    for j in range(len(weights)):
        ways = decide(minds, j, moment, memory)
        weights[j] *= a * ways[0] + b * ways[1] + c * ways[2] + d * ways[3] + e * ways[4] + 1e-9


@_compiled
def memories_after(
    tone: Floats, went: Floats, good: Floats, hurried: Floats, continues: Ints
) -> Floats:
    """`continues` is 2 within a game, 1 for a new game with the same expert, and otherwise 0."""
    after = np.empty((len(tone), len(FRESH)))
    memory = FRESH
    for i in range(len(tone)):
        if continues[i] < 2:
            memory = _next_game(memory) if continues[i] else FRESH
        memory = remember(memory, tone[i], went[i], good[i], hurried[i])
        for k in range(len(FRESH)):
            after[i, k] = memory[k]
    return after


@_compiled
def fading_sums(values: Floats, kind: Ints, kinds: int, afresh: Bools, fading: float) -> Floats:
    """Running sums of two columns for each kind of row, below a blank row."""
    sums = np.zeros((len(values) + 1, kinds, 2))
    for i in range(len(values)):
        for k in range(kinds):
            for part in range(2):
                total = 0.0 if afresh[i] else sums[i, k, part]
                if k == kind[i]:
                    total = (1 - fading) * total + values[i, part]
                sums[i + 1, k, part] = total
    return sums


@_compiled
def chances(minds: Floats, mind_of_row: Ints, states: Floats) -> Floats:
    """Each row's `WAYS`."""
    result = np.empty((len(states), len(WAYS)))
    for i in range(len(states)):
        moment, memory = _unpack(states, i)
        ways = decide(minds, mind_of_row[i], moment, memory)
        for k in range(len(WAYS)):
            result[i, k] = ways[k]
    return result


@_compiled
def ways_taken(ways: Floats, went: Ints, draws: Floats) -> Ints:
    result = np.empty(len(ways), dtype=np.int64)
    for i, w in enumerate(ways):
        result[i] = way_taken((w[0], w[1], w[2], w[3], w[4]), went[i], draws[i])
    return result


@_compiled
def log_likelihoods(
    minds: Floats, states: Floats, taken: Floats, start: Ints, stop: Ints
) -> Floats:
    result = np.zeros((len(start), minds.shape[1]))
    product = np.empty(minds.shape[1])
    for person in range(len(start)):
        # One logarithm serves 32 rows, whose product cannot underflow.
        for first in range(start[person], stop[person], 32):
            product[:] = 1.0
            for i in range(first, min(first + 32, stop[person])):
                _weigh(product, minds, states, taken, i)
            for j in range(len(product)):
                result[person, j] += math.log(product[j])
    return result


@_compiled
def twins(
    minds: Floats,
    prior: Floats,
    past: tuple[Floats, Floats],
    now: Floats,
    start: Ints,
    stop: Ints,
    order: Ints,
) -> Floats:
    """The chance of going in each state of `now`, visited in `order` of start and then stop."""
    states, taken = past
    result, weights = np.empty(len(now)), prior.copy()
    began, read = -1, -1
    for k in order:
        if start[k] != began:
            began = read = start[k]
            weights[:] = prior
        for i in range(read, stop[k]):
            _weigh(weights, minds, states, taken, i)
            kept = (1.0 - DRIFT) / weights.sum()
            for j in range(len(weights)):
                weights[j] = kept * weights[j] + DRIFT * prior[j]
        read = stop[k]
        moment, memory = _unpack(now, k)
        total = 0.0
        for j in range(len(weights)):
            ways = decide(minds, j, moment, memory)
            total += weights[j] * (ways[0] + ways[1])
        result[k] = total
    return result


@_inlined
def _mix(key: Any) -> Any:
    key = key + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@_inlined
def _then(key: Any, part: Any) -> Any:
    """`keyed(*parts, part)`, from `keyed(*parts)`."""
    return _mix(key ^ _mix(np.uint64(part)))


@_inlined
def _uniform(key: Any) -> Any:
    return np.int64(key >> np.uint64(11)) * 2.0**-53


@_inlined
def _unvisited(now: Any, visits: Ints, game: int) -> Any:
    """A hotel that this game has not used. `visits` holds the last game that used each."""
    head, attempt = _mix(_mix(now)), 0
    while True:
        hotel = np.int64(_then(head, attempt) % np.uint64(len(visits)))
        if visits[hotel] != game:
            visits[hotel] = game
            return hotel
        attempt += 1


@_compiled
def play(
    people: tuple[Keys, Keys, Ints, Ints],
    minds: Floats,
    experts: tuple[Ints, Ints],
    hotels: tuple[Bools, Ints, Floats],
    limits: tuple[int, int],
    way_key: Any,
    record: Ints,
) -> Floats:
    """Whole careers, draw for draw as the engine plays them. Gives each person's `TOTALS`.

    `record` takes a row of `RECORD` for each round, unless it is empty.
    """
    pool_keys, person_keys, mind_of, rules = people
    actions, targets = experts
    is_good, picks, tones = hotels
    games, rounds = limits
    totals = np.zeros((len(pool_keys), len(TOTALS)))
    visits, all_games, written = np.full(len(is_good), -1), 0, 0
    for p in range(len(pool_keys)):
        pool, person = _mix(_mix(pool_keys[p])), _mix(_mix(person_keys[p]))
        episode = step = 0
        for met in range(rules.shape[1]):
            rule, memory = rules[p, met], FRESH
            for _ in range(games):
                game, memory = _then(pool, episode), _next_game(memory)
                points = expert_points = went = 0
                was_good = 1
                for played in range(rounds):
                    hotel = _unvisited(_then(game, played), visits, all_games)
                    good = int(is_good[hotel])
                    code = good + 2 * was_good + 4 * went + 8 * (points > expert_points)
                    review = picks[hotel, actions[rule, code]]
                    spare = rounds - played + points - targets[rule]
                    moment = (tones[review], float(spare), float(points))
                    ways = decide(minds, mind_of[p], moment, memory)
                    key = _then(person, step)
                    went = int(_uniform(key) >= 1.0 - (ways[0] + ways[1]))
                    way = way_taken(ways, went, _uniform(_then(_mix(_mix(key)), way_key)))
                    left, hurried = int(way == QUITS), 1.0 if way in CLICKS else 0.0
                    if len(record):
                        row = (met, episode, played, points, expert_points, review, good, way)
                        for k in range(len(RECORD)):
                            record[written + step, k] = row[k]
                    memory = remember(memory, tones[review], went, -1.0 if left else good, hurried)
                    points += int(went == good) & (1 - left)
                    expert_points += went
                    was_good, step = good, step + 1
                    totals[p, 4 - good] += tones[review] * (1 - left)
                    if left or points >= targets[rule]:
                        break
                episode, all_games = episode + 1, all_games + 1
                totals[p, 1] += expert_points
                totals[p, 2] += points
                if points >= targets[rule]:
                    break
        totals[p, 0] = step
        written += step
    return totals
