"""What a fit may learn from besides its own table: fitted proxies and simulated people."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, quietly, warn
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.roster import Roster, largest_share
from likeus.core.situations import Situations
from likeus.files.tables import read_table

FROM_TASK = "task"
REHEARSED_ROWS = 30_000


def has_met(rosters: Sequence[Roster], decisions: Decisions) -> bool:
    """Whether a proxy was fitted on some of these people, so that it cannot be tested on them."""
    return largest_share(rosters, decisions) > 0


def predict_or_nan(proxy: Proxy, situations: Situations, hushed: bool = False) -> Floats:
    """A proxy's predictions, or NaN where it has no answer or knows nothing of the task."""
    with quietly() if hushed else nullcontext():
        try:
            return proxy.predict_or_nan(situations)
        except NeedsData:
            return np.full((len(situations), len(situations.options)), np.nan)


def simulated_people(request: ProxyRequest, real: Decisions) -> Decisions | None:
    """The rows that the option `simulated` names: a table, or those that the task makes up.

    A task may define `rehearse(proxy, rows, seed)`, which gives about that many simulated rows.
    `proxy` is the prior, or None if there is none.
    """
    source = request.options.get("simulated")
    if source is None:
        return None
    origin = None
    if isinstance(source, str) and source == FROM_TASK:
        rows = _from_tasks(request, real)
    else:
        table = read_table(source)
        rows, origin = table.rows, table.origin
    rows = columns.complete(rows)
    tasks = real.rows["task"].unique().sort().to_list()
    if not rows["task"].is_in(tasks).any():
        raise InputError(
            f"The simulated rows have none of the table's tasks ({', '.join(tasks)}). "
            "Give them the same names in the column 'task'."
        )
    # What only the simulation recorded would be missing whenever a real person is predicted.
    rules = {name for task in tasks for name in real.rulebook.task(task).parameter_columns()}
    recorded = pl.selectors.starts_with("seen_", "outcome_", "trait_")
    rows = rows.drop(recorded - pl.selectors.by_name(*real.rows.columns, *rules, require_all=False))
    simulated = Decisions.of(rows, real.rulebook.learn(rows), origin)
    simulated = simulated.filter(simulated.answered & (rows["source"] != columns.HUMAN).to_numpy())
    if not len(simulated):
        raise InputError(
            "The simulated table has no answers from a proxy. Its column 'source' must name one."
        )
    simulated = _on_real_scales(simulated)
    usable = simulated.answers >= 0
    if not usable.all():
        told = (
            f"{(~usable).sum():,} of the {len(usable):,} simulated answers are not among the real "
            "people's options, so they cannot be learned from. State the options in an 'options' "
            "column or a study file."
        )
        if not usable.any():
            raise InputError(told)
        warn(told)
    return simulated.filter(usable)


def _on_real_scales(simulated: Decisions) -> Decisions:
    """A number between those that real people happened to give counts as the nearest of them."""
    answers = simulated.answers.copy()
    numbers = simulated.rows["choice"].cast(pl.Float64, strict=False).to_numpy()
    stray = (answers < 0) & np.isfinite(numbers)
    for code, members in groups_of(np.where(stray, simulated.option_set, -1)):
        if code >= 0 and (options := simulated.option_sets[code]).learned and options.numeric:
            inside = (numbers[members] >= options.values.min()) & (
                numbers[members] <= options.values.max()
            )
            members = members[inside]
            answers[members] = np.abs(numbers[members, None] - options.values).argmin(axis=1)
    return replace(simulated, answers=answers)


def _from_tasks(request: ProxyRequest, real: Decisions) -> pl.DataFrame:
    tasks = [real.rulebook.task(name) for name in real.rows["task"].unique().sort()]
    prior = None if has_met(request.prior_rosters, real) else request.prior
    parts: list[pl.DataFrame] = [
        rehearse(prior, REHEARSED_ROWS, request.seed)
        for task in tasks
        if (rehearse := getattr(task, "rehearse", None))
    ]
    if not parts:
        raise InputError(
            f"The task '{tasks[0].label}' makes up no people of its own. "
            "Run `likeus simulate`, and pass its table to --simulated."
        )
    return pl.concat(parts, how="diagonal_relaxed")
