import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core import columns
from likeus.core.errors import warn
from likeus.core.task import Task
from likeus.engine.simulation import Simulation
from likeus.engine.standin import ProxyLike, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import Study, build_study, read_study
from likeus.files.tables import check_format, write_table

DEFAULT_PEOPLE = 1000


def simulate(
    task: PathLike | Task,
    proxy: ProxyLike | None = None,
    *,
    people: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Play a task or a study with stand-ins, and return one row for each answer.

    Args:
        task: A task's name, FILE.py:CLASS, a study file, or a `Task`.
        proxy: Who plays. The default is the study's proxy, or else `population`.
        people: How many stand-ins. The default is the study's number, or else 1,000.
        seed: The same seed gives the same rows. The default is the study's, or else 0.
        out: A table to write.
        set: Values for the task's parameters.
        **options: Options for the proxy, such as `base_url`.
    """
    protect_inputs([task, proxy], [out])
    if out is not None:
        check_format(out)
    study = _study(task, set or {})
    seed = _first(seed, study.seed, 0)
    request = Inputs.of(options).request(seed=seed)
    blocks = [block for arm in study.arms for block in arm]
    named = dict.fromkeys(name for block in blocks for name in block.players if name)
    simulation = Simulation(
        study,
        stand_in(proxy or study.proxy or "population", request),
        _first(people, study.people, DEFAULT_PEOPLE),
        seed,
        {name: stand_in(name, request) for name in named},
    )
    rows = simulation.run()
    unchecked = sorted({block.task.label for block in blocks if block.task.human_data is None})
    if unchecked:
        warn(f"Not validated: likeus has no human data behind {', '.join(unchecked)}.")
    rows = columns.tidy(rows.with_columns(validated=~pl.col("task").is_in(unchecked)))
    if out is not None:
        write_table(rows, out)
    return rows


def _study(task: PathLike | Task, values: Mapping[str, Any]) -> Study:
    if isinstance(task, Task):
        return Study.of(task.with_parameters(values))
    name = os.fspath(task)
    if name.lower().endswith(".toml"):
        return read_study(name, values)
    return build_study({"tasks": [{"name": name, **values}]}, "simulate")


def _first(*candidates: int | None) -> int:
    return next(candidate for candidate in candidates if candidate is not None)
