from typing import Literal

import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.core.registry import registry

Kind = Literal["tasks", "proxies", "data", "benchmarks"]


def list(kind: Kind) -> pl.DataFrame:
    """The names that likeus knows, each with a summary.

    Tasks also have their parameters, and the human data behind them or "not validated".
    """
    known = registry()
    shelves = {
        "tasks": known.tasks,
        "proxies": known.proxies,
        "data": known.data,
        "benchmarks": known.benchmarks,
    }
    if kind not in shelves:
        raise InputError(f"Cannot list '{kind}'. {nearest(kind, shelves)}")
    summaries = shelves[kind].summaries
    rows = pl.DataFrame({"name": [*summaries], "summary": [*summaries.values()]})
    if kind != "tasks":
        return rows
    tasks = [known.tasks[name] for name in summaries]
    return rows.with_columns(
        parameters=pl.Series([", ".join(task.model_fields) for task in tasks]),
        human_data=pl.Series([task.human_data or "not validated" for task in tasks]),
    )
