"""Minds that read a review, learn the expert, click through lost games and quit.

The paper's heuristics are corners of this family: all `guessing` is its random player, all
`wariness` its trusting one, and neither its text-driven one. `practice` is its improvement, but
leads to careful reading and not to an oracle, since a mind sees only what a person saw.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints, Keys, numbers_in
from likeus.core.coded import Codebook
from likeus.core.history import History
from likeus.core.live import is_coded
from likeus.core.minds import Chances, MindModel, Steps
from likeus.core.seeding import keyed, uniform
from likeus.core.situations import Situations
from likeus.domains.persuasion.data.decisions import HURRIED_SECONDS
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.live import PAST, TASK, USUAL_CLICKING, LiveReaders
from likeus.domains.persuasion.minds.reading import messages_in, reviews_in, unlike, whole_text
from likeus.files import archive
from likeus.text.known import KnownTexts

STATE = (
    "tone",
    "hint",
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
_HURRIED = np.isin(np.arange(len(kernels.WAYS)), kernels.CLICKS)
GOING = 1.0 * (np.arange(len(kernels.WAYS)) < kernels.QUITS)


@dataclass(frozen=True, eq=False)
class Readers(MindModel):
    name = "persuasion"
    shipped = Path(__file__).with_name("population.likeus")
    quick = True
    drift = 0.01
    parameters = kernels.PARAMETERS

    known: KnownTexts | None = None
    """The texts that it was fitted on."""

    def read(self, history: History, situations: Situations | None) -> Callable[[Floats], Steps]:
        asked = None
        if situations is not None:
            asked = states_of(situations, self.known), _go_in(situations)
        return lambda minds: _ReaderSteps(minds, Seen.of(history, self.known), asked)

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        states = states_of(situations, self.known)
        goes = ways_of(states, minds, mind_of_row) @ GOING
        return np.where(np.arange(2) == _go_in(situations), goes[:, None], 1 - goes[:, None])

    def notes(
        self, situations: Situations, minds: Floats, mind_of_row: Ints, chosen: Ints
    ) -> Codebook:
        """Who left the game, and who clicked without reading."""
        assert situations.keys is not None
        ways = ways_of(states_of(situations, self.known), minds, mind_of_row)
        return notes_of(way_taken(ways, chosen == _go_in(situations), situations.keys))

    def learn(self, rows: pl.DataFrame) -> "Readers":
        own = KnownTexts.learn(map(whole_text, reviews_in(rows)[0]))
        return self if own is None else Readers(own.joined(self.known))

    def unlike(self, rows: pl.DataFrame) -> Bools:
        if self.known is None:
            return np.zeros(rows.height, dtype=np.bool_)
        reviews, which = reviews_in(rows)
        return unlike(reviews, self.known)[which]

    def state(self) -> dict[str, Any]:
        return {} if self.known is None else {"texts": self.known.state()}

    def restore(self, state: dict[str, Any]) -> "Readers":
        return Readers(KnownTexts.restore(state["texts"])) if "texts" in state else self

    def upgrade(self, saved: dict[str, Any]) -> dict[str, Any]:
        """Version 0.1 kept no record of texts, so the study's reviews stand in for its own."""
        if "shared" in saved:
            return saved
        shipped = archive.unpack(self.shipped, self.shipped.name)["proxy"]["state"]
        return saved | {"shared": shipped["mixtures"][self.name]["shared"]}


READERS = Readers()


