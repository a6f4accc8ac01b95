"""Scoring stand-ins and recorded answers against people. Benchmarks call `evaluate` directly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin
from likeus.engine.evaluate.live import live_entry
from likeus.engine.evaluate.recorded import recorded_entries
from likeus.engine.evaluate.truth import Method, Truth
from likeus.engine.standin import ProxyLike, stand_in
from likeus.scoring.answers.sample import Rows
from likeus.scoring.compare import Entry
from likeus.scoring.scorecard import Pictures, Scorecard

__all__ = ["Method", "evaluate"]

Answers = pl.DataFrame | Decisions | Rows


def evaluate(
    table: Answers,
    proxies: Sequence[ProxyLike] = (),
    against: Mapping[str, Answers] | None = None,
    method: Method | None = None,
    label: str = "predictions",
) -> Scorecard:
    """Compare a table's human rows with its other sources, with other tables and with proxies.

    In `against`, human rows and predictions (`options` and `probs`) go by their table's name.
    `label` is that name for any predictions in `table` itself.
    """
    method = method or Method()
    standins = [stand_in(spec, method.request) for spec in proxies]
    given = _rows(table)
    truth = Truth.of(given, standins, method)
    tables = [(name, _rows(rows)) for name, rows in (against or {}).items()]
    names: list[str] = []

    def add(entry: Entry, where: str, reserved: Sequence[str] = ()) -> None:
        name = entry.name
        if name in names or name in reserved:
            numbered = (f"{name} ({where} {n})" for n in range(2, len(names) + 3))
            name = next(n for n in (f"{name} ({where})", *numbered) if n not in names)
        names.append(name)
        truth.comparison.add(replace(entry, name=name))

    played = [standin.name for standin in standins]
    for place, (name, rows) in enumerate([(label, given), *tables]):
        for entry in recorded_entries(truth, name, rows, not place, played):
            add(entry, name, played)
    for spec, standin in zip(proxies, standins, strict=True):
        add(live_entry(truth, spec, standin), "played")
    if not names:
        raise InputError(
            f"{given.origin.name} holds only human answers, so there is nothing to compare. "
            "Add --proxy P, or --against TABLE."
        )
    card = truth.comparison.scorecard()
    settings = card.settings | {"holdout": method.holdout, "baseline": method.baseline}
    return replace(card, methods=tuple(truth.methods), settings=settings, pictures=_pictures(truth))


def _pictures(truth: Truth) -> dict[str, Callable[[], Pictures]]:
    """A task may draw its own plots, with a method `pictures(rows)` that gets every source."""
    found: dict[str, Callable[[], Pictures]] = {}
    for label in truth.comparison.humans.kinds["task"].unique():
        if draw := getattr(truth.rules.task(label), "pictures", None):
            found[label] = partial(_drawn, draw, label, [truth.humans.rows, *truth.pictured])
    return found


def _drawn(
    draw: Callable[[pl.DataFrame], Pictures], task: str, tables: list[pl.DataFrame]
) -> Pictures:
    parts = (columns.complete(rows.filter(task=task)) for rows in tables)
    return draw(pl.concat(parts, how="diagonal_relaxed"))


def _rows(table: Answers) -> Rows:
    if isinstance(table, Rows):
        return table
    rows = table.rows if isinstance(table, Decisions) else columns.complete(table)
    return Rows(rows, Origin())
