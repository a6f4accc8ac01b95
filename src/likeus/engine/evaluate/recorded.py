"""Scoring what a table records: simulated answers, other real people, or predictions."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError
from likeus.engine.evaluate.people import FILLS_A_SEAT, IS_HUMAN, same_answers, scripted
from likeus.engine.evaluate.truth import Truth
from likeus.engine.pilot.provenance import rosters_in
from likeus.scoring.answers.forecast import from_table
from likeus.scoring.answers.sample import Rows, Sample, learned_rules
from likeus.scoring.compare import Entry
from likeus.scoring.trust import marks_in


def recorded_entries(
    truth: Truth, name: str, given: Rows, own: bool, played: Collection[str] = ()
) -> Iterator[Entry]:
    """One entry for each source. `own` says that this is the table that holds the truth.

    The proxies in `played` are scored by play, and not again by the few seats that they filled.
    """
    if given.rows.is_empty():
        raise InputError(f"{given.origin.name} has no rows.")
    if "probs" in given.rows and "options" in given.rows and given.rows["probs"].count():
        yield _predicted(truth, name, given)
        given = given.filter(~IS_HUMAN & (pl.col("probs").is_null() | own))
    others = given.filter(~IS_HUMAN) if own else given
    others = others.filter(~scripted(others.rows))
    twice = FILLS_A_SEAT & pl.col("source").is_in([*played])
    for source in others.rows.filter(twice)["source"].unique(maintain_order=True):
        truth.methods.append(f"The seats that {source} filled beside people are not scored.")
    others = others.filter(~twice)
    tasks = truth.comparison.humans.kinds["task"].unique().to_list()
    for source in others.rows["source"].unique(maintain_order=True):
        rows = others.filter(pl.col("source") == source)
        relevant = rows.filter(pl.col("task").is_in(tasks))
        rows = relevant if relevant.rows.height else rows
        if rows.rows["choice"].count() == 0 and relevant.rows.is_empty():
            continue
        sample = Sample.of(rows, learned_rules(rows.rows, truth.rules), truth.method.seed)
        real = source == columns.HUMAN
        called = name if real else source
        eligible = truth.eligible(called, rosters_in(rows.rows, given.origin.name).values())
        if real and same_answers(rows.rows, truth.humans.rows):
            eligible = replace(eligible, fitted=eligible.among)
            truth.comparison.warnings.append(
                f"{name} holds the very same people and answers, so it matches them perfectly."
            )
        truth.pictured.append(rows.rows.with_columns(source=pl.lit(called)))
        truth.methods.append(
            f"{name}: other real people." if real else f"{source}: recorded answers."
        )
        marks = marks_in(rows.rows.clear() if real else rows.rows)
        yield truth.limited(Entry(called, sample, simulated=not real, marks=marks), eligible)


def _predicted(truth: Truth, name: str, given: Rows) -> Entry:
    moments = truth.humans.rows.select("person", *columns.CELL, *columns.TIME)
    if not truth.scored.all() and moments.is_duplicated().any():
        raise InputError(
            f"{given.origin.name}: --holdout time scores only some answers, and a person's "
            "repeated answers have no round by which to match their predictions. Add "
            "--round, or score the predictions in a command of their own."
        )
    humans, sample = truth.humans.filter(truth.scored), truth.comparison.humans
    found, among = from_table(given, humans, sample), truth.scored.copy()
    among[truth.scored] = covered = np.isfinite(found.figures[:, 0])
    eligible = truth.eligible(name, rosters_in(given.rows, given.origin.name).values(), among)
    if eligible.left_out:
        found = from_table(given, humans, sample, eligible.among[truth.scored])
    rows_told = f"{covered.sum():,} of {len(covered):,} human rows"
    truth.methods.append(f"{name}: a table of predictions for {rows_told}.")
    answers = Sample.joined(found.expected).named(given.origin.name)
    return truth.limited(Entry(name, answers, found), eligible)
