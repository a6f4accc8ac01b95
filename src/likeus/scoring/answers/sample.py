"""One source's answers as counts, so that nothing after this step grows with the rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin
from likeus.core.options import Options, labels_of
from likeus.core.rulebook import Rulebook
from likeus.core.task import UnknownTask
from likeus.stats.clusters import bucketed, connected, numbered

Sparse = Any
FEWEST_APART = 4
MOST_WEIGHTED_ROWS = 50_000
FACTOR = "_factor"
"""A column that scales a row's part in a distribution without making it more people."""
_KINDS = (*columns.CELL, "round", "scale", "label", "cued", "conditioned", "factor", "n")


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of a table, and where to find them in the user's file."""

    rows: pl.DataFrame
    origin: Origin = field(default_factory=Origin)
    read_probs: Callable[[Ints], Iterator[pl.Series]] | None = None
    """Set if `probs` holds places in a file. It gives the lists at those places, in batches."""

    @property
    def weights(self) -> Floats:
        """How many answers each row stands for."""
        stated = self.rows["weight"]
        return (
            stated.fill_null(1.0).to_numpy()
            if stated.count()
            else np.broadcast_to(1.0, len(stated))
        )

    def filter(self, keep: pl.Expr | Bools) -> "Rows":
        if isinstance(keep, pl.Expr):
            keep = self.rows.select(keep.fill_null(False)).to_series().to_numpy()
        if keep.all():
            return self
        numbers: Any = self.origin.row_numbers
        numbers = range(1, len(keep) + 1) if numbers is None else numbers
        places = np.flatnonzero(keep)
        numbers = numbers.start + places if isinstance(numbers, range) else np.take(numbers, places)
        origin = replace(self.origin, row_numbers=numbers)
        return replace(self, rows=self.rows.filter(keep), origin=origin)

    def human_answers(self) -> "Rows":
        answered = pl.col("choice").is_not_null() & (pl.col("weight") > 0).fill_null(True)
        humans = self.filter((pl.col("source") == columns.HUMAN) & answered)
        if humans.rows.is_empty():
            sources = ", ".join(self.rows["source"].unique(maintain_order=True).head(5))
            raise InputError(
                f"{self.origin.name} has no human answers: no row has a choice and a source that "
                f"is '{columns.HUMAN}' or empty. Its sources are: {sources or 'none'}."
            )
        return humans


