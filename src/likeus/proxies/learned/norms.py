"""What people in general do: the rates, trends and links between items that features refer to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.decisions import Decisions
from likeus.core.seeding import keyed
from likeus.proxies.learned.forks import Forks, forks_of
from likeus.proxies.learned.hashing import distinct_texts, find, label_keys, short, terms_in
from likeus.proxies.learned.layout import FEWEST_PEOPLE, Facts, Layout

FACTORS = 12
MOST_QUESTIONS = 1_200
PSEUDO_ANSWERS = (2.0, 10.0, 4.0, 12.0, 20.0, 20.0)
"""How strongly each of `_cells` leans on those before it."""
ENOUGH_PEOPLE = 10
ELASTIC_STEPS = 60
RIDGE = 6.0
PSEUDO_PAIRS = 15.0


@dataclass(frozen=True, eq=False)
class Lookup:
    """Numbers under hashed keys. A key that it does not know gives zeros."""

    keys: NDArray[np.uint32]
    values: Floats

    def __getitem__(self, keys: Keys) -> Floats:
        index = find(self.keys, keys)
        found = np.zeros(keys.shape + self.values.shape[1:])
        found[index >= 0] = self.values[index[index >= 0]]
        return found

    def state(self) -> dict[str, Any]:
        return {"keys": self.keys, "values": self.values}

    @classmethod
    def restore(cls, state: dict[str, Any], *shape: int) -> Self:
        keys = np.asarray(state["keys"], dtype=np.uint32).ravel()
        values = np.asarray(state["values"], dtype=np.float64).reshape(len(keys), *shape)
        if not (np.abs(values) < 1e15).all():
            raise ValueError("a learned value is out of range")
        return cls(keys, values)


@dataclass(frozen=True, eq=False)
class Sample:
    """Answers to learn norms from. The terms of its rows are found once, for every fold."""

    layout: Layout
    decisions: Decisions
    unit: Ints
    """Whose answer each is. Nothing is learned that rests on one unit alone."""
    facts: Facts
    codes: Floats
    terms: NDArray[np.uint32]
    design: Any
    """A sparse matrix of rows by terms."""

    @classmethod
    def of(cls, decisions: Decisions, unit: Ints, layout: Layout) -> Self:
        facts = Facts.of(decisions.rows, decisions.rulebook, layout)
        codes = np.zeros((len(decisions), layout.channels))
        for code, members in groups_of(decisions.option_set):
            forks = forks_of(decisions.option_sets[code])
            codes[members] = layout.codes(forks)[forks.place[decisions.answers[members]]]
        blocks = _terms(facts, layout)
        terms = np.unique(np.concatenate([short(block.keys) for block in blocks]))
        design = sum(block.matrix(terms) for block in blocks)
        return cls(layout, decisions, unit, facts, codes, terms, design)


@dataclass(frozen=True, eq=False)
class Norms:
    layout: Layout
    ratios: Lookup
    """For a cell and an option, the log of how much more often than expected it is chosen."""
    trends: Lookup
    """For a term (an item, a word, a number), what it adds to the expected answer."""
    loadings: Lookup
    """For a question, how answers to it go with the person's other answers."""
    noise: float

    @classmethod
    def fit(cls, sample: Sample, weights: Floats) -> Self:
        """Learn from the rows whose weight is not 0."""
        rows = np.flatnonzero(weights > 0)
        design, who = sample.design[rows], sample.unit[rows]
        people = sparse.csr_array((np.ones(len(rows)), (who, np.arange(len(rows)))))
        shared = np.flatnonzero(((people @ abs(design)) > 0).sum(axis=0) >= FEWEST_PEOPLE)
        design = design[:, shared]
        # A count of 1,000 answers to one item says less about other items than 1,000 people do.
        trends = _ridge(design, sample.codes[rows] - 0.5, np.minimum(weights[rows], 1))
        gaps = sample.codes[rows] - 0.5 - design @ trends
        noise = max(float(np.sqrt((gaps**2).mean())), 0.02)
        return cls(
            sample.layout,
            _rake(sample, weights),
            Lookup(sample.terms[shared], trends),
            _factors(sample.facts.question[rows], who, gaps / noise),
            noise,
        )

    def expected(self, facts: Facts) -> Floats:
        """The mean answer of people in general, in the layout's codes."""
        blocks = _terms(facts, self.layout)
        known = self.trends
        return np.asarray(0.5 + sum(block.matrix(known.keys) @ known.values for block in blocks))

    def rates(self, facts: Facts, forks: Forks) -> Floats:
        """How often people in general choose each place."""
        cells = _cells(facts)
        _, first, which = np.unique(keyed(*cells), return_index=True, return_inverse=True)
        slots = _slots(forks, self.layout)
        scores = sum(self.ratios[keyed(cell[first, None], slots)] for cell in cells)
        rates = np.exp(scores - np.max(scores, axis=1, keepdims=True))
        return np.asarray((rates / rates.sum(axis=1, keepdims=True))[which])

    def state(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).state() for name in ("ratios", "trends", "loadings")}
        return {**tables, "noise": self.noise}

    @classmethod
    def restore(cls, state: dict[str, Any], layout: Layout) -> Self:
        return cls(
            layout,
            Lookup.restore(state["ratios"]),
            Lookup.restore(state["trends"], layout.channels),
            Lookup.restore(state["loadings"], layout.channels, FACTORS),
            max(0.02, float(state["noise"])),
        )


