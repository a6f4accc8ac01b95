"""What a proxy predicted for each of people's rows, reduced to what the scorecard needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import sparse

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.options import Options, label_of
from likeus.core.scales import GRID_POINTS
from likeus.scoring.clusters import numbered
from likeus.scoring.intervals import scores_of
from likeus.scoring.sample import Rows, Sample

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

    def add(self, positions: Ints, probabilities: Floats, answers: Ints) -> None:
        self.figures[positions, :CONFIDENCE] = scores_of(probabilities, answers)
        self.figures[positions, CONFIDENCE] = probabilities.max(axis=1)
        self.outside += int((answers < 0).sum())


def expected(
    rows: pl.DataFrame, options: Options, probabilities: Floats, weights: Floats, conditioned: bool
) -> Sample:
    """The answers to be expected from a batch of predictions."""
    first, cell = numbered(rows, [*columns.CELL, "round"])
    sums = sparse.csr_array((weights, (cell, np.arange(len(cell)))), (len(first), len(cell)))
    return Sample.exact(rows[first], options, sums @ probabilities, conditioned)


def from_table(given: Rows, humans: pl.DataFrame, sample: Sample) -> Forecast:
    """Score a table of `options` and `probs` by the answers in the same rows of `humans`."""
    given = given.filter(pl.col("probs").is_not_null() & pl.col("options").is_not_null())
    own, theirs = _same_rows(given.rows, humans)
    if not len(own):
        shown = ", ".join(name for name in _ROW if humans[name].null_count() < humans.height)
        cause = f"no row of predictions is a row of the human table. Rows are matched by {shown}."
        raise given.origin.error(range(given.rows.height), cause)
    rows, forecast = given.rows[own], Forecast.empty(humans.height)
    kinds = sample.kinds.select("scale", "label")[sample.kind[theirs]]
    weights = humans["weight"].fill_null(1.0).to_numpy()
    for _, members in groups_of(
        numbered(rows.with_columns(kinds["scale"]), ["options", "scale"])[1]
    ):
        scale = sample.scales[kinds["scale"][int(members[0])]]
        options = _respelled(rows["options"][int(members[0])].to_list(), scale)
        probabilities = _checked(rows["probs"].gather(members), len(options), given, own[members])
        positions = theirs[members]
        answers = humans["choice"].gather(positions) if options.binned else kinds["label"][members]
        forecast.add(positions, probabilities, options.find(answers))
        cells = humans.select(*columns.CELL, "round")[positions]
        forecast.expected.append(expected(cells, options, probabilities, weights[positions], True))
    return forecast


def _same_rows(predicted: pl.DataFrame, humans: pl.DataFrame) -> tuple[Ints, Ints]:
    """Pairs of positions. Rows that nothing else tells apart are paired in their order."""
    if (predicted["source"] == columns.HUMAN).any():
        wanted = pl.col("source") == columns.HUMAN
    else:
        wanted = pl.lit(True)
    key = [name for name in _ROW if predicted[name].null_count() < predicted.height]
    # A row that people left blank is in the predictions too, and would shift those after it.
    blank = pl.col("choice").is_null() & pl.col("choice").is_not_null().any().over(key)
    nth = pl.int_range(pl.len()).over(key).alias("nth")
    own = predicted.with_row_index("own").filter(wanted, ~blank).select("own", *key, nth)
    theirs = humans.with_row_index("theirs").select("theirs", *key, nth)
    pairs = own.join(theirs, [*key, "nth"], nulls_equal=True).sort("theirs")
    return pairs["own"].to_numpy().astype(np.int64), pairs["theirs"].to_numpy().astype(np.int64)


def _respelled(labels: Sequence[object], scale: Options) -> Options:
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