@dataclass(frozen=True, eq=False)
class Sample:
    """How often each person gave each kind of answer.

    A kind is a cell, a round, a scale (an index into `scales`) and a `label`, which is empty for
    a missing answer. `n` is its count. `cued` says that its options followed from another's move.
    """

    kinds: pl.DataFrame
    scales: list[Options]
    counts: Sparse
    """Kinds by people. A weighted row, or a whole exact distribution, is one column."""
    headcount: Floats
    """How many people each column stands for; 0 for an exact distribution."""
    unit: Ints
    """The column's unit of resampling: its person, connected group, or bucket of them."""
    unit_draws: Floats
    """How many independent draws each unit is; infinite for an exact distribution."""
    chain: Ints
    """A number from 0 for each column, shared by people whom groups connect."""
    kind: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    who: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """`kind` and `who` give each row's place in `counts`, where there were rows."""
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(cls, given: Rows, rulebook: Rulebook, seed: int = 0) -> "Sample":
        """Count completed rows. Unknown tasks that the rulebook lacks take options from them."""
        rows = given.rows
        kinds, scales, kind = _kinds(given, rulebook)
        weighted = rows["weight"].is_not_null().to_numpy()
        weights, who = given.weights, _small(numbered(rows, ["person"])[1])
        chain = connected(rows, who)
        unit = bucketed(_units(chain, who, kinds, kind), seed)
        headcount, unit_draws = np.ones(len(unit)), np.ones(unit.max(initial=0) + 1)
        if (count := int(weighted.sum())) > 0:
            own = np.arange(count) if count <= MOST_WEIGHTED_ROWS else kind[weighted]
            sizes = np.bincount(own, weights[weighted])
            who[weighted] = len(headcount) + own
            unit = np.concatenate([unit, len(unit_draws) + np.arange(len(sizes))])
            chain = np.concatenate([chain, chain.max() + 1 + np.arange(len(sizes))])
            headcount = np.concatenate([headcount, sizes])
            unit_draws = np.concatenate([unit_draws, np.maximum(sizes, 1e-3)])
        counts = sparse.csr_array((weights, (kind, who)), (kinds.height, len(headcount)))
        kinds = kinds.with_columns(n=pl.Series(counts.sum(axis=1))).select(_KINDS)
        return cls(
            kinds, scales, counts, headcount, unit, unit_draws, chain, kind, who, given.origin
        )

    @classmethod
    def exact(
        cls, cells: pl.DataFrame, options: Options, totals: Floats, conditioned: bool
    ) -> "Sample":
        """Expected counts: one row of `totals` for each row (a cell and a round) of `cells`.

        A column beyond the options counts missing answers.
        """
        row, option = np.nonzero(totals)
        kinds = cells.select(*columns.CELL, "round")[row].with_columns(
            scale=pl.lit(0, pl.Int64),
            label=options.at(np.where(option < len(options), option, -1)),
            cued=True,
            conditioned=conditioned,
            factor=1.0,
            n=pl.Series(totals[row, option]),
        )
        counts = sparse.csr_array(totals[row, option][:, None])
        only = np.zeros(1, np.int64)
        return cls(kinds, [options], counts, np.zeros(1), only, np.full(1, np.inf), only)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        """Samples of different people, as one."""
        if len(parts) == 1:
            return parts[0]
        scales: dict[Options, int] = {}
        kinds = []
        for part in parts:
            codes = pl.Series([scales.setdefault(o, len(scales)) for o in part.scales])
            kinds.append(part.kinds.with_columns(scale=codes.gather(part.kinds["scale"])))
        before = np.cumsum([0, *(len(part.unit_draws) for part in parts)])
        chains = np.cumsum([0, *(part.chain.max() + 1 for part in parts)])
        return cls(
            pl.concat(kinds),
            list(scales),
            sparse.block_diag([part.counts for part in parts], format="csr"),
            np.concatenate([part.headcount for part in parts]),
            np.concatenate([part.unit + n for part, n in zip(parts, before, strict=False)]),
            np.concatenate([part.unit_draws for part in parts]),
            np.concatenate([part.chain + n for part, n in zip(parts, chains, strict=False)]),
            origin=parts[0].origin,
        )

    def reweighted(self, weights: Floats) -> "Sample":
        """With other weights on its rows. Units stay, so each draw resamples the same people."""
        counts = sparse.csr_array((weights, (self.kind, self.who)), self.counts.shape)
        counts.eliminate_zeros()
        kinds = self.kinds.with_columns(n=pl.Series(counts.sum(axis=1)))
        return replace(self, kinds=kinds, counts=counts)

    def named(self, name: str) -> "Sample":
        return replace(self, origin=Origin(name), kind=np.empty(0, np.int64))

    def error(self, kinds: Ints | list[int], cause: str) -> InputError:
        rows = np.flatnonzero(np.isin(self.kind, kinds))
        if len(rows):
            return self.origin.error(rows, cause)
        return InputError(f"{self.origin.name}: {cause}")

    @cached_property
    def to_units(self) -> Sparse:
        """Multiplying by it sums people into their units."""
        return summing(self.unit, len(self.unit_draws))

    @cached_property
    def by_unit(self) -> Sparse:
        return self.counts @ self.to_units


def summing(codes: Ints, size: int) -> Sparse:
    """Multiplying by it sums columns that share a code."""
    layout = (np.ones(len(codes)), codes, np.arange(len(codes) + 1))
    return sparse.csr_array(layout, (len(codes), size))


