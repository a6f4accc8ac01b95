from typing import Any

import polars as pl

from likeus.api._findings import write_findings
from likeus.api._inputs import Inputs
from likeus.api._models import account_for, model_files
from likeus.core import columns
from likeus.core.decisions import Decisions, held_out
from likeus.core.errors import InputError, nearest
from likeus.core.findings import Findings
from likeus.core.options import label_of
from likeus.core.proxy import ProxyRequest
from likeus.core.words import counted
from likeus.engine.evaluate.diagnostic_figures import Diagnosis
from likeus.engine.evaluate.diagnostics import TwinCases, usual_targets
from likeus.engine.evaluate.forecast import forecast
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import StudyLike
from likeus.files.tables import TableLike
from likeus.proxies.llm.run import recording


def diagnose(
    table: TableLike,
    proxy: ProxyLike = "auto",
    *,
    ask: str | None = None,
    seed: int = 0,
    json: PathLike | None = None,
    report: PathLike | None = None,
    study: StudyLike | None = None,
    **options: Any,
) -> Findings:
    """Test whether a twin uses a person's own context, in four ways.

    Held-out people's answers are predicted from less of their context, from another topic,
    from demographics alone, and from another person's context.

    Args:
        table: A table of answers, or a data set's name. Every fifth person is held out.
        proxy: The twin. Unless it is a fitted file, it is fitted on the other people.
        ask: The rows to predict, as COLUMN=VALUE. The result says what the default was.
        seed: The same seed gives the same figures.
        json: A file for the figures.
        report: An HTML file for the figures and plots.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    protect_inputs([table, proxy, study, *model_files(options)], [json, report])
    inputs = Inputs.of(options, study)
    given = inputs.table(table)
    if given.rows["weight"].is_not_null().any():
        raise InputError(f"{given.origin.name} holds counts, which have no context to diagnose.")
    sources = given.rows["source"].unique().to_list()
    simulated = sources[0] if len(sources) == 1 and sources != [columns.HUMAN] else None
    rows = given.rows.with_columns(source=pl.lit(columns.HUMAN)) if simulated else given.rows
    request = inputs.request("none", seed)
    twin = stand_in(proxy, request)
    decisions = twin.read(rows, inputs.rulebook, given.origin)
    decisions = decisions.filter(pl.col("source") == columns.HUMAN)
    tested = held_out(decisions.rows["person"])
    if tested.all() or not tested.any():
        raise InputError(
            f"{given.origin.name} has too few people to hold out every fifth and fit on the rest."
        )
    training, test = decisions.filter(~tested), decisions.filter(tested)
    asked, reorder, words = _chosen(decisions, ask) if ask else usual_targets(decisions)
    cases = TwinCases.of(test, asked.filter(tested), reorder)
    alike = decisions.filter(~tested & asked.to_numpy())
    population = _best_base_rate([alike, training], cases, request)
    notes = [
        f"Asked: {words}; {counted(cases.targets.height, 'answer')} of "
        f"{counted(cases.targets['real_person'].n_unique(), 'held-out person')}. "
        "Log loss is in nats, and "
        "lower is better. The population is the share of the other people who gave each answer. "
        "Intervals are 95% and resample people. The twin is fitted once, on whole contexts, so it "
        "may do better with a part of one if it were fitted for that."
    ]
    if simulated:
        notes.insert(0, f"SYNTHETIC: every row is by '{simulated}'. This says nothing of people.")
    if twin.fitted and twin.share_seen(test) > 0:
        notes.insert(0, f"{twin.name} was fitted on some held-out people, which flatters it.")
    with recording() as run:
        twin = twin if twin.fitted else twin.fit(training)
        diagnosis = Diagnosis(twin, population, decisions.rulebook, seed)
        sections = diagnosis.sections(cases)
    title = f"{twin.name} on {given.label}{' (synthetic)' if simulated else ''}"
    findings = Findings(f"What context does for {title}", sections, notes)
    write_findings(findings, json, report)
    account_for(run, [json, report], command="diagnose", seed=seed)
    return findings


def _best_base_rate(tables: list[Decisions], cases: TwinCases, request: ProxyRequest) -> StandIn:
    """Answers at other visits weaken a baseline, and so do too few. A twin faces the better one."""

    def loss(rates: StandIn) -> float:
        scored = forecast(rates, cases.context.clear(), cases.targets, tables[0].rulebook)
        return float(scored["log_loss"].sum())

    fits = (stand_in("base-rate", request).fit(rows) for rows in tables if len(rows))
    return min(fits, key=loss)


def _chosen(decisions: Decisions, ask: str) -> tuple[pl.Series, bool, str]:
    name, equals, value = ask.partition("=")
    if not equals:
        raise InputError(f"--ask takes COLUMN=VALUE, as in episode=2, not '{ask}'.")
    if name not in decisions.rows.columns:
        hint = nearest(name, decisions.rows.columns)
        raise InputError(f"--ask: the table has no column '{name}'. {hint}")
    column = decisions.rows[name].cast(pl.String)
    matching = [cell for cell in column.drop_nulls().unique() if label_of(cell) == label_of(value)]
    return column.is_in(matching).fill_null(False), False, f"the rows with {ask}"
