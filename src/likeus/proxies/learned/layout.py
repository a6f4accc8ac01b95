"""What a table's columns hold, found once at fitting, and how to read rows by it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Keys, distinct_rows, groups_of, numbers_in
from likeus.core.decisions import Decisions
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.settings import Settings
from likeus.core.situations import Situations
from likeus.proxies.choice_tree import ChoiceTree, tree_of
from likeus.proxies.keys import finite, label_key, label_keys, short
from likeus.proxies.learned.texts import TextAmount, is_prose, usual_amounts, word_counts

FEW_VALUES = 6
MAX_LEVELS = 12
MAX_CHANNELS = 6
MAX_CONTEXTS = 24
MAX_OUTCOMES = 8
MAX_POINTERS = 6
MIN_PEOPLE = 2
"""A level is kept only if this many people share it, so that none stands for one person."""


class ColumnSpec(Settings):
    name: str
    kind: Literal["number", "category", "text"]
    centre: float = 0
    spread: float = Field(1, gt=0)
    levels: tuple[int, ...] = ()
    """Hashes of the commonest values. A text has them only if it takes few enough."""
    few: bool = False
    """Whether it takes only a handful of values."""
    points: bool = False
    """Whether its values look like answers, as a partner's move or an offer does."""
    ends_rounds: bool = False
    """Whether it looks like the number of the last round."""
    amounts: tuple[TextAmount, ...] = ()
    log_offset: float | None = Field(None, gt=0)
    """Set for an amount that varies widely, whose logarithm is read too: ratios may matter."""

    def numbers(self, rows: pl.DataFrame) -> list[Floats]:
        return [*self._values(rows), *(amount.of(rows, self.name) for amount in self.amounts)]

    def _values(self, rows: pl.DataFrame) -> list[Floats]:
        if self.kind == "text" and not self.levels:
            return [(np.log1p(word_counts(rows, self.name)) - self.centre) / self.spread]
        if self.kind == "number":
            return [(finite(rows, self.name) - self.centre) / self.spread]
        keys = label_keys(rows, self.name)
        found = short(keys)
        unknown = (keys == 0) | (~np.isin(found, self.levels) & (self.kind == "text"))
        return [np.where(unknown, np.nan, found == level) for level in self.levels]

    def keys(self, rows: pl.DataFrame) -> Keys:
        """A coarse reading: the value itself if there are few, and otherwise high or low."""
        if self.kind != "number":
            return label_keys(rows, self.name) * np.uint64(self.few)
        values = finite(rows, self.name)
        coarse = values if self.few else np.sign(values - self.centre)
        return (np.nan_to_num(coarse, nan=-0.123) + 0.0).view(np.uint64)


class TableLayout(Settings):
    before: tuple[ColumnSpec, ...]
    """What is known before an answer."""
    after: tuple[ColumnSpec, ...]
    always: tuple[str, ...]
    """The columns that no training row left empty."""
    context: tuple[str, ...]
    """The columns that sort rows into a few kinds of moment, such as the visit."""
    offered: tuple[str, ...]
    """The names of the features that tasks offer."""
    labels: tuple[int, ...]
    """Hashes of the commonest unordered answers."""
    wide: bool
    """Whether any row has more than two options."""
    elastic: bool
    """Whether one question's numeric range varies, so that answers compare as shares of it."""
    version: Literal[1, 2] = 1
    """Which set of features its model reads."""

    @classmethod
    def of(cls, decisions: Decisions) -> Self:
        rows = with_defaults(decisions.rows, decisions.rulebook)
        known = [name for name in rows.columns if name.startswith(("seen_", "trait_"))]
        outcomes = [name for name in rows.columns if name.startswith("outcome_")]
        before, after = (
            tuple(column for name in names if (column := _describe(rows, name, decisions)))
            for names in ([*columns.CELL, *columns.TIME, *sorted(known)], sorted(outcomes))
        )
        return cls(
            before=before,
            # Numbers first, so that the levels of one category cannot crowd out a reward.
            after=tuple(sorted(after, key=lambda column: len(column.levels) > 1))[:MAX_OUTCOMES],
            always=tuple(name for name in known if not rows[name].null_count()),
            context=_context(rows, before),
            offered=_offered_names(decisions),
            labels=_common_labels(decisions),
            wide=any(len(options) > 2 for options in decisions.option_sets),
            elastic=_is_elastic(decisions),
            version=2,
        )

    @property
    def channels(self) -> int:
        return max(1, len(self.labels))

    @property
    def seen(self) -> list[ColumnSpec]:
        return [column for column in self.before if column.name.startswith("seen_")]

    @property
    def pointers(self) -> list[ColumnSpec]:
        return [column for column in self.seen if column.points][:MAX_POINTERS]

    def absent_from(self, situations: Situations) -> list[str]:
        """The columns that every training row had, and that these rows lack."""
        known = {*situations.rows.columns, *situations.task.parameter_columns()}
        return [
            column.name
            for column in self.seen
            if column.name in self.always and column.name not in known
        ]

    def has_new_text(self, rows: pl.DataFrame) -> Bools:
        """Which rows show a text other than the handful that training had."""
        new = np.zeros(rows.height, dtype=np.bool_)
        for column in self.seen:
            if column.kind == "text" and column.levels:
                keys = label_keys(rows, column.name)
                new |= (keys != 0) & ~np.isin(short(keys), column.levels)
        return new

    def codes(self, tree: ChoiceTree) -> Floats:
        """Each place as numbers that can be averaged: its position, or which label it is."""
        codes = np.zeros((len(tree.order), self.channels))
        if tree.graded:
            codes[:, 0] = tree.positions
        elif self.labels:
            codes[:] = short(tree.labels)[:, None] == np.array(self.labels)
        return codes


