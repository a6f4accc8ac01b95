import math
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._messages import keeping_messages, write_results
from likeus.api._outputs import protect_answers
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.tables import TableLike
from likeus.scoring.effects.measures import QUESTION, measures
from likeus.scoring.effects.plans import Goal, plan_all, plan_without_data, without_second_shares
from likeus.scoring.effects.simulated import widened
from likeus.scoring.effects.summary import summaries_in
from likeus.scoring.references import baselines
from likeus.scoring.trust import marks_in


@keeping_messages()
def plan(
    table: TableLike | None = None,
    *,
    effect: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    sd: float | None = None,
    baseline: str | None = None,
    json: PathLike | None = None,
    study: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Find how many people a study needs.

    Returns one row for each comparison and scenario, with a `curve` of power against size.

    Args:
        table: A pilot or a simulation, or a data set's name. Without one, give `effect`.
        effect: The smallest effect of interest, in the answer's units. The default is the table's.
        power: The wanted chance of finding the effect.
        alpha: The level of the two-sided test.
        sd: Without a table, the standard deviation of answers. The default is 1.
        baseline: The condition that effects are measured from. The default is the study's first;
            for people's answers with no study, the one named control or else the table's first.
        json: A JSON file to write.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`.
    """
    protect_inputs([table, study], [json])
    protect_answers(json, remedy=", ending in .json")
    inputs, goal = Inputs.of(options, study), Goal(effect, power, alpha)
    if table is None:
        if effect is None:
            raise InputError("Give a table, or the smallest effect of interest with --effect.")
        if sd is not None and not 0 < sd < math.inf:
            raise InputError(f"--sd must be above 0, not {sd}.")
        plans = plan_without_data(goal, sd or 1.0)
    elif sd is not None:
        raise InputError("--sd is for planning without a table. A table has its own spread.")
    else:
        plans = _from_table(table, inputs, goal, None if baseline is None else str(baseline))
    if plans.filter(~pl.col("validated"), pl.col("pilot_people").is_null()).height:
        warn(
            "The effect and the spread are unvalidated: no human answers stand behind them. "
            "Stand-ins tend to show larger effects and less spread than people do."
        )
    if plans.filter("includes_error", pl.col("low") < 0, pl.col("high") > 0).height:
        warn(
            "With the stand-in's error, an effect cannot be told from zero, so the size for it may "
            "be far off. Give the smallest effect that matters with --effect."
        )
    if plans.filter(pl.col("sd").fill_null(0) == 0).height:
        warn(
            "Some comparisons have no size: all their answers are the same, or come from one "
            "person or one connected group."
        )
    write_results(json, plans=plans.to_dicts())
    return plans


def _from_table(table: TableLike, inputs: Inputs, goal: Goal, baseline: str | None) -> pl.DataFrame:
    given = inputs.table(table, sure_of_groups=True)
    answers = Decisions.of(given.rows, inputs.rulebook.learn(given.rows), given.origin)
    answers = answers.filter(answers.answered & (answers.weights > 0))
    if not len(answers):
        raise InputError(f"{given.origin.name} has no answers to plan from.")
    # Stand-ins speak only for the questions that no person answered.
    human = pl.col("source") == columns.HUMAN
    answers = answers.filter(human | ~human.any().over(QUESTION))
    parts, order = [], baselines(baseline, inputs.rulebook, given.rows)
    baseline = baseline and order[0]
    for source in answers.rows["source"].unique(maintain_order=True):
        own, rows = answers.filter(pl.col("source") == source), given.rows.filter(source=source)
        pilot = {} if source == columns.HUMAN else summaries_in(rows)
        plans = plan_all(measures(own, order=order), source, goal, baseline, pilot)
        if source != columns.HUMAN:
            plans = widened(plans, own, marks_in(rows), pilot)
        parts.append(plans)
    # A rise in one share is a fall in the other, and for a given effect the two differ in size.
    return pl.concat(parts) if goal.effect is not None else without_second_shares(pl.concat(parts))
