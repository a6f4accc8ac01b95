"""Predict some rows from a chosen context, with none of their own answers in sight."""

from functools import partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.proxy import checked_predict
from likeus.core.rulebook import Rulebook
from likeus.engine.standin import StandIn
from likeus.scoring.intervals import row_scores


def forecast(
    standin: StandIn,
    context: pl.DataFrame,
    targets: pl.DataFrame,
    rulebook: Rulebook | None = None,
    *,
    may_refuse: bool = False,
) -> pl.DataFrame:
    """The targets with `options`, `probs`, `log_loss`, `brier` and `accuracy`.

    Rows of the context are history only, so a language model is never asked about them. With
    `may_refuse`, a row that got no answer has NaN for its `probs`; without, it is an error.
    """
    blank = columns.complete(targets).with_columns(choice=pl.lit(None, pl.String))
    rows = pl.concat([columns.complete(context), blank], how="diagonal_relaxed")
    decisions = standin.read(rows, rulebook)
    predict = standin.proxy.attempt if may_refuse else partial(checked_predict, standin.proxy)
    parts, order = [], []
    for positions, situations in decisions.situations():
        if len(asked := np.flatnonzero(positions >= context.height)):
            probs = pl.Series("probs", predict(situations.take(asked)))
            labels = pl.lit(list(situations.options.labels), dtype=pl.List(pl.String))
            parts.append(probs.arr.to_list().to_frame().with_columns(options=labels))
            order.append(positions[asked])
    predicted = pl.concat(parts)[np.argsort(np.concatenate(order))]
    scores = row_scores(targets["choice"], predicted["options"], predicted["probs"])
    return targets.with_columns(*predicted, *scores)
