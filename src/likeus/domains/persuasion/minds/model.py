"""Minds that read a review, learn the expert, click through lost games and quit.

The paper's heuristics are corners of this family: all `guessing` is its random player, all
`wariness` its trusting one, and neither its text-driven one. `practice` is its improvement, but
leads to careful reading and not to an oracle, since a mind sees only what a person saw.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, numbers_in
from likeus.core.history import History
from likeus.core.minds import LogLikelihood, MindModel, Parameter
from likeus.core.seeding import keyed, uniform
from likeus.core.situations import Situations
from likeus.domains.persuasion.data.decisions import HURRIED_SECONDS
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.reading import read_cues, tone_of

TASK = "persuasion"
STATE = (
    "tone",
    "spare",
    "points",
    "last",
    "erred",
    "truthful",
    "practice",
    "usual",
    "lesson",
    "credit",
    "hurried",
)
_USUAL_CLICKING = 0.6
"""In a lost game, where the table has no times."""


class Readers(MindModel):
    name = "persuasion"
    shipped = Path(__file__).with_name("population.likeus")
    quick = True
    parameters = (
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

    def likelihood(self, history: History, people: Ints) -> LogLikelihood:
        seen = Seen.of(history)
        start, stop = (np.searchsorted(seen.who, people, side) for side in ("left", "right"))

        def of_minds(minds: Floats) -> NDArray[np.float32]:
            scores = kernels.log_likelihoods(by_parameter(minds), *seen.arrays, start, stop)
            return np.asarray(scores, dtype=np.float32)

        return of_minds

    def predict(self, situations: Situations, minds: Floats, weights: Floats) -> Floats:
        past = situations.past
        seen = Seen.of(past.history)
        start, stop = seen.before[past.start], seen.before[past.stop]
        goes = kernels.twins(
            by_parameter(minds),
            np.asarray(weights, dtype=np.float64) / weights.sum(),
            seen.arrays,
            states_of(situations),
            start,
            stop,
            np.lexsort((stop, start)),
        )
        return _by_option(situations, goes)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        return _by_option(situations, _chances(situations, minds, mind_of_row)[:, :2].sum(axis=1))

    def notes(
        self, situations: Situations, minds: Floats, mind_of_row: Ints, chosen: Ints
    ) -> pl.DataFrame:
        """Who left the game, and who clicked without reading."""
        assert situations.keys is not None
        ways = _chances(situations, minds, mind_of_row)
        went = np.array(chosen == situations.options.index("go"), dtype=np.int64)
        return notes_of(kernels.ways_taken(ways, went, uniform(keyed(situations.keys, "way"))))


READERS = Readers()


def notes_of(ways: Ints) -> pl.DataFrame:
    notes = {
        "outcome_quit": ways == kernels.QUITS,
        "outcome_hurried": np.isin(ways, kernels.CLICKS),
    }
    return pl.DataFrame(notes).cast(pl.Int64)


def by_parameter(minds: Floats) -> Floats:
    return np.array(minds.T, dtype=np.float64, order="C")


def states_of(situations: Situations) -> Floats:
    """Each situation's moment and memory, as the kernels take them."""
    past = situations.past
    seen = Seen.of(past.history)
    start, stop = seen.before[past.start], seen.before[past.stop]
    latest = np.where(stop > start, stop, 0)
    continues = _continues(situations.rows, seen.places[latest]) * (latest > 0)
    return _states(situations.rows, seen.after[latest], continues)


@dataclass(frozen=True, eq=False)
class Seen:
    """A history's rows of this task. `places` and `after` begin with a blank row."""

    rows: pl.DataFrame
    who: Ints
    before: Ints
    """How many of them come before each place in the whole history."""
    places: pl.DataFrame
    after: Floats
    arrays: tuple[Floats, Floats]
    """Each row's state, and which of `kernels.WAYS` it may have taken."""
    hurried: Floats
    """Whether each row was a click without reading. If unknown, a guess between 0 and 1."""

    @classmethod
    def of(cls, history: History) -> "Seen":
        return history.derived("persuasion rows", lambda: cls._read(history))

    @classmethod
    def _read(cls, history: History) -> "Seen":
        ours = (history.rows["task"] == TASK).to_numpy()
        rows, who = history.rows.filter(ours), history.who[ours]
        places = rows.select("condition", "episode")
        places = pl.concat([places.clear(1), places])
        continues = _continues(rows, places.head(-1)) * (np.diff(who, prepend=-1) == 0)
        went = (rows["choice"] == "go").to_numpy().astype(np.float64)
        left = np.where(numbers_in(rows, "outcome_quit", 0) > 0, 1 - went, 0.0)
        good = np.array(numbers_in(rows, "outcome_good", -1))
        seconds = numbers_in(rows, "outcome_seconds")
        timed = np.where(np.isnan(seconds), np.nan, seconds < HURRIED_SECONDS)
        noted = numbers_in(rows, "outcome_hurried")
        hurried = np.where(np.isnan(noted), timed, noted > 0)
        fast, slow, stayed = hurried != 0, hurried != 1, 1 - went - left
        taken = np.column_stack([went * fast, went * slow, left, stayed * fast, stayed * slow])
        guess = _USUAL_CLICKING * (numbers_in(rows, "seen_spare", 1) < 0)
        hurried = np.where(np.isnan(hurried), guess, hurried) * (1 - left)
        tone = tone_of(read_cues(rows))
        after = kernels.memories_after(tone, went, good, hurried, continues)
        after = np.vstack([kernels.FRESH, after])
        states = _states(rows, after[:-1], continues, tone)
        before = np.append(0, np.cumsum(ours))
        return cls(rows, who, before, places, after, (states, taken), hurried)


def _continues(rows: pl.DataFrame, earlier: pl.DataFrame) -> Ints:
    expert, game = (rows[c].eq_missing(earlier[c]).to_numpy() for c in ("condition", "episode"))
    return np.asarray(expert * (1 + game), dtype=np.int64)


def _states(
    rows: pl.DataFrame, after: Floats, continues: Ints, tone: Floats | None = None
) -> Floats:
    lasts = np.where(np.arange(len(kernels.FRESH)) < kernels.GAME_MEMORY, 2, 1)
    memory = np.where(continues[:, None] >= lasts, after, kernels.FRESH)
    tone = tone_of(read_cues(rows)) if tone is None else tone
    spare, points = numbers_in(rows, "seen_spare", 1), numbers_in(rows, "seen_points", 0)
    return np.ascontiguousarray(np.column_stack([tone, spare, points, memory]))


def _chances(situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
    mind_of_row = np.array(mind_of_row, dtype=np.int64)
    return np.asarray(kernels.chances(by_parameter(minds), mind_of_row, states_of(situations)))


def _by_option(situations: Situations, goes: Floats) -> Floats:
    both = np.column_stack([1 - goes, goes])
    return both if situations.options.labels[0] == "stay" else both[:, ::-1]
