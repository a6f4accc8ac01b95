"""Feelings and memory, and the compiled walk of minds through people's moments."""

import inspect
import zlib

import numpy as np
from numba import njit
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import keyed, pick, uniform
from likeus.domains.games.minds import moments as m
from likeus.domains.games.minds import reasoning as r
from likeus.domains.games.minds import stages as s
from likeus.domains.games.minds.bookmarks import Bookmarks
from likeus.domains.games.minds.reasoning import Scratch, compiled

# A memory is one row: these numbers, then a weight for each response that has been seen.
# Row NOW is of the present partners. Row OPENERS is of how earlier partners began.
GRATEFUL, ANGRY, UNLEARNED, LAST_PLACE, RESPONSES, SEEN = range(6)
NOW, OPENERS, BLANK, IMAGINED = range(4)
IMAGINED_PASTS = 24
IMAGINED_PEOPLE = 960
_LATTICE = np.outer(np.arange(IMAGINED_PASTS) + 0.5, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])) % 1
NEGLIGIBLE = -18.0
# Numba's cache watches only this file. As a default argument, this puts the others in its key.
_SOURCES = zlib.crc32("".join(inspect.getsource(module) for module in (m, r, s)).encode())


@compiled
def _choose(
    stages: s.Stages, stage: int, horizon: float, mind: Floats, recall: int, scratch: Scratch
) -> None:
    """Fill `scratch.policy`, drawing on one row of memory."""
    memory = scratch.memory
    first, responses = stages.shape[stage, s.FIRST_OPTION], stages.shape[stage, s.RESPONSES]
    experienced = memory[recall, RESPONSES] == responses
    unlearned = memory[recall, UNLEARNED] if experienced else 1.0
    for k in range(stages.shape[stage, s.OPTIONS]):
        for f in range(s.N_FEATURES):
            scratch.features[f, k] = unlearned * scratch.expected[f, first + k]
    for j in range(responses if experienced else 0):
        if memory[recall, SEEN + j] > 0:
            r.add_response(stages, stage, j, memory[recall, SEEN + j], scratch.features)
    kindness = stages.mood[stage, s.KINDNESS_SEEN]
    grateful = memory[recall, GRATEFUL] + max(kindness, 0.0)
    angry = memory[recall, ANGRY] + max(-kindness, 0.0)
    r.respond(stages, stage, mind, grateful, angry, horizon, memory[recall, LAST_PLACE], scratch)


@compiled
def _copy(memory: Floats, source: int, target: int) -> None:
    for i in range(SEEN + int(memory[source, RESPONSES])):
        memory[target, i] = memory[source, i]


@compiled
def _copy_lasting(source: Floats, target: Floats) -> None:
    for row in (NOW, OPENERS):
        for i in range(SEEN + int(source[row, RESPONSES])):
            target[row, i] = source[row, i]


@compiled
def _leave(mark: int, memories: Floats, scores: Floats, memory: Floats, score: float) -> None:
    if mark >= 0:
        _copy_lasting(memory, memories[mark])
        scores[mark] = score


@compiled
def _resume(mark: int, memories: Floats, scores: Floats, memory: Floats) -> float:
    if mark < 0:
        return 0.0
    _copy_lasting(memories[mark], memory)
    score: float = scores[mark]
    return score


@compiled
def _remember(
    stages: s.Stages, stage: int, answer: int, response: int, rate: float, memory: Floats
) -> None:
    memory[LAST_PLACE] = stages.marks[stages.shape[stage, s.FIRST_OPTION] + answer, s.PLACE]
    if response < 0:
        return
    responses = stages.shape[stage, s.RESPONSES]
    known = memory[RESPONSES] == responses
    for j in range(responses):
        memory[SEEN + j] = (1 - rate) * memory[SEEN + j] if known else 0.0
    memory[SEEN + response] += rate
    memory[UNLEARNED] = (1 - rate) * (memory[UNLEARNED] if known else 1.0)
    memory[RESPONSES] = responses


@compiled
def _live(
    stages: s.Stages, stage: int, answer: int, response: int, mind: Floats, memory: Floats
) -> None:
    """Take in one round: feelings fade and are stirred, and beliefs move to what happened."""
    seen, learned = stages.mood[stage, s.KINDNESS_SEEN], 0.0
    if response >= 0:
        learned = stages.kindness[stages.shape[stage, s.FIRST_RESPONSE] + response]
    stays = mind[r.LINGERING]
    memory[GRATEFUL] = stays * (memory[GRATEFUL] + max(seen, 0.0)) + max(learned, 0.0)
    memory[ANGRY] = stays * (memory[ANGRY] + max(-seen, 0.0)) + max(-learned, 0.0)
    _remember(stages, stage, answer, response, mind[r.RECENCY], memory)


