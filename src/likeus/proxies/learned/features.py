"""The features of a situation: what is seen now, and what the person did and met before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.history import History
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.choice_tree import ChoiceTree, tree_of
from likeus.proxies.keys import finite, label_keys
from likeus.proxies.learned import kernels, person_weights
from likeus.proxies.learned.boosting import Matrix
from likeus.proxies.learned.layout import ColumnSpec, Facts, offered_by_task
from likeus.proxies.learned.nodes import RowNodes
from likeus.proxies.learned.target_encoding import TargetEncoding
from likeus.proxies.learned.texts import map_texts
from likeus.text.features import sketch

MAX_SLOPES = 16
MAX_OUTCOME_NUMBERS = 10
MAX_REWARDS = 4
ANSWER_BINS = 4


class EncodedRows:
    """Rows, past or present, with what people in general would answer to them."""

    def __init__(self, facts: Facts, encoding: TargetEncoding) -> None:
        self.facts, self.layout = facts, encoding.layout
        self.expected = encoding.expected(facts)
        self.loadings = encoding.loadings[facts.question]
        self.seen = facts.matrix(self.layout.seen)[:, :MAX_SLOPES]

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
            sketches = [map_texts(sketch, self.facts.rows, name) for name in texts]
            spaces.append(2 * np.mean(sketches, axis=0))
        return [np.ascontiguousarray(space) for space in spaces]

    @cached_property
    def moments(self) -> tuple[Keys, Keys, Floats]:
        """The scale, the visit, and cues that may draw a person to higher answers."""
        cues = [np.ones(len(self.seen)), 1.5 * (self.facts.round == 1), 4 * self.expected[:, 0] - 2]
        return self.facts.scale, self.facts.visit, 0.75 * np.column_stack(cues)

    @property
    def _asks_several(self) -> bool:
        return not self.facts.numbers.keys().isdisjoint(("task", "role", "item"))


class EncodedHistory:
    """A history, read once."""

    def __init__(self, history: History, encoding: TargetEncoding) -> None:
        layout, rows = encoding.layout, history.rows
        self.history = history
        self.facts = Facts.of(rows, history.rulebook, layout)
        self.encoded = EncodedRows(self.facts, encoding)
        codes = self.encoded.expected.copy()
        self.entry = np.zeros(len(history), dtype=np.int64)
        """Which of the distinct (options, answer) pairs each row has."""
        labels, positions = [np.zeros(1, dtype=np.uint64)], [np.full(1, np.nan)]
        answer = np.zeros(len(history), dtype=np.uint64)
        count = 1
        for code, members in groups_of(np.where(history.answers >= 0, history.option_set, -1)):
            if code < 0:
                continue
            tree = tree_of(history.option_sets[code])
            places = tree.place[history.answers[members]]
            codes[members] = layout.codes(tree)[places]
            bins = np.round(tree.positions * ANSWER_BINS).astype(np.uint64)
            answer[members] = (bins if tree.graded else tree.labels)[places]
            distinct, which = np.unique(places, return_inverse=True)
            self.entry[members] = count + which
            labels.append(tree.labels[distinct])
            positions.append(np.where(tree.options.numeric, tree.positions[distinct], np.nan))
            count += len(distinct)
        self._labels, self._positions = np.concatenate(labels), np.concatenate(positions)
        self.residuals = (codes - self.encoded.expected) / encoding.noise
        numbers = [part for column in layout.after for part in column.numbers(rows)]
        numbers = numbers[:MAX_OUTCOME_NUMBERS]
        self.outcomes = np.array(numbers).reshape(len(numbers), len(history)).T
        ones = np.ones(len(history))
        self.brief = np.ascontiguousarray(np.column_stack([ones, self.residuals]))
        self.values = np.ascontiguousarray(np.hstack([self.brief, np.nan_to_num(self.outcomes)]))
        self.channels = np.ascontiguousarray(self.residuals.T)
        self.outcome = keyed(answer * np.uint64(0), *(column.keys(rows) for column in layout.after))
        self.event = keyed(answer, self.outcome)
        self.start = np.searchsorted(history.who, history.who)
        self.keys = self.keys_of(self.facts, self.start, np.arange(len(history)))
        self.streaks = [self._streak(key) for key in (self.entry, self.outcome)]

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
            "events": keyed(facts.scale, before(self.event, 1), before(self.outcome, 2)),
            "outcome": keyed(facts.scale, before(self.outcome, 1)),
        }

    def places(self, tree: ChoiceTree, elastic: bool) -> Ints:
        """Where each entry falls among other options; -1 if nowhere."""
        if elastic and tree.options.numeric:
            return _nearest(tree, self._positions)
        return _place_of_label(tree, self._labels)

    def _streak(self, keys: Ints | Keys) -> Floats:
        rows = np.arange(len(keys))
        changed = (self.start == rows) | (keys != np.roll(keys, 1))
        return np.asarray(rows + 1.0 - np.maximum.accumulate(np.where(changed, rows, 0)))


@dataclass(frozen=True)
class Window:
    """A way to look back: at which earlier rows, how fast they fade, and what to take from them."""

    key: str
    decay: float
    lags: int = 0
    outcomes: bool = False
    needs: str | None = None


WINDOWS = (
    Window("scale", 1.0, lags=1, outcomes=True),
    Window("scale", 0.7, outcomes=True),
    Window("scale", 0.93),
    Window("visit", 1.0, lags=3, outcomes=True),
    Window("question", 0.8, lags=2, outcomes=True, needs="item"),
    Window("context", 0.98, needs="context"),
    Window("round", 0.7, lags=1, outcomes=True, needs="round"),
    Window("event", 0.9, lags=1),
    Window("events", 0.95, needs="outcomes"),
    Window("outcome", 0.95, needs="outcomes"),
    Window("anything", 1.0, needs="task"),
)


class FeatureSet:
    """What is known of each situation, sorted by how it bears on a node of its options' tree."""

    def __init__(
        self,
        situations: Situations,
        encoding: TargetEncoding,
        stacked: Sequence[Floats],
        simulated: bool = False,
    ) -> None:
        self.tree, self.layout = tree_of(situations.options), encoding.layout
        self.facts = Facts.of(situations.rows, situations.rulebook, self.layout)
        self.encoded = EncodedRows(self.facts, encoding)
        past, history = situations.past, situations.past.history
        self.start, self.stop = past.start.astype(np.int64), past.stop.astype(np.int64)
        self.past = history.derived(encoding, lambda: EncodedHistory(history, encoding))
        self.rates = encoding.rates(self.facts, self.tree)
        self.stacked = [part[:, self.tree.order] for part in stacked]
        self.plain: list[Floats] = [part for parts in self.facts.numbers.values() for part in parts]
        self.plain.append(np.full(len(situations), float(simulated)))
        self.deviations: list[Floats] = []
        """Estimates of how the answer will differ from the usual one, in the layout's codes."""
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
        for window in WINDOWS:
            if window.needs in self._available:
                self._add_window(window)
        self._add_similarity()
        self.attractions = self._attractions()
        if self.layout.version > 1:
            self.attractions += self._own_weights()

    def at(self, nodes: RowNodes) -> tuple[Matrix, Floats]:
        """The features of some nodes, and the log odds of the right branch by the encoding alone.

        The stacked predictions come first.
        """
        base = nodes.log_odds(self.rates)
        codes = self.layout.codes(self.tree)
        contrast = np.column_stack([nodes.contrast(code) for code in codes.T])
        typical = np.einsum("rp,pc->rc", self.rates, codes)
        deviations = [self.encoded.expected - typical, *self.deviations]
        parts = [nodes.log_odds(part) - base for part in self.stacked]
        parts += [base, nodes.contrast(self.tree.order.astype(np.float64))]
        parts += [(deviation[nodes.row] * contrast).sum(axis=1) for deviation in deviations]
        for tally in self.tallies:
            left, right = nodes.halves(tally)
            parts += [np.log((right + 0.5) / (left + 0.5)), np.log1p(left + right)]
        even = nodes.log_odds(np.ones(len(self.tree.order)))
        parts += [nodes.log_odds(attraction) - even for attraction in self.attractions]
        parts += [nodes.side(places) for places in self.anchors]
        if self.layout.wide:
            positions = np.append(self.tree.positions, np.nan)
            parts += [nodes.beyond(positions[places]) for places in self.anchors]
            parts += [nodes.beyond(typical[:, 0]), nodes.beyond(self.encoded.expected[:, 0])]
            parts += [nodes.threshold, np.log(nodes.high - nodes.low), *contrast.T]
            parts.append(nodes.roundness())
        matrix = np.empty((len(parts) + len(self.plain), len(nodes)), dtype=np.float32)
        for place, part in enumerate(parts):
            matrix[place] = part
        matrix[len(parts) :] = self._plain[:, nodes.row]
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
        return self.past.places(self.tree, self.layout.elastic)

    @cached_property
    def _keys(self) -> dict[str, Keys]:
        return self.past.keys_of(self.facts, self.start, self.stop)

    def _add_present(self) -> None:
        facts, past = self.facts, self.past
        last = np.where(self.stop > self.start, self.stop - 1, -1)
        same_visit = np.append(past.facts.visit, np.uint64(0))[last] == facts.visit
        last_round = _at(past.facts.round, last)
        self.plain += [
            1 / np.maximum(facts.round, 1),
            same_visit.astype(np.float64),
            facts.round - np.where(same_visit, last_round, 0),
            np.where(same_visit, np.nan, last_round),
            facts.episode - _at(past.facts.episode, last),
            *(np.log(_at(streak, last)) for streak in past.streaks),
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
                places[same_visit] = self._pointed(past.history.rows[last[same_visit]], column)
                self.anchors.append(places)

    def _pointed(self, rows: pl.DataFrame, column: ColumnSpec) -> Ints:
        """The place that a column's value names."""
        options = self.tree.options
        if column.kind == "number" and options.numeric:
            low, span = options.values.min(), float(np.ptp(options.values)) or 1.0
            return _nearest(self.tree, (finite(rows, column.name) - low) / span)
        return _place_of_label(self.tree, label_keys(rows, column.name))

    def _add_window(self, window: Window) -> None:
        past, count, channels = self.past, len(self.facts), self.layout.channels
        sums = np.zeros((count, past.values.shape[1] if window.outcomes else 1 + channels))
        tally = np.zeros((count, len(self.tree.order)))
        latest = np.full((count, kernels.LAGS), -1, dtype=np.int64)
        values = past.values if window.outcomes else past.brief
        wanted, keys = self._keys[window.key], past.keys[window.key]
        kernels.matching(
            self.start, self.stop, wanted, keys, window.decay, values, past.entry, self._places,
            sums, tally, latest,
        )  # fmt: skip
        self.tallies.append(tally)
        self.deviations.append(sums[:, 1 : 1 + channels] / (sums[:, :1] + 1))
        total = np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
        self.plain += list((sums[:, 1 + channels :] / total).T)
        for row in latest.T[: window.lags]:
            self.anchors.append(self._places[np.append(past.entry, 0)[row]])
            if window.outcomes:
                self.plain += list(_at(past.outcomes, row).T)
            if window.key == "question":
                self.deviations.append(_at(past.residuals, row))
                self.plain.append(self.facts.episode - _at(past.facts.episode, row))

    def _attractions(self) -> list[Floats]:
        """For each of the first outcomes, each place's attraction if that were a reward."""
        past = self.past
        rewards = np.ascontiguousarray(past.outcomes[:, :MAX_REWARDS].clip(-3, 3))
        attraction = np.zeros((rewards.shape[1], len(self.facts), len(self.tree.order)))
        if len(attraction):
            kernels.reinforced(
                self.start, self.stop, self._keys["visit"], past.keys["visit"], rewards,
                past.entry, self._places, attraction,
            )  # fmt: skip
        return list(np.exp(2 * attraction))

    def _own_weights(self) -> list[Floats]:
        """Each place's attraction, given this person's weights on habit and reward."""
        past = self.past
        sides = (2 * self.tree.positions - 1) * self.tree.graded
        utilities = person_weights.utilities(
            self.start, self.stop, self.encoded.moments, past.encoded.moments, past.outcomes,
            self._places[past.entry], sides,
        )  # fmt: skip
        return list(np.exp((utilities - utilities.mean(axis=2, keepdims=True)).clip(-8, 8)))

    def _add_similarity(self) -> None:
        """The person's residuals at moments like this one."""
        past, count = self.past, len(self.facts)
        for here, there in zip(self.encoded.spaces, past.encoded.spaces, strict=True):
            sums = np.zeros((count, past.brief.shape[1]))
            kernels.nearby(self.start, self.stop, here, there, past.brief, sums)
            self.deviations.append(sums[:, 1:] / (sums[:, :1] + 0.1))
            self.plain.append(np.log(sums[:, 0] + 0.01))
        order = np.lexsort((self.stop, self.start))
        for now, then in zip(self.encoded.regressors, past.encoded.regressors, strict=True):
            estimates = np.zeros((self.layout.channels, count, 2))
            for here, there, residuals, estimate in zip(
                now, then, past.channels, estimates, strict=True
            ):
                kernels.regression(order, self.start, self.stop, here, there, residuals, estimate)
            self.deviations.append(estimates[:, :, 0].T)
            self.plain.append(estimates[0, :, 1])


def _at(values: Floats, rows: Ints) -> Floats:
    """Some rows of an array, with NaN for -1."""
    found = np.full((len(rows), *values.shape[1:]), np.nan)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def _nearest(tree: ChoiceTree, positions: Floats) -> Ints:
    between = (tree.positions[1:] + tree.positions[:-1]) / 2
    return np.where(np.isnan(positions), -1, np.searchsorted(between, positions))


def _place_of_label(tree: ChoiceTree, labels: Keys) -> Ints:
    order = np.argsort(tree.labels)
    places = order[np.minimum(np.searchsorted(tree.labels[order], labels), len(order) - 1)]
    return np.where(tree.labels[places] == labels, places, -1)
