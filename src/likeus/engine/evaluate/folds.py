"""Putting one proxy through a table: as it is, or fitted afresh for each fold."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Ints
from likeus.core.proxy import ProxyRequest
from likeus.core.rulebook import Rulebook
from likeus.engine.evaluate.free_play import Arm, FreePlay, Played
from likeus.engine.evaluate.predicting import forecast
from likeus.engine.pilot.marks import marks_of
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.files.study import Block
from likeus.scoring.answers.forecast import Forecast
from likeus.scoring.answers.sample import Rows, Sample
from likeus.stats.clusters import numbered


@dataclass(frozen=True, eq=False)
class FoldJob:
    """All that one fold needs. It holds no open resource, so it can go to another process."""

    proxy: ProxyLike
    request: ProxyRequest
    humans: Rows
    rulebook: Rulebook
    test: Ints
    train: Ints | None = None
    """None to use the proxy as it is."""
    seed: int = 0
    people: int | None = None
    share: float = 1.0
    seated: Mapping[Arm, Block] = field(default_factory=dict)
    unplayable: frozenset[Arm] = frozenset()
    plays: bool = True
    """Whether it gives the proxy's answers, in play or else from real histories."""
    predicts: bool = True
    """Whether it scores individuals, beyond those whom its answers call for."""


@dataclass(frozen=True, eq=False)
class FoldResult:
    answers: list[Sample]
    forecast: Forecast
    """For the job's `test` rows."""
    pictured: list[pl.DataFrame]
    marks: pl.DataFrame
    """How far it could be trusted on the tested cells, given what it was fitted on."""


def run_fold(job: FoldJob) -> FoldResult:
    standin = _fresh(job)
    rows = job.humans.rows
    person = numbered(rows, ["person"])[1]
    # The tested people's other rows are their history.
    tested = _mask(person[job.test], person.max() + 1)[person]
    context, wanted = job.humans.filter(tested), _mask(job.test, rows.height)[tested]
    if job.train is not None:
        training = job.humans.filter(_mask(job.train, rows.height))
        standin = standin.fit(standin.read(training.rows, job.rulebook, training.origin))
    decisions = standin.read(context.rows, job.rulebook, context.origin)
    names = {name for block in job.seated.values() for name in block.players if name}
    play = FreePlay(
        standin,
        decisions.rulebook,
        job.seed,
        job.people,
        job.share,
        job.seated,
        {name: stand_in(name, job.request) for name in sorted(names)},
        job.unplayable,
        costly=standin.proxy.calls_model,
    )
    played = play.run(decisions.rows, wanted) if job.plays else Played([], wanted, [])
    fed = wanted & ~played.covered
    # Each sampled prediction costs many calls, so only those that nothing can replace are made.
    asked = wanted if standin.proxy.exact and job.predicts else fed
    found = forecast(standin.proxy, decisions, asked, fed, job.seed)
    kept = replace(found, figures=found.figures[wanted], expected=[])
    marks = marks_of(standin, decisions.rows.filter(wanted), decisions.rulebook)
    return FoldResult([*played.answers, *found.expected], kept, played.pictured, marks)


def _fresh(job: FoldJob) -> StandIn:
    shared = job.train is None or isinstance(job.proxy, str | os.PathLike)
    return stand_in(job.proxy if shared else copy.deepcopy(job.proxy), job.request)


def _mask(positions: Ints, size: int) -> Bools:
    mask = np.zeros(size, dtype=np.bool_)
    mask[positions] = True
    return mask