@compiled
def _take_in(stages: s.Stages, moment: Ints, mind: Floats, memory: Floats) -> None:
    stage, answer, response = moment[m.STAGE], moment[m.ANSWER], moment[m.RESPONSE]
    if moment[m.BEGINS] == m.NEW_GAME:
        _copy(memory, BLANK, OPENERS)
    if moment[m.BEGINS] != m.SAME_PARTNERS:
        _copy(memory, OPENERS, NOW)
        _remember(stages, stage, answer, response, mind[r.CARRY_OVER], memory[OPENERS])
    _live(stages, stage, answer, response, mind, memory[NOW])


@njit(fastmath=True, error_model="numpy", _nrt=False)
def _open_game(
    stages: s.Stages, moment: Ints, mind: Floats, scratch: Scratch, met: Ints, average: Floats
) -> None:
    """The first choice on record. Rounds that the table skips are imagined, several times over.

    `met` has the others' moves in each imagined past. One's own come from a fixed lattice of
    draws, so that this is a plain function.
    """
    stage, skipped = moment[m.STAGE], moment[m.SKIPPED]
    count = stages.shape[stage, s.OPTIONS]
    pasts = IMAGINED_PASTS if skipped else 1
    for past in range(pasts):
        _copy(scratch.memory, BLANK, IMAGINED)
        for step in range(skipped + 1):
            horizon = _horizon_before(stages, moment, skipped - step)
            _choose(stages, stage, horizon, mind, IMAGINED, scratch)
            if step == skipped:
                break
            draw, answer = _LATTICE[past, step], 0
            while answer < count - 1 and draw >= scratch.policy[answer]:
                draw -= scratch.policy[answer]
                answer += 1
            _live(stages, stage, answer, met[past, step], mind, scratch.memory[IMAGINED])
        for k in range(count):
            average[k] = (average[k] if past else 0.0) + scratch.policy[k] / pasts


@compiled
def _horizon_before(stages: s.Stages, moment: Ints, rounds: int) -> float:
    now: float = moment[m.HORIZON] * m.HORIZON_UNIT
    first: float = stages.mood[moment[m.STAGE], s.OPENING_HORIZON]
    return min(now + rounds, first) if rounds else now


@compiled
def _add_to_mixture(policy: Floats, score: float, slot: int, best: Floats, mixture: Floats) -> None:
    """Add one mind's prediction with the weight exp(score), rescaling so that none overflows."""
    if score > best[slot]:
        shrink = np.exp(best[slot] - score)
        for k in range(mixture.shape[1]):
            mixture[slot, k] *= shrink
        best[slot] = score
    if score - best[slot] > NEGLIGIBLE:
        weight = np.exp(score - best[slot])
        for k in range(mixture.shape[1]):
            mixture[slot, k] += weight * policy[k]


@njit(cache=True, fastmath=True, error_model="numpy", _nrt=False, nogil=True)
def _walk(
    stages: s.Stages,
    moments: Ints,
    bounds: Ints,
    bookmarks: Bookmarks,
    memories: Floats,
    minds: Floats,
    people_of_mind: Ints,
    log_weights: Floats,
    weigh: bool,
    log_likelihood: NDArray[np.float32],
    mixture: Floats,
    scratch: Scratch,
    notes: tuple[Ints, Ints, Floats, Ints, Floats, Floats],
    sources: int = _SOURCES,
) -> None:
    prepared_for, opened_by, openings, met, best, scores = notes
    for index in range(len(minds)):
        mind = minds[index]
        for person in range(people_of_mind[index, 0], people_of_mind[index, 1]):
            score = _resume(bookmarks.resumed[person], memories, scores, scratch.memory)
            for at in range(bookmarks.starts[person], bounds[person + 1]):
                moment = moments[at]
                stage, opening, slot = moment[m.STAGE], moment[m.OPENING], moment[m.SLOT]
                if weigh or slot >= 0:
                    if prepared_for[stage] != index:
                        r.prepare(stages, stage, mind, scratch)
                        prepared_for[stage] = index
                    policy = scratch.policy if opening < 0 else openings[opening]
                    if opening < 0:
                        recall = NOW if moment[m.BEGINS] == m.SAME_PARTNERS else OPENERS
                        horizon = moment[m.HORIZON] * m.HORIZON_UNIT
                        _choose(stages, stage, horizon, mind, recall, scratch)
                    elif opened_by[opening] != index:
                        _open_game(stages, moment, mind, scratch, met[opening], policy)
                        opened_by[opening] = index
                    if slot >= 0:
                        _add_to_mixture(policy, score + log_weights[index], slot, best, mixture)
                    if weigh and moment[m.ANSWER] >= 0:
                        score += np.log(policy[moment[m.ANSWER]])
                mark = bookmarks.left[at]
                if moment[m.ANSWER] >= 0 and (moment[m.REMEMBERED] or mark >= 0):
                    _take_in(stages, moment, mind, scratch.memory)
                _leave(mark, memories, scores, scratch.memory, score)
            if len(log_likelihood):
                log_likelihood[index, person] = score


def blank_memories(stages: s.Stages, bookmarks: int) -> Floats:
    return np.zeros((bookmarks, 2, SEEN + stages.shape[:, s.RESPONSES].max()))


