"""What a proxy predicted for each of people's rows, reduced to what the scorecard needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from scipy import sparse

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, Keys, groups_of, rows_at
from likeus.core.options import Options, label_of
from likeus.core.scales import GRID_POINTS
from likeus.scoring.answers.sample import Rows, Sample, with_lists
from likeus.scoring.metrics import scores_of
from likeus.stats.clusters import numbered

SCORES = ("log_loss", "brier", "accuracy")
CONFIDENCE, SWAPPED = 3, 4
_ROW = ("person", *columns.CELL, *columns.TIME)


@dataclass(eq=False)
class Forecast:
    """`figures` has a row for each human row; NaN where it was not predicted.

    Its columns are `SCORES`, the probability of the likeliest option, and the log loss when the
    history is someone else's.
    """

    figures: Floats
    expected: list[Sample] = field(default_factory=list)
    """The sums of the predicted distributions, which rest on real histories."""
    outside: float = 0
    """How many answers were not among the predicted options."""

    @classmethod
    def empty(cls, rows: int) -> "Forecast":
        return cls(np.full((rows, SWAPPED + 1), np.nan))

    @property
    def predicted(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.figures[:, 0]))

    def add(self, positions: Ints, probabilities: Floats, answers: Ints) -> None:
        self.figures[positions, :CONFIDENCE] = scores_of(probabilities, answers)
        self.figures[positions, CONFIDENCE] = probabilities.max(axis=1)
        self.outside += int((answers < 0).sum())


class Expected:
    """The answers to be expected in each cell and round of some rows, summed batch by batch."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows
        self._sums: dict[Options, tuple[Ints, Floats]] = {}

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        return numbered(self._rows, [*columns.CELL, "round"])

    def add(self, positions: Ints, options: Options, chances: Floats, weights: Floats) -> None:
        """A row of NaN is a missing answer, which is counted in a column beyond the options."""
        cells, totals = self._sums.get(options, (np.empty(0, np.int64), 0))
        # Each sum goes on from where it stood, so that batches leave no trace in its last digit.
        parts, old = np.zeros((len(cells) + len(chances), len(options) + 1)), len(cells)
        parts[:old], parts[old:, :-1] = totals, chances
        missing = old + np.flatnonzero(np.isnan(chances[:, 0]))
        parts[missing], parts[missing, -1] = 0, 1
        cells, cell = np.unique(np.r_[cells, self._cells[1][positions]], return_inverse=True)
        summed = sparse.csr_array((np.r_[np.ones(old), weights], (cell, np.arange(len(cell)))))
        self._sums[options] = cells, summed @ parts

    def samples(self, conditioned: bool) -> list[Sample]:
        return [
            Sample.exact(self._rows[self._cells[0][cells]], options, totals, conditioned)
            for options, (cells, totals) in self._sums.items()
        ]


def from_table(given: Rows, humans: Rows, sample: Sample, among: Bools | None = None) -> Forecast:
    """Score a table of `options` and `probs` by the same rows of `humans`, if `among` has them."""
    predicted = (given.rows["probs"].is_not_null() & given.rows["options"].is_not_null()).to_numpy()
    own, theirs = _same_rows(given.rows, predicted, humans.rows)
    if among is not None:
        own, theirs = own[among[theirs]], theirs[among[theirs]]
    blank, theirs, own = theirs[~predicted[own]], theirs[predicted[own]], own[predicted[own]]
    if not len(own):
        shown = ", ".join(name for name in _ROW if humans.rows[name].count())
        cause = f"no row of predictions is a row of the human table. Rows are matched by {shown}."
        raise given.origin.error(np.flatnonzero(predicted), cause)
    forecast, weights = Forecast.empty(humans.rows.height), humans.weights
    scales, expected = sample.kinds["scale"].to_numpy(), Expected(sample.kinds)
    for part, probs in _batches(given, own):
        kind, rows = sample.kind[theirs[part]], given.rows.select("options")[own[part]]
        rows = rows.with_columns(scale=scales[kind])
        for _, members in groups_of(numbered(rows, rows.columns)[1]):
            labels, scale = with_lists(rows[members[:1]]).row(0)
            options = _respelled(tuple(labels), sample.scales[scale])
            chances = _checked(probs.gather(members), len(options), given, own[part][members])
            positions, kinds = theirs[part][members], kind[members]
            if options.binned:
                answers = options.find(humans.rows["choice"].gather(positions))
            else:
                distinct, which = np.unique(kinds, return_inverse=True)
                answers = options.find(sample.kinds["label"].gather(distinct))[which]
            forecast.add(positions, chances, answers)
            expected.add(kinds, options, chances, weights[positions])
    if len(blank):
        nothing = np.broadcast_to(np.nan, (len(blank), len(options)))
        expected.add(sample.kind[blank], options, nothing, weights[blank])
    forecast.expected = expected.samples(conditioned=True)
    return forecast


