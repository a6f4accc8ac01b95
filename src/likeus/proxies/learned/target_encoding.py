"""Target encoding: the rates, trends and correlations of people in general, fitted out of fold."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, cg
from scipy.special import softmax

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.core.decisions import Decisions
from likeus.core.seeding import keyed
from likeus.engine.workers import serial_sums
from likeus.proxies.choice_tree import ChoiceTree, tree_of
from likeus.proxies.keys import ShortKeys, distinct_texts, find, label_keys, short
from likeus.proxies.learned.layout import MIN_PEOPLE, Facts, TableLayout
from likeus.proxies.learned.texts import terms_in

FACTORS = 12
MAX_QUESTIONS = 1_200
PSEUDO_ANSWERS = (2.0, 10.0, 4.0, 12.0, 20.0, 20.0)
"""How strongly each of `_cells` leans on those before it."""
ENOUGH_PEOPLE = 10
ELASTIC_STEPS = 60
RIDGE = 6.0
PSEUDO_PAIRS = 15.0


@dataclass(frozen=True, eq=False)
class Lookup:
    """Numbers under hashed keys. A key that it does not know gives zeros."""

    keys: ShortKeys
    values: Floats

    def __getitem__(self, keys: Keys) -> Floats:
        index = find(self.keys, keys)
        found = np.zeros(keys.shape + self.values.shape[1:])
        found[index >= 0] = self.values[index[index >= 0]]
        return found

    @classmethod
    def restore(cls, state: dict[str, Any], *shape: int) -> Self:
        keys = np.asarray(state["keys"], dtype=np.uint32).ravel()
        values = np.asarray(state["values"], dtype=np.float64).reshape(len(keys), *shape)
        if not (np.abs(values) < 1e15).all():
            raise ValueError("a learned value is out of range")
        return cls(keys, values)


@dataclass(frozen=True, eq=False)
class EncodingData:
    """Answers to fit an encoding on. The terms of its rows are found once, for every fold."""

    layout: TableLayout
    decisions: Decisions
    unit: Ints
    """Whose answer each is. Nothing is learned that rests on one unit alone."""
    facts: Facts
    codes: Floats
    terms: ShortKeys
    design: Any
    """A sparse matrix of rows by terms."""

    @classmethod
    def of(cls, decisions: Decisions, unit: Ints, layout: TableLayout) -> Self:
        facts = Facts.of(decisions.rows, decisions.rulebook, layout)
        codes = np.zeros((len(decisions), layout.channels))
        for code, members in groups_of(decisions.option_set):
            tree = tree_of(decisions.option_sets[code])
            codes[members] = layout.codes(tree)[tree.place[decisions.answers[members]]]
        blocks = _terms(facts, layout)
        terms = np.unique(np.concatenate([short(block.keys) for block in blocks]))
        design = sum(block.matrix(terms) for block in blocks)
        return cls(layout, decisions, unit, facts, codes, terms, design)


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    layout: TableLayout
    ratios: Lookup
    """For a cell and an option, the log of how much more often than expected it is chosen."""
    trends: Lookup
    """For a term (an item, a word, a number), what it adds to the expected answer."""
    loadings: Lookup
    """For a question, how answers to it go with the person's other answers."""
    noise: float

    @classmethod
    def fit(cls, sample: EncodingData, weights: Floats) -> Self:
        """Learn from the rows whose weight is not 0."""
        rows = np.flatnonzero(weights > 0)
        design, who = sample.design[rows], sample.unit[rows]
        people = sparse.csr_array((np.ones(len(rows)), (who, np.arange(len(rows)))))
        shared = np.flatnonzero(((people @ abs(design)) > 0).sum(axis=0) >= MIN_PEOPLE)
        design = design[:, shared]
        # A count of 1,000 answers to one item says less about other items than 1,000 people do.
        trends = _ridge(design, sample.codes[rows] - 0.5, np.minimum(weights[rows], 1))
        residuals = sample.codes[rows] - 0.5 - design @ trends
        noise = max(float(np.sqrt((residuals**2).mean())), 0.02)
        return cls(
            sample.layout,
            _rake(sample, weights),
            Lookup(sample.terms[shared], trends),
            _factors(sample.facts.question[rows], who, residuals / noise),
            noise,
        )

    def expected(self, facts: Facts) -> Floats:
        """The mean answer of people in general, in the layout's codes."""
        blocks = _terms(facts, self.layout)
        known = self.trends
        return np.asarray(0.5 + sum(block.matrix(known.keys) @ known.values for block in blocks))

    def rates(self, facts: Facts, tree: ChoiceTree) -> Floats:
        """How often people in general choose each place."""
        cells = _cells(facts)
        _, first, which = np.unique(keyed(*cells), return_index=True, return_inverse=True)
        slots = _slots(tree, self.layout)
        scores = sum(self.ratios[keyed(cell[first, None], slots)] for cell in cells)
        return np.asarray(softmax(scores, axis=1)[which])

    def state(self) -> dict[str, Any]:
        tables = {name: asdict(getattr(self, name)) for name in ("ratios", "trends", "loadings")}
        return {**tables, "noise": self.noise}

    @classmethod
    def restore(cls, state: dict[str, Any], layout: TableLayout) -> Self:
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

    def matrix(self, known: ShortKeys) -> Any:
        column = find(known, self.keys)
        kept = column >= 0
        shape = (max(self.which.max(initial=0), self.owner.max(initial=0)) + 1, len(known))
        entries = (self.amounts[kept], (self.owner[kept], column[kept]))
        return sparse.csr_array(entries, shape=shape)[self.which]


