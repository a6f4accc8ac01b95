"""Rows of any table as probes: ordered sub-questions, each described by hashed keys.

An ordered answer is one probe. A categorical answer is a path of two-way probes through a tree of
its options. Keys are hashes, so a fitted model holds none of a table's text.
"""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.options import Options
from likeus.core.seeding import keyed, text_key
from likeus.proxies.population.latent.numbers import Number, numbers_of, parsed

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
class Tree:
    """How one set of options is asked as probes."""

    nodes: Keys
    size: int
    """How many levels each probe has."""
    node: Ints
    """Options x depth: the probes on the way to each option, padded with -1."""
    level: Ints
    ordered: bool


@lru_cache(maxsize=4096)
def tree_of(options: Options) -> Tree:
    count = len(options)
    if options.ordered or count == 1:
        rank = options.values.argsort().argsort()
        key = keyed("\x1f".join(sorted(options.labels)))
        return Tree(key, count, np.zeros((count, 1), dtype=np.int64), rank[:, None], True)
    node = np.full((count, (count - 1).bit_length()), -1, dtype=np.int64)
    level = np.zeros_like(node)
    keys: list[int] = []
    branches = [(sorted(range(count), key=options.labels.__getitem__), 0)]
    while branches:
        members, depth = branches.pop()
        if half := len(members) // 2:
            node[members, depth], level[members[half:], depth] = len(keys), 1
            keys.append(text_key("\x1f".join(options.labels[m] for m in members)))
            branches += [(members[:half], depth + 1), (members[half:], depth + 1)]
    return Tree(np.array(keys, dtype=np.uint64), 2, node, level, False)


@dataclass(frozen=True, eq=False)
class Probes:
    """The arrays align. `row` ascends."""

    row: Ints
    level: Ints
    size: Ints
    condition: Keys
    terms: Keys
    """Probes x terms: which level of each term applies."""
    amounts: Floats
    """What the effects of the last terms, those of seen numbers, are multiplied by."""
    shapes: Keys
    """Probes x SHAPES: ever narrower groups that may have cut points of their own."""
    traits: Floats
    """Probes x traits: standard scores, NaN where the row lacks one."""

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

    def take(self, positions: Ints) -> "Probes":
        return Probes(*(getattr(self, field.name)[positions] for field in fields(self)))


class Trait(NamedTuple):
    column: str
    level: int
    """The key of one category, or 0 for a number."""
    centre: float = 0.0
    spread: float = 1.0

    def values(self, rows: pl.DataFrame) -> Floats:
        if not self.level or self.column not in rows.columns or rows[self.column].dtype.is_nested():
            return numbers_of(rows, self.column)
        keys = value_keys(rows, self.column)
        return np.where(keys == 0, np.nan, keys == np.uint64(self.level))

    def read(self, rows: pl.DataFrame) -> Floats:
        scores = (self.values(rows) - self.centre) / self.spread
        return np.asarray(scores if self.level else scores.clip(-3, 3))


def _traits_of(people: pl.DataFrame) -> tuple[Trait, ...]:
    """Numbers first and then the commonest categories, from one row for each person."""
    found = []
    for name in sorted(people.columns):
        if not name.startswith("trait_") or people[name].dtype.is_nested():
            continue
        levels = [0]
        if not people[name].dtype.is_numeric():
            keys = value_keys(people, name)
            keys, counts = np.unique(keys[keys != 0], return_counts=True)
            levels = keys[counts >= PEOPLE_PER_TRAIT][: 1 if len(keys) == 2 else None].tolist()
        for level in levels:
            given = Trait(name, level).values(people)
            given = given[~np.isnan(given)]
            if len(given) >= PEOPLE_PER_TRAIT and np.ptp(given) > 0:
                found.append(Trait(name, level, float(given.mean()), float(given.std())))
    found.sort(key=lambda trait: -trait.spread if trait.level else -np.inf)
    return tuple(found[:MAX_TRAITS])