def _batches(given: Rows, positions: Ints) -> Iterator[tuple[slice, pl.Series]]:
    """The `probs` of some rows, each batch with its part of their ascending positions."""
    column, start = given.rows["probs"].gather(positions), 0
    for probs in given.read_probs(column.to_numpy()) if given.read_probs else [column]:
        yield slice(start, start + len(probs)), probs
        start += len(probs)


def _same_rows(rows: pl.DataFrame, predicted: Bools, humans: pl.DataFrame) -> tuple[Ints, Ints]:
    """Pairs of positions. Rows that nothing else tells apart are paired in their order."""
    sources = rows["source"].filter(predicted).unique().to_list()
    wanted = pl.col("source").is_in([columns.HUMAN] if columns.HUMAN in sources else sources)
    own = np.flatnonzero(rows.select(wanted & (pl.col("weight") > 0).fill_null(True)).to_series())
    names = [name for name in _ROW if rows[name].filter(predicted).count()]
    key = _shared_keys(rows_at(rows.select(names), own), humans)
    key, their_key = key[: len(own)], key[len(own) :]
    # A row that people left blank is in the predictions too, and would shift those after it.
    answered = rows["choice"].is_not_null().to_numpy()[own]
    if answered.any() and not answered.all():
        kept = answered | ~np.isin(key, key[answered])
        own, key = own[kept], key[kept]
    theirs = np.arange(len(key)) if np.array_equal(key, their_key) else _paired(key, their_key)
    return own[theirs >= 0], theirs[theirs >= 0]


def _shared_keys(first: pl.DataFrame, second: pl.DataFrame) -> Keys:
    """A hash for each row of two tables, the same where the first one's columns agree."""
    hashes = np.zeros(first.height + second.height, dtype=np.uint64)
    for name in first.columns:
        kind = pl.Int64 if name in columns.TIME else pl.Categorical(pl.Categories.random())
        both = pl.concat([first[name].cast(kind), second[name].cast(kind)]).to_physical()
        hashes = pl.DataFrame([both, pl.Series("", hashes)]).hash_rows().to_numpy()
    return hashes


def _paired(ours: Keys, theirs: Keys) -> Ints:
    """For the nth of ours with some key, the position of the nth of theirs; -1 if there is none."""
    order, their_order = np.argsort(ours, kind="stable"), np.argsort(theirs, kind="stable")
    ours, theirs = ours[order], theirs[their_order]
    place = theirs.searchsorted(ours) + np.arange(len(ours)) - ours.searchsorted(ours)
    found = place < theirs.searchsorted(ours, side="right")
    paired = np.full(len(ours), -1)
    paired[order[found]] = their_order[place[found]]
    return paired


@lru_cache(maxsize=1024)
def _respelled(labels: tuple[object, ...], scale: Options) -> Options:
    places = [-1 if scale.binned else scale.index(label) for label in labels]
    spelled = [
        label_of(label) if place < 0 else scale.labels[place]
        for label, place in zip(labels, places, strict=True)
    ]
    options = Options.of(spelled, learned=True)
    if options.labels == scale.labels:
        return scale
    binned = scale.learned and options.numeric and len(options) == GRID_POINTS
    return Options.of(spelled, learned=True, binned=binned)


def _checked(probs: pl.Series, count: int, given: Rows, positions: Ints) -> Floats:
    if (uneven := (probs.list.len() != count).to_numpy()).any():
        raise given.origin.error(positions[uneven], "'options' and 'probs' differ in length.")
    table = probs.list.to_array(count).to_numpy().astype(np.float64)
    sums = table.sum(axis=1)
    if (bad := ~((table >= 0).all(axis=1) & (np.abs(sums - 1) < 0.02))).any():
        raise given.origin.error(positions[bad], "'probs' must be at least 0 and sum to 1.")
    return np.asarray(table / sums[:, None])
