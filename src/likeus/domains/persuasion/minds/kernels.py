"""How a mind decides and remembers, and the compiled loops that are built on that.

They share a file because Numba's cache notices changes to one file only. `minds` is always
(parameters x minds), and the formulas avoid `exp`, so that loops over minds use vector units.
"""

import math
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.compiled import fast_inlined, inlined, kernel, key_and, mix, unit
from likeus.core.minds import Parameter

PARAMETERS = (
    Parameter("sharpness", 1, 0.5, "log", ("skims", "weighs the text")),
    Parameter("leaning", 0, 0.5, "identity", ("stays", "goes")),
    Parameter("adaptation", 0.3, 0.3, "identity", ("fixed standard", "adapts to the expert")),
    Parameter("lesson", 0, 1.5, "identity", ("ignores errors", "corrects errors")),
    Parameter("guessing", -3.5, 1, "logit", ("careful", "guesses")),
    Parameter("practice", -5, 1.5, "log", ("steady", "improves")),
    Parameter("wariness", -4, 1.2, "logit", ("forgiving", "wary once misled")),
    Parameter("memory", 0.5, 0.7, "log", ("forgets", "remembers")),
    Parameter("clicks_lost", -0.5, 1.5, "logit", ("keeps trying", "clicks through lost games")),
    Parameter("clicks_setback", -2, 1.5, "logit", ("plays on", "gives up after a slip")),
    Parameter("click_side", 0, 1, "logit", ("clicks stay", "clicks go")),
    Parameter("habit", 1.2, 1.5, "logit", ("alternates clicks", "repeats clicks")),
    Parameter("quits_lost", -1.5, 2, "logit", ("finishes games", "quits lost games")),
    Parameter("quits_setback", -1.5, 2, "logit", ("bears a slip", "restarts after a slip")),
    Parameter("sunk_cost", -1, 1, "log", ("drops points", "holds on to points")),
    Parameter("lingering", -1, 1, "logit", ("quits at once or never", "quits later")),
    Parameter("scepticism", 1, 1, "logit", ("takes reviews as given", "discounts a liar")),
    Parameter("patience", 2, 1, "log", ("tires at once", "tires slowly")),
    Parameter("boredom", -3, 1.5, "logit", ("keeps reading", "stops reading")),
    Parameter("momentum", 1, 1.2, "logit", ("soon reads again", "keeps clicking")),
    Parameter("spillover", -1.5, 1.5, "logit", ("starts games afresh", "clicks on into them")),
)
_NAMES = [parameter.name for parameter in PARAMETERS]
P: Any = namedtuple("P", _NAMES)(*range(len(_NAMES)))
"""Each parameter's row in `minds`."""

Memory = tuple[float, float, float, float, float, float, float, float]
"""In this game: the last choice (1 go, -1 stay, 0 none), whether it was wrong, and the run of
truthful rounds. With this expert: rounds played, the usual tone, recent errors' direction, the
recent share of truthful rounds, and whether the last answer was a click without reading."""
Ways = tuple[float, float, float, float, float]
"""The chances of `WAYS`."""
Message = tuple[float, float, float]
"""Its tone; which way it points (1 or -1, and twice that for outright advice); and its hash."""
Record = tuple[float, float, float, float, float, float]
"""The expert's track record: the hashes of its last messages at a good and at a bad hotel, which
way each pointed, the run of rounds in which the record was a true guide, and its recent misses."""
Moment = tuple[float, float, float, float]
"""The tone and the hint that `hear` gives, the mistakes to spare, and the points so far."""

WAYS = ("clicks go", "reads and goes", "quits", "clicks stay", "reads and stays")
QUITS, CLICKS = 2, (0, 3)
"""Places in `WAYS`. Those before `QUITS` are the ways of going."""
NEVER_MISLED = 100.0
FRESH: Memory = (0.0, 0.0, NEVER_MISLED, 0.0, 0.0, 0.0, 0.85, 0.0)
GAME_MEMORY = 3
"""How many entries of a memory start afresh with each game."""
FADING = 0.1
BLOCK = 128
_BLOCK_SHAPE = (len(PARAMETERS), BLOCK)
NO_RECORD: Record = (-1.0, -1.0, 0.0, 0.0, 0.0, 0.0)
SUREST = 0.97
"""The chance of following a message that has always proved right. No data stands behind it."""
TOTALS = ("rounds", "acceptance", "person_payoff", "tone_if_good", "tone_if_bad")
RECORD = ("met", "episode", "round", "points", "expert_points", "review", "good", "way")
# Unlike the shared compilers, it may make a view of an array.
_viewing: Callable[[Callable[..., None]], Callable[..., None]] = njit(
    cache=True, nogil=True, fastmath=True, error_model="numpy"
)


