import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._messages import keeping_messages, write_results
from likeus.api._models import account_for, model_files
from likeus.api._studies import MOST_PLAYED, check_people
from likeus.core import columns
from likeus.core.arguments import listed
from likeus.core.decisions import Decisions
from likeus.core.display import ResultTable
from likeus.core.errors import InputError, first_few, nearest, quietly, warn
from likeus.core.proxy import ProxyRequest
from likeus.engine.rank import free_play as rank_play
from likeus.engine.rank import messages as rank_messages
from likeus.engine.rank.ranking import MEASURES, AgentLog, Estimate, Fit, accepted_option, ranking
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.engine.workers import using
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import StudyLike, load_attribute
from likeus.files.tables import FORMATS, TableLike, read_frame
from likeus.proxies.llm.run import recording
from likeus.proxies.population.proxy import Population

UNNAMED = "current"
EVERY = "all"
NAMED_IN_WARNING = 5
EFFORT = {True: 0.5, False: 0.15}
"""By whether the minds are quick to fit."""


class Ranking(ResultTable):
    view = "likeus.report.ranking:view"


@keeping_messages()
def rank(
    logs: TableLike,
    agent: TableLike | Sequence[TableLike] | None = None,
    *,
    baseline: str | None = None,
    accept: str | None = None,
    proxy: str | None = None,
    prior: ProxyLike | None = None,
    people: int = 300,
    seed: int = 0,
    set: Mapping[str, Any] | None = None,
    json: PathLike | None = None,
    study: StudyLike | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Ranking:
    """Say how people would respond to agents, including ones that nobody has met.

    Returns one row for each agent, best first: its acceptance rate and each side's payoff where
    they apply, and their differences from the baseline, with 95% intervals.

    Args:
        logs: A table of answers to one task, with the agent as the condition, or a data set's name.
        agent: A name, FILE.py:FUNCTION or a table of messages. The default is every agent that the
            task offers, or else those in the log.
        baseline: The agent to compare with. The default is the study's first condition, or else
            one named control, baseline, base or placebo, or else the log's first.
        accept: The answer that counts as acceptance, if it is not plain from the answers.
        proxy: What to fit to the log. The default is `population` for a task that can be played,
            and `learned` for messages.
        prior: Where that fit starts: "none", or a fitted file.
        people: How many people to simulate against each agent.
        seed: The same seed gives the same ranking.
        set: Values for the task's parameters. The others are the log's.
        json: A JSON file to write.
        study: A study file that describes the log's task.
        workers: How many of this machine's cores to use. Results are the same with any number.
        cluster: The address of a Dask scheduler to use instead.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    given: list[Any] = listed(agent)
    given = [os.fspath(a) if isinstance(a, os.PathLike) else a for a in given]
    given = [str(a) if isinstance(a, int) else a for a in given]
    baseline = None if baseline is None else str(baseline)
    scripts = [a.rpartition(":")[0] for a in given if isinstance(a, str)]
    protect_inputs([logs, *given, *scripts, baseline, prior, study, *model_files(options)], [json])
    if people < 2:
        raise InputError(f"The number of people must be at least 2, not {people}.")
    check_people(people, MOST_PLAYED)
    inputs = Inputs.of(options, study)
    decisions = _human_answers(logs, inputs)
    task = decisions.rulebook.task(decisions.rows["task"][0])
    request = inputs.request(prior, seed)
    accepts = accepted_option(decisions.option_sets, accept or getattr(task, "accepts", None))
    with using(workers, cluster), recording() as run:
        if rank_play.can_play(task) and not any(map(_is_table, [*given, baseline or ""])):
            fit = fitter(proxy or ("population" if task.minds else "auto"), request, decisions)
            log = AgentLog.of(decisions, accepts, rank_play.GROUPS, seed)
            arena = rank_play.Arena(accepts, people, seed, request)
            played = rank_play.PlayedRanking(log, fit, arena, set or {})
            estimates, baseline = _by_play(played, given, baseline)
        else:
            if set:
                raise InputError("--set needs a task that can be played against its agents.")
            if accepts is None:
                answers = ", ".join(decisions.rows["choice"].unique().sort().head(8))
                raise InputError(f"Say with --accept which answer is acceptance: {answers}.")
            rows = decisions.rows.with_columns(pl.col("condition").fill_null(UNNAMED))
            log = AgentLog.of(replace(decisions, rows=rows), accepts, rank_messages.GROUPS, seed)
            agents, baseline = _senders(log, given, baseline, inputs.names.get("condition"))
            fit = fitter(proxy or "learned", request, decisions)
            estimates = rank_messages.MessageRanking(log, fit, seed).estimates(agents, baseline)
    table = ranking(estimates, baseline, None if set else log)
    if not log.independent:
        warn("The log's people all met one another, so they are one sample and give no interval.")
        table = table.with_columns(pl.col("^.*_(low|high)$") * None)
    _warn_of_far(table)
    write_results(
        json, accept=accepts, baseline=baseline, best=best(table), agents=table.to_dicts()
    )
    account_for(run, [json], command="rank", seed=seed)
    return Ranking(table)


def highest(table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """The row with the highest estimate of each measure."""
    measures = (name for name in MEASURES if name in table.columns)
    return {name: table.row(table[name].arg_max() or 0, named=True) for name in measures}


def best(table: pl.DataFrame) -> dict[str, str | None]:
    """Each measure's winner. None if the lead is with an agent that the log cannot judge.

    A task's own agents, which have a description, are made of the same moves as the logged ones.
    """
    return {
        name: None
        if row["unlike_data"] or (row["far"] and not row["description"])
        else row["agent"]
        for name, row in highest(table).items()
    }


def _human_answers(logs: TableLike, inputs: Inputs) -> Decisions:
    table = inputs.table(logs)
    decisions = Decisions.of(table.rows, inputs.rulebook.learn(table.rows), table.origin)
    human = (decisions.rows["source"] == columns.HUMAN).to_numpy()
    decisions = decisions.filter(human & decisions.answered & (decisions.weights > 0))
    tasks = decisions.rows["task"].unique().sort()
    if tasks.is_empty():
        raise InputError(f"{table.origin.name} has no human answers to learn from.")
    if len(tasks) > 1:
        raise InputError(f"{table.origin.name} has several tasks ({', '.join(tasks)}). Keep one.")
    return decisions


def fitter(name: str, request: ProxyRequest, log: Decisions) -> Fit:
    start = stand_in(name, request)
    if start.fitted:
        raise InputError(
            f"rank fits its proxy several times, so --proxy takes a name. Try --prior {name}."
        )
    # A start that already knows these people would pass every test on left-out parts of the log.
    if start.share_seen(log) > 0:
        if request.prior is not None:
            warn("The prior was fitted on some of these people, so rank starts from scratch.")
        request = replace(request, shipped=False, prior=None, prior_rosters=())

    minds = log.rulebook.task(log.rows["task"][0]).minds

    def fit(decisions: Decisions) -> StandIn:
        unfitted = stand_in(name, request)
        if isinstance(unfitted.proxy, Population) and minds:
            # It is fitted many times, and the tests on left-out data measure what that costs.
            unfitted.proxy.effort, unfitted.proxy.only_predicts = EFFORT[minds.quick], True
        with quietly():
            return unfitted.fit(decisions)

    return fit


def _by_play(
    played: rank_play.PlayedRanking, given: list[str], baseline: str | None
) -> tuple[list[Estimate], str | None]:
    names = [n for name in given or [EVERY] for n in (played.offered if name == EVERY else [name])]
    if not names:
        raise InputError(
            f"Name the agents to rank in '{played.task.label}' with --agent: a scripted player "
            "from `likeus list proxies`, or FILE.py:FUNCTION."
        )
    if baseline is None:
        logged = (name for name in played.log.conditions if name in played.offered or name in names)
        baseline = next(logged, None)
    names += [] if baseline is None else [baseline]
    return played.estimates(list(dict.fromkeys(names))), baseline


def _senders(
    log: AgentLog, given: list[Any], baseline: str | None, condition: str | None
) -> tuple[dict[str, rank_messages.Messages | None], str]:
    """Every agent in the log, then the new ones; and the name of the baseline."""
    logged = log.conditions
    agents: dict[str, rank_messages.Messages | None] = dict.fromkeys(logged)
    named: dict[str, str] = {}
    for number, spec in enumerate(given, 1):
        for name, sent in _read_agent(spec, number, condition or "condition", logged).items():
            if name in agents:
                raise InputError(f"Two agents are named '{name}'. Rename the file or the agent.")
            agents[name] = sent
            named.setdefault(spec if isinstance(spec, str) else name, name)
    baseline = named.get(baseline or "", baseline) or logged[0]
    if baseline not in agents:
        raise InputError(f"--baseline: there is no agent '{baseline}'. {nearest(baseline, agents)}")
    return agents, baseline


def _read_agent(
    spec: Any, number: int, condition: str, logged: list[str]
) -> Mapping[str, rank_messages.Messages]:
    if _is_table(spec):
        table = read_frame(spec, [condition])[0]
        name = Path(spec).stem if isinstance(spec, str) else f"agent {number}"
        if condition not in table.columns or table.is_empty():
            return {name: table}
        table = table.with_columns(pl.col(condition).cast(pl.String).fill_null(name))
        parts = table.partition_by(condition, as_dict=True, include_key=False)
        return {f"{name}:{bot}" if bot in logged else bot: part for (bot,), part in parts.items()}
    if ".py:" in spec:
        if not callable(function := load_attribute(spec)):
            raise InputError(f"{spec} is not a function.")
        return {spec: function}
    if spec not in (*logged, EVERY):
        raise InputError(
            f"The log has no agent '{spec}'. {nearest(spec, logged)} "
            "A new one is a table of its messages, or FILE.py:FUNCTION."
        )
    return {}


def _is_table(spec: object) -> bool:
    return not isinstance(spec, str) or spec.lower().endswith(FORMATS)


def _warn_of_far(table: pl.DataFrame) -> None:
    if len(unlike := table.filter("unlike_data")["agent"]):
        warn(
            f"Messages unlike any in the log: {first_few(unlike, NAMED_IN_WARNING)}. The log "
            "cannot say how people would answer them, so they cannot win. Try them on people."
        )
    if len(far := table.filter("far", ~pl.col("unlike_data"))["agent"]):
        warn(
            f"Far from anything in the log: {first_few(far, NAMED_IN_WARNING)}. No test "
            "of the model reaches that far, so the intervals are widened and may still be wrong."
        )
