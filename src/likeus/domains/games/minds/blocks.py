"""Contexts as arrays of cues, ready for any set of minds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.registry import registry
from likeus.domains.games.minds.cues import (
    HISTORY_BIASES,
    HISTORY_UTILITIES,
    Singles,
    cases_at,
    centred,
    cues_at,
)
from likeus.domains.games.minds.experience import Contexts, Experience
from likeus.domains.games.minds.lookahead import Lookahead
from likeus.domains.games.minds.prospects import spaced
from likeus.domains.games.minds.recall import MomentSummary, Recall
from likeus.domains.games.minds.views import InfoSet, distances

BLUR = (0.04, 0.12)
"""Cases this much further from what was told, in standard deviations, count for e times less.
The second is for groups, whose doings no case matches exactly."""


@dataclass(frozen=True, eq=False)
class CueBlock:
    """Contexts with one number of options, in one move of one task."""

    move: str
    members: Ints
    """The contexts that it holds."""
    infoset: Ints
    utility: Singles
    initial_bias: Singles
    bias: Singles
    precision: Singles
    """These four are by information set, option and term, and the rest by context likewise."""
    history_utility: Singles
    hindsight: Singles | None
    history_bias: Singles | None
    evidence: Singles
    """The moves of others that are remembered. A round with many of them teaches more."""


def blocks(experience: Experience, contexts: Contexts, most_cells: int) -> Iterator[CueBlock]:
    """No block has many more than `most_cells` options in all."""
    kinds: dict[tuple[str, int], int] = {}
    infosets, infoset_of = np.unique(contexts.infoset, return_inverse=True)
    kind_of = [
        kinds.setdefault((move_of(look, infoset), len(infoset.options)), len(kinds))
        for look, infoset in (experience.infosets.listed[number] for number in infosets)
    ]
    listed = list(kinds)
    codes = 2 * np.array(kind_of, dtype=np.int64)[infoset_of] + (contexts.observations[:, 0] >= 0)
    for code, members in groups_of(codes):
        move, options = listed[code // 2]
        members = members[np.argsort(contexts.infoset[members], kind="stable")]
        size = max(most_cells // options, 1)
        for start in range(0, len(members), size):
            yield _block(experience, contexts, members[start : start + size], move)


def move_of(look: Lookahead, infoset: InfoSet) -> str:
    # A user's game is a new one, even under a built-in game's name.
    game, tasks = look.game, registry().tasks
    built_in = game.label in tasks and type(game) is tasks[game.label]
    return "/".join([game.label * built_in, infoset.point.role or "", infoset.point.stage.name])


def shifted_by(move: str) -> tuple[str, str]:
    """A move takes the shift of its game, and its own."""
    return move.partition("/")[0], move


def _block(experience: Experience, contexts: Contexts, members: Ints, move: str) -> CueBlock:
    contexts = contexts.take(members)
    experienced = contexts.observations[0, 0] >= 0
    every, history_utility, hindsights, history_bias = [], [], [], []
    for number, alike in groups_of(contexts.infoset):
        cues = cues_at(*experience.infosets.listed[number])
        recall, hindsight = _recall(experience, contexts.take(alike), cues.summary)
        every.append(cues)
        history_utility.append(centred([term.cue(recall) for term in HISTORY_UTILITIES], axis=1))
        if experienced:
            history_bias.append(centred([term.cue(recall) for term in HISTORY_BIASES], axis=1))
            hindsights.append(hindsight)
    infoset = np.unique(contexts.infoset, return_inverse=True)[1]
    sizes = np.array([max(cues.summary.others, 1) for cues in every], dtype=np.float32)
    return CueBlock(
        move,
        members,
        infoset,
        np.array([cues.utility for cues in every]),
        np.array([cues.initial_bias for cues in every]),
        np.array([cues.bias for cues in every]),
        np.array([cues.precision for cues in every]),
        np.concatenate(history_utility),
        np.concatenate(hindsights) if experienced else None,
        np.concatenate(history_bias) if experienced else None,
        (sizes[infoset] * (contexts.observations >= 0).sum(axis=1, dtype=np.float32))[
            :, None, None
        ],
    )


def _recall(
    experience: Experience, contexts: Contexts, summary: MomentSummary
) -> tuple[Recall, Singles]:
    """For contexts at one information set: what they recall, and each utility in hindsight."""
    known, count = contexts.observations >= 0, len(summary.options)
    answers, treatment = np.full(known.shape, -1), np.zeros(known.shape)
    earned, unlike = np.zeros((len(known), 1)), np.zeros((len(known), count))
    peers = np.full((len(known), 1), np.nan)
    hindsight = np.zeros((len(known), count, 1), dtype=np.float32)
    if known.any():
        observations, which = np.unique(contexts.observations[known], return_inverse=True)
        index = np.zeros(known.shape, dtype=np.int64)
        index[known] = which
        number = int(contexts.infoset[0])
        learn = partial(_lessons, experience, number)
        lessons = experience.kept(count, observations, learn, number)
        answer, treated, gains, place = lessons[:, :4].T
        answers = np.where(known, answer.astype(np.int64)[index], -1)
        treatment, earned, peers = treated[index] * known, gains[index[:, :1]], place[index[:, :1]]
        unlike = lessons[index[:, 0], 4 : 4 + count]
        each = lessons[:, 4 + count :].astype(np.float32).reshape(len(lessons), count, -1)
        # The last line is for the rounds that there are not.
        each, index = np.concatenate([each, 0 * each[:1]]), np.where(known, index, -1)
        total = latest = each[index[:, 0]]
        for back in np.flatnonzero(known.any(axis=0))[1:]:
            total = total + each[index[:, back]]
        usual = total / known.sum(axis=1, dtype=np.float32)[:, None, None]
        hindsight = np.concatenate([latest, usual], axis=2)
    recall = Recall(
        **vars(summary),
        horizon=contexts.horizon[:, None],
        partners=contexts.partners[:, None].astype(np.float64),
        skipped=contexts.skipped[:, None],
        known=known.astype(np.float64),
        answers=answers,
        treatment=treatment,
        earned=earned,
        unlike=unlike,
        peers=peers,
        forgone=hindsight[:, :, 0].astype(np.float64),
    )
    return recall, hindsight


def _lessons(experience: Experience, number: int, observations: Ints) -> Floats:
    """What observations teach at an information set. By observation: the answer if it was given
    there, the treatment, the gain, the peers' place, and by option its unlikeness and utilities.
    """
    point = experience.infosets.listed[number][1].point
    back = experience.kept(point, observations, partial(_looking_back, experience))
    shares, treated, gains = back[:, 2:].astype(np.float32), back[:, 0], back[:, 1]
    here = experience.observation_infosets[observations] == number
    look, infoset = experience.infosets.listed[number]
    if look.infosets.follows_signal(infoset):
        # What lay behind another signal says nothing of what lies behind this one.
        shares[~here] = 1 / shares.shape[1]
    answers = np.where(here, experience.observation_answers[observations], -1)
    cases = cases_at(look, infoset)
    # Options between those that were tried take after the nearest.
    tried = spaced(len(cases.unlike), len(infoset.options))
    each = np.einsum("lc,ocm->lom", shares, cases.utilities, optimize=True)[:, tried]
    unlike, peers = (shares @ cases.unlike.T)[:, tried], shares @ cases.peers
    return np.column_stack([answers, treated, gains, peers, unlike, each.reshape(len(each), -1)])


def _looking_back(experience: Experience, observations: Ints) -> Floats:
    """By observation: how good it was, what was earned, and each case's fit to what was told."""
    parts = []
    for number, alike in groups_of(experience.observation_infosets[observations]):
        look, infoset = experience.infosets.listed[number]
        cases = cases_at(look, infoset)
        step = (len(cases.unlike) - 1) / max(len(infoset.options) - 1, 1)
        chosen = np.round(experience.observation_answers[observations[alike]] * step).astype(
            np.int64
        )
        told = np.column_stack([experience.told(name, observations[alike]) for name in cases.told])
        possible = np.stack([values[chosen] for values in cases.told.values()], axis=2)
        gaps = distances(told, possible, cases.units)
        shares = np.exp((gaps.min(axis=1, keepdims=True) - gaps) / BLUR[look.form.players > 2])
        shares /= shares.sum(axis=1, keepdims=True)
        own = cases.prospects.own.reshape(cases.unlike.shape)
        got, could = (shares * own[chosen]).sum(axis=1), own[chosen]
        treated = 2 * (got - could.mean(axis=1)) / (np.ptp(could, axis=1) + 1e-9)
        parts.append((alike, shares, treated.clip(-1, 1), 2 * (got - own.mean())))
    order, shares, treated, gains = map(np.concatenate, zip(*parts, strict=True))
    return np.column_stack([treated, gains, shares])[np.argsort(order)]