@dataclass(frozen=True, eq=False)
class _ReaderSteps(Steps):
    """What is remembered does not depend on the mind, so it is part of each moment's state."""

    minds: Floats
    seen: "Seen"
    asked: tuple[Floats, int] | None
    """The situations' states, and the place of "go" among their options."""

    @cached_property
    def _blocks(self) -> Floats:
        padded = np.pad(self.minds, ((0, -len(self.minds) % kernels.BLOCK), (0, 0)))
        blocks = padded.reshape(-1, kernels.BLOCK, padded.shape[1]).swapaxes(1, 2)
        return np.array(blocks, dtype=np.float64, order="C")

    def observe(self, rows: Ints) -> Iterator[Chances]:
        before = self.seen.before
        ours = np.flatnonzero(before[rows + 1] > before[rows])
        states, taken = (array[before[rows[ours]]] for array in self.seen.arrays)
        table = np.empty((len(ours), 1, len(self.minds)), dtype=np.float32)
        kernels.every_mind(self._blocks, states, taken, 0, table)
        yield Chances(ours, np.arange(len(ours)), table)

    def foresee(self, places: Ints) -> Iterator[Chances]:
        assert self.asked is not None
        states, go = self.asked
        table = np.empty((len(places), 2, len(self.minds)), dtype=np.float32)
        kernels.every_mind(self._blocks, states[places], np.tile(GOING, (len(table), 1)), go, table)
        np.subtract(1, table[:, go], out=table[:, 1 - go])
        yield Chances(np.arange(len(table)), np.arange(len(table)), table)


def notes_of(ways: Ints) -> Codebook:
    return Codebook({"outcome_quit": ways == kernels.QUITS, "outcome_hurried": _HURRIED[ways]})


def by_parameter(minds: Floats) -> Floats:
    return np.array(minds.T, dtype=np.float64, order="C")


def states_of(situations: Situations, known: KnownTexts | None = None) -> Floats:
    """Each situation's moment and memory, as the kernels take them."""
    if is_coded(situations):
        return states_from(*LiveReaders.moments(situations, known))
    past, rows = situations.past, situations.rows
    seen = Seen.of(past.history, known)
    start, stop = seen.before[past.start], seen.before[past.stop]
    latest = np.where(stop > start, stop, 0)
    continues = _continues(rows, seen.places[latest]) * (latest > 0)
    return states_from(seen.after[latest], continues, messages_in(rows, known), _standings(rows))


def states_from(pasts: Floats, continues: Ints, messages: Floats, standings: Floats) -> Floats:
    states = np.empty((len(messages), len(STATE)))
    kernels.states_before(pasts, continues, messages, standings, states)
    return states


def ways_of(states: Floats, minds: Floats, mind_of_row: Ints) -> Floats:
    """Each row's chances of `kernels.WAYS`."""
    ways = np.empty((len(states), len(kernels.WAYS)))
    kernels.one_mind(by_parameter(minds[mind_of_row]), np.arange(len(states)), states, ways)
    return ways


def way_taken(ways: Floats, went: Bools, keys: Keys) -> Ints:
    taken = np.empty(len(went), dtype=np.int64)
    kernels.ways_taken(ways, went.astype(np.int64), uniform(keyed(keys, "way")), taken)
    return taken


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
    def of(cls, history: History, known: KnownTexts | None = None) -> "Seen":
        return history.derived(("persuasion rows", known), lambda: cls._read(history, known))

    @classmethod
    def _read(cls, history: History, known: KnownTexts | None) -> "Seen":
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
        guess = USUAL_CLICKING * (numbers_in(rows, "seen_spare", 1) < 0)
        hurried = np.where(np.isnan(hurried), guess, hurried) * (1 - left)
        messages, after = messages_in(rows, known), np.zeros((rows.height + 1, PAST))
        events = np.column_stack([went, good, hurried])
        kernels.pasts_after(after[:-1], continues, messages, events, after[1:])
        states = states_from(after[:-1], continues, messages, _standings(rows))
        before = np.append(0, np.cumsum(ours))
        return cls(rows, who, before, places, after, (states, taken), hurried)


def _continues(rows: pl.DataFrame, earlier: pl.DataFrame) -> Ints:
    expert, game = (rows[c].eq_missing(earlier[c]).to_numpy() for c in ("condition", "episode"))
    return np.asarray(expert * (1 + game), dtype=np.int64)


def _standings(rows: pl.DataFrame) -> Floats:
    return np.column_stack([numbers_in(rows, "seen_spare", 1), numbers_in(rows, "seen_points", 0)])


def _go_in(situations: Situations) -> int:
    return int(situations.options.labels[0] == "stay")
