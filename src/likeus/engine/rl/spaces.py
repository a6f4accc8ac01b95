"""Fixed spaces of actions and observations for a task whose rows and options may vary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from gymnasium import spaces
from numpy.typing import NDArray

from likeus.core import columns
from likeus.core.arrays import Ints
from likeus.core.coded import Codebook, Coded
from likeus.core.errors import InputError
from likeus.core.memo import Memo
from likeus.core.options import MAX_OPTIONS, Options, number_in
from likeus.core.seeding import keyed, uniform
from likeus.core.task import Task
from likeus.engine.play.match import Match
from likeus.engine.rl.seats import Hosting, Numbers, Written, kit_of

TRIAL_POOLS = 96
MAX_TRIAL_TURNS = 60
MAX_CATEGORIES = 24
_UNKNOWN, _SPAN = -2, MAX_OPTIONS + 1
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(eq=False)
class Interface:
    """How one seat's choices and knowledge are numbered."""

    actions: tuple[str, ...]
    """The label of each action."""
    features: tuple[tuple[str, str | None], ...]
    """For each number observed, its column, and the category that it flags, if any."""
    size: int
    own_names: Sequence[str] = ()
    """Those of the numbers that a task's own observer gives, in the place of `features`."""
    team: bool = False
    """Whether the reward is the sum of every player's, and not the seat's own."""
    as_recorded: bool = False
    """Whether to hide what a table would not hold: outcomes of a round with no move of its own."""
    writes: bool = False
    """Whether an action may also be a text of the learner's own."""

    def __post_init__(self) -> None:
        self.key = repr(self.features)
        self.option_sets: list[Options] = []
        """Those that play has come to."""
        self.masks = np.ones((1, len(self.actions)), dtype=np.int8)
        """For each, 1 for every action on offer. The last is for where any action will do."""
        self._codes: dict[Options, int] = {}
        self._latest: tuple[list[Options], Ints] = [], np.zeros(0, dtype=np.int64)
        self._answers = np.zeros((0, len(self.actions)), dtype=np.int64)
        self._chosen, self._firsts = Memo(), Memo()

    @cached_property
    def action_space(self) -> "spaces.Discrete[Any]":
        return spaces.Discrete(len(self.actions))

    @cached_property
    def observation_space(self) -> spaces.Box:
        bound = _LARGEST if self.features else 1
        return spaces.Box(-bound, bound, (self.size,), np.float32)

    @property
    def names(self) -> list[str]:
        named = [name if value is None else f"{name}={value}" for name, value in self.features]
        return [*self.own_names, *named]

    def codes(self, option_sets: list[Options]) -> Ints:
        """Their places in `option_sets`. A list that is given again may only have grown."""
        listed, codes = self._latest
        if listed is not option_sets or len(codes) < len(listed):
            known = codes.tolist() if listed is option_sets else []
            codes = np.array([*known, *map(self.code, option_sets[len(known) :])], dtype=np.int64)
            self._latest = option_sets, codes
        return codes

    def firsts(self, counts: Ints) -> Ints:
        """The codes for so many of the actions, from the first."""

        def compute(new: Ints) -> Ints:
            return np.array([self.code(Options(self.actions[:count])) for count in new])

        return self._firsts.get(counts.astype(np.int64), compute)

    def answers(self, offered: Ints, actions: Ints) -> Ints:
        """Each action's place among the options on offer, or -1."""
        found = self._answers[offered, actions]
        for row in (found == _UNKNOWN).nonzero()[0]:
            where = offered[row], actions[row]
            if self._answers[where] == _UNKNOWN:
                options = self.option_sets[offered[row]]
                self._answers[where] = options.index(self.label(int(actions[row]), options))
            found[row] = self._answers[where]
        return found

    def sent(self, offered: Ints, actions: NDArray[Any]) -> Ints | list[int | str]:
        """The same for an agent who may write, and says nothing if an action is not on offer."""
        words = np.zeros(len(actions), dtype=np.bool_)
        if actions.dtype == object:
            words[:] = [isinstance(action, str) for action in actions]
        places = self.answers(offered, np.where(words, 0, actions).astype(np.int64))
        if not words.any() and places.min() >= 0:
            return places
        every = zip(words, actions, places.tolist(), strict=True)
        return [str(own) if word else place if place >= 0 else "" for word, own, place in every]

    def label(self, action: object, offered: Options | None = None) -> str:
        """An action's label. A number that is not on offer becomes the nearest that is."""
        if self.writes and isinstance(action, str):
            return Written(action)
        plain = type(action) is int and 0 <= action < len(self.actions)
        if not (plain or self.action_space.contains(action)):
            raise InputError(f"An action is a whole number from 0 to {len(self.actions) - 1}.")
        label = self.actions[int(action)]  # type: ignore[call-overload]
        if offered is not None and offered.numeric and (place := offered.nearest(label)) >= 0:
            return offered.labels[place]
        return str(label)

    def encoded(self, book: Codebook, lines: Ints) -> Numbers:
        """As `encode`, once for each line."""
        return book.derived(self.key, partial(self.encode, book), lines)

    def encode(self, book: Codebook, lines: Ints) -> Numbers:
        """The features of some lines. Absent values are 0."""
        found, names = np.zeros((len(lines), len(self.features))), book.names
        for place, (name, category) in enumerate(self.features):
            if name not in names:
                continue
            if isinstance(column := book.column(name, lines), Coded):
                read = _number if category is None else category.__eq__
                found[:, place] = column.looked_up(read, 0)
            elif category is None:
                found[:, place] = column
        return np.nan_to_num(found.astype(np.float32))

    def encode_answers(self, offered: Ints, answers: Ints) -> Numbers:
        def compute(new: Ints) -> Numbers:
            pairs = (divmod(key + 1, _SPAN) for key in new.tolist())
            labels = [(None, *self.option_sets[code].labels)[own] for code, own in pairs]
            lines = np.arange(len(new))
            return self.encode(Codebook({"choice": Coded(lines, labels)}), lines)

        return self._chosen.get(offered * _SPAN + answers, compute)

    def code(self, options: Options) -> int:
        if options not in self._codes:
            offered = set(options.labels)
            mask = [action in offered for action in self.actions]
            self.masks = np.insert(self.masks, -1, mask, axis=0)
            self._answers = np.insert(self._answers, len(self._answers), _UNKNOWN, axis=0)
            self._codes[options] = len(self.option_sets)
            self.option_sets.append(options)
        return self._codes[options]