@dataclass(frozen=True, eq=False)
class Facts:
    """What was known before each of some answers, as arrays."""

    rows: pl.DataFrame
    numbers: dict[str, list[Floats]]
    scale: Keys
    """The task and role."""
    question: Keys
    condition: Keys
    context: Keys
    visit: Keys
    episode: Floats
    round: Floats

    @classmethod
    def of(cls, rows: pl.DataFrame, rulebook: Rulebook, layout: TableLayout) -> Self:
        rows = with_defaults(rows.select(columns.known_before(rows.columns)), rulebook)
        task, role, condition, item = (label_keys(rows, name) for name in columns.CELL)
        episode, scale = numbers_in(rows, "episode", 1), keyed(task, role)
        context = [column.keys(rows) for column in layout.before if column.name in layout.context]
        return cls(
            rows,
            {column.name: column.numbers(rows) for column in layout.before},
            scale,
            keyed(scale, item),
            keyed(scale, condition),
            keyed(scale, *context),
            keyed(task, episode.astype(np.int64)),
            episode,
            numbers_in(rows, "round", 1),
        )

    def __len__(self) -> int:
        return self.rows.height

    def matrix(self, chosen: list[ColumnSpec]) -> Floats:
        """Some columns side by side, with what is missing at the mean and outliers clipped."""
        parts = [part for column in chosen for part in self.numbers[column.name]]
        stacked = np.array(parts).reshape(len(parts), len(self)).T
        return np.ascontiguousarray(np.clip(np.nan_to_num(stacked), -4, 4))


