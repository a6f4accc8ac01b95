"""The likelihood of each mind, and the twin's update by Bayes' rule, for any model's steps."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, spans
from likeus.core.compiled import fast_kernel, kernel
from likeus.core.history import History, Past
from likeus.core.minds import MindModel, Steps

Singles = NDArray[np.float32]
MOST_CELLS = 2**25
"""Rows times minds whose likelihoods a twin holds at once."""
LEAST_CHANCE, LEAST_WEIGHT = 1e-30, 1e-250
"""No answer rules a mind out, and nothing reaches the subnormal range, which is far slower."""


def log_likelihood(
    model: MindModel, steps: Steps, minds: int, history: History, people: Ints
) -> Singles:
    """By person and mind."""
    starts, stops = (history.who.searchsorted(people, side) for side in ("left", "right"))
    rows, owners = spans(starts, stops), np.repeat(np.arange(len(people)), stops - starts)
    total = np.zeros((len(people), minds), dtype=np.float32)
    size = max(model.cells_at_once // minds, 1)
    for first in range(0, len(rows), size):
        for places, entries, table in _of_answers(steps, rows[first : first + size]):
            with np.errstate(all="ignore"):
                np.log(table, out=table)
            _add_logs(total, owners[first + places], table, entries)
    return total


def twins(
    model: MindModel, steps: Steps, prior: Floats, past: Past, places: Ints, result: Floats
) -> None:
    """Fill in some places of `result`. A person's rows are read once for all their situations."""
    starts, stops = past.start[places], past.stop[places]
    firsts, person = np.unique(starts[stops > starts], return_inverse=True)
    reach = firsts.copy()
    np.maximum.at(reach, person, stops[stops > starts])
    rows = spans(firsts, reach)
    opens = np.isin(rows, firsts)
    last = np.where(stops > starts, rows.searchsorted(stops - 1), -1)
    order = np.argsort(last, kind="stable")
    places, last = places[order], last[order]

    def blend(asked: Ints, weights: Singles, weights_of: Ints) -> None:
        for first in range(0, len(asked), size):
            for part in steps.foresee(some := asked[first : first + size]):
                own = weights_of[first + part.places]
                _blend(part.table, part.entries, weights, own, some[part.places], result)

    size = max(min(model.cells_at_once, MOST_CELLS) // len(prior), 1)
    blend(places[last < 0], prior[None].astype(np.float32), np.zeros(len(last), dtype=np.int64))
    likelihoods, posteriors = np.empty((2, min(size, len(rows)), len(prior)), dtype=np.float32)
    belief = prior.copy()
    for first in range(0, len(rows), size):
        lot = slice(first, first + size)
        entry_of, filled = np.full(len(rows[lot]), -1), 0
        for some, entries, table in _of_answers(steps, rows[lot]):
            entry_of[some] = filled + entries
            likelihoods[filled : filled + len(table)] = table
            filled += len(table)
        due = slice(*last.searchsorted([first, first + size]))
        wanted, which = np.unique(last[due] - first, return_inverse=True)
        _update(belief, prior, model.drift, likelihoods, entry_of, opens[lot], wanted, posteriors)
        blend(places[due], posteriors, which)


def _of_answers(steps: Steps, rows: Ints) -> Iterator[tuple[Ints, Ints, Singles]]:
    """Places among the rows, their entries, and by entry and mind the chance of the answer."""
    for places, entries, table, answers in steps.observe(rows):
        if answers is None:
            yield places, entries, table[:, 0]
        else:
            given, entries = np.unique(entries * table.shape[1] + answers, return_inverse=True)
            yield places, entries, table.reshape(-1, table.shape[2])[given]


@fast_kernel
def _update(
    belief: Floats,
    prior: Floats,
    drift: float,
    likelihoods: Singles,
    entry_of: Ints,
    opens: Bools,
    wanted: Ints,
    posteriors: Singles,
) -> None:
    """Carry `belief` through some rows, and keep what it is after each row that is `wanted`."""
    kept = 0
    for row in range(len(entry_of)):
        if opens[row]:
            for m in range(len(belief)):
                belief[m] = prior[m]
        if entry_of[row] >= 0:
            chance, total = likelihoods[entry_of[row]], 0.0
            for m in range(len(belief)):
                belief[m] *= max(chance[m], np.float32(LEAST_CHANCE))
                total += belief[m]
            scale = (1 - drift) / total
            for m in range(len(belief)):
                belief[m] = max(scale * belief[m] + drift * prior[m], LEAST_WEIGHT)
        if kept < len(wanted) and wanted[kept] == row:
            posterior, kept = posteriors[kept], kept + 1
            for m in range(len(belief)):
                posterior[m] = max(belief[m], 1e-20)


@fast_kernel
def _blend(
    table: Singles, entries: Ints, weights: Singles, weights_of: Ints, places: Ints, result: Floats
) -> None:
    for i in range(len(places)):
        own = weights[weights_of[i]]
        for option in range(table.shape[1]):
            chance, total = table[entries[i], option], np.float32(0)
            for m in range(len(own)):
                total += chance[m] * own[m]
            result[places[i], option] = total


_LEAST_LOG = np.float32(np.log(LEAST_CHANCE))


@kernel
def _add_logs(total: Singles, owners: Ints, logs: Singles, entries: Ints) -> None:
    for i in range(len(owners)):
        own, added = total[owners[i]], logs[entries[i]]
        for m in range(len(own)):
            own[m] += max(added[m], _LEAST_LOG)
