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
from likeus.scoring.forecast import Forecast
from likeus.scoring.sample import Rows, Sample
from likeus.stats.clusters import numbered


@dataclass(frozen=True, eq=False)
class Trial:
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
class Outcome:
    answers: list[Sample]
    forecast: Forecast
    """For the trial's `test` rows."""
    pictured: list[pl.DataFrame]
    marks: pl.DataFrame
    """How far it could be trusted on the tested cells, given what it was fitted on."""


def run_trial(trial: Trial) -> Outcome:
    standin = _fresh(trial)
    rows = trial.humans.rows
    person = numbered(rows, ["person"])[1]
    # The tested people's other rows are their history.
    tested = _mask(person[trial.test], person.max() + 1)[person]
    context, wanted = trial.humans.filter(tested), _mask(trial.test, rows.height)[tested]
    if trial.train is not None:
        training = trial.humans.filter(_mask(trial.train, rows.height))
        standin = standin.fit(standin.read(training.rows, trial.rulebook, training.origin))
    decisions = standin.read(context.rows, trial.rulebook, context.origin)
    names = {name for block in trial.seated.values() for name in block.players if name}
    play = FreePlay(
        standin,
        decisions.rulebook,
        trial.seed,
        trial.people,
        trial.share,
        trial.seated,
        {name: stand_in(name, trial.request) for name in sorted(names)},
        trial.unplayable,
        costly=standin.proxy.calls_model,
    )
    played = play.run(decisions.rows, wanted) if trial.plays else Played([], wanted, [])
    fed = wanted & ~played.covered
    # Each sampled prediction costs many calls, so only those that nothing can replace are made.
    asked = wanted if standin.proxy.exact and trial.predicts else fed
    found = forecast(standin.proxy, decisions, asked, fed, trial.seed)
    kept = replace(found, figures=found.figures[wanted], expected=[])
    marks = marks_of(standin, decisions.rows.filter(wanted), decisions.rulebook)
    return Outcome([*played.answers, *found.expected], kept, played.pictured, marks)


def _fresh(trial: Trial) -> StandIn:
    shared = trial.train is None or isinstance(trial.proxy, str | os.PathLike)
    return stand_in(trial.proxy if shared else copy.deepcopy(trial.proxy), trial.request)


def _mask(positions: Ints, size: int) -> Bools:
    mask = np.zeros(size, dtype=np.bool_)
    mask[positions] = True
    return mask
