import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._messages import keeping_messages, messages, write_results
from likeus.api._models import account_for, model_files
from likeus.api._outputs import protect_answers
from likeus.api._studies import Cast, check_people, check_whole, study_of
from likeus.core import columns
from likeus.core.arguments import listed
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.registry import registry
from likeus.core.task import Task
from likeus.engine.standin import ProxyLike
from likeus.engine.sweep.designs import Vary
from likeus.engine.sweep.planning import plan_designs
from likeus.engine.workers import using
from likeus.files.atomic import PathLike, at_home, protect_inputs, write_text
from likeus.files.study import StudyLike, in_a_file, is_study, load_attribute
from likeus.files.tables import FORMATS, ColumnNames, TableLike
from likeus.files.text import read_text
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.run import recording
from likeus.scoring.effects.measures import QUESTION
from likeus.scoring.effects.summary import summaries_in
from likeus.scoring.planning.analyses import Analysis
from likeus.scoring.planning.goal import Goal
from likeus.scoring.planning.plans import MEASURED, Plans, plan_all, plan_without_data, table_of
from likeus.scoring.references import baselines
from likeus.scoring.splits import clusters
from likeus.scoring.trust import marks_in

MOST_PEOPLE = 1_000_000
ROUGH_POWER = 0.025


@keeping_messages()
def plan(
    table: TableLike | None = None,
    *,
    effect: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    test: Any = None,
    measure: str | None = None,
    dropout: float = 0,
    comparisons: int = 1,
    sd: float | None = None,
    baseline: str | None = None,
    vary: Sequence[str] | Vary | None = None,
    set: Mapping[str, Any] | None = None,
    proxy: ProxyLike | Sequence[ProxyLike] = (),
    people: int | None = None,
    cost: float | None = None,
    point_value: float | None = None,
    by: str | None = None,
    seed: int | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
    study: StudyLike | None = None,
    dry_run: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Find how many people a study needs, and which of its designs is cheapest.

    Returns one row for each design, comparison and scenario, with a `curve` of power against size.
    A study may also be a dict, `vary` a dict of lists, and `test` a function.

    Args:
        table: A study file or a task to simulate; or a pilot, a simulation or a data set's name.
            Without one, give `effect`.
        effect: The smallest effect of interest, in the answer's units. The default is the table's.
        power: The wanted chance of finding the effect.
        alpha: The level of the test.
        test: The analysis to simulate: t, rank, regression, interaction, trend, equivalence, or
            FILE.py:FUNCTION from a table to a p-value. The default is t, and for a table its
            textbook test, by formula.
        measure: The task, role, item or option to plan for. The default is all of them.
        dropout: The share of people, or of whole groups, whose answers will be lost.
        comparisons: How many tests share `alpha`, by Bonferroni's rule.
        sd: Without a table, the standard deviation of answers. The default is 1.
        baseline: The condition that effects are measured from. The default is the study's first;
            for people's answers with no study, the one named control or else the table's first.
        vary: A study's values to cross, as in rounds=1,5,10 or assignment=between,within.
        set: Values for the parameters of a study's tasks.
        proxy: Who plays a study. Give two to find the designs that tell them apart.
        people: How many stand-ins play each condition of a design. The default is as many as a
            steady size needs, and for a language model the study's number or 100.
        cost: What each person is paid, apart from the game's payouts.
        point_value: What each point of the game's payouts is worth, in the money of `cost`.
        by: What ranks the designs: people, answers or money. The default is money, if known.
        seed: The same seed gives the same plan. The default is the study's, or else 0.
        json: A JSON file to write.
        report: An HTML file to write, with power against size.
        study: A study file that describes a table's tasks.
        dry_run: Send and write nothing. Give a language model's prompts, calls, tokens and cost.
        workers: How many of this machine's cores to use. Results are the same with any number.
        cluster: The address of a Dask scheduler to use instead.
        **options: Column names, such as `person="id"`, or options for the proxy.
    """
    if isinstance(test, str) and ".py:" in test:
        protect_inputs([test.rpartition(":")[0]], [json, report])
        test = load_attribute(test)
    protect_inputs([table, study, *listed(proxy), *model_files(options)], [json, report])
    protect_answers(json, remedy=", ending in .json")
    protect_answers(report, remedy=", ending in .html")
    check_whole(people=people, seed=seed)
    baseline = None if baseline is None else str(baseline)
    goal = Goal(
        effect,
        power,
        alpha,
        test,
        dropout,
        comparisons,
        seed or 0,
        baseline,
        measure,
        cost,
        point_value,
        by,
    )
    table = study if table is None and sd is None else table
    for_studies = {
        "vary": vary,
        "set": set,
        "proxy": listed(proxy),
        "people": people,
        "dry-run": dry_run,
    }
    if sd is not None and table is not None:
        raise InputError("--sd is for planning without a table. A table has its own spread.")
    if table is not None and _is_study(table, any(for_studies.values())):
        if named := next((name for name in ColumnNames.__annotations__ if options.get(name)), None):
            raise InputError(f"--{named} is for a table's columns. For a study, see --measure.")
        own = study_of(table, next(iter(listed(proxy)), None), set)
        cast = Cast.of(own, listed(proxy), seed, options)
        if people is None and cast.calls_model:
            people = max(cast.usual_people // len(own.arms), 1)
        if people is not None:
            check_people(people, MOST_PEOPLE)
        with using(workers, cluster), recording(dry_run) as run:
            goal = replace(goal, seed=cast.seed)
            plans = plan_designs(
                cast.study, vary, partial(cast.simulations, people=1), people, goal, dry_run
            )
        if dry_run:
            return planned_calls(run)
        account_for(run, [json, report], command="plan", simulated=True, seed=cast.seed)
    elif flag := next((name for name, value in for_studies.items() if value), None):
        raise InputError(f"--{flag} needs a study to simulate, as in: likeus plan STUDY.toml")
    else:
        plans = _from_answers(table, Inputs.of(options, study), goal, sd)
    _warn_of(plans, goal)
    write_results(json, plans=plans.to_dicts())
    if report is not None:
        from likeus.report.plan import render_plans

        write_text(report, render_plans(plans, **messages()))
    return Plans(plans)


def _is_study(table: object, simulating: bool) -> bool:
    if isinstance(table, Mapping):
        return "tasks" in table
    if not isinstance(table, str | os.PathLike):
        return isinstance(table, Task)
    name = os.fspath(table)
    if name.lower().endswith(".json") and at_home(name).is_file():
        # People's answers come as JSON too.
        return bool(re.match(r'\s*\{.*"tasks"\s*:', read_text(at_home(name)), re.DOTALL))
    if is_study(name) or in_a_file(name):
        return True
    if name.lower().endswith(FORMATS) or Path(name).is_file():
        return False
    # A few names are both a task's and a data set's.
    is_data, is_task = name.partition(":")[0] in registry().data, name in registry().tasks
    return (is_task and simulating) if is_data else (is_task or simulating)


def _from_answers(
    table: TableLike | None, inputs: Inputs, goal: Goal, sd: float | None
) -> pl.DataFrame:
    if table is None:
        if goal.effect is None:
            raise InputError("Give a table, or the smallest effect of interest with --effect.")
        if sd is not None and not 0 < sd < math.inf:
            raise InputError(f"--sd must be above 0, not {sd}.")
        return table_of(plan_without_data(goal, sd or 1.0))
    given = inputs.table(table, sure_of_groups=True)
    answers = Decisions.of(given.rows, inputs.rulebook.learn(given.rows), given.origin)
    answers = answers.filter(answers.answered & (answers.weights > 0))
    if not len(answers):
        raise InputError(f"{given.origin.name} has no answers to plan from.")
    # Stand-ins speak only for the questions that no person answered.
    human = pl.col("source") == columns.HUMAN
    answers = answers.filter(human | ~human.any().over(QUESTION))
    records, order = [], baselines(goal.baseline, inputs.rulebook, given.rows)
    goal = replace(goal, baseline=goal.baseline and order[0])
    for source in answers.rows["source"].unique(maintain_order=True):
        own, rows = answers.filter(pl.col("source") == source), given.rows.filter(source=source)
        pilot, marks = (
            ({}, None) if source == columns.HUMAN else (summaries_in(rows), marks_in(rows))
        )
        records += plan_all(Analysis(own, clusters(own), order, goal, pilot), marks)
    return table_of(records)


def _warn_of(plans: pl.DataFrame, goal: Goal) -> None:
    if plans.is_empty():
        raise InputError(
            f"No task, role, item or option is named '{goal.measure}'."
            if goal.measure
            else "No question was answered in both the baseline and another condition."
        )
    unclear = pl.col("low") < 0, pl.col("high") > 0, pl.lit(goal.effect is None)
    rough = pl.col("power_error") > ROUGH_POWER, pl.col("rank") == 1
    for causes, message in (
        (
            (~pl.col("validated"), pl.col("pilot_people").is_null()),
            "The effect and the spread are unvalidated: no human answers stand behind them. "
            "Raw language models overstate effects, and the population often understates them.",
        ),
        (
            ("validated", *unclear),
            "The pilot cannot tell an effect from zero, so the size for it may be far off. "
            "Give the smallest effect that matters with --effect.",
        ),
        (
            ("includes_error", *unclear),
            "With the stand-in's error, an effect cannot be told from zero, so the size for it may "
            "be far off. Give the smallest effect that matters with --effect.",
        ),
        (
            (pl.col("sd").fill_null(0) == 0, pl.col("evidence").is_null()),
            "Some comparisons have no size: all their answers are the same, or come from one "
            "person or one connected group.",
        ),
        (
            (*rough, pl.col("scenario") == MEASURED),
            "Too few stand-ins were simulated to fix the power closely (power_error, in the JSON). "
            "Plan the chosen design alone, or raise --people.",
        ),
    ):
        if plans.filter(*causes).height:
            warn(message)
