import tempfile
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, quietly
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest, checked_predict
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import generator
from likeus.core.task import Task
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study, stand_in
from likeus.files import archive
from likeus.files.study import Study
from likeus.testing import _tables
from likeus.testing._changes import WATCHED, changes

TOLERANCE = 1e-5
PEOPLE_PREDICTED = 12
ASKED_ALONE = 4


def check_proxy(
    proxy: str | Proxy | type[Proxy],
    *,
    tasks: Sequence[str | Task] | None = None,
    seed: int = 0,
    **options: Any,
) -> list[str]:
    """Raise AssertionError unless a proxy keeps the rules that every proxy must keep.

    It is fitted on invented people and predicts others. No prediction may change with the row's
    own choice or outcomes, later rows, other people's rows, carried columns, identifiers, the
    order of rows, blank rows or the size of a batch. Probabilities must be valid, a seed must fix
    the fit and the simulated rows, and saving must change nothing.

    Args:
        proxy: A name, a `Proxy` subclass, or an unfitted proxy, which is copied.
        tasks: Tasks to check it on. By default, a built-in game and two unknown tasks.
        seed: Another seed gives other tables and other changes to them.
        **options: Options for the proxy.

    Returns:
        The tasks on which it was checked. It may decline the others by raising `NeedsData`.
    """
    request = ProxyRequest(shipped=False, seed=seed, options=options)

    def fresh() -> StandIn:
        if isinstance(proxy, type):
            return stand_in(proxy.create(request))
        return stand_in(deepcopy(proxy), request)

    given = [_tables.repeated_game()] if tasks is None else tasks
    games = [Rulebook().task(task) if isinstance(task, str) else task for task in given if task]
    trials = [_Trial(_tables.played(game, seed), game, fresh, request) for game in games]
    if tasks is None:
        unknown = (_tables.survey(seed), _tables.bets(seed))
        trials += [_Trial(table, None, fresh, request) for table in unknown]
    with quietly():
        checked = [trial.label for trial in trials if trial.run()]
    if not checked:
        raise AssertionError(f"{fresh().name} declined every task. Name one that it can play.")
    return checked


@dataclass(frozen=True)
class _Trial:
    table: pl.DataFrame
    task: Task | None
    fresh: Callable[[], StandIn]
    request: ProxyRequest

    @property
    def label(self) -> str:
        return str(self.table["task"][0])

    def run(self) -> bool:
        """False if the proxy declines the task."""
        rows = columns.complete(self.table)
        held = pl.col("person").is_in(
            rows["person"].unique(maintain_order=True).head(PEOPLE_PREDICTED).implode()
        )
        try:
            standin = self._fit(rows.filter(~held))
            test = self._read(standin, rows.filter(held))
            test = test.take(test.order)
            expected = self._predict(standin, test)
        except InputError as error:
            if isinstance(error, NeedsData) or self.fresh().proxy.scripted:
                return False
            raise

        def compare(other: StandIn, table: pl.DataFrame, complaint: str) -> None:
            found = self._predict(other, self._read(other, table))
            originals = table[WATCHED] if WATCHED in table.columns else range(len(test))
            for probabilities, row in zip(found, originals, strict=True):
                if row is not None:
                    self._require(_same(probabilities, expected[row]), complaint)

        compare(standin, test.rows, "predicting the same rows again gives other probabilities")
        for cause, table in changes(test, generator(self.request.seed, "changes")):
            compare(standin, table, f"a prediction depends on {cause}")
        self._check_batches(standin, test, expected)
        refitted = self._fit(rows.filter(~held))
        compare(refitted, test.rows, "the same seed gives another fit")
        loaded = self._saved_and_loaded(standin)
        compare(loaded, test.rows, "predictions differ after saving and loading")
        self._check_play(standin, loaded)
        return True

    def _fit(self, rows: pl.DataFrame) -> StandIn:
        standin = self.fresh()
        return standin.fit(self._read(standin, rows))

    def _read(self, standin: StandIn, rows: pl.DataFrame) -> Decisions:
        return standin.read(rows, Rulebook.of([self.task] if self.task else []))

    def _predict(self, standin: StandIn, decisions: Decisions) -> list[Floats]:
        try:
            return [np.array(row) for row in standin.predict(decisions)["probs"].to_list()]
        except ValueError as error:
            self._require(".predict gave" not in str(error), f"invalid probabilities ({error})")
            raise

    def _check_batches(self, standin: StandIn, test: Decisions, expected: list[Floats]) -> None:
        for positions, situations in test.situations():
            for i in np.unique(np.linspace(0, len(positions) - 1, ASKED_ALONE).astype(int)):
                alone = checked_predict(standin.proxy, situations.take(np.array([i])))[0]
                same = _same(alone, expected[positions[i]])
                self._require(same, "a prediction depends on the size of the batch")

    def _saved_and_loaded(self, standin: StandIn) -> StandIn:
        kind = type(standin.proxy)
        if kind.kind in registry().proxies and registry().proxies[kind.kind] is kind:
            with tempfile.TemporaryDirectory() as folder:
                standin.save(path := Path(folder, "checked.likeus"))
                return replace(StandIn.load(path, self.request), name=standin.name)
        if kind.state is Proxy.state:
            return standin
        state = archive.unpack(archive.pack(standin.proxy.state()), "The saved state")
        return replace(standin, proxy=kind.restore(state, self.request))

    def _check_play(self, standin: StandIn, loaded: StandIn) -> None:
        study = Study.of(self.task) if self.task else own_study(self.label, standin, {})
        assert study is not None
        first = Simulation(study, standin, 8, self.request.seed)
        rows = first.run()
        if rows.equals(replace(first, proxy=loaded).run(batch_people=4).select(rows.columns)):
            return
        self._require(rows.equals(first.run()), "the same seed gives other simulated rows")
        again = replace(first, proxy=loaded).run()
        self._require(rows.equals(again), "simulated rows differ after saving and loading")
        self._require(False, "simulated rows depend on the size of the batch")

    def _require(self, holds: bool, complaint: str) -> None:
        if not holds:
            raise AssertionError(f"{self.fresh().name}, on '{self.label}': {complaint}.")


def _same(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and bool(np.abs(a - b).max() <= TOLERANCE)
