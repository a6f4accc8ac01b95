"""The compiled walk of minds through people's moments."""

import inspect
import math
import zlib
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import keyed, pick, uniform
from likeus.domains.games.minds import experience as e
from likeus.domains.games.minds import lanes
from likeus.domains.games.minds import moments as m
from likeus.domains.games.minds import reasoning as r
from likeus.domains.games.minds import stages as s
from likeus.domains.games.minds.bookmarks import Bookmarks
from likeus.domains.games.minds.lanes import most, total
from likeus.domains.games.minds.reasoning import Scratch, compiled

IMAGINED_PEOPLE = 960
NEGLIGIBLE = -18.0
NEVER = -1e30
# Numba's cache watches only this file. As a default argument, this puts the others in its key.
_SOURCES = zlib.crc32("".join(map(inspect.getsource, (e, lanes, m, r, s))).encode())


class _Walkers(NamedTuple):
    """All that differs by mind: in lanes if every mind walks every person, and otherwise plain."""

    minds: Floats
    log_weights: Floats
    openings: Floats
    """The policy at each way of opening a game."""
    memories: Floats
    scores: Floats
    """The log-likelihood at each bookmark."""
    scratch: Scratch


@compiled
def _copy_lasting(source: Floats, target: Floats) -> None:
    for row in (e.NOW, e.OPENERS):
        for i in range(e.SEEN + int(most(source[row, e.RESPONSES]))):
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
def _add_to_mixture(policy: Floats, score: float, slot: int, best: Floats, mixture: Floats) -> None:
    """Add a prediction with the weight exp(score), rescaling so that none overflows."""
    top = most(score)
    if top > best[slot]:
        shrink = math.exp(best[slot] - top)
        for k in range(mixture.shape[1]):
            mixture[slot, k] *= shrink
        best[slot] = top
    if top - best[slot] > NEGLIGIBLE:
        weight = math.exp(score - best[slot])
        for k in range(mixture.shape[1]):
            mixture[slot, k] += total(weight * policy[k])


@njit(cache=True, fastmath=True, error_model="numpy", _nrt=False, nogil=True)
def _walk(
    stages: s.Stages,
    moments: Ints,
    bounds: Ints,
    bookmarks: Bookmarks,
    walkers: _Walkers,
    people_of_mind: Ints,
    weigh: bool,
    log_likelihood: NDArray[np.float32],
    mixture: Floats,
    notes: tuple[Ints, Ints, Ints, Floats],
    sources: int = _SOURCES,
) -> None:
    minds, log_weights, openings, memories, scores, scratch = lanes.opened(walkers)
    prepared_for, opened_by, met, best = notes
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
                        recall = e.NOW if moment[m.BEGINS] == m.SAME_PARTNERS else e.OPENERS
                        horizon = moment[m.HORIZON] * m.HORIZON_UNIT
                        e.choose(stages, stage, horizon, mind, recall, scratch)
                    elif opened_by[opening] != index:
                        e.open_game(stages, moment, mind, scratch, met[opening], policy)
                        opened_by[opening] = index
                    if slot >= 0:
                        _add_to_mixture(policy, score + log_weights[index], slot, best, mixture)
                    if weigh and moment[m.ANSWER] >= 0:
                        score += math.log(policy[moment[m.ANSWER]])
                mark = bookmarks.left[at]
                if moment[m.ANSWER] >= 0 and (moment[m.REMEMBERED] or mark >= 0):
                    e.take_in(stages, moment, mind, scratch.memory)
                _leave(mark, memories, scores, scratch.memory, score)
            for place in range(lanes.WIDTH if len(log_likelihood) else 0):
                log_likelihood[index * lanes.WIDTH + place, person] = lanes.lane(score, place)


def memory_size(stages: s.Stages) -> int:
    return e.SEEN + int(stages.shape[:, s.RESPONSES].max())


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
    people, in `people_of_mind`, holds the person. `memories` keeps such people's `bookmarks`
    between walks.
    """
    people, abreast = len(bounds) - 1, people_of_mind is None
    if bookmarks is None:
        bookmarks = Bookmarks(bounds[:-1], np.full(people, -1), np.full(len(moments), -1))
    slots, openings = moments[:, [m.SLOT, m.OPENING]].max(axis=0, initial=-1) + 1
    marks = bookmarks.left.max(initial=-1) + 1 if memories is None else len(memories)
    walkers = _walkers(stages, minds, weights, openings, marks, memories, abreast)
    met = np.full((openings, e.IMAGINED_PASTS, m.MOST_SKIPPED), -1)
    late = moments[moments[:, m.SKIPPED] > 0]
    for moment in late[np.unique(late[:, m.OPENING], return_index=True)[1]]:
        if stages.shape[moment[m.STAGE], s.PEERS]:
            met[moment[m.OPENING], :, : moment[m.SKIPPED]] = _peers_moves(stages, moment, minds)
    groups, mixture = len(walkers.minds), np.zeros((slots, options))
    log_likelihood = np.zeros((0 if options else groups * lanes.WIDTH, people), dtype=np.float32)
    _walk(
        stages,
        moments,
        bounds,
        bookmarks,
        walkers,
        np.tile([0, people], (groups, 1)) if people_of_mind is None else people_of_mind,
        abreast,
        log_likelihood,
        mixture,
        (np.full(len(stages.shape), -1), np.full(openings, -1), met, np.full(slots, NEVER)),
    )
    return log_likelihood[: len(minds)].T, mixture / mixture.sum(axis=1, keepdims=True)


def _walkers(
    stages: s.Stages,
    minds: Floats,
    weights: Floats | None,
    openings: int,
    marks: int,
    memories: Floats | None,
    abreast: bool,
) -> _Walkers:
    def blank(*shape: int) -> Floats:
        return lanes.blank(*shape) if abreast else np.zeros(shape)

    widest = stages.shape[:, s.OPTIONS].max()
    scratch = Scratch(
        blank(s.N_FEATURES, len(stages.marks)),
        blank(len(stages.marks)),
        blank(s.N_FEATURES, widest),
        blank(widest),
        blank(widest),
        blank(3, widest),
        blank(4, e.SEEN + widest),
    )
    lanes.numbers(scratch.memory)[e.BLANK, e.LAST_PLACE] = r.NO_PLACE
    log_weights = np.zeros(len(minds)) if weights is None else np.log(weights + 1e-300)
    return _Walkers(
        lanes.dealt(minds, minds[-1]) if abreast else np.ascontiguousarray(minds),
        lanes.dealt(log_weights, NEVER) if abreast else log_weights,
        blank(openings, widest),
        blank(marks, 2, memory_size(stages)) if memories is None else memories,
        blank(marks),
        scratch,
    )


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
    evenly = ((np.arange(e.IMAGINED_PASTS) + 0.5) / e.IMAGINED_PASTS * people).astype(np.int64)
    return np.asarray(met[np.argsort(met.sum(axis=1), kind="stable")[evenly]])
