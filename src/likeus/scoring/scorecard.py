"""How close proxies are to people: the result of `likeus.score`."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from likeus.core.columns import CELL
from likeus.core.display import Displayed
from likeus.scoring.questions import Questions

Pictures = Sequence[tuple[str, Mapping[str, Any]]]
"""Captions, each with a Vega-Lite specification."""
FORMAT = 1
KEY = ("proxy", *CELL)
UNORDERED = "unordered_total_variation"
RECORD: dict[str, Any] = {
    **dict.fromkeys((*KEY, "metric"), pl.String),
    **dict.fromkeys(("value", "low", "high", "baseline", "floor", "margin"), pl.Float64),
    **dict.fromkeys(("verdict", "withheld"), pl.String),
    **dict.fromkeys(("people", "answers", "proxy_people", "proxy_answers", "missing"), pl.Float64),
    **dict.fromkeys(("conditioned", "validated", "simulated"), pl.Boolean),
    "note": pl.String,
    "options": pl.List(pl.String),
}
_COUNTS = ("people", "answers", "proxy_people", "proxy_answers", "missing", "asked")
_IN_JSON = (
    "scores",
    "pooled",
    "overall",
    "differences",
    "effects",
    "means",
    "rounds",
    "history",
    "calibration",
    "missing",
    "trust",
)
_IN_WORDS = ("warnings", "notes", "summary", "methods")


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Displayed):
    """Tables of figures. docs/metrics.md defines every metric and column."""

    view = "likeus.report.scorecard:view"

    scores: pl.DataFrame
    """One record for each proxy, task, role, condition, item and metric."""
    pooled: pl.DataFrame
    """The same over a task's and role's cells, and, with no `task`, over all cells."""
    overall: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each proxy's mean distance over the cells that all proxies have (`shared`), and the rest.
    Cells whose options have no order have a mean of their own."""
    differences: pl.DataFrame = field(default_factory=pl.DataFrame)
    """One proxy's figure minus an `other`'s, with a paired interval."""
    effects: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each condition's difference from a reference, for people and for each proxy."""
    means: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The mean answer in each cell, for people and for each proxy."""
    rounds: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The mean answer by round, for people and for each proxy."""
    history: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The log loss saved, by the length of a person's history."""
    calibration: pl.DataFrame = field(default_factory=pl.DataFrame)
    histograms: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The shares of each option, for people and for each proxy."""
    missing: pl.DataFrame = field(default_factory=pl.DataFrame)
    """How often people, and each proxy, gave no answer, by task and condition."""
    trust: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For each proxy and task: whether it was fitted there, and the error that was to expect."""
    warnings: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """The warnings that only say which answers a proxy lacks."""
    notes: tuple[str, ...] = ()
    """What else the command said while it ran."""
    summary: tuple[str, ...] = ()
    """Each proxy's standing, in words."""
    methods: tuple[str, ...] = ()
    """How each proxy's answers were got."""
    models: tuple[dict[str, Any], ...] = ()
    """For each language model: what was asked, and how order and wording moved its answers."""
    pictures: Mapping[str, Callable[[], Pictures]] = field(default_factory=dict)
    """For the tasks that draw their own plots. They are made only if a report asks."""
    questions: Questions = field(default_factory=Questions)
    planned_calls: pl.DataFrame = field(default_factory=pl.DataFrame)
    """After a dry run, what language models would be sent."""
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def proxies(self) -> list[str]:
        return list(self.scores["proxy"].unique(maintain_order=True))

    @property
    def verdicts(self) -> pl.DataFrame:
        """For each cell and proxy, the distance that decides: Wasserstein where it applies."""
        return deciding(self.scores)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: _records(getattr(self, name)) for name in _IN_JSON}
        told = {name: [*getattr(self, name)] for name in _IN_WORDS}
        return {
            "format": FORMAT,
            **tables,
            **told,
            "models": [*self.models],
            "settings": self.settings,
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, default=str) + "\n"


def deciding(records: pl.DataFrame) -> pl.DataFrame:
    """The first record with a verdict for each proxy and cell."""
    return records.drop_nulls("verdict").unique(KEY, keep="first", maintain_order=True)


def _records(table: pl.DataFrame) -> list[dict[str, Any]]:
    counts = [name for name in _COUNTS if name in table.columns]
    return table.with_columns(pl.col(counts).round().cast(pl.Int64)).to_dicts()
