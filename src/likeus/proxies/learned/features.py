"""The features of a situation: what is seen now, and what the person did and met before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.history import History
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.learned import learner, scans
from likeus.proxies.learned.forks import Forks, Turns, forks_of
from likeus.proxies.learned.hashing import label_keys, sketches
from likeus.proxies.learned.layout import Column, Facts, finite, offered_by_task
from likeus.proxies.learned.norms import Norms

Matrix = NDArray[np.float32]
MOST_SLOPES = 16
MOST_OUTCOME_NUMBERS = 10
MOST_REWARDS = 4
ANSWER_BINS = 4


class Viewpoint:
    """Rows, past or present, as the norms see them."""

    def __init__(self, facts: Facts, norms: Norms) -> None:
        self.facts, self.layout = facts, norms.layout
        self.expected = norms.expected(facts)
        self.loadings = norms.loadings[facts.question]
        self.seen = facts.matrix(self.layout.seen)[:, :MOST_SLOPES]

    @cached_property
    def regressors(self) -> list[list[Floats]]:
        """What a person may respond to in a way of their own: what is seen, and kinds of item."""
        ones = np.ones(len(self.seen))
        seen = self.seen * 0.4 / np.sqrt(max(self.seen.shape[1], 1))
        slopes = [np.column_stack([0.4 * ones, mean - 0.5, seen]) for mean in self.expected.T]
        factors = [np.column_stack([0.15 * ones, part]) for part in self.loadings.swapaxes(0, 1)]
        kinds = [slopes, factors] if self._asks_several else [slopes]
        return [[np.ascontiguousarray(channel) for channel in kind] for kind in kinds]

    @cached_property
    def spaces(self) -> list[Floats]:
        """Ways in which two moments can be alike: answers to them, what is seen, their words."""
        spaces = []
        if self._asks_several:
            flat = self.loadings[:, 0]
            spaces.append(1.5 * flat / (np.sqrt((flat**2).sum(axis=1, keepdims=True)) + 1e-6))
        if self.seen.shape[1]:
            spaces.append(2 * self.seen / np.sqrt(self.seen.shape[1]))
        if texts := [column.name for column in self.layout.seen if column.kind == "text"]:
            spaces.append(2 * np.mean([sketches(self.facts.rows, name) for name in texts], axis=0))
        return [np.ascontiguousarray(space) for space in spaces]

    @cached_property
    def moments(self) -> tuple[Keys, Keys, Floats]:
        """The scale, the visit, and cues that may draw a person to higher answers."""
        cues = [np.ones(len(self.seen)), 1.5 * (self.facts.round == 1), 4 * self.expected[:, 0] - 2]
        return self.facts.scale, self.facts.visit, 0.75 * np.column_stack(cues)

    @property
    def _asks_several(self) -> bool:
        return not self.facts.numbers.keys().isdisjoint(("task", "role", "item"))


class Record:
    """A history, read once."""

    def __init__(self, history: History, norms: Norms) -> None:
        layout, rows = norms.layout, history.rows
        self.history = history
        self.facts = Facts.of(rows, history.rulebook, layout)
        self.view = Viewpoint(self.facts, norms)
        codes = self.view.expected.copy()
        self.entry = np.zeros(len(history), dtype=np.int64)
        """Which of the distinct (options, answer) pairs each row has."""
        labels, positions = [np.zeros(1, dtype=np.uint64)], [np.full(1, np.nan)]
        said = np.zeros(len(history), dtype=np.uint64)
        count = 1
        for code, members in groups_of(np.where(history.answers >= 0, history.option_set, -1)):
            if code < 0:
                continue
            forks = forks_of(history.option_sets[code])
            places = forks.place[history.answers[members]]
            codes[members] = layout.codes(forks)[places]
            bins = np.round(forks.positions * ANSWER_BINS).astype(np.uint64)
            said[members] = (bins if forks.graded else forks.labels)[places]
            distinct, which = np.unique(places, return_inverse=True)
            self.entry[members] = count + which
            labels.append(forks.labels[distinct])
            positions.append(np.where(forks.options.numeric, forks.positions[distinct], np.nan))
            count += len(distinct)
        self._labels, self._positions = np.concatenate(labels), np.concatenate(positions)
        self.gaps = (codes - self.view.expected) / norms.noise
        numbers = [part for column in layout.after for part in column.numbers(rows)]
        numbers = numbers[:MOST_OUTCOME_NUMBERS]
        self.outcomes = np.array(numbers).reshape(len(numbers), len(history)).T
        ones = np.ones(len(history))
        self.brief = np.ascontiguousarray(np.column_stack([ones, self.gaps]))
        self.values = np.ascontiguousarray(np.hstack([self.brief, np.nan_to_num(self.outcomes)]))
        self.channels = np.ascontiguousarray(self.gaps.T)
        self.met = keyed(said * np.uint64(0), *(column.keys(rows) for column in layout.after))
        self.event = keyed(said, self.met)
        self.start = np.searchsorted(history.who, history.who)
        self.keys = self.keys_of(self.facts, self.start, np.arange(len(history)))
        self.streaks = [self._streak(key) for key in (self.entry, self.met)]

    def keys_of(self, facts: Facts, start: Ints, stop: Ints) -> dict[str, Keys]:
        """The ways in which an earlier moment can be like this one."""

        def before(keys: Keys, lag: int) -> Keys:
            row = np.where(stop - lag >= start, stop - lag, -1)
            same_visit = np.append(self.facts.visit, np.uint64(0))[row] == facts.visit
            return np.asarray(np.append(keys, np.uint64(0))[row] * same_visit)

        return {
            "anything": np.zeros(len(facts), dtype=np.uint64),
            "scale": facts.scale,
            "visit": keyed(facts.scale, facts.visit),
            "question": facts.question,
            "context": facts.context,
            "round": keyed(facts.scale, facts.round.astype(np.int64)),
            "event": keyed(facts.scale, before(self.event, 1)),
            "events": keyed(facts.scale, before(self.event, 1), before(self.met, 2)),
            "outcome": keyed(facts.scale, before(self.met, 1)),
        }

    def places(self, forks: Forks, elastic: bool) -> Ints:
        """Where each entry falls among other options; -1 if nowhere."""
        if elastic and forks.options.numeric:
            return _nearest(forks, self._positions)
        return _place_of_label(forks, self._labels)

    def _streak(self, keys: Ints | Keys) -> Floats:
        rows = np.arange(len(keys))
        changed = (self.start == rows) | (keys != np.roll(keys, 1))
        return np.asarray(rows + 1.0 - np.maximum.accumulate(np.where(changed, rows, 0)))


@dataclass(frozen=True)
class Recollection:
    """A way to look back: at which earlier rows, how fast they fade, and what to take from them."""

    key: str
    decay: float
    lags: int = 0
    outcomes: bool = False
    needs: str | None = None


RECOLLECTIONS = (
    Recollection("scale", 1.0, lags=1, outcomes=True),
    Recollection("scale", 0.7, outcomes=True),
    Recollection("scale", 0.93),
    Recollection("visit", 1.0, lags=3, outcomes=True),
    Recollection("question", 0.8, lags=2, outcomes=True, needs="item"),
    Recollection("context", 0.98, needs="context"),
    Recollection("round", 0.7, lags=1, outcomes=True, needs="round"),
    Recollection("event", 0.9, lags=1),
    Recollection("events", 0.95, needs="outcomes"),
    Recollection("outcome", 0.95, needs="outcomes"),
    Recollection("anything", 1.0, needs="task"),
)


class Features:
    """What is known of each situation, sorted by how it bears on a fork between options."""

    def __init__(
        self,
        situations: Situations,
        norms: Norms,
        guides: Sequence[Floats],
        simulated: bool = False,
    ) -> None:
        self.forks, self.layout = forks_of(situations.options), norms.layout
        self.facts = Facts.of(situations.rows, situations.rulebook, self.layout)
        self.view = Viewpoint(self.facts, norms)
        past = situations.past
        self.start, self.stop = past.start.astype(np.int64), past.stop.astype(np.int64)
        self.record = past.history.derived(norms, lambda: Record(past.history, norms))
        self.rates = norms.rates(self.facts, self.forks)
        self.guides = [guide[:, self.forks.order] for guide in guides]
        self.plain: list[Floats] = [part for parts in self.facts.numbers.values() for part in parts]
        self.plain.append(np.full(len(situations), float(simulated)))
        self.leanings: list[Floats] = []
        """Estimates of how the answer will differ from the norm, in the layout's codes."""
        self.tallies: list[Floats] = []
        self.anchors: list[Ints] = []
        """Places that an answer may copy or stay near."""
        if self.layout.offered:
            offered = offered_by_task(situations)
            absent = np.full(len(situations), np.nan)
            self.plain += [
                finite(offered, n) if n in offered else absent for n in self.layout.offered
            ]
        self._add_present()
        for recollection in RECOLLECTIONS:
            if recollection.needs in self._available:
                self._add_recollection(recollection)
        self._add_likeness()
        self.appeals = self._appeals()
        if self.layout.version > 1:
            self.appeals += self._own_weights()

    def at(self, turns: Turns) -> tuple[Matrix, Floats]:
        """The features of some forks, and the log odds of turning right by the norms alone.

        The guides come first.
        """
        base = turns.log_odds(self.rates)
        codes = self.layout.codes(self.forks)
        contrast = np.column_stack([turns.contrast(code) for code in codes.T])
        typical = np.einsum("rp,pc->rc", self.rates, codes)
        leanings = [self.view.expected - typical, *self.leanings]
        parts = [turns.log_odds(guide) - base for guide in self.guides]
        parts += [base, turns.contrast(self.forks.order.astype(np.float64))]
        parts += [(leaning[turns.row] * contrast).sum(axis=1) for leaning in leanings]
        for tally in self.tallies:
            left, right = turns.halves(tally)
            parts += [np.log((right + 0.5) / (left + 0.5)), np.log1p(left + right)]
        even = turns.log_odds(np.ones(len(self.forks.order)))
        parts += [turns.log_odds(appeal) - even for appeal in self.appeals]
        parts += [turns.side(places) for places in self.anchors]
        if self.layout.wide:
            positions = np.append(self.forks.positions, np.nan)
            parts += [turns.beyond(positions[places]) for places in self.anchors]
            parts += [turns.beyond(typical[:, 0]), turns.beyond(self.view.expected[:, 0])]
            width = (self.forks.high - self.forks.low)[turns.fork]
            parts += [self.forks.thresholds[turns.fork], np.log(width), *contrast.T]
            parts.append(turns.log_odds(self.forks.roundness))
        matrix = np.empty((len(parts) + len(self.plain), len(turns)), dtype=np.float32)
        for place, part in enumerate(parts):
            matrix[place] = part
        matrix[len(parts) :] = self._plain[:, turns.row]
        return matrix.T, base

    @cached_property
    def _plain(self) -> Matrix:
        return np.clip(self.plain, -1e6, 1e6).astype(np.float32)

    @cached_property
    def _available(self) -> set[str | None]:
        names: set[str | None] = {None, *self.facts.numbers}
        names |= {"task"} if "role" in names else set()
        names |= {"context"} if self.layout.context else set()
        return names | ({"outcomes"} if self.layout.after else set())

    @cached_property
    def _places(self) -> Ints:
        return self.record.places(self.forks, self.layout.elastic)

    @cached_property
    def _keys(self) -> dict[str, Keys]:
        return self.record.keys_of(self.facts, self.start, self.stop)

    def _add_present(self) -> None:
        facts, record = self.facts, self.record
        last = np.where(self.stop > self.start, self.stop - 1, -1)
        same_visit = np.append(record.facts.visit, np.uint64(0))[last] == facts.visit
        last_round = _at(record.facts.round, last)
        self.plain += [
            1 / np.maximum(facts.round, 1),
            same_visit.astype(np.float64),
            facts.round - np.where(same_visit, last_round, 0),
            np.where(same_visit, np.nan, last_round),
            facts.episode - _at(record.facts.episode, last),
            *(np.log(_at(streak, last)) for streak in record.streaks),
        ]
        for column in self.layout.seen:
            if column.log_offset:
                self.plain.append(
                    np.log(finite(facts.rows, column.name).clip(0) + column.log_offset)
                )
            if column.ends_rounds:
                left = finite(facts.rows, column.name) - facts.round
                self.plain.append(np.where(left >= 0, 1 / (1 + np.abs(left)), 0))
        self.anchors += [self._pointed(facts.rows, column) for column in self.layout.pointers]
        for column in self.layout.after:
            if column.points:
                places = np.full(len(facts), -1)
                places[same_visit] = self._pointed(record.history.rows[last[same_visit]], column)
                self.anchors.append(places)

    def _pointed(self, rows: pl.DataFrame, column: Column) -> Ints:
        """The place that a column's value names."""
        options = self.forks.options
        if column.kind == "number" and options.numeric:
            low, span = options.values.min(), float(np.ptp(options.values)) or 1.0
            return _nearest(self.forks, (finite(rows, column.name) - low) / span)
        return _place_of_label(self.forks, label_keys(rows, column.name))

    def _add_recollection(self, how: Recollection) -> None:
        record, count, channels = self.record, len(self.facts), self.layout.channels
        sums = np.zeros((count, record.values.shape[1] if how.outcomes else 1 + channels))
        tally = np.zeros((count, len(self.forks.order)))
        latest = np.full((count, scans.LAGS), -1, dtype=np.int64)
        values = record.values if how.outcomes else record.brief
        wanted, keys = self._keys[how.key], record.keys[how.key]
        scans.matching(
            self.start, self.stop, wanted, keys, how.decay, values, record.entry, self._places,
            sums, tally, latest,
        )  # fmt: skip
        self.tallies.append(tally)
        self.leanings.append(sums[:, 1 : 1 + channels] / (sums[:, :1] + 1))
        total = np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
        self.plain += list((sums[:, 1 + channels :] / total).T)
        for row in latest.T[: how.lags]:
            self.anchors.append(self._places[np.append(record.entry, 0)[row]])
            if how.outcomes:
                self.plain += list(_at(record.outcomes, row).T)
            if how.key == "question":
                self.leanings.append(_at(record.gaps, row))
                self.plain.append(self.facts.episode - _at(record.facts.episode, row))

    def _appeals(self) -> list[Floats]:
        """For each of the first outcomes, how each place would appeal if that were a reward."""
        record = self.record
        rewards = np.ascontiguousarray(record.outcomes[:, :MOST_REWARDS].clip(-3, 3))
        worth = np.zeros((rewards.shape[1], len(self.facts), len(self.forks.order)))
        if len(worth):
            scans.reinforced(
                self.start, self.stop, self._keys["visit"], record.keys["visit"], rewards,
                record.entry, self._places, worth,
            )  # fmt: skip
        return list(np.exp(2 * worth))

    def _own_weights(self) -> list[Floats]:
        """How each place appeals, given this person's weights on habit and reward."""
        record = self.record
        sides = (2 * self.forks.positions - 1) * self.forks.graded
        utilities = learner.utilities(
            self.start, self.stop, self.view.moments, record.view.moments, record.outcomes,
            self._places[record.entry], sides,
        )  # fmt: skip
        return list(np.exp((utilities - utilities.mean(axis=2, keepdims=True)).clip(-8, 8)))

    def _add_likeness(self) -> None:
        """The person's gaps from the norm at moments like this one."""
        record, count = self.record, len(self.facts)
        for here, there in zip(self.view.spaces, record.view.spaces, strict=True):
            sums = np.zeros((count, record.brief.shape[1]))
            scans.nearby(self.start, self.stop, here, there, record.brief, sums)
            self.leanings.append(sums[:, 1:] / (sums[:, :1] + 0.1))
            self.plain.append(np.log(sums[:, 0] + 0.01))
        order = np.lexsort((self.stop, self.start))
        for now, then in zip(self.view.regressors, record.view.regressors, strict=True):
            estimates = np.zeros((self.layout.channels, count, 2))
            for here, there, gaps, estimate in zip(
                now, then, record.channels, estimates, strict=True
            ):
                scans.regression(order, self.start, self.stop, here, there, gaps, estimate)
            self.leanings.append(estimates[:, :, 0].T)
            self.plain.append(estimates[0, :, 1])


def _at(values: Floats, rows: Ints) -> Floats:
    """Some rows of an array, with NaN for -1."""
    found = np.full((len(rows), *values.shape[1:]), np.nan)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def _nearest(forks: Forks, positions: Floats) -> Ints:
    between = (forks.positions[1:] + forks.positions[:-1]) / 2
    return np.where(np.isnan(positions), -1, np.searchsorted(between, positions))


def _place_of_label(forks: Forks, labels: Keys) -> Ints:
    order = np.argsort(forks.labels)
    places = order[np.minimum(np.searchsorted(forks.labels[order], labels), len(order) - 1)]
    return np.where(forks.labels[places] == labels, places, -1)
