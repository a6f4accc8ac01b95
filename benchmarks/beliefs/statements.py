"""The reader on sentences that real people wrote."""

from pathlib import Path

import numpy as np
import polars as pl

from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.beliefs.data.polis import POLIS
from likeus.domains.beliefs.rules.graph import Graph
from likeus.domains.beliefs.rules.reading import Subject, reader_for
from likeus.domains.beliefs.rules.transcript import Turn
from likeus.stats.resampling import share_interval

LABELS = Path(__file__).with_name("statement_labels.csv")
"""Model-labelled: a reason that a statement speaks of, and whether its writer wants more of it."""


def statements(request: BenchRequest) -> list[Section]:
    labels = pl.read_csv(LABELS, schema_overrides={"item": pl.String})
    labels = labels.gather_every(10) if request.quick else labels
    texts = pl.concat(
        POLIS.read(name).select("item", "seen_statement", conversation=pl.lit(name)).unique()
        for name in labels["conversation"].unique()
    )
    labels = labels.join(texts, on=["conversation", "item"], maintain_order="left")
    named = (spec.removeprefix("graph-twin:") for spec in request.proxies if "graph-twin:" in spec)
    return [_read_by(llm, labels, request) for llm in (None, *named)]


def _read_by(llm: str | None, labels: pl.DataFrame, request: BenchRequest) -> Section:
    given = [
        (Turn("", statement), Subject("the proposal", (reason,)))
        for statement, reason in labels.select("seen_statement", "reason").iter_rows()
    ]
    readings = reader_for(llm, request.options).read(given)
    pairs = zip(readings, labels["reason"], strict=True)
    read, truth = np.array([Graph.of([r]).sign(x) for r, x in pairs]), labels["sign"].to_numpy()
    beside = {
        "the commoner sign": max(np.mean(truth > 0), np.mean(truth < 0)),
        "no sign found": np.mean(read == 0),
    }
    right = share_interval(int((read == truth).sum()), len(truth))
    method = (
        f"{len(truth)} polis statements of under 150 characters that take a clear side on one "
        "thing, which the reader is given as the only reason. They are model-labelled."
    )
    figures = [Figure.of("signs read rightly", right, {k: float(v) for k, v in beside.items()})]
    return Section(f"Real people's sentences: {llm or 'the local reader'}", method, figures)