def with_defaults(rows: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """Rows with each task's default parameters written out."""
    names, task_of_row = distinct_rows(rows, ["task"])
    parts, order = [], []
    for code, members in groups_of(task_of_row):
        task = rulebook.task(names["task"][code])
        part = rows if names.height == 1 else rows[members]
        defaults = {
            name: value
            for name in task.parameter_columns()
            if isinstance(value := getattr(task, name.removeprefix("seen_")), int | float)
        }
        part = part.with_columns(
            pl.Series(name, numbers_in(part, name, float(v))) for name, v in defaults.items()
        )
        parts.append(part)
        order.append(members)
    if len(parts) < 2:
        return parts[0] if parts else rows
    return pl.concat(parts, how="diagonal_relaxed")[np.argsort(np.concatenate(order))]


def offered_by_task(situations: Situations) -> pl.DataFrame:
    """A task may define `features(situations)`: a frame of numbers, with a row for each."""
    offer = getattr(situations.task, "features", None)
    return offer(situations) if offer else pl.DataFrame()


def _offered_names(decisions: Decisions) -> tuple[str, ...]:
    first = np.unique(distinct_rows(decisions.rows, ["task", "role"])[1], return_index=True)[1]
    offers = (offered_by_task(situations) for _, situations in decisions.take(first).situations())
    return tuple(dict.fromkeys(name for offer in offers for name in offer.columns))


def _describe(rows: pl.DataFrame, name: str, decisions: Decisions) -> ColumnSpec | None:
    values = rows[name]
    if values.dtype.is_nested() or values.n_unique() < 2:
        return None
    few = values.drop_nulls().n_unique() <= FEW_VALUES
    if values.dtype.is_numeric():
        return _describe_number(rows, name, few, decisions)
    prose = name not in columns.CELL and is_prose(rows, name)
    amounts = usual_amounts(rows, name) if prose and name.startswith("seen_") else ()
    if prose and values.drop_nulls().n_unique() > MAX_LEVELS:
        length = np.log1p(word_counts(rows, name))
        spread = length.std() if np.ptp(length) > 0 else 1
        return ColumnSpec(
            name=name, kind="text", centre=length.mean(), spread=spread, amounts=amounts
        )
    keys = label_keys(rows, name)
    tally = (
        pl.DataFrame({"level": short(keys), "who": decisions.who})
        .filter(keys != 0)
        .group_by("level")
        .agg(pl.len(), people=pl.col("who").n_unique())
        .sort("len", "level", descending=True)
    )
    shared = tally.filter(pl.col("people") >= MIN_PEOPLE, pl.col("len") >= rows.height / 200)
    kept = 1 if tally.height == 2 and not prose else MAX_LEVELS
    if name in columns.CELL and tally.height > MAX_LEVELS:
        kept = 0
    answers = [label_key(label) for options in decisions.option_sets for label in options.labels]
    points = bool(
        tally.height and np.isin(keys[keys != 0], np.array(answers, np.uint64)).mean() > 0.5
    )
    levels = tuple(shared["level"][:kept])
    return ColumnSpec(
        name=name,
        kind="text" if prose else "category",
        levels=levels,
        few=few,
        points=points,
        amounts=amounts,
    )


def _describe_number(
    rows: pl.DataFrame, name: str, few: bool, decisions: Decisions
) -> ColumnSpec | None:
    values = finite(rows, name)
    given = values[~np.isnan(values)]
    if not len(given):
        return None
    ranges = [o.values for o in decisions.option_sets if o.numeric and len(o) > 2]
    points = False
    if ranges and np.ptp(given) > 0:
        low, high = min(map(np.min, ranges)), max(map(np.max, ranges))
        inside = ((given >= low) & (given <= high)).mean()
        points = bool(inside > 0.8 and np.ptp(given) > (high - low) / 5)
    left = values - numbers_in(rows, "round")
    ends_rounds = name.startswith("seen_") and (left == 0).any() and (left > 0).any()
    is_amount = not few and given.min() >= 0 and given.mean() < 3 * given.std()
    return ColumnSpec(
        name=name,
        kind="number",
        centre=given.mean(),
        spread=given.std() if np.ptp(given) > 0 else 1,
        few=few,
        points=points,
        ends_rounds=bool(ends_rounds),
        log_offset=given.mean() / 100 if is_amount else None,
    )


def _context(rows: pl.DataFrame, before: tuple[ColumnSpec, ...]) -> tuple[str, ...]:
    """As many few-valued categories and times as leave a small number of combinations."""
    chosen: list[str] = []
    asks_items = rows["item"].n_unique() > 1
    for column in before:
        category = column.name.startswith("seen_") and column.kind != "number"
        suits = category or (asks_items and column.name in columns.TIME)
        if suits and column.few and rows.select(*chosen, column.name).n_unique() <= MAX_CONTEXTS:
            chosen.append(column.name)
    return tuple(chosen)


def _common_labels(decisions: Decisions) -> tuple[int, ...]:
    unordered = np.array([not tree_of(options).graded for options in decisions.option_sets])
    keys = short(label_keys(decisions.rows, "choice"))[unordered[decisions.option_set]]
    labels, counts = np.unique(keys, return_counts=True)
    return tuple(labels[np.argsort(-counts, kind="stable")][:MAX_CHANNELS].tolist())


def _is_elastic(decisions: Decisions) -> bool:
    ranged = np.array([o.numeric and len(o) > 2 for o in decisions.option_sets])
    rows = decisions.rows.select("task", "role", "item", set=decisions.option_set)
    sets = rows.filter(ranged[decisions.option_set]).unique()
    return sets.height > sets.drop("set").n_unique() if sets.height else False
