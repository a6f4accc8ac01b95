"""Predicting people's answers from their real histories, and from other people's."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Ints
from likeus.core.decisions import Decisions
from likeus.core.progress import track
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed
from likeus.scoring.answers.forecast import SWAPPED, Expected, Forecast
from likeus.scoring.metrics import scores_of
from likeus.stats.clusters import numbered

_NEIGHBOURS = (1, -1, 2, -2, 3, -3)


def forecast(
    proxy: Proxy, decisions: Decisions, wanted: Bools, conditioned: Bools, seed: int = 0
) -> Forecast:
    """Score the `wanted` rows. The `conditioned` ones also give a distribution of answers."""
    found, expected = Forecast.empty(len(decisions)), Expected(decisions.rows)
    donors = None
    for positions, situations in track(decisions.situations(), "Predicting"):
        if not len(kept := np.flatnonzero(wanted[positions])):
            continue
        if len(kept) < len(positions):
            positions, situations = positions[kept], situations.take(kept)
        probabilities = proxy.predict_or_nan(situations)
        if (fed := conditioned[positions]).any():
            weights = decisions.weights[positions[fed]]
            expected.add(positions[fed], situations.options, probabilities[fed], weights)
        if not (answered := ~np.isnan(probabilities[:, 0])).all():
            if not len(kept := np.flatnonzero(answered)):
                continue
            positions, situations = positions[kept], situations.take(kept)
            probabilities = probabilities[kept]
        found.add(positions, probabilities, decisions.answers[positions])
        read_history = "past" in vars(situations)
        if not (proxy.exact and read_history and decisions.past.lengths[positions].any()):
            continue
        donors = swap_donors(decisions, wanted, seed) if donors is None else donors
        if len(kept := np.flatnonzero(donors[positions] >= 0)):
            recall = partial(decisions.past.take, donors[positions[kept]])
            swapped = proxy.predict_or_nan(replace(situations.take(kept), recall=recall))
            answered = ~np.isnan(swapped[:, 0])
            places = positions[kept][answered]
            scores = scores_of(swapped[answered], decisions.answers[places])
            found.figures[places, SWAPPED] = scores[:, 0]
    found.expected = expected.samples(conditioned=True)
    return found


def history_lengths(answers: pl.DataFrame) -> Ints:
    """`Decisions.past.lengths` for one source's answered rows, without a copy of their history."""
    who = numbered(answers, ["person"])[1]
    first, task = numbered(answers, ["person", "task", "weight"])
    keys = answers.select(columns.TIME).with_columns(who=who, began=first[task])
    order = keys.select(pl.arg_sort_by("who", "began", *columns.TIME, maintain_order=True))
    own = order.to_series().to_numpy()
    own = own[answers["weight"].is_null().to_numpy()[own]]
    counts, lengths = np.bincount(who[own]), np.zeros(answers.height, dtype=np.int64)
    lengths[own] = np.arange(len(own)) - np.repeat(counts.cumsum() - counts, counts)
    return lengths


def swap_donors(decisions: Decisions, wanted: Bools, seed: int = 0) -> Ints:
    """For each row, another person's row at the same point of the same task; -1 if there is none.

    The two share a task, role, condition and round, and have histories of nearly equal length.
    """
    lengths, who = decisions.past.lengths, decisions.who
    rows = np.flatnonzero(wanted & (lengths > 0))
    alike = numbered(decisions.rows, ["task", "role", "condition", "round"])[1]
    keys = {"alike": alike[rows], "length": lengths[rows], "lot": keyed(seed, "swap", who[rows])}
    rows = pl.DataFrame(keys).with_columns(row=rows).sort(*keys)["row"].to_numpy()
    donors = np.full(len(decisions), -1, dtype=np.int64)
    for step in _NEIGHBOURS:
        other = rows[np.clip(np.arange(len(rows)) + step, 0, len(rows) - 1)]
        fits = (donors[rows] < 0) & (alike[other] == alike[rows]) & (who[other] != who[rows])
        donors[rows[fits]] = other[fits]
    return donors
