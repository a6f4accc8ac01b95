"""Proxies on the user's own interviews, each person predicted from a fit on the others."""

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Section
from likeus.domains.beliefs.evaluation import two_tasks
from likeus.domains.beliefs.rules import questions
from likeus.engine.standin import stand_in
from likeus.files.tables import read_table
from likeus.stats.clusters import codes_of
from likeus.stats.splitting import assign_folds

FOLDS = 5


def interviews(request: BenchRequest) -> list[Section]:
    table = read_table(request.required("table", "interviews", "FILE"))
    rows = table.rows.filter(pl.col("task") == questions.TASK)
    absent = questions.SCHEMA.keys() - {*rows.columns}
    if rows.is_empty() or absent - {"seen_reason", "seen_evidence", questions.SYNONYMS}:
        raise InputError(f"{table.origin.name} was not written by `likeus interview`.")
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in sorted(absent))
    human = rows.filter(pl.col("source") == columns.HUMAN)
    label = table.label if human.height else f"Synthetic: {table.label}"
    rows = human if human.height else rows.with_columns(source=pl.lit(columns.HUMAN))
    rows = two_tasks.prepared(rows)
    fold = assign_folds(codes_of(rows["person"]), FOLDS, request.seed, "fold")
    sections = []
    for spec in request.proxies or ("graph-twin",):
        said, stepped, given = [], [], stand_in(spec, request.from_scratch())
        # A few matches are chance: two studies can each have a person 1 who gave a 5.
        if given.share_seen(given.read(rows)) > 0.5:
            raise InputError(
                f"{given.name} was fitted on these people, which would flatter it. Give "
                "--proxy a name, such as graph-twin, to have it fitted on the other folds."
            )
        for number in sorted(set(fold)):
            training, test = rows.filter(fold != number), rows.filter(fold == number)
            twin = stand_in(spec, request.from_scratch())
            if training.height and not twin.fitted:
                twin = twin.fit(twin.read(training))
            said.append(two_tasks.from_words(twin, test))
            stepped.append(two_tasks.step_by_step(twin, test))
        alone, updated = (pl.concat(parts, how="diagonal") for parts in (said, stepped))
        sections += two_tasks.sections(f"{label}, {spec}", alone, updated, rows, request.seed)
    return sections