def walk(
    stages: s.Stages,
    moments: Ints,
    bounds: Ints,
    minds: Floats,
    *,
    options: int = 0,
    weights: Floats | None = None,
    people_of_mind: Ints | None = None,
    bookmarks: Bookmarks | None = None,
    memories: Floats | None = None,
) -> tuple[NDArray[np.float32], Floats]:
    """Take minds through people's moments. Person p has `moments[bounds[p]:bounds[p + 1]]`.

    Without `options`, gives the log-likelihood (people x minds). With them, gives a prediction
    for each slot: all minds' by their posterior `weights`, or that of the one mind whose range of
    people, in `people_of_mind`, holds the person. `memories` keeps the `bookmarks` between walks.
    """
    people, widest = len(bounds) - 1, stages.shape[:, s.OPTIONS].max()
    scratch = Scratch(
        np.empty((s.N_FEATURES, len(stages.marks))),
        np.empty(len(stages.marks)),
        np.empty((s.N_FEATURES, widest)),
        np.empty(widest),
        np.empty(widest),
        np.empty((3, widest)),
        np.zeros((4, SEEN + widest)),
    )
    scratch.memory[BLANK, LAST_PLACE] = r.NO_PLACE
    log_likelihood = np.zeros((0 if options else len(minds), people), dtype=np.float32)
    mixture = np.zeros((moments[:, m.SLOT].max(initial=-1) + 1, options))
    openings = np.empty((moments[:, m.OPENING].max(initial=-1) + 1, widest))
    met = np.full((len(openings), IMAGINED_PASTS, m.MOST_SKIPPED), -1)
    late = moments[moments[:, m.SKIPPED] > 0]
    for moment in late[np.unique(late[:, m.OPENING], return_index=True)[1]]:
        if stages.shape[moment[m.STAGE], s.PEERS]:
            met[moment[m.OPENING], :, : moment[m.SKIPPED]] = _peers_moves(stages, moment, minds)
    unprepared = np.full(len(stages.shape), -1), np.full(len(openings), -1)
    if bookmarks is None:
        bookmarks = Bookmarks(bounds[:-1], np.full(people, -1), np.full(len(moments), -1))
    if memories is None:
        memories = blank_memories(stages, bookmarks.left.max(initial=-1) + 1)
    _walk(
        stages,
        moments,
        bounds,
        bookmarks,
        memories,
        np.ascontiguousarray(minds),
        np.tile([0, people], (len(minds), 1)) if people_of_mind is None else people_of_mind,
        np.zeros(len(minds)) if weights is None else np.log(weights + 1e-300),
        people_of_mind is None,
        log_likelihood,
        mixture,
        scratch,
        (*unprepared, openings, met, np.full(len(mixture), -1e30), np.zeros(len(memories))),
    )
    return log_likelihood.T, mixture / mixture.sum(axis=1, keepdims=True)


def _peers_moves(stages: s.Stages, moment: Ints, minds: Floats) -> Ints:
    """What others did in the rounds that a table skips, if these minds played them together.

    Gives a row of responses for each imagined past, from the meanest groups to the kindest.
    """
    options, responses, peers = stages.shape[moment[m.STAGE], [s.OPTIONS, s.RESPONSES, s.PEERS]]
    skipped, people = moment[m.SKIPPED], IMAGINED_PEOPLE // (peers + 1) * (peers + 1)
    chosen = minds[keyed("peers", np.arange(people)) % np.uint64(len(minds))]
    own_mind = np.column_stack([np.arange(people), np.arange(people) + 1])
    lives = np.tile(moment, (people, skipped, 1))
    lives[:, :, [m.ANSWER, m.OPENING]] = -1
    lives[:, :, m.SKIPPED], lives[:, 1:, m.BEGINS] = 0, m.SAME_PARTNERS
    first = round(stages.mood[moment[m.STAGE], s.OPENING_HORIZON] / m.HORIZON_UNIT)
    earlier = np.round(np.arange(skipped, 0, -1) / m.HORIZON_UNIT)
    lives[:, :, m.HORIZON] = np.minimum(moment[m.HORIZON] + earlier, first)
    for step in range(skipped):
        lives[:, :, m.SLOT] = -1
        lives[:, step, m.SLOT] = np.arange(people)
        so_far = lives[:, : step + 1].reshape(-1, m.WIDTH).copy()
        m.mark_shortcuts(so_far)
        bounds = np.arange(people + 1) * (step + 1)
        _, policies = walk(stages, so_far, bounds, chosen, options=options, people_of_mind=own_mind)
        answers = pick(policies, uniform(keyed("moves", np.arange(people), step)))
        groups = answers.reshape(-1, peers + 1)
        others = (groups.sum(axis=1, keepdims=True) - groups).ravel() / peers
        lives[:, step, m.ANSWER] = answers
        lives[:, step, m.RESPONSE] = np.round(others * (responses - 1) / max(options - 1, 1))
    met = lives[:, :, m.RESPONSE]
    evenly = ((np.arange(IMAGINED_PASTS) + 0.5) / IMAGINED_PASTS * people).astype(np.int64)
    return np.asarray(met[np.argsort(met.sum(axis=1), kind="stable")[evenly]])
