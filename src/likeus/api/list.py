from typing import Literal

import polars as pl

from likeus.api import _checkout
from likeus.core.errors import InputError, nearest
from likeus.core.registry import registry
from likeus.core.task import Task


def list(kind: Literal["tasks", "proxies", "data", "benchmarks"]) -> pl.DataFrame:
    """List the tasks, proxies, data sets or benchmarks, each with a summary.

    Tasks also have their parameters, and the human data that the shipped population was fitted on
    or "not validated".

    Args:
        kind: What to list.
    """
    known = registry()
    by_kind = {
        "tasks": known.tasks.summaries,
        "proxies": known.proxies.summaries,
        "data": known.data.summaries,
        "benchmarks": _checkout.summaries(),
    }
    if kind not in by_kind:
        raise InputError(f"Cannot list '{kind}'. {nearest(kind, by_kind)}")
    summaries = by_kind[kind]
    rows = pl.DataFrame({"name": [*summaries], "summary": [*summaries.values()]})
    if kind != "tasks":
        return rows
    tasks = [known.tasks[name] for name in summaries]
    return rows.with_columns(
        parameters=pl.Series([", ".join(task.model_fields) for task in tasks]),
        human_data=pl.Series(
            [_human_data(name, task) for name, task in zip(summaries, tasks, strict=True)]
        ),
    )


def _human_data(name: str, kind: type[Task]) -> str:
    try:
        task = kind()
    except ValueError:  # It has a parameter with no default.
        return "not validated"
    extents = registry().proxies["population"]().background(task).extents
    sources = dict.fromkeys(extent.source or "unnamed" for extent in extents if extent.task == name)
    return "; ".join(sources) or "not validated"
