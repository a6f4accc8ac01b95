"""The games' minds, as the population sees them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from likeus.core.arrays import Floats, Ints, rows_at, spans
from likeus.core.history import History
from likeus.core.minds import Actor, LogLikelihood, MindModel
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.domains.games.minds import moments as m
from likeus.domains.games.minds.bookmarks import Bookmarks, shared_beginnings
from likeus.domains.games.minds.parameters import PARAMETERS
from likeus.domains.games.minds.walk import memory_size, walk


class GameMinds(MindModel):
    name = "games"
    parameters = PARAMETERS
    shipped = Path(__file__).with_name("population.likeus")

    def likelihood(self, history: History, people: Ints) -> LogLikelihood:
        past = _Played.of(history)
        starts = np.searchsorted(past.who, people)
        stops = np.searchsorted(past.who, people, side="right")
        moments, stages = past.moments[spans(starts, stops)], past.encoder.table.freeze()
        m.mark_shortcuts(moments)
        bounds = _bounds(stops - starts)
        shared = shared_beginnings(moments, bounds)
        return lambda minds: walk(stages, moments, bounds, minds, bookmarks=shared)[0]

    def predict(self, situations: Situations, minds: Floats, weights: Floats) -> Floats:
        past = _Played.of(situations.past.history)
        asked, starts, stops = past.ask(situations)
        distinct, slot_of_row = _distinct(past, asked, starts, stops)
        moments, bounds = _interleave(past, asked[distinct], starts[distinct], stops[distinct])
        stages, options = past.encoder.table.freeze(), len(situations.options)
        shared = shared_beginnings(moments, bounds)
        _, twins = walk(
            stages, moments, bounds, minds, options=options, weights=weights, bookmarks=shared
        )
        return twins[slot_of_row]

    def act(self, situations: Situations, minds: Floats, mind_of_row: Ints) -> Floats:
        apart = replace(situations, seats=np.arange(len(situations)))
        return _Cast(minds, len(situations)).act(apart, mind_of_row)

    def actor(self, minds: Floats, people: int) -> Actor:
        return _Cast(minds, people).act


class _Cast:
    """People in play. Each keeps their memories, and takes in only what is new since last asked."""

    def __init__(self, minds: Floats, people: int) -> None:
        self._minds = minds
        self._encoder: m.Encoder | None = None
        self._rows_read = np.zeros(people, dtype=np.int64)
        self._latest = np.full((people, m.WIDTH), -1, dtype=np.int64)
        self._memories = np.zeros((people, 2, 0))

    def act(self, situations: Situations, mind_of_row: Ints) -> Floats:
        assert situations.seats is not None
        order = np.argsort(mind_of_row, kind="stable")
        seats = situations.seats[order]
        resumed = np.where(self._latest[seats, m.STAGE] >= 0, seats, -1)
        moments, bounds = self._news(situations, order, seats)
        left = np.full(len(moments), -1)
        left[bounds[1:] - 1] = seats
        assert self._encoder is not None
        stages = self._encoder.table.freeze()
        if (more := memory_size(stages) - self._memories.shape[2]) > 0:
            self._memories = np.pad(self._memories, ((0, 0), (0, 0), (0, more)))
        edges = np.searchsorted(mind_of_row[order], np.arange(len(self._minds) + 1))
        return walk(
            stages,
            moments,
            bounds,
            self._minds,
            options=len(situations.options),
            people_of_mind=np.column_stack([edges[:-1], edges[1:]]),
            bookmarks=Bookmarks(bounds[:-1], resumed, left),
            memories=self._memories,
        )[1]

    def _news(self, situations: Situations, order: Ints, seats: Ints) -> tuple[Ints, Ints]:
        """Person by person, the moments since they were last asked and then the question."""
        past, history = situations.past.take(order), situations.past.history
        encoder = self._encoder = self._encoder or m.Encoder(history.rulebook)
        unread = past.start + self._rows_read[seats]
        new, owner = spans(unread, past.stop), np.repeat(np.arange(len(seats)), past.stop - unread)
        lived = encoder.encode(
            rows_at(history.rows, new), history.option_set[new], history.option_sets
        )
        lived[:, m.ANSWER] = history.answers[new]
        played = lived[:, m.STAGE] >= 0
        asked = encoder.encode(situations.rows, np.zeros_like(order), [situations.options])
        asked[:, m.SLOT] = np.arange(len(asked))
        counts = np.bincount(owner[played], minlength=len(seats))
        bounds = _bounds(counts + 1)
        firsts, questions = bounds[:-1], bounds[1:] - 1
        moments = np.empty((bounds[-1], m.WIDTH), dtype=np.int64)
        moments[spans(firsts, questions)], moments[questions] = lived[played], asked[order]
        previous = np.roll(moments, 1, axis=0)
        previous[firsts] = self._latest[seats]
        m.follow(moments, previous, previous[:, m.STAGE] >= 0)
        m.mark_shortcuts(moments)
        self._rows_read[seats], self._latest[seats] = past.lengths, previous[questions]
        return moments, bounds


@dataclass(frozen=True)
class _Played:
    """The rows of a history that are from games."""

    encoder: m.Encoder
    moments: Ints
    who: Ints
    before: Ints
    """For each place in the history, how many of these moments come before it."""

    @classmethod
    def of(cls, history: History) -> "_Played":
        def encode() -> _Played:
            encoder = m.Encoder(history.rulebook)
            moments = encoder.encode(history.rows, history.option_set, history.option_sets)
            moments[:, m.ANSWER] = history.answers
            played = moments[:, m.STAGE] >= 0
            moments, who = moments[played], history.who[played]
            m.follow(moments, np.roll(moments, 1, axis=0), np.diff(who, prepend=-1) == 0)
            return cls(encoder, moments, who, _bounds(played.astype(np.int64)))

        return history.derived(__name__, encode)

    def ask(self, situations: Situations) -> tuple[Ints, Ints, Ints]:
        """The situations as moments, and the range of earlier moments that each follows."""
        same_options = np.zeros(len(situations), dtype=np.int64)
        asked = self.encoder.encode(situations.rows, same_options, [situations.options])
        starts, stops = self.before[situations.past.start], self.before[situations.past.stop]
        m.follow(asked, self.moments[stops - 1] if len(self.moments) else asked, stops > starts)
        return asked, starts, stops


def _distinct(past: _Played, asked: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """One of each set of questions that are alike and follow like pasts, and each one's set."""
    step = np.arange(len(past.who)) - np.searchsorted(past.who, past.who)
    lived = keyed(step, *(past.moments[:, c] for c in m.LIVED))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(lived)])
    signature = keyed(running[stops] - running[starts], *(asked[:, c] for c in m.SITUATION))
    _, distinct, set_of_row = np.unique(signature, return_index=True, return_inverse=True)
    return distinct, set_of_row