@inlined
def hear(record: Record, message: Message) -> tuple[float, float]:
    """A message's tone from this expert, and a hint: the chance of just going, or staying if < 0.

    Once both kinds of hotel have come up, the last message for each stands for that kind, whatever
    its words. So does outright advice that has kept proving true. Otherwise a message that came
    with a bad hotel persuades no more. Words that were false both ways mark a liar, who gives no
    hint.
    """
    tone, says, key = message
    if_good, if_bad, said_if_good, said_if_bad, run, misses = record
    if key == if_bad and if_good in (key, -1.0):
        return min(tone, 0.0), 0.0
    if said_if_good < 0 < said_if_bad:
        return tone, 0.0
    sure = SUREST / (1.0 + 4.0 * misses)
    if key in (if_good, if_bad) and min(if_good, if_bad) >= 0:
        return tone, sure if key == if_good else -sure
    return tone, sure * says / 2 * run / (run + 0.5) if abs(says) == 2 else 0.0


@inlined
def note(record: Record, message: Message, hint: float, good: float) -> Record:
    """The track record after a round. `good` is -1 if the person never found out."""
    if good < 0:
        return record
    _, says, key = message
    if_good, if_bad, said_if_good, said_if_bad, run, misses = record
    proved = (hint if hint else says if abs(says) == 2 else 0.0) * (2.0 * good - 1.0)
    run = run + 1.0 if proved > 0 else 0.0
    misses = (1.0 - FADING) * misses + (1.0 if proved < 0 else 0.0)
    if good:
        return key, if_bad, says, said_if_bad, run, misses
    return if_good, key, said_if_good, says, run, misses


@fast_inlined
def decide(minds: Floats, j: int, moment: Moment, memory: Memory) -> Ways:
    """One step of mind j."""
    tone, hint, spare, points = moment
    last, erred, truthful, practice, usual, lesson, credit, hurried = memory
    lost = 1.0 if spare < 0 else 0.0
    setback = erred if spare == 0 else 0.0
    doubt = 1.0 - credit * credit * credit

    heeded = minds[P.sharpness, j] * (1.0 - minds[P.scepticism, j] * doubt)
    appeal = heeded * (tone - minds[P.adaptation, j] * usual + minds[P.leaning, j])
    appeal += minds[P.lesson, j] * lesson
    # These two lines are close to the logistic curve.
    appeal *= 1.0 + appeal * appeal / 24.0
    reads = 0.5 + 0.5 * appeal / math.sqrt(4.0 + appeal * appeal)
    trusts = reads * (1.0 - minds[P.wariness, j] * (truthful < minds[P.memory, j]))
    guesses = minds[P.guessing, j] / (1.0 + minds[P.practice, j] * practice)
    tries = trusts + guesses * (0.5 - trusts)

    habit = (2.0 * minds[P.habit, j] - 1.0) * last
    clicks = minds[P.click_side, j] * (1.0 - abs(habit)) + max(habit, 0.0)
    clicks = clicks * (1.0 - abs(hint)) + max(hint, 0.0)
    tries = tries * (1.0 - abs(hint)) + max(hint, 0.0)
    restart = setback / (1.0 + minds[P.sunk_cost, j] * points * points)
    strain = ((practice + 1.0) * doubt) ** 2
    patience = minds[P.patience, j] * minds[P.patience, j]
    gives_up = lost * minds[P.clicks_lost, j] + restart * minds[P.clicks_setback, j]
    gives_up *= strain / (strain + patience)
    bored = minds[P.boredom, j] * strain / (strain + 64.0 * patience)
    keeps_on = hurried * minds[P.momentum, j] * (1.0 if last else minds[P.spillover, j])
    hurries = 1.0 - 0.995 * (1.0 - gives_up) * (1.0 - bored) * (1.0 - keeps_on)

    just_lost = erred if spare == -1 else 0.0
    quits = minds[P.quits_lost, j] * (just_lost + (lost - just_lost) * minds[P.lingering, j])
    quits = 0.002 + 0.996 * (quits + minds[P.quits_setback, j] * restart)
    fast, slow = (1.0 - quits) * hurries, (1.0 - quits) * (1.0 - hurries)
    return fast * clicks, slow * tries, quits, fast * (1.0 - clicks), slow * (1.0 - tries)


