"""Predict some rows from a chosen context, with none of their own answers in sight."""

from functools import partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.core.proxy import checked_predict
from likeus.core.rulebook import Rulebook
from likeus.engine.standin import StandIn
from likeus.scoring.metrics import scores_of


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
    predict = (
        standin.proxy.predict_or_nan if may_refuse else partial(checked_predict, standin.proxy)
    )
    parts, order = [], []
    choices = targets["choice"].cast(pl.String)
    for positions, situations in decisions.situations():
        if len(asked := np.flatnonzero(positions >= context.height)):
            probs = predict(situations.take(asked))
            given = choices.gather(positions[asked] - context.height)
            labels = pl.lit(list(situations.options.labels), dtype=pl.List(pl.String))
            listed = pl.Series("probs", probs).arr.to_list().to_frame().with_columns(options=labels)
            parts.append(listed.hstack(_scores(probs, given, situations.options)))
            order.append(positions[asked])
    predicted = pl.concat(parts)[np.argsort(np.concatenate(order))]
    return targets.with_columns(*predicted)


def _scores(probs: Floats, choices: pl.Series, options: Options) -> pl.DataFrame:
    """Null without an answer or a prediction. On a grid, an answer counts as its nearest option."""
    both = choices.is_not_null().to_numpy() & ~np.isnan(probs[:, 0])
    scores = np.full((len(probs), 3), np.nan)
    scores[both] = scores_of(probs[both], options.find(choices)[both])
    return pl.DataFrame(scores, ["log_loss", "brier", "accuracy"], orient="row").fill_nan(None)
