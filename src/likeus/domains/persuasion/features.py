"""What a learned proxy is told of a moment: the review's cues and the person's habits so far."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, numbers_in
from likeus.core.history import History
from likeus.core.situations import Situations
from likeus.domains.persuasion.minds import STATE, Seen, states_of
from likeus.domains.persuasion.reading import CUES, read_cues

HURRIED_SECONDS = 0.8
"""Too short a time in which to read a review."""
_STANDINGS = 4
_RECENT = 0.15


def features_of(situations: Situations) -> pl.DataFrame:
    past = situations.past
    seen = Seen.of(past.history)
    start, stop = seen.before[past.start], seen.before[past.stop]
    latest = np.where(stop > start, stop, 0)
    states = states_of(situations)
    found = dict(zip(CUES, read_cues(situations.rows).T, strict=True))
    found |= dict(zip(STATE, states.T, strict=True))
    habits = past.history.derived("persuasion habits", lambda: _habits(past.history))
    everyone = np.arange(len(situations))
    for name, running in habits.items():
        by_standing = running[latest]
        found[name] = by_standing[everyone, _standing(states) % running.shape[1]]
    found["standing"] = _standing(states).astype(np.float64)
    return pl.DataFrame(found)


def _standing(states: Floats) -> Ints:
    """0 in a sound game, 1 just after the last slip allowed, 2 just after losing, 3 later."""
    spare, erred = states[:, STATE.index("spare")], states[:, STATE.index("erred")] > 0
    return np.select([(spare == 0) & erred, (spare == -1) & erred, spare < 0], [1, 2, 3], 0)


def _habits(history: History) -> dict[str, Floats]:
    """Running figures after each row, below a blank row; one column, or one for each standing."""
    seen = Seen.of(history)
    states, went, left = seen.arrays
    tone, last = states[:, STATE.index("tone")], states[:, STATE.index("last")]
    seconds = numbers_in(seen.rows, "outcome_seconds")
    hurried = np.where(np.isnan(seconds), np.nan, seconds < HURRIED_SECONDS)
    chose = np.where(left > 0, np.nan, went)
    read = np.where(hurried == 1, np.nan, chose)
    clicked = np.where(hurried == 1, chose, np.nan)
    expected = 1 / (1 + np.exp(-tone))
    with_tone = (2 * chose - 1) * (2 * expected - 1)
    anywhere = {
        "last_pace": (np.log(np.maximum(seconds, 0.01)), 1.0),
        "recent_pace": (np.log(np.clip(seconds, 0.1, 30)), 0.4),
        "recent_going": (chose, 0.4),
        "recent_with_tone": (with_tone, _RECENT),
        "leaning": (read - expected, 0.02),
        "recent_leaning": (read - expected, _RECENT),
        "clicks_go": (clicked, 0.05),
        "clicks_repeat": (np.where(last != 0, clicked == (last > 0), np.nan) + 0 * clicked, 0.05),
    }
    by_standing = {
        "quits_here": (left, 0.25),
        "goes_here": (went, _RECENT),
        "hurries_here": (hurried, 0.25),
        "with_tone_here": (with_tone, 0.08),
    }
    here = np.where(_standing(states)[:, None] == np.arange(_STANDINGS), 0, np.nan)
    return {
        name: _fading_means(values[:, None] + mask, seen.who, rate)
        for figures, mask in ((anywhere, 0.0), (by_standing, here))
        for name, (values, rate) in figures.items()
    }


def _fading_means(values: Floats, who: Ints, rate: float) -> Floats:
    means = pl.all().fill_nan(None).ewm_mean(alpha=rate, ignore_nulls=True).forward_fill()
    frame = pl.DataFrame({str(k): column for k, column in enumerate(values.T)})
    running = frame.select(means.over(pl.lit(pl.Series(who)))).to_numpy()
    return np.vstack([np.full(values.shape[1], np.nan), running.reshape(values.shape)])
