"""Rows of any table as steps through the tree of their options, each described by hashed keys.

An ordered answer is one step with many levels. A categorical answer is a path of two-way steps.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.options import Options
from likeus.core.seeding import keyed
from likeus.proxies.choice_tree import ChoiceTree, tree_of
from likeus.proxies.keys import exact_keys, finite, written_numbers
from likeus.proxies.population.latent.spline import NumberSpline

MAX_SEEN_TERMS = 24
NUMBER_TERMS = ("slope", "slope by item and condition", "near knot", "far knot")
TERMS = (
    *("task", "scale", "question", "condition", "question by condition"),
    *("episode", "round", "condition by time", "question by episode"),
    *("setting", "question by setting"),
)
"""What may shift an answer, for everyone or by their factors. Seen categories follow, and then
the `NUMBER_TERMS` of each seen number."""
SHAPES = 4
MAX_TRAITS = 40
PEOPLE_PER_TRAIT = 5
"""How many people must share a category, or have a number, for it to be read."""


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The arrays align. `row` ascends."""

    row: Ints
    level: Ints
    size: Ints
    condition: Keys
    terms: Keys
    """NodeRows x terms: which level of each term applies."""
    amounts: Floats
    """What the effects of the last terms, those of seen numbers, are multiplied by."""
    shapes: Keys
    """NodeRows x SHAPES: ever narrower groups that may have cut points of their own."""
    traits: Floats
    """NodeRows x traits: standard scores, NaN where the row lacks one."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def question(self) -> Keys:
        return self.terms[:, TERMS.index("question")]

    @property
    def plain_terms(self) -> int:
        return int(self.terms.shape[1] - self.amounts.shape[1])

    def kind(self, column: int) -> str:
        if column >= self.plain_terms:
            return NUMBER_TERMS[(column - self.plain_terms) % len(NUMBER_TERMS)]
        return TERMS[column] if column < len(TERMS) else "category"

    def amount(self, column: int) -> Floats:
        place = column - self.plain_terms
        return self.amounts[:, place] if place >= 0 else np.ones(len(self))

    def take(self, positions: Ints) -> "NodeRows":
        return NodeRows(*(getattr(self, field.name)[positions] for field in fields(self)))


class CodedTrait(NamedTuple):
    column: str
    level: int
    """The key of one category, or 0 for a number."""
    centre: float = 0.0
    spread: float = 1.0

    def values(self, rows: pl.DataFrame) -> Floats:
        if not self.level:
            return finite(rows, self.column)
        keys = exact_keys(rows, self.column)
        return np.where(keys == 0, np.nan, keys == np.uint64(self.level))

    def read(self, rows: pl.DataFrame) -> Floats:
        scores = (self.values(rows) - self.centre) / self.spread
        return np.asarray(scores if self.level else scores.clip(-3, 3))


def _traits_of(people: pl.DataFrame) -> tuple[CodedTrait, ...]:
    """Numbers first and then the commonest categories, from one row for each person."""
    found = []
    for name in sorted(people.columns):
        if not name.startswith("trait_") or people[name].dtype.is_nested():
            continue
        levels = [0]
        if not people[name].dtype.is_numeric():
            keys = exact_keys(people, name)
            keys, counts = np.unique(keys[keys != 0], return_counts=True)
            levels = keys[counts >= PEOPLE_PER_TRAIT][: 1 if len(keys) == 2 else None].tolist()
        for level in levels:
            given = CodedTrait(name, level).values(people)
            given = given[~np.isnan(given)]
            if len(given) >= PEOPLE_PER_TRAIT and np.ptp(given) > 0:
                found.append(CodedTrait(name, level, float(given.mean()), float(given.std())))
    found.sort(key=lambda trait: -trait.spread if trait.level else -np.inf)
    return tuple(found[:MAX_TRAITS])


@dataclass(frozen=True)
class Coding:
    seen: dict[str, list[float]]
    """Each `seen_*` column of categories. Format 1 also has numbers here, with edges of bins."""
    traits: tuple[CodedTrait, ...] = ()
    numbers: tuple[NumberSpline, ...] = ()

    @classmethod
    def learn(cls, rows: pl.DataFrame, who: Ints, weights: Floats) -> "Coding":
        seen: dict[str, list[float]] = {}
        numbers = []
        for name in sorted(name for name in rows.columns if name.startswith("seen_")):
            if rows[name].dtype.is_nested() or not (given := rows[name].count()):
                continue
            count = (np.abs(written_numbers(rows[name])) < 1e100).sum()
            if count < given and not rows[name].dtype.is_numeric():
                seen[name] = []
            elif count and rows[name].n_unique() > 1:
                numbers.append(NumberSpline.learn(rows, name, who, weights))
        traits = _traits_of(rows[np.unique(who, return_index=True)[1]])
        return cls(seen, traits, tuple(numbers[:MAX_SEEN_TERMS]))

    @property
    def terms(self) -> int:
        categories = min(len(self.seen), MAX_SEEN_TERMS)
        return len(TERMS) + categories + len(NUMBER_TERMS) * len(self.numbers)

    def answered(
        self, rows: pl.DataFrame, answers: Ints, option_set: Ints, option_sets: list[Options]
    ) -> NodeRows:
        """The steps that these answers passed through. An answer of -1 has none."""
        parts, nodes = [np.empty((4, 0), dtype=np.int64)], [np.empty(0, dtype=np.uint64)]
        for code, members in groups_of(np.where(answers >= 0, option_set, -1)):
            if code >= 0 and len(options := option_sets[code]) > 1:
                tree = tree_of(options, ordinal=True)
                which, node, level = tree.steps(answers[members])
                arrays = np.broadcast_arrays(members[which], level, tree.branches, options.ordered)
                parts.append(np.array(arrays))
                nodes.append(tree.node_keys[node])
        found = np.hstack(parts)
        order = np.argsort(found[0], kind="stable")
        return self._steps(rows, np.concatenate(nodes)[order], *found[:, order])

    def asked(self, rows: pl.DataFrame, tree: ChoiceTree) -> NodeRows:
        """Every node of the tree, for each row."""
        row, node = tree.every_node(rows.height)
        level, size, ordered = (
            np.full_like(row, n) for n in (0, tree.branches, tree.options.ordered)
        )
        return self._steps(rows, tree.node_keys[node], row, level, size, ordered)

    def _steps(
        self, rows: pl.DataFrame, node: Keys, row: Ints, level: Ints, size: Ints, ordered: Ints
    ) -> NodeRows:
        task, role, condition, item, episode, round_ = (
            exact_keys(rows, name)
            for name in ("task", "role", "condition", "item", "episode", "round")
        )
        exact = np.zeros(rows.height, dtype=np.uint64)
        coarse, seen = exact.copy(), []
        for name, edges in self.seen.items():
            values = exact_keys(rows, name)
            exact = keyed(exact, values)
            if edges and name in rows.columns:
                bins = np.searchsorted(edges, written_numbers(rows[name]), side="right")
                values = np.where(values == 0, values, keyed(bins))
            elif not edges:
                coarse = keyed(coarse, values)
            seen.append(values)
        if len(self.numbers) > 1:
            # Several numbers together make a question, such as a pair of lotteries.
            exact = keyed(exact, *(exact_keys(rows, number.column) for number in self.numbers))
        question = np.where(item == 0, exact, item)
        setting = keyed(condition, episode, round_, coarse)
        visit = keyed(question, condition, episode)
        wide = keyed(task, role)[row]
        # Ordered steps share their effects across scales; a categorical one stands alone.
        family, scale = keyed(wide, np.where(ordered > 0, np.uint64(0), node)), keyed(wide, node)
        described = [
            *(question, condition, keyed(question, condition), episode, round_),
            *(keyed(condition, episode, round_), visit, keyed(condition, episode, coarse)),
            *(keyed(question, setting), *seen[:MAX_SEEN_TERMS]),
        ]
        amounts: list[Floats] = []
        for number in self.numbers:
            scores, sides = number.read(rows)
            described += [0 * item, keyed(item, condition), *(keyed(knot) for knot, _ in sides)]
            amounts += [scores, scores, *(weight for _, weight in sides)]
        terms = [family, scale, *(keyed(family, keys[row]) for keys in described)]
        narrower = (question, visit, keyed(question, setting))
        shapes = [scale, *(keyed(scale, i, keys[row]) for i, keys in enumerate(narrower))]
        factors = np.array(amounts).reshape(len(amounts), len(rows)).T[row]
        stacked = np.column_stack(terms), factors, np.column_stack(shapes)
        traits = np.array([t.read(rows) for t in self.traits]).reshape(len(self.traits), len(rows))
        return NodeRows(row, level, size, condition[row], *stacked, traits.T[row])
