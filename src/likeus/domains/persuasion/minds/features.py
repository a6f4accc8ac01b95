"""What a learned proxy is told of a moment: the review's cues, and a forecast from habits.

A person quits, clicks without reading, or reads. The chance of each, and of going after it, is a
running rate of their own at moments like this one, which starts from a round guess.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from likeus.core.arrays import Bools, Floats, Ints, numbers_in
from likeus.core.compiled import kernel
from likeus.core.history import History
from likeus.core.situations import Situations
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.model import STATE, Seen, states_of
from likeus.domains.persuasion.minds.reading import CUES, read_cues

_QUITS_BY_STANDING = np.array([0.01, 0.25, 0.25, 0.02])
_SHARPNESS = 1.3
"""The log odds of going for each unit of tone, before anything is known of the person."""
_LAPSE = 0.02


def features_of(situations: Situations) -> pl.DataFrame:
    past = situations.past
    seen = Seen.of(past.history)
    start, stop = seen.before[past.start], seen.before[past.stop]
    latest = np.where(stop > start, stop, 0)
    states = states_of(situations)
    habits = past.history.derived("persuasion habits", lambda: _Habits.of(past.history))
    now = _Moments(states, *habits.lately[latest].T)

    def rate(name: str, guess: Floats | float, strength: float) -> Floats:
        """A running rate at moments of this kind, with the guess worth `strength` rows."""
        total, count = habits.sums[name][latest, now.kinds[name]].T
        return np.asarray((total + strength * guess) / (count + strength))

    quits = rate("quits by points", rate("quits", _QUITS_BY_STANDING[now.standing], 1), 2)
    hurries = rate("hurries", np.where(now.clicking, 0.8, 0.1), 1.5)
    repeats = rate("repeats by side", rate("repeats by run", rate("repeats", 0.7, 1), 2), 2)
    clicks = np.where(now.went > 0, repeats, 1 - repeats).clip(0.01, 0.99)
    leaning, slope = rate("leaning", 0, 4), rate("slope", 0, 5)
    leaning_here = rate("leaning here", 0, 3) * (now["practice"] > 0)
    appeal = (_SHARPNESS + slope) * now["tone"] + (leaning + leaning_here) / 2
    reads = _LAPSE + (1 - 2 * _LAPSE) * expit(appeal)
    goes = (1 - quits) * (hurries * clicks + (1 - hurries) * reads)
    return pl.DataFrame(
        dict(zip(CUES, read_cues(situations.rows).T, strict=True))
        | dict(zip(STATE, states.T, strict=True))
        | {
            "standing": now.standing.astype(np.float64),
            "pace": now.pace,
            "quits": quits,
            "hurries": hurries,
            "clicks": logit(clicks),
            "reads": logit(reads),
            "clicks_if_hurried": hurries * logit(clicks),
            "reads_if_not": (1 - hurries) * logit(reads),
            "goes": logit(goes.clip(0.001)),
            "leaning": leaning,
            "leaning_here": leaning_here,
            "slope": slope,
        }
    )


class _Moments:
    """States, each with the person's last answer in any game, and the kinds of moment it is."""

    def __init__(self, states: Floats, went: Floats, repeated: Floats, pace: Floats) -> None:
        self.states, self.went, self.pace = states, went, pace
        spare, erred = self["spare"], self["erred"] > 0
        self.standing: Ints = np.select(
            [(spare == 0) & erred, (spare == -1) & erred, spare < 0], [1, 2, 3], 0
        )
        """0 in a sound game, 1 just after the last slip allowed, 2 just after losing, 3 later."""
        self.clicking: Bools = (self["hurried"] > 0.5) & (self["last"] != 0)
        run, alike = self.clicking + 2 * (repeated > 0), np.zeros(len(states), dtype=np.int64)
        self.kinds: dict[str, Ints] = {
            "quits": self.standing,
            "quits by points": self.standing + 4 * self["points"].clip(0, 3).astype(np.int64),
            "hurries": self.standing + 4 * self.clicking,
            "repeats": alike,
            "repeats by run": run,
            "repeats by side": run + 4 * (went > 0),
            "leaning": alike,
            "leaning here": alike,
            "slope": alike,
        }

    def __getitem__(self, name: str) -> Floats:
        return self.states[:, STATE.index(name)]


@dataclass(frozen=True, eq=False)
class _Habits:
    """What is known after each row of a history, below a blank row."""

    lately: Floats
    """Whether the person went, whether that repeated their last answer, and their log seconds."""
    sums: dict[str, Floats]
    """For each kind of moment, a rate's fading numerator and denominator."""

    @classmethod
    def of(cls, history: History) -> "_Habits":
        seen = Seen.of(history)
        states, taken = seen.arrays
        first = np.diff(seen.who, prepend=-1) != 0
        went, left = taken[:, : kernels.QUITS].max(axis=1), taken[:, kernels.QUITS]
        repeated = (went == np.roll(went, 1)) & ~first
        pace = np.log(numbers_in(seen.rows, "outcome_seconds").clip(0.1, 30))
        blank = np.array([0, 0, np.nan])
        lately = np.vstack([blank, np.column_stack([went, repeated, pace])])
        then = _Moments(states, *np.where(first[:, None], blank, lately[:-1]).T)
        clicked, read, tone = seen.hurried, 1 - left - seen.hurried, then["tone"]
        expected = expit(_SHARPNESS * tone)
        # These make one Newton step of a logistic regression on the rows that were read.
        gap, curve = read * (went - expected), read * expected * (1 - expected)
        quits, repeats = (left, np.ones(len(left))), (repeated * clicked, clicked)
        rates = {
            "quits": (quits, 4, 0.15),
            "quits by points": (quits, 16, 0.15),
            "hurries": ((clicked, 1 - left), 8, 0.1),
            "repeats": (repeats, 1, 0.05),
            "repeats by run": (repeats, 4, 0.05),
            "repeats by side": (repeats, 8, 0.05),
            "leaning": ((gap, curve), 1, 0.01),
            "leaning here": ((gap, curve), 1, 0.05),
            "slope": ((gap * tone, curve * tone**2), 1, 0.02),
        }
        afresh = {"leaning here": then["practice"] == 0}
        sums = {}
        for name, (pair, kinds, fading) in rates.items():
            sums[name], restarts = np.zeros((len(lately), kinds, 2)), afresh.get(name, first)
            _fading_sums(np.column_stack(pair), then.kinds[name], restarts, fading, sums[name])
        return cls(lately, sums)


@kernel
def _fading_sums(values: Floats, kind: Ints, afresh: Bools, fading: float, sums: Floats) -> None:
    """Running sums of two columns for each kind of row, below a blank row."""
    for i in range(len(values)):
        for k in range(sums.shape[1]):
            for part in range(2):
                total = 0.0 if afresh[i] else sums[i, k, part]
                if k == kind[i]:
                    total = (1 - fading) * total + values[i, part]
                sums[i + 1, k, part] = total