def _interleave(past: _Played, asked: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Slip the questions into people's pasts, so that each past is walked once."""
    asked[:, m.SLOT] = np.arange(len(asked))
    reach = np.zeros(len(past.moments) + 1, dtype=np.int64)
    np.maximum.at(reach, starts, stops - starts)
    people = np.unique(starts)
    needed = spans(people, people + reach[people])
    moments = np.concatenate([asked, past.moments[needed]])
    owner = np.concatenate([starts, np.repeat(people, reach[people])])
    order = np.lexsort((np.concatenate([stops, needed]), owner))
    moments, owner = moments[order], owner[order]
    # A question about the very moment that comes next needs no moment of its own.
    twice = np.flatnonzero(
        (moments[:-1, m.SLOT] >= 0)
        & (moments[1:, m.SLOT] < 0)
        & (owner[:-1] == owner[1:])
        & (moments[:-1, m.SITUATION] == moments[1:, m.SITUATION]).all(axis=1)
    )
    moments[twice + 1, m.SLOT] = moments[twice, m.SLOT]
    moments, owner = np.delete(moments, twice, axis=0), np.delete(owner, twice)
    m.mark_shortcuts(moments)
    return moments, np.append(np.searchsorted(owner, people), len(owner))


def _bounds(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)])


GAME_MINDS = GameMinds()
