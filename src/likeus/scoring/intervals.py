"""Plain figures and their intervals, from arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, spans
from likeus.core.options import labels_of
from likeus.core.seeding import generator, keyed

LEAST_PROBABILITY = 1e-6
"""Log loss takes no probability as smaller, so one surprise costs at most 13.8 nats."""
MOST_CLUSTERS = 10_000
BUCKETS = 1_000
DRAWS = 1_000
Clusters = pl.Series | NDArray[Any] | None


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% limits. They are None where there is nothing to resample."""

    value: float
    low: float | None = None
    high: float | None = None


def mean_interval(
    values: Floats, clusters: Clusters = None, weights: Floats | None = None, seed: int = 0
) -> Interval:
    """A weighted mean, with a bootstrap-t interval that resamples clusters, such as people."""
    values = np.asarray(values, dtype=np.float64)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=np.float64)
    codes = np.arange(len(values)) if clusters is None else codes_of(clusters)
    codes = bucketed(codes, seed)
    sizes = np.bincount(codes, weights)
    sums = np.bincount(codes, weights * values)[sizes > 0]
    sizes = sizes[sizes > 0]
    mean = float(sums.sum() / sizes.sum()) if len(sizes) else np.nan
    if len(sizes) < 2:
        return Interval(mean)
    gaps = sums - mean * sizes
    error = float(np.sqrt(gaps @ gaps) / sizes.sum())
    if error < 1e-15:
        return Interval(mean, mean, mean)
    # Continuous weights, because a resample of a few clusters can hold only one of them.
    draws = generator(seed, "mean").standard_exponential((DRAWS, len(sizes)), dtype=np.float32)
    total, shift, squares, mixed, square_sizes = (
        draws @ np.column_stack([sizes, gaps, gaps**2, gaps * sizes, sizes**2]).astype(np.float32)
    ).T.astype(np.float64)
    shift = shift / total
    spread = np.maximum(squares - 2 * shift * mixed + shift**2 * square_sizes, 1e-300)
    below, above = np.quantile(shift * total / np.sqrt(spread), [0.025, 0.975])
    least = student(len(sizes))
    return Interval(mean, mean - max(above, least) * error, mean + max(-below, least) * error)


def paired_interval(
    first: Floats,
    second: Floats,
    clusters: Clusters = None,
    weights: Floats | None = None,
    seed: int = 0,
) -> Interval:
    """The mean of `first - second`, two figures for the same rows."""
    return mean_interval(np.asarray(first) - np.asarray(second), clusters, weights, seed)


def student(clusters: float) -> float:
    """How many plug-in standard errors a 95% interval reaches, given few clusters."""
    from scipy.special import stdtrit

    count = max(clusters, 2.0)
    return float(stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1)))


def codes_of(labels: pl.Series | NDArray[Any]) -> Ints:
    """A number from 0 for each distinct label."""
    ranks = pl.Series(labels).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return np.asarray(ranks - ranks.min(initial=1))


def bucketed(clusters: Ints, seed: int = 0) -> Ints:
    """Cluster numbers as they are, or hashed into buckets where there are very many."""
    if clusters.max(initial=0) < MOST_CLUSTERS:
        return clusters
    return (keyed(seed, "bucket", clusters) % np.uint64(BUCKETS)).astype(np.int64)


def row_scores(choices: pl.Series, options: pl.Series, probs: pl.Series) -> pl.DataFrame:
    """`log_loss`, `brier` and `accuracy` for each row of predictions; null without an answer.

    An answer outside the row's options has probability 0.
    """
    lengths = options.list.len().fill_null(0).to_numpy().astype(np.int64)
    row = np.repeat(np.arange(len(options)), lengths)
    listed = labels_of(options.filter(lengths > 0).explode())
    is_answer = (listed == labels_of(choices).gather(row)).fill_null(False).to_numpy()
    answers = np.full(len(options), -1, dtype=np.int64)
    answers[row[is_answer]] = spans(np.zeros_like(lengths), lengths)[is_answer]
    scores = np.full((len(options), 3), np.nan)
    for length in np.unique(lengths[lengths > 0]):
        members = np.flatnonzero((lengths == length) & choices.is_not_null().to_numpy())
        matrix = probs.gather(members).explode().drop_nulls().to_numpy().reshape(-1, length)
        scores[members] = scores_of(matrix, answers[members])
    return pl.DataFrame(scores, ["log_loss", "brier", "accuracy"], orient="row").fill_nan(None)


def scores_of(probabilities: Floats, answers: Ints) -> Floats:
    """Log loss, Brier score and accuracy in three columns. -1 is an answer outside the options.

    Options that tie for most likely share the credit, so the order of options never matters.
    """
    given = np.where(answers >= 0, probabilities[np.arange(len(answers)), answers], 0.0)
    top = probabilities.max(axis=1) - 1e-12
    ties = (probabilities >= top[:, None]).sum(axis=1)
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    loss = 0.0 - np.log(np.maximum(given, LEAST_PROBABILITY))
    # A row with no prediction has no ties, and gets NaN.
    with np.errstate(invalid="ignore"):
        return np.column_stack([loss, squares - 2 * given + 1, (given >= top) / ties])


def wasserstein(first: Floats, second: Floats, positions: Floats | None = None) -> float:
    """The distance between two histograms over the same options, as a share of their range.

    The histograms may be counts. `positions` are the options' values; evenly spaced by default.
    """
    first, second = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    places = np.arange(len(first)) if positions is None else np.asarray(positions)
    order = np.argsort(places)
    gaps = np.cumsum((first / first.sum() - second / second.sum())[order])[:-1]
    return float(np.abs(gaps) @ np.diff(places[order]) / (np.ptp(places) or 1))