@dataclass(frozen=True)
class Coding:
    seen: dict[str, list[float]]
    """Each `seen_*` column of categories. Format 1 also has numbers here, with edges of bins."""
    traits: tuple[Trait, ...] = ()
    numbers: tuple[Number, ...] = ()

    @classmethod
    def learn(cls, rows: pl.DataFrame, who: Ints, weights: Floats) -> "Coding":
        seen: dict[str, list[float]] = {}
        numbers = []
        for name in sorted(name for name in rows.columns if name.startswith("seen_")):
            if rows[name].dtype.is_nested() or not (given := rows[name].count()):
                continue
            count = np.isfinite(numbers_of(rows, name)).sum()
            if count < given and not rows[name].dtype.is_numeric():
                seen[name] = []
            elif count and rows[name].n_unique() > 1:
                numbers.append(Number.learn(rows, name, who, weights))
        traits = _traits_of(rows[np.unique(who, return_index=True)[1]])
        return cls(seen, traits, tuple(numbers[:MAX_SEEN_TERMS]))

    @property
    def terms(self) -> int:
        categories = min(len(self.seen), MAX_SEEN_TERMS)
        return len(TERMS) + categories + len(NUMBER_TERMS) * len(self.numbers)

    def answered(
        self, rows: pl.DataFrame, answers: Ints, option_set: Ints, option_sets: list[Options]
    ) -> Probes:
        """The probes that these answers passed through. An answer of -1 has none."""
        parts = [np.empty((0, 4), dtype=np.int64)]
        nodes = [np.empty(0, dtype=np.uint64)]
        for code, members in groups_of(option_set):
            tree = tree_of(option_sets[code])
            members = members[answers[members] >= 0] if tree.size > 1 else members[:0]
            which, depth = np.nonzero(tree.node[answers[members]] >= 0)
            row = members[which]
            constants = np.broadcast_to([tree.size, tree.ordered], (len(row), 2))
            parts.append(np.column_stack([row, tree.level[answers[row], depth], constants]))
            nodes.append(tree.nodes[tree.node[answers[row], depth]])
        found = np.concatenate(parts)
        order = np.argsort(found[:, 0], kind="stable")
        return self._probes(rows, np.concatenate(nodes)[order], *found[order].T)

    def asked(self, rows: pl.DataFrame, tree: Tree) -> Probes:
        """Every probe of the tree, for each row."""
        row = np.repeat(np.arange(rows.height), len(tree.nodes))
        zeros = np.zeros_like(row)
        nodes = np.tile(tree.nodes, rows.height)
        return self._probes(rows, nodes, row, zeros, zeros + tree.size, zeros + tree.ordered)

    def _probes(
        self, rows: pl.DataFrame, node: Keys, row: Ints, level: Ints, size: Ints, ordered: Ints
    ) -> Probes:
        task, role, condition, item, episode, round_ = (
            value_keys(rows, name)
            for name in ("task", "role", "condition", "item", "episode", "round")
        )
        exact = np.zeros(rows.height, dtype=np.uint64)
        coarse, seen = exact.copy(), []
        for name, edges in self.seen.items():
            values = value_keys(rows, name)
            exact = keyed(exact, values)
            if edges and name in rows.columns:
                bins = np.searchsorted(edges, parsed(rows[name]), side="right")
                values = np.where(values == 0, values, keyed(bins))
            elif not edges:
                coarse = keyed(coarse, values)
            seen.append(values)
        if len(self.numbers) > 1:
            # Several numbers together make a question, such as a pair of lotteries.
            exact = keyed(exact, *(value_keys(rows, number.column) for number in self.numbers))
        question = np.where(item == 0, exact, item)
        setting = keyed(condition, episode, round_, coarse)
        visit = keyed(question, condition, episode)
        wide = keyed(task, role)[row]
        # Ordered probes share their effects across scales; a categorical one stands alone.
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
        return Probes(row, level, size, condition[row], *stacked, traits.T[row])


def find(known: Keys, keys: Keys) -> Ints:
    """Each key's place among sorted ones, or -1."""
    if not len(known):
        return np.full(keys.shape, -1, dtype=np.int64)
    place = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[place] == keys, place, -1)


def value_keys(rows: pl.DataFrame, name: str) -> Keys:
    """A key for each value, 0 where it is empty. A number is the same in any type."""
    keys = np.zeros(rows.height, dtype=np.uint64)
    if name not in rows.columns or rows[name].null_count() == rows.height:
        return keys
    values = rows[name]
    is_text = values.is_not_null().to_numpy()
    if values.dtype.is_numeric() or name.startswith(("seen_", "trait_")):
        numbers = parsed(values)
        keys = np.where(np.isnan(numbers), keys, keyed(numbers.view(np.uint64)))
        is_text = is_text & np.isnan(numbers) & (not values.dtype.is_numeric())
    if is_text.any():
        texts = values.cast(pl.String).filter(is_text)
        hashes = {text: text_key(text) for text in texts.unique()}
        keys[is_text] = texts.replace_strict(hashes, return_dtype=pl.UInt64).to_numpy()
    return keys
