import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core.errors import InputError, warn
from likeus.engine.evaluate import Method, evaluate
from likeus.engine.standin import ProxyLike
from likeus.files.atomic import PathLike, protect_inputs, write_text
from likeus.files.datasets import find_data_set, names_data_set
from likeus.files.study import read_study
from likeus.files.tables import Table, TableLike, read_table
from likeus.scoring.sample import Rows
from likeus.scoring.scorecard import Scorecard
from likeus.scoring.splits import Holdout


def score(
    humans: TableLike,
    *,
    against: TableLike | Sequence[TableLike] | Mapping[str, TableLike] | None = None,
    proxy: ProxyLike | Sequence[ProxyLike] | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
    margin: float | None = None,
    baseline: str | None = None,
    people: int | None = None,
    holdout: Holdout | None = None,
    folds: int | None = None,
    prior: ProxyLike | None = None,
    seed: int = 0,
    study: PathLike | None = None,
    **options: Any,
) -> Scorecard:
    """Measure how close stand-ins are to real people.

    Args:
        humans: A file, a data set's name, or a Polars or pandas frame. Its human rows are the
            truth, and each other source in it is scored.
        against: More tables: of simulated answers, of other people's, or of predictions. A
            mapping gives them names.
        proxy: Proxies to play and predict with.
        json: A file for the figures.
        report: An HTML file for the report.
        margin: The largest distance that counts as like people, as a share of the range. The
            default is the 95th percentile of the distance of a sample of 100 people.
        baseline: The condition from which effects are measured. The default is one named
            control, baseline or base, or else the first.
        people: How many stand-ins play each condition.
        holdout: Cross-validate the proxies that learn, by person, condition, both, task or time.
        folds: How many folds. The default is 5, or one for each condition or task.
        prior: Where proxies start: the shipped population by default, "none", or a fitted proxy.
        seed: The same seed gives the same figures.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`, and options for the proxies.
    """
    proxies = _listed(proxy)
    sources = [*against.values()] if isinstance(against, Mapping) else _listed(against)
    protect_inputs([humans, *sources, *proxies, prior, study, *options.values()], [json, report])
    _check_outputs(json, report)
    if not proxies and (holdout or folds):
        raise InputError("--holdout and --folds cross-validate a proxy. Name one with --proxy.")
    inputs = Inputs.of(options, study)
    method = Method(
        margin=margin,
        baseline=baseline,
        people=people,
        holdout=holdout or ("person" if folds is not None else None),
        folds=folds,
        seed=seed,
        study=read_study(study) if study else None,
        request=inputs.request(prior, seed),
    )
    table = inputs.table(humans)
    others = [_other_table(source, inputs) for source in sources]
    names = [*against] if isinstance(against, Mapping) else _names(others)
    tables = {name: Rows(t.rows, t.origin) for name, t in zip(names, others, strict=True)}
    card = evaluate(Rows(table.rows, table.origin), proxies, tables, method, table.label)
    for message in card.warnings:
        warn(message)
    if json is not None:
        write_text(json, card.to_json())
    if report is not None:
        from likeus.report.scorecard import render_scorecard

        named = [s for s in (humans, *sources) if isinstance(s, str) and names_data_set(s)]
        citations = dict.fromkeys(find_data_set(name)[0].citation for name in named)
        title = f"Stand-ins against people: {table.label}"
        write_text(report, render_scorecard(card, title, citations=[*citations]))
    return card


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [*given] if isinstance(given, list | tuple) else [given]


def _check_outputs(json: PathLike | None, report: PathLike | None) -> None:
    if json is not None and report is not None and Path(json).resolve() == Path(report).resolve():
        raise InputError(f"--json and --report both name {json}. Give each its own file.")
    for path in (json, report):
        if path is not None and Path(path).is_dir():
            raise InputError(f"Cannot write {os.fspath(path)}: it is a folder.")


def _other_table(source: TableLike, inputs: Inputs) -> Table:
    """Column flags describe the user's own file; a table from likeus has no need of them."""
    try:
        return inputs.table(source)
    except InputError as error:
        if not inputs.names.keys() - {"task"}:
            raise
        try:
            table = read_table(source, {"task": inputs.names.get("task")})
        except InputError:
            raise error from None
        if table.rows.select(pl.col("person", "choice").count() == 0).row(0) != (False, False):
            raise
        return table


def _names(tables: Sequence[Table]) -> list[str]:
    labels = [table.label for table in tables]
    return [
        label if labels.count(label) == 1 else f"{label} {labels[: place + 1].count(label)}"
        for place, label in enumerate(labels)
    ]