@dataclass(frozen=True)
class _Terms:
    """Entries of a sparse matrix, for each distinct value, and the value that each row has."""

    owner: Ints
    keys: Keys
    amounts: Floats
    which: Ints

    def matrix(self, known: NDArray[np.uint32]) -> Any:
        column = find(known, self.keys)
        kept = column >= 0
        shape = (max(self.which.max(initial=0), self.owner.max(initial=0)) + 1, len(known))
        entries = (self.amounts[kept], (self.owner[kept], column[kept]))
        return sparse.csr_array(entries, shape=shape)[self.which]


def _terms(facts: Facts, layout: Layout) -> list[_Terms]:
    everyone = np.arange(len(facts))
    stage = np.log2(np.maximum(facts.round, 1)).astype(np.int64)
    keys = [*_cells(facts), keyed(facts.scale, "round", stage)]
    keys += [
        keyed(facts.scale, column.name, label_keys(facts.rows, column.name))
        for column in layout.before
        if column.kind != "number"
        and (column in layout.seen or (column.name.startswith("trait_") and not column.few))
    ]
    amounts = [np.full(len(facts), 5.0 if place == 0 else 0.7) for place in range(len(keys))]
    for column in layout.seen:
        if column.kind == "number" or (column.kind == "text" and not column.levels):
            keys.append(keyed(facts.scale, column.name))
            amounts.append(facts.matrix([column])[:, 0] / 2)
        # A column's amounts are the last of its numbers.
        for place, amount in enumerate(column.amounts, -len(column.amounts)):
            keys.append(keyed(facts.scale, column.name, amount.kind))
            amounts.append(facts.numbers[column.name][place].clip(-4, 4) / 2)
    owner = np.tile(everyone, len(keys))
    blocks = [_Terms(owner, np.concatenate(keys), np.concatenate(amounts), everyone)]
    return blocks + [_words(facts, c.name, layout) for c in layout.before if c.kind == "text"]


def _words(facts: Facts, name: str, layout: Layout) -> _Terms:
    texts, which = distinct_texts(facts.rows, name)
    topic = np.zeros(len(texts), dtype=np.uint64)
    many_items = any(column.name == "item" and not column.levels for column in layout.before)
    if name.startswith("trait_") and len(facts) and not many_items:
        # What is said of a person may bear on each question in its own way.
        pairs = keyed(which, facts.question)
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        texts, topic, which = [texts[i] for i in which[first]], facts.question[first], pair
    text, terms = terms_in(texts)
    amounts = np.asarray(np.bincount(text)[text] ** -0.5, dtype=np.float64)
    return _Terms(text, keyed(name, topic[text], terms), amounts, which)


def _cells(facts: Facts) -> list[Keys]:
    """Ever finer ways to group rows."""
    cells = [
        facts.scale,
        facts.context,
        facts.question,
        keyed(facts.question, facts.context),
        facts.condition,
        keyed(facts.question, facts.condition),
    ]
    return [keyed(level, cell) for level, cell in enumerate(cells)]


def _slots(forks: Forks, layout: Layout) -> Keys:
    """What makes an option the same one in another row."""
    if layout.elastic and forks.options.numeric:
        return keyed(np.round(forks.positions * ELASTIC_STEPS).astype(np.int64))
    return forks.labels


