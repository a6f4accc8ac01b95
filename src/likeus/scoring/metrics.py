"""Scores of predictions, from plain arrays."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, spans
from likeus.core.options import labels_of

LEAST_PROBABILITY = 1e-6
"""Log loss takes no probability as smaller, so one surprise costs at most 13.8 nats."""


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
