"""People's choices at the information sets of their games, and how well candidates explain them."""

from collections.abc import Callable

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints, groups_of
from likeus.core.decisions import Decisions
from likeus.core.seeding import keyed
from likeus.core.traits import LEAST_SEPARATION
from likeus.domains.games.minds.lookahead import Lookahead
from likeus.domains.games.minds.placing import InfoSetIndex
from likeus.domains.games.minds.views import InfoSet

LAPSE = 0.02
"""The least chance of a random answer, so that one slip rules nothing out."""
ENOUGH_ANSWERS = 4
"""With fewer, a person's noise cannot be seen, and their answers are taken as careful ones."""

Model = Callable[[int], tuple[Floats, Floats]]
"""From a situation to each candidate's chance of each option, and its separation of each trait."""


class Choices:
    """Answered rows of games, person by person and in order of time."""

    def __init__(self, decisions: Decisions) -> None:
        order = decisions.order[decisions.answers[decisions.order] >= 0]
        self.rows, self.who = decisions.rows[order], decisions.who[order]
        self.answers, infosets = decisions.answers[order], InfoSetIndex(decisions.rulebook)
        self.placed = infosets.place(self.rows, decisions.option_set[order], decisions.option_sets)
        self.infosets = infosets.listed

    def at(self, suits: Callable[[Lookahead, InfoSet], bool], among: Bools | bool = True) -> Ints:
        """The rows whose information sets suit a model."""
        rows = np.flatnonzero(among & (self.placed.infoset >= 0))
        numbers, which = np.unique(self.placed.infoset[rows], return_inverse=True)
        return rows[np.array([suits(*self.infosets[n]) for n in numbers], dtype=np.bool_)[which]]

    def weigh(
        self, rows: Ints, situation: Ints, model: Model, careful: Bools
    ) -> tuple[Ints, Ints, Floats, Bools]:
        """Who, their patterns, and by pattern the log-likelihoods and which traits were shown."""
        who, person = np.unique(self.who[rows], return_inverse=True)
        answers, keys = self.answers[rows], np.zeros(len(who), dtype=np.uint64)
        np.add.at(keys, person, keyed(0, situation, answers))
        _, firsts, pattern = np.unique(keys, return_index=True, return_inverse=True)
        kept = np.flatnonzero(firsts[pattern[person]] == person)
        logs = apart = np.zeros((0, 0))
        for code, alike in groups_of(situation[kept]):
            chances, separations = model(code)
            if not len(logs):
                logs, apart = (np.zeros((len(firsts), len(x))) for x in (chances, separations))
            owners, owner = np.unique(pattern[person[kept[alike]]], return_inverse=True)
            given, answer = np.unique(answers[kept[alike]], return_inverse=True)
            counts = np.zeros((len(owners), len(given)))
            np.add.at(counts, (owner, answer), 1)
            logs[owners] += counts @ np.log(chances[:, given].T)
            apart[owners] += counts.sum(axis=1, keepdims=True) * separations
        # Kinds of noise come last among a candidate's settings, with the careful ones first.
        few = np.bincount(person)[firsts] < ENOUGH_ANSWERS
        by_noise = logs.reshape(len(logs), -1, len(careful))
        by_noise[few] = by_noise[few][:, :, np.arange(len(careful)) % careful.sum()]
        return who, pattern, logs, apart >= LEAST_SEPARATION


def best_options(utility: Floats) -> Floats:
    """The chances of someone who makes no mistakes. Options are on the last axis."""
    best = utility >= utility.max(axis=-1, keepdims=True) - 1e-9
    return np.asarray(best / best.sum(axis=-1, keepdims=True))


def on_scale(infoset: InfoSet) -> bool:
    return infoset.options.numeric and len(infoset.options) > 2


def near(best: Floats, infoset: InfoSet, misses: Floats) -> Floats:
    """Weights that fall with the distance from the best options, with a new axis for `misses`."""
    places = infoset.options.positions
    low = np.where(best > 0, places, np.inf).min(axis=-1, keepdims=True)
    high = np.where(best > 0, places, -np.inf).max(axis=-1, keepdims=True)
    gaps = np.abs(places - places.clip(low, high))
    return np.asarray(np.exp(-np.minimum(gaps[..., None, :] / misses[:, None], 40)))


def lapsing(weights: Floats, lapse: Floats | float = LAPSE) -> Floats:
    chances = weights / weights.sum(axis=-1, keepdims=True)
    return np.asarray((1 - lapse) * chances + lapse / weights.shape[-1])