def _rake(sample: Sample, weights: Floats) -> Lookup:
    """Scale the expected counts towards the observed ones, for each grouping in turn."""
    decisions, cells = sample.decisions, _cells(sample.facts)
    kind = keyed(*cells, decisions.option_set)
    rows, slots, counts = [], [], []
    for code, members in groups_of(np.where(weights > 0, decisions.option_set, -1)):
        if code >= 0:
            forks = forks_of(decisions.option_sets[code])
            _, first, which = np.unique(kind[members], return_index=True, return_inverse=True)
            size = len(forks.order)
            entry = which * size + forks.place[decisions.answers[members]]
            counts.append(np.bincount(entry, weights[members], len(first) * size))
            rows.append(np.repeat(members[first], size))
            slots.append(np.tile(_slots(forks, sample.layout), len(first)))
    row, slot, count = np.concatenate(rows), np.concatenate(slots), np.concatenate(counts)
    group = np.unique(row, return_inverse=True)[1]
    answers = np.bincount(group, count)[group]
    chance = 1 / np.bincount(group)[group]
    keys: list[NDArray[np.uint32]] = []
    ratios: list[Floats] = []
    groupings: list[Ints] = []
    for cell, pseudo in zip(cells, PSEUDO_ANSWERS, strict=True):
        grouping = np.unique(cell[row], return_index=True)[1]
        # A grouping that is the same as an earlier one would count its answers twice.
        if any(np.array_equal(np.sort(grouping), earlier) for earlier in groupings):
            continue
        groupings.append(np.sort(grouping))
        shared = _well_attested(cell[weights > 0], sample.unit[weights > 0])
        known, first, entry = np.unique(
            short(keyed(cell[row], slot)), return_index=True, return_inverse=True
        )
        expected, offered = np.bincount(entry, answers * chance), np.bincount(entry, answers)
        ratio = (np.bincount(entry, count) / expected * offered + pseudo) / (offered + pseudo)
        kept = np.isin(cell[row[first]], shared) | (not keys)
        chance = chance * np.where(kept, ratio, 1)[entry]
        chance /= np.bincount(group, chance)[group]
        keys.append(known[kept])
        ratios.append(np.log(ratio[kept]))
    order = np.argsort(np.concatenate(keys), kind="stable")
    return Lookup(np.concatenate(keys)[order], np.concatenate(ratios)[order])


def _well_attested(cell: Keys, unit: Ints) -> Keys:
    """The cells whose rates speak for more than a few people's habits."""
    people = pl.col("unit").n_unique()
    few_each = (people >= FEWEST_PEOPLE) & (pl.len() <= 3 * people)
    cells = pl.DataFrame({"cell": cell, "unit": unit}).group_by("cell")
    return cells.agg(kept=few_each | (people >= ENOUGH_PEOPLE)).filter("kept")["cell"].to_numpy()


def _ridge(design: Any, targets: Floats, weights: Floats, steps: int = 30) -> Floats:
    """Conjugate gradients, with sums that do not depend on the number of threads."""
    across = design.T.tocsr()
    diagonal = (across.power(2) @ weights + RIDGE)[:, None]
    left = across @ (weights[:, None] * targets)
    solution, direction = np.zeros_like(left), left / diagonal
    size = (left * direction).sum(axis=0)
    for _ in range(steps):
        pushed = across @ (weights[:, None] * (design @ direction)) + RIDGE * direction
        step = size / ((direction * pushed).sum(axis=0) + 1e-30)
        solution += step * direction
        left -= step * pushed
        size, before = (left**2 / diagonal).sum(axis=0), size
        direction = left / diagonal + size / (before + 1e-30) * direction
    return np.asarray(solution)


def _factors(question: Keys, who: Ints, gaps: Floats) -> Lookup:
    """The leading factors of how people's gaps from the norm go together across questions."""
    known, which, counts = np.unique(short(question), return_inverse=True, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_QUESTIONS])
    kept = kept[counts[kept] >= 5]
    loadings = np.zeros((len(kept), gaps.shape[1], FACTORS))
    if len(kept) < 2:
        return Lookup(known[:0], loadings[:0])
    times = sparse.csr_array((np.ones(len(who)), (who, which)))[:, kept]
    asked = (times > 0).astype(np.float64)
    pairs = (asked.T @ asked).toarray()
    for channel in range(gaps.shape[1]):
        means = sparse.csr_array((gaps[:, channel], (who, which)))[:, kept] * times.power(-1)
        links = (means.T @ means).toarray() / (pairs + PSEUDO_PAIRS)
        np.fill_diagonal(links, np.diag(links) / 2)
        sizes, axes = np.linalg.eigh(links)
        top = (axes * np.sqrt(np.maximum(sizes, 0)))[:, ::-1][:, :FACTORS]
        loadings[:, channel, : top.shape[1]] = top * np.where(top.sum(axis=0) < 0, -1, 1)
    return Lookup(known[kept], loadings.round(4))