def learned_rules(rows: pl.DataFrame, rulebook: Rulebook) -> Rulebook:
    """The rulebook with scales for the unknown tasks among these rows."""
    tasks = map(rulebook.task, rows["task"].unique())
    if not any(isinstance(task, UnknownTask) or task.open_items() for task in tasks):
        return rulebook
    names = ["task", "role", "item", "choice"]
    answers = rows.select(names)[numbered(rows, names)[0]].cast(pl.String)
    # Given as counts, so that no answer is set aside as one person's own words: all are scored.
    counted = answers.with_columns(labels_of(answers["choice"]), weight=2.0)
    return rulebook.learn(columns.complete(counted))


def with_lists(rows: pl.DataFrame) -> pl.DataFrame:
    """A streamed table keeps its `options` as codes for JSON text, until a few rows are needed."""
    if "options" not in rows or not isinstance(rows["options"].dtype, pl.Categorical):
        return rows
    return rows.with_columns(pl.col("options").cast(pl.String).str.json_decode(pl.List(pl.String)))


def distinct_answers(given: Rows, rulebook: Rulebook) -> tuple[Decisions, Ints, Ints]:
    """Each kind of answer, checked once, with its first row, and the kind of each row."""
    rows = given.rows
    tasks = [rulebook.task(name) for name in rows["task"].unique()]
    deciding = [name for task in tasks for name in (*task.cue_columns(), *task.parameter_columns())]
    first, kind = numbered(rows, [*columns.CELL, "round", "choice", "options", FACTOR, *deciding])
    origin = _KindOrigin(rows=given.origin, kind=kind)
    return Decisions.of(with_lists(rows[first]), rulebook, origin), first, _small(kind)


@dataclass(frozen=True, kw_only=True)
class _KindOrigin(Origin):
    """Names every row of the kinds at fault."""

    rows: Origin
    kind: Ints

    def error(self, positions: Iterable[int], cause: str) -> InputError:
        return self.rows.error(np.flatnonzero(np.isin(self.kind, list(positions))), cause)


def _small(codes: Ints) -> Ints:
    """At half the memory, since there is one for each row."""
    return codes.astype(np.int32) if len(codes) < 2**31 else codes


def _kinds(given: Rows, rulebook: Rulebook) -> tuple[pl.DataFrame, list[Options], Ints]:
    distinct, first, kind = distinct_answers(given, rulebook)
    rows, tasks = given.rows, map(rulebook.task, distinct.rows["task"].unique())
    cues = [cue for task in tasks for cue in task.cue_columns() if cue in rows]
    labels = distinct.rows["choice"].clone()
    numbers = labels.cast(pl.Float64, strict=False).to_numpy()
    for code, members in groups_of(distinct.option_set):
        options = distinct.option_sets[code]
        found = distinct.answers[members] >= 0
        if options.binned:
            # A grid would pull an answer far outside it back to its end.
            found &= (numbers[members] >= options.values[0]) & (
                numbers[members] <= options.values[-1]
            )
        labels.scatter(members[found], options.at(distinct.answers[members[found]]))
    kinds = distinct.rows.select(
        *columns.CELL,
        "round",
        scale=pl.Series(distinct.option_set),
        label=labels,
        cued=pl.any_horizontal(False, *(pl.col(cue).is_not_null() for cue in cues)),
        conditioned=False,
        factor=rows[FACTOR].gather(first) if FACTOR in rows else 1.0,
    )
    return kinds, distinct.option_sets, kind


def _units(cluster: Ints, who: Ints, kinds: pl.DataFrame, kind: Ints) -> Ints:
    """Each person's cluster. A condition that is all one cluster is resampled person by person."""
    if cluster.max(initial=-1) + 1 == len(cluster):
        return cluster
    arm = _small(numbered(kinds, ["task", "condition"])[1])[kind]
    new = np.concatenate([[True], (who[1:] != who[:-1]) | (arm[1:] != arm[:-1])])
    members = pl.DataFrame({"arm": arm[new], "who": who[new], "cluster": cluster[who[new]]})
    clusters, people = (pl.col(name).n_unique().over("arm") for name in ("cluster", "who"))
    apart = members.filter(clusters == 1, people >= FEWEST_APART)["who"].to_numpy()
    if not len(apart):
        return cluster
    cluster = cluster.copy()
    cluster[apart] = len(cluster) + apart
    return np.unique(cluster, return_inverse=True)[1]