@inlined
def way_taken(ways: Ways, went: int, draw: float) -> int:
    """The place in `WAYS` that led to a choice, from a uniform draw."""
    if went:
        return int(draw * (ways[0] + ways[1]) >= ways[0])
    draw *= ways[2] + ways[3] + ways[4]
    return 2 + int(draw >= ways[2]) + int(draw >= ways[2] + ways[3])


@inlined
def remember(
    memory: Memory, tone: float, hint: float, went: float, good: float, hurried: float
) -> Memory:
    """The memory after a round. `good` is -1 if the person never found out."""
    _, _, truthful, practice, usual, lesson, credit, _ = memory
    error = good - went if good >= 0 else 0.0
    if good >= 0:
        matched = 1.0 if ((hint if hint else tone) > 0) == (good > 0) else 0.0
        truthful, credit = matched * (truthful + 1.0), credit + FADING / 2 * (matched - credit)
    usual, lesson = usual + FADING * (tone - usual), lesson + FADING * (error - lesson)
    return 2.0 * went - 1.0, abs(error), truthful, practice + 1.0, usual, lesson, credit, hurried


@inlined
def _next_game(memory: Memory) -> Memory:
    return FRESH[0], FRESH[1], FRESH[2], memory[3], memory[4], memory[5], memory[6], memory[7]


@inlined
def _unpack(states: Floats, i: int) -> tuple[Moment, Memory]:
    """A state is a moment followed by a memory."""
    s = states[i]
    return (s[0], s[1], s[2], s[3]), (s[4], s[5], s[6], s[7], s[8], s[9], s[10], s[11])


@inlined
def _message(m: Floats) -> Message:
    return m[0], m[1], m[2]


@inlined
def _carried(past: Floats, continues: int) -> tuple[Memory, Record]:
    """A past is a memory followed by a track record.

    `continues` is 2 within a game, 1 for a new game with the same expert, and otherwise 0.
    """
    if not continues:
        return FRESH, NO_RECORD
    memory = past[0], past[1], past[2], past[3], past[4], past[5], past[6], past[7]
    record = past[8], past[9], past[10], past[11], past[12], past[13]
    return memory if continues == 2 else _next_game(memory), record


@kernel
def states_before(
    pasts: Floats, continues: Ints, messages: Floats, standings: Floats, states: Floats
) -> None:
    """Each row's state. A standing is the mistakes to spare and the points."""
    for i in range(len(states)):
        memory, record = _carried(pasts[i], continues[i])
        tone, hint = hear(record, _message(messages[i]))
        for k, value in enumerate((tone, hint, standings[i, 0], standings[i, 1]) + memory):  # noqa: RUF005
            states[i, k] = value


@kernel
def pasts_after(
    pasts: Floats, continues: Ints, messages: Floats, events: Floats, after: Floats
) -> None:
    """Each row's past after it. An event is whether they went, found it good, and hurried.

    Rows go in order, so `after` may be `pasts` itself, or `pasts` one row further on.
    """
    for i in range(len(after)):
        memory, record = _carried(pasts[i], continues[i])
        message, good = _message(messages[i]), events[i, 1]
        tone, hint = hear(record, message)
        memory = remember(memory, tone, hint, events[i, 0], good, events[i, 2])
        for k, value in enumerate(memory + note(record, message, hint, good)):
            after[i, k] = value