def _terms(facts: Facts, layout: TableLayout) -> list[_Terms]:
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


def _words(facts: Facts, name: str, layout: TableLayout) -> _Terms:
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


def _slots(tree: ChoiceTree, layout: TableLayout) -> Keys:
    """What makes an option the same one in another row."""
    if layout.elastic and tree.options.numeric:
        return keyed(np.round(tree.positions * ELASTIC_STEPS).astype(np.int64))
    return tree.labels


def _rake(sample: EncodingData, weights: Floats) -> Lookup:
    """Raking: scale the expected counts towards the observed ones, grouping by grouping."""
    decisions, cells = sample.decisions, _cells(sample.facts)
    kind = keyed(*cells, decisions.option_set)
    rows, slots, counts = [], [], []
    for code, members in groups_of(np.where(weights > 0, decisions.option_set, -1)):
        if code >= 0:
            tree = tree_of(decisions.option_sets[code])
            _, first, which = np.unique(kind[members], return_index=True, return_inverse=True)
            size = len(tree.order)
            entry = which * size + tree.place[decisions.answers[members]]
            counts.append(np.bincount(entry, weights[members], len(first) * size))
            rows.append(np.repeat(members[first], size))
            slots.append(np.tile(_slots(tree, sample.layout), len(first)))
    row, slot, count = np.concatenate(rows), np.concatenate(slots), np.concatenate(counts)
    group = np.unique(row, return_inverse=True)[1]
    answers = np.bincount(group, count)[group]
    chance = 1 / np.bincount(group)[group]
    keys: list[ShortKeys] = []
    ratios: list[Floats] = []
    groupings: list[Ints] = []
    for cell, pseudo in zip(cells, PSEUDO_ANSWERS, strict=True):
        grouping = np.unique(cell[row], return_index=True)[1]
        # A grouping that is the same as an earlier one would count its answers twice.
        if any(np.array_equal(np.sort(grouping), earlier) for earlier in groupings):
            continue
        groupings.append(np.sort(grouping))
        shared = _well_supported(cell[weights > 0], sample.unit[weights > 0])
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


def _well_supported(cell: Keys, unit: Ints) -> Keys:
    """The cells whose rates speak for more than a few people's habits."""
    people = pl.col("unit").n_unique()
    few_each = (people >= MIN_PEOPLE) & (pl.len() <= 3 * people)
    cells = pl.DataFrame({"cell": cell, "unit": unit}).group_by("cell")
    return cells.agg(kept=few_each | (people >= ENOUGH_PEOPLE)).filter("kept")["cell"].to_numpy()


def _ridge(design: Any, targets: Floats, weights: Floats) -> Floats:
    weighted = design.T.tocsr() @ sparse.diags_array(weights)
    penalty = aslinearoperator(RIDGE * sparse.eye_array(design.shape[1]))
    normal = aslinearoperator(weighted) @ aslinearoperator(design) + penalty
    jacobi = sparse.diags_array(1 / (weights @ design.power(2) + RIDGE))
    with serial_sums():
        solved = [cg(normal, y, M=jacobi, maxiter=30)[0] for y in (weighted @ targets).T]
    return np.column_stack(solved)


def _factors(question: Keys, who: Ints, residuals: Floats) -> Lookup:
    """The leading factors of how people's residuals go together across questions."""
    known, which, counts = np.unique(short(question), return_inverse=True, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_QUESTIONS])
    kept = kept[counts[kept] >= 5]
    loadings = np.zeros((len(kept), residuals.shape[1], FACTORS))
    if len(kept) < 2:
        return Lookup(known[:0], loadings[:0])
    times = sparse.csr_array((np.ones(len(who)), (who, which)))[:, kept]
    asked = (times > 0).astype(np.float64)
    pairs = (asked.T @ asked).toarray()
    for channel in range(residuals.shape[1]):
        means = sparse.csr_array((residuals[:, channel], (who, which)))[:, kept] * times.power(-1)
        links = (means.T @ means).toarray() / (pairs + PSEUDO_PAIRS)
        np.fill_diagonal(links, np.diag(links) / 2)
        sizes, axes = np.linalg.eigh(links)
        top = (axes * np.sqrt(np.maximum(sizes, 0)))[:, ::-1][:, :FACTORS]
        loadings[:, channel, : top.shape[1]] = top * np.where(top.sum(axis=0) < 0, -1, 1)
    return Lookup(known[kept], loadings.round(4))
