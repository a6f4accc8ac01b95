"""Changes to a table that must leave certain of its predictions as they were."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import groups_of
from likeus.core.decisions import Decisions

WATCHED = "watched"
"""The column that says which original row's prediction a row must have, or is empty."""


def changes(decisions: Decisions, rng: np.random.Generator) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each thing that a prediction must not depend on, with a table in which it is different.

    The rows of `decisions` run person by person, in order of time.
    """
    rows = decisions.rows.with_columns(
        pl.int_range(pl.len()).alias(WATCHED),
        step=pl.int_range(pl.len()).over("person"),
        who=decisions.who,
    )
    outcomes = [name for name in rows.columns if name.startswith("outcome_")]
    other_choice = [_other_choices(decisions, rng)]
    other_outcomes = [rows[name].gather(rng.permutation(rows.height)) for name in outcomes]

    def changed(where: pl.Expr, values: list[pl.Series], watched: pl.Expr) -> pl.DataFrame:
        swapped = (pl.when(where).then(new).otherwise(new.name).alias(new.name) for new in values)
        return rows.with_columns(*swapped, pl.when(watched).then(WATCHED).alias(WATCHED))

    step, lengths = pl.col("step"), np.bincount(decisions.who)
    blank = pl.Series("choice", [None] * rows.height, pl.String)
    # Each person is cut at another step, so that one table tries them all.
    cut = pl.lit(pl.Series((rng.permutation(len(lengths)) % lengths)[decisions.who]))
    yield "the row's own choice", changed(step == cut, other_choice, step == cut)
    if outcomes:
        yield "the row's own outcomes", changed(step == cut, other_outcomes, step == cut)
    yield "later rows", changed(step > cut, other_choice + other_outcomes, step <= cut)
    yield "later rows", rows.filter(step <= cut)
    yield "the row's own choice", changed(step == cut, [blank], step == cut)
    others = pl.col("who") % 3 != 1
    yield "other people's rows", changed(others, other_choice + other_outcomes, ~others)
    yield "other people's rows", rows.filter(pl.col("who") == 1)
    yield "carried columns", rows.with_columns(answer_key=pl.col("choice"), group=pl.col("choice"))
    yield "identifiers", rows.with_columns(person=pl.format("id{}", 10_000 - pl.col("who")))
    yield "the order of the rows", rows.sort("step", -pl.col("who"))
    # Rows with the same task and time must stay in file order, and so must a person's tasks.
    if rows["task"].n_unique() == 1:
        backwards = rows.sort(*columns.TIME, descending=True, nulls_last=True, maintain_order=True)
        yield "the order of the rows", backwards
    blanks = rows.with_columns(blank, *other_outcomes, pl.lit(None, pl.Int64).alias(WATCHED))
    yield "blank rows", pl.concat([blanks, rows]).sort("who", "step", maintain_order=True)


def _other_choices(decisions: Decisions, rng: np.random.Generator) -> pl.Series:
    choices = decisions.rows["choice"].clone()
    for code, members in groups_of(decisions.option_set):
        options = decisions.option_sets[code]
        moved = decisions.answers[members] + rng.integers(1, max(2, len(options)), len(members))
        choices.scatter(members, options.at(moved % len(options)))
    return choices