@_viewing
def every_mind(
    blocks: Floats, states: Floats, events: Floats, option: int, table: NDArray[np.float32]
) -> None:
    """Fill in one option of the table with every mind's chance of each row's event.

    An event is a set of `WAYS`, as noughts and ones. The minds come in blocks of `BLOCK`, since the
    loop over them uses vector units only if the compiler knows how far apart the parameters lie.
    """
    for i in range(len(states)):
        moment, memory = _unpack(states, i)
        a, b, c, d, e = events[i, 0], events[i, 1], events[i, 2], events[i, 3], events[i, 4]
        for block in range(len(blocks)):
            minds = as_strided(blocks[block], _BLOCK_SHAPE, (8 * BLOCK, 8))
            row = table[i, option, block * BLOCK : (block + 1) * BLOCK]
            for j in range(len(row)):
                ways = decide(minds, j, moment, memory)
                row[j] = a * ways[0] + b * ways[1] + c * ways[2] + d * ways[3] + e * ways[4] + 1e-9


@kernel
def one_mind(minds: Floats, mind_of_row: Ints, states: Floats, chances: Floats) -> None:
    """Each row's chances of the `WAYS`."""
    for i in range(len(states)):
        moment, memory = _unpack(states, i)
        ways = decide(minds, mind_of_row[i], moment, memory)
        for k in range(len(WAYS)):
            chances[i, k] = ways[k]


@kernel
def ways_taken(ways: Floats, went: Ints, draws: Floats, taken: Ints) -> None:
    for i, w in enumerate(ways):
        taken[i] = way_taken((w[0], w[1], w[2], w[3], w[4]), went[i], draws[i])


@inlined
def _unvisited(now: Any, visits: Ints, game: int) -> Any:
    """A hotel that this game has not used. `visits` holds the last game that used each."""
    head, attempt = mix(mix(now)), 0
    while True:
        hotel = np.int64(key_and(head, attempt) % np.uint64(len(visits)))
        if visits[hotel] != game:
            visits[hotel] = game
            return hotel
        attempt += 1


@kernel
def play(
    people: tuple[Keys, Keys, Ints, Ints],
    minds: Floats,
    experts: tuple[Ints, Ints],
    hotels: tuple[Bools, Ints, Floats],
    limits: tuple[int, int],
    way_key: Any,
    visits: Ints,
    record: Ints,
    totals: Floats,
) -> None:
    """Whole careers, draw for draw as the engine plays them. Adds up each person's `TOTALS`.

    `visits` starts at -1 for each hotel. `record`, unless empty, takes each round's `RECORD`.
    """
    pool_keys, person_keys, mind_of, rules = people
    actions, targets = experts
    is_good, picks, messages = hotels
    games, rounds = limits
    all_games = written = 0
    for p in range(len(pool_keys)):
        pool, person = mix(mix(pool_keys[p])), mix(mix(person_keys[p]))
        episode = step = 0
        for met in range(rules.shape[1]):
            rule, memory, track = rules[p, met], FRESH, NO_RECORD
            for _ in range(games):
                game, memory = key_and(pool, episode), _next_game(memory)
                points = expert_points = went = 0
                was_good = 1
                for played in range(rounds):
                    hotel = _unvisited(key_and(game, played), visits, all_games)
                    good = int(is_good[hotel])
                    code = good + 2 * was_good + 4 * went + 8 * (points > expert_points)
                    review = picks[hotel, actions[rule, code]]
                    spare = rounds - played + points - targets[rule]
                    message = _message(messages[review])
                    tone, hint = hear(track, message)
                    moment = (tone, hint, float(spare), float(points))
                    ways = decide(minds, mind_of[p], moment, memory)
                    key = key_and(person, step)
                    went = int(unit(key) >= 1.0 - (ways[0] + ways[1]))
                    way = way_taken(ways, went, unit(key_and(mix(mix(key)), way_key)))
                    left, hurried = int(way == QUITS), 1.0 if way in CLICKS else 0.0
                    if len(record):
                        row = (met, episode, played, points, expert_points, review, good, way)
                        for k in range(len(RECORD)):
                            record[written + step, k] = row[k]
                    shown = -1.0 if left else float(good)
                    memory = remember(memory, tone, hint, went, shown, hurried)
                    track = note(track, message, hint, shown)
                    points += int(went == good) & (1 - left)
                    expert_points += went
                    was_good, step = good, step + 1
                    totals[p, 4 - good] += message[0] * (1 - left)
                    if left or points >= targets[rule]:
                        break
                episode, all_games = episode + 1, all_games + 1
                totals[p, 1] += expert_points
                totals[p, 2] += points
                if points >= targets[rule]:
                    break
        totals[p, 0] = step
        written += step
