"""Planning every design of a sweep, and ranking them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from likeus.core.errors import InputError, nearest, note
from likeus.core.progress import track
from likeus.engine.play.simulation import Simulation
from likeus.engine.sweep.designs import SweptDesign, Vary, conditions_of, designs, label
from likeus.engine.sweep.trials import Trial, told_apart
from likeus.engine.workers import spread
from likeus.files.study import Block, Study
from likeus.scoring.planning.analyses import Unsuited
from likeus.scoring.planning.costs import ranked
from likeus.scoring.planning.goal import Goal
from likeus.scoring.planning.plans import Record, table_of

SWEEP_ANSWERS, FEWEST_ANSWERS, MOST_ANSWERS = 840_000, 40_000, 800_000
"""The designs share the first, and each gets between the other two if it needs them."""


def plan_designs(
    study: Study,
    vary: Vary | None,
    simulations: Callable[[Study], list[Simulation]],
    people: int | None,
    goal: Goal,
    dry_run: bool = False,
) -> pl.DataFrame:
    """`simulations` gives one for each proxy: a single one, or two that are to be told apart."""
    proxies = len(simulations(study))
    if proxies > 2:
        raise InputError(f"Give one proxy, or two to tell apart, and not {proxies}.")
    if proxies == 2 and (goal.test or goal.effect or goal.measure):
        raise InputError(
            "Two proxies are told apart by the likelihood of all answers. Leave out --test, "
            "--effect and --measure, or give one proxy."
        )
    # These need no second condition.
    alone = proxies == 2 or goal.effect is not None or goal.test == "trend" or callable(goal.test)
    swept = designs(study, vary, compared=not alone)
    goal = replace(goal, test=goal.test or "t", baseline=_baseline(goal.baseline, study))
    most = min(max(SWEEP_ANSWERS // len(swept), FEWEST_ANSWERS), MOST_ANSWERS)
    jobs = [[Trial(own, people, most) for own in simulations(design.study)] for design in swept]
    found = [*track(spread(partial(_planned, goal, dry_run), jobs), "Planning", len(jobs))]
    refusals = [own for own in found if isinstance(own, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    tables, values = [], _values(swept)
    for place, (design, own) in enumerate(zip(swept, found, strict=True)):
        if isinstance(own, InputError):
            note(f"{label(design.values)} is left out. {own}")
        else:
            table = table_of(own, _described(design.study))
            tables.append(table.with_columns(design=pl.lit(place)))
    plans = ranked(pl.concat(tables), goal)
    if goal.priced and goal.point_value is None and plans["points"].count():
        note("The cost leaves out the game's own payouts. --point-value gives a point's worth.")
    return plans.select(values.gather(plans["design"]), pl.exclude("design"))


def _planned(goal: Goal, dry_run: bool, trials: Sequence[Trial]) -> list[Record] | InputError:
    """A test may suit some designs only, as a trend does those with several rounds."""
    try:
        return [*told_apart(trials, goal)] if len(trials) > 1 else trials[0].plan(goal)
    except Unsuited as refusal:
        return [] if dry_run else refusal


def _baseline(name: str | None, study: Study) -> str | None:
    names = conditions_of(study)
    found = next((own for own in names if own.casefold() == (name or "").casefold()), None)
    if name is not None and names and found is None:
        raise InputError(
            f"There is no condition '{name}' to use as the baseline. {nearest(name, names)}"
        )
    return found or name


def _values(swept: Sequence[SweptDesign]) -> pl.Series:
    """A struct for each design. A key's values become JSON where they have no one type."""

    def column(key: str) -> pl.Series:
        values: list[Any] = [design.values[key] for design in swept]
        try:
            return pl.Series(key, values, strict=not all(type(v) in (int, float) for v in values))
        except (TypeError, pl.exceptions.PolarsError):
            return pl.Series(key, [v if isinstance(v, str) else json.dumps(v) for v in values])

    if not swept[0].values:
        return pl.Series("design", [{}], pl.Struct([]))
    return pl.DataFrame([*map(column, swept[0].values)]).to_struct("design")


def _described(study: Study) -> str:
    """The design in a sentence: what all conditions share, and then what sets each apart."""
    blocks = {(b.task.label, b.condition): _settings(b) for arm in study.arms for b in arm}
    tasks, apart = [], dict.fromkeys(conditions_of(study), "")
    for task in dict.fromkeys(name for name, _ in blocks):
        own = {condition: values for (name, condition), values in blocks.items() if name == task}
        first = next(iter(own.values()))
        shared = {k: v for k, v in first.items() if all(o.get(k) == v for o in own.values())}
        tasks.append(f"{task} ({label(shared)})" if shared else task)
        for condition in apart.keys() & own.keys():
            differing = label({k: v for k, v in own[condition].items() if k not in shared})
            apart[condition] = ", ".join(filter(None, (apart[condition], differing)))
    sentence = f"Participants take part in {', then '.join(tasks)}."
    if len(apart) < 2:
        return sentence
    within = len({block.condition for block in study.arms[0]} - {None}) > 1
    how = (
        "meets every condition, in balanced order"
        if within
        else "is randomly assigned to one condition"
    )
    names = (f"{name} ({own})" if own and own != name else name for name, own in apart.items())
    return f"{sentence} Each {how}: {'; '.join(names)}."


def _settings(block: Block) -> dict[str, Any]:
    """What was stated, apart from wording."""
    stated = block.task.model_dump(mode="json", exclude_unset=True)
    values = {k: v for k, v in stated.items() if len(json.dumps(v)) <= 30 and k != "title"}
    partners = "+".join(dict.fromkeys(filter(None, block.players)))
    return values | ({"partners": partners} if partners else {})
