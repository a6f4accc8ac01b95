"""A fast copy of a proxy on any task, learned from the proxy's own answers."""

import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.rulebook import Rulebook
from likeus.core.task import Task
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, stand_in
from likeus.files.study import Block, Study

DESCRIPTION = "seen_description"
"""Words for a language model, which only restate a row's other columns."""
_RANDOM = "random partner"


def distilled(task: Task, teacher: StandIn, games: int, seed: int) -> Proxy:
    """The teacher meets itself, and in each role meets random partners, as it will a learner."""
    seats = range(len(task.seats))
    tables: list[tuple[str | None, ...]] = [()]
    for own in {role: seat for seat, role in enumerate(task.seats)}.values() if seats[1:] else ():
        tables.append(tuple(None if seat == own else _RANDOM for seat in seats))
    rulebook = Rulebook.of([task])
    study = Study(tuple((Block(task, players=players),) for players in tables), rulebook)
    partners = {_RANDOM: StandIn(_RANDOM, stand_in("uniform").proxy)}
    rows = Simulation(study, teacher, games * len(seats), seed, partners).run()
    rows = rows.filter(pl.col("source") != _RANDOM, pl.col("choice").is_not_null())
    if rows.is_empty():
        raise InputError(f"{teacher.name} gave no readable answer, so there is nothing to copy.")
    # The copy's people have no personas. What sets them apart must show in their answers.
    rows = rows.select(pl.exclude(DESCRIPTION, "^trait_.*$"))
    copy = stand_in("learned", ProxyRequest(shipped=False, seed=seed)).proxy
    copy.fit(Decisions.of(rows, rulebook.learn(rows)))
    return copy
