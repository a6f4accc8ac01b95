"""Cross-validation inside the training people: who is held out, and what they are asked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, distinct_rows
from likeus.core.decisions import BATCH_CELLS, Decisions
from likeus.core.history import Past
from likeus.core.seeding import keyed, uniform
from likeus.core.situations import Situations
from likeus.core.task import UnknownTask
from likeus.proxies.keys import label_keys
from likeus.proxies.learned.layout import MAX_LEVELS
from likeus.proxies.learned.texts import is_prose
from likeus.stats.splitting import assign_folds

FOLDS = 5
MAX_NODES = 300_000
"""Beyond this, answers are sampled. Histories stay whole."""
GAP_SHARE = 0.15
NEW_SHARE = 0.2
NEW_TEXT_SHARE = 0.5
MAX_SHUFFLES = 2
SHUFFLED_NODES = 60_000
Kind = Literal["next", "gap", "new", "shuffled"]


@dataclass(frozen=True, eq=False)
class ValidationBatch:
    """Held-out situations with their answers.

    They come as they were (next), with the latest answers blank (gap), as if their condition,
    item or text had never been met (new), or with each person's items in another order (shuffled).
    """

    fold: int
    kind: Kind
    situations: Situations
    answers: Ints
    rows: Ints
    """Their positions in the decisions that are cross-validated."""

    def chances(self, probabilities: Floats) -> Floats:
        return probabilities[np.arange(len(self.answers)), self.answers]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    decisions: Decisions
    unit: Ints
    """What is held out whole: a person, or all the counts for one item."""
    fold: Ints
    seed: int

    @classmethod
    def of(cls, decisions: Decisions, seed: int) -> Self:
        decisions = decisions.filter((decisions.answers >= 0) & (decisions.weights > 0))
        unit = _units(decisions)
        if len(decisions) and unit.max() == 0:
            # One person alone is tested on stretches of their own answers.
            unit = np.argsort(decisions.order) * min(FOLDS, len(unit)) // len(unit)
        strata = distinct_rows(decisions.rows, ["task", "role", "condition"])[1]
        return cls(decisions, unit, assign_folds(unit, FOLDS, seed, "fold", strata=strata), seed)

    @property
    def folds(self) -> int:
        return int(self.fold.max(initial=0)) + 1

    @cached_property
    def batches(self) -> list[ValidationBatch]:
        return list(self._all_batches()) if len(self.decisions) else []

    @cached_property
    def rows(self) -> Ints:
        """The row behind each case of all the batches. A row may be a case of several kinds."""
        return np.concatenate(
            [np.empty(0, dtype=np.int64), *(batch.rows for batch in self.batches)]
        )

    def is_kind(self, kind: Kind) -> Bools:
        """Which cases are of one kind."""
        is_kind = np.array([batch.kind == kind for batch in self.batches], dtype=np.bool_)
        return np.repeat(is_kind, [len(batch.rows) for batch in self.batches])

    def log_loss(self, chances: Floats, among: Bools) -> float:
        """The mean over some cases, leaving out those whose chance is NaN."""
        among = among & ~np.isnan(chances)
        losses = -np.log(np.maximum(chances[among], 1e-12))
        weights = self.decisions.weights[self.rows[among]]
        return float(np.average(losses, weights=weights)) if among.any() else np.nan

    def _all_batches(self) -> Iterator[ValidationBatch]:
        decisions = self.decisions
        sizes = np.array([len(options) for options in decisions.option_sets])
        nodes = np.log2(sizes)[decisions.option_set]
        gapped = self._gapped_lengths()
        everyone = np.ones(len(decisions), dtype=np.bool_)
        views: list[tuple[Kind, Decisions, Bools]] = [
            ("next", decisions, everyone),
            ("gap", decisions, gapped >= 0),
            ("new", *self._as_if_new()),
        ]
        views += [("shuffled", decisions, everyone)] * self._shuffles(float(nodes.sum()))
        share = MAX_NODES / max(sum(nodes[asked].sum() for _, _, asked in views), 1)
        plain: dict[int, Decisions] = {}
        for view, (kind, table, wanted) in enumerate(views):
            asked = wanted & (self._draws(f"sample {view}") < share) & (nodes > 0)
            for fold in np.unique(self.fold[asked]).tolist():
                members = np.flatnonzero((self.fold == fold) | (decisions.who.max() == 0))
                if kind == "shuffled":
                    members = members[self._draws(f"order {view}")[members].argsort()]
                people = table.take(members)
                if kind in ("next", "gap"):
                    # These two share a history, so that proxies read it once.
                    people = plain.setdefault(fold, people)
                for rows, part in _batches(people, members, asked & (self.fold == fold)):
                    situations = _cut_short(part, gapped[rows]) if kind == "gap" else part
                    yield ValidationBatch(fold, kind, situations, decisions.answers[rows], rows)

    def _shuffles(self, nodes: float) -> int:
        """How many more orders to ask in: only where nothing but the file gives items an order."""
        rows = self.decisions.rows
        timed = any(rows[name].n_unique() > 1 for name in columns.TIME)
        told = any(name.startswith("outcome_") for name in rows.columns)
        asked = rows.select("task", "role", "item", who=self.decisions.who)
        if timed or told or asked.is_duplicated().any() or self.decisions.past.lengths.max() < 8:
            return 0
        return min(MAX_SHUFFLES, int(SHUFFLED_NODES // max(nodes, 1)))

    def _draws(self, purpose: str) -> Floats:
        return uniform(keyed(self.seed, purpose, np.arange(len(self.decisions))))

    def _gapped_lengths(self) -> Ints:
        """How much history each row keeps when it is asked across a gap; -1 if it is not.

        Where people come back to the same items, a whole visit is blank. Elsewhere some rows
        lose their episode so far, and some a stretch of any length.
        """
        decisions = self.decisions
        lengths = decisions.past.lengths
        rows = decisions.rows.select("task", "role", "item", who=decisions.who, length=lengths)
        visits = rows.with_columns(
            time=pl.col("length").rank("ordinal").over("who", "task", "role", "item")
        ).select(
            began=pl.col("length").min().over("who", "task", "time"),
            items=pl.col("item").n_unique().over("who", "task", "time"),
            time="time",
        )
        returning = ((visits["time"] > 1) & (visits["items"] > 2)).to_numpy()
        skipped = np.ceil(lengths ** self._draws("gap length")).astype(np.int64)
        episode = decisions.rows.select("task", "episode", who=decisions.who, length=lengths)
        began = episode.select(pl.col("length").min().over("who", "task", "episode"))[
            "length"
        ].to_numpy()
        draws = self._draws("gaps") / GAP_SHARE
        kept = np.select([(draws < 0.5) & (began > 0), draws < 1], [began, lengths - skipped], -1)
        kept = np.where(returning, visits["began"].to_numpy(), kept)
        return np.where(kept < lengths, kept, -1)

    def _as_if_new(self) -> tuple[Decisions, Bools]:
        """The table with some people's condition, and some items and texts, made unrecognisable."""
        decisions, rows = self.decisions, self.decisions.rows
        personal = rows["weight"].is_null().to_numpy()
        people = uniform(keyed(self.seed, "new people", decisions.who)) < NEW_SHARE
        people &= personal & (rows["condition"].n_unique() > 1)
        names = rows["task"].unique()
        plain = [name for name in names if isinstance(decisions.rulebook.task(name), UnknownTask)]
        item = label_keys(rows, "item")
        items = uniform(keyed(self.seed, "new items", self.fold, item)) < NEW_SHARE / 2
        items &= personal & rows["task"].is_in(plain).to_numpy() & (len(np.unique(item)) > 10)
        renamed = rows.with_columns(
            condition=pl.when(pl.Series(people)).then(None).otherwise("condition"),
            item=pl.when(pl.Series(items)).then("\x1f" + pl.col("item")).otherwise("item"),
        )
        texts = [
            column.name
            for column in rows.select(pl.col("^seen_.*$")).select(pl.col(pl.String))
            if 1 < column.drop_nulls().n_unique() <= MAX_LEVELS and is_prose(rows, column.name)
        ]
        texts = [name for name in texts if not self._sets_rules(name)]
        relabelled = personal & (self._draws("new texts") < NEW_TEXT_SHARE * bool(texts))
        # The mark makes another label of a text, and changes none of its words.
        renamed = renamed.with_columns(
            pl.when(pl.Series(relabelled)).then("#" + pl.col(name)).otherwise(name).alias(name)
            for name in texts
        )
        return replace(decisions, rows=renamed), people | items | relabelled

    def _sets_rules(self, column: str) -> bool:
        tasks = map(self.decisions.rulebook.task, self.decisions.rows["task"].unique())
        return any(column in task.parameter_columns() for task in tasks)


def _units(decisions: Decisions) -> Ints:
    rows = decisions.rows
    counted = rows["weight"].is_not_null()
    names = columns.known_before(rows.columns)
    if rows.filter(counted)["item"].n_unique() >= 10 * FOLDS:
        names = ["task", "item"]
    moment = distinct_rows(rows, names)[1]
    unit = np.where(counted.to_numpy(), moment + len(rows), decisions.who)
    return np.unique(unit, return_inverse=True)[1]


def _batches(people: Decisions, members: Ints, asked: Bools) -> Iterator[tuple[Ints, Situations]]:
    """The asked rows of `people`, who are the rows `members`, in batches that fit in memory."""
    for positions, situations in people.situations():
        kept = np.flatnonzero(asked[members[positions]])
        pieces = min(-(-len(kept) * len(situations.options) * 8 // BATCH_CELLS), len(kept))
        for piece in np.array_split(kept, pieces) if pieces else ():
            yield members[positions[piece]], situations.take(piece)


def _cut_short(situations: Situations, lengths: Ints) -> Situations:
    past = situations.past
    return replace(situations, recall=lambda: Past(past.history, past.start, past.start + lengths))