def _number(label: str) -> float:
    return number_in(label) or 0


def interface_of(task: Task, seat: int | None) -> Interface:
    """A task's own numbering, or else one found by playing it at random, the same every time."""
    if kit := kit_of(task):
        return Interface(kit.actions, (), len(kit.observation_names), kit.observation_names)
    if seat is None:
        assert isinstance(task, Hosting)
        seen = task.host.sees(task.start(keyed("trial")))
        named = tuple((name, None) for name in sorted(seen))
        return Interface(task.host.actions, named, len(named), writes=True)
    rows, offered = _trial(task, seat)
    # Random play can miss a rare move, so a task may list its moves by item.
    listed = task.fixed_options(task.seats[seat]) if hasattr(task, "fixed_options") else {}
    offered = [own for item, own in listed.items() if item is None] + offered + [*listed.values()]
    labels = list(dict.fromkeys(label for options in offered for label in options.labels))
    if all(options.numeric for options in offered):
        labels.sort(key=float)
    if not 0 < len(labels) <= MAX_OPTIONS:
        raise InputError(f"'{task.label}' offers this seat {len(labels):,} different answers.")
    kept = [c for c in columns.known_after(rows.columns) if c not in ("task", "role", "condition")]
    features = _features(rows.select(kept).drop(task.recorded_parameters(), strict=False))
    items = (("item", item) for item in listed if item is not None)
    features = tuple(dict.fromkeys([*features, *items])) or (("round", None),)
    return Interface(tuple(labels), features, len(features))


def _trial(task: Task, seat: int) -> tuple[pl.DataFrame, list[Options]]:
    """What seats of this role saw and were offered. Some pools play at the ends of the range."""
    match = Match(task, keyed("trial", np.arange(TRIAL_POOLS)))
    alike = np.array([role == task.seats[seat] for role in task.seats])
    parts, offered = [], dict[Options, None]()
    for turn in range(MAX_TRIAL_TURNS):
        if match.finished:
            break
        pools, places = np.divmod(match.turn["seat"].to_numpy(), len(alike))
        offered |= dict.fromkeys(match.option_sets[i] for i in match.option_set[alike[places]])
        match.answer(np.arange(len(pools)), _trial_answers(match, pools, places, turn))
        step = match.advance()
        told = [] if step.outcomes is None or step.outcomes.is_empty() else [step.outcomes]
        parts += [
            part.filter(alike[part["seat"].to_numpy() % len(alike)]) for part in (step.rows, *told)
        ]
    return pl.concat(parts, how="diagonal_relaxed"), list(offered)


def _trial_answers(match: Match, pools: Ints, places: Ints, turn: int) -> Ints:
    counts = np.array([len(options) for options in match.option_sets])[match.option_set]
    drawn = (uniform(keyed("trial", turn, pools, places)) * counts).astype(np.int64)
    return np.where(pools == 0, 0, np.where(pools == 1, counts - 1, drawn))


def _features(rows: pl.DataFrame) -> tuple[tuple[str, str | None], ...]:
    """Numbers as they are, and a flag for each category. Free text is left to `info["text"]`."""
    found: list[tuple[str, str | None]] = []
    for column in sorted(rows.iter_columns(), key=lambda column: column.name):
        values: Sequence[Any] = column.drop_nulls().unique().sort().to_list()
        if column.dtype != pl.String or None not in map(number_in, values):
            found += [(column.name, None)] * (bool(values) and not column.dtype.is_nested())
        elif len(values) <= MAX_CATEGORIES:
            found += [(column.name, value) for value in values]
    return tuple(found)
