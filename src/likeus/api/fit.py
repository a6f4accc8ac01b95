import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._models import account_for, model_files
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin, note, warn
from likeus.core.guesses import has_guess
from likeus.core.options import labels_of
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.registry import registry
from likeus.core.roster import Roster
from likeus.core.rulebook import Rulebook
from likeus.engine.pilot.lengths import unstated_lengths
from likeus.engine.standin import SUFFIX, ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.datasets import names_data_set
from likeus.files.study import StudyLike
from likeus.files.tables import READABLE, LoadedTable, TableLike
from likeus.minds.effects.effect import Effect
from likeus.minds.portrait import shifted_moves, shifting_conditions
from likeus.proxies.llm import PROVIDERS
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.run import recording
from likeus.proxies.stack.calibrated import Calibrated
from likeus.scoring.answers.sample import Rows


@overload
def fit(
    table: TableLike, proxy: Any = ..., *, dry_run: Literal[False] = ..., **options: Any
) -> StandIn: ...
@overload
def fit(
    table: TableLike, proxy: Any = ..., *, dry_run: Literal[True], **options: Any
) -> pl.DataFrame: ...
def fit(
    table: TableLike,
    proxy: ProxyLike | TableLike = "auto",
    *,
    prior: ProxyLike | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    study: StudyLike | None = None,
    dry_run: bool = False,
    **options: Any,
) -> StandIn | pl.DataFrame:
    """Fit a proxy to real people's answers.

    Args:
        table: A table of answers or `guess_*` columns, or a data set's name.
        proxy: What to fit. A language model, or a table of its recorded answers, is calibrated.
        prior: Where to start: the shipped population by default, "none", or a fitted proxy.
        out: A `.likeus` file to write.
        seed: The same seed gives the same fit.
        study: A study file that describes the table's tasks.
        dry_run: Send and write nothing. Give a language model's prompts, calls, tokens and cost.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    others = [options.get("simulated"), options.get("llm"), *(options.get("stack") or ())]
    protect_inputs([table, proxy, prior, study, *others, *model_files(options)], [out])
    if out is not None and not str(out).lower().endswith(SUFFIX):
        raise InputError(f"{out}: a fitted proxy's name must end in {SUFFIX}.")
    inputs = Inputs.of(options, study)
    given = inputs.table(table, fitted=inputs.fitted([proxy, prior]))
    unfitted, given = _unfitted(proxy, given, inputs, inputs.request(prior, seed))
    guessed = has_guess(given.rows).any() or unfitted.proxy.calls_model
    if not (guessed and unfitted.proxy.reads_guesses):
        Rows(given.rows, given.origin).human_answers()  # Refuses a table that has none.
    _refuse_unused(unfitted.proxy.kind, inputs.proxy_options)
    decisions = unfitted.read(given.rows, inputs.rulebook, given.origin)
    for message in unstated_lengths(decisions.rows, decisions.rulebook):
        warn(message)
    with recording(dry_run) as run:
        fitted = unfitted.fit(decisions)
    if dry_run:
        return planned_calls(run)
    effects = _effects(fitted.proxy)
    if prior is not None and prior != "none" and effects:
        fitted = _with_prior_conditions(fitted, stand_in(prior, inputs.request()), effects)
    assert fitted.pilot is not None
    for line in shifted_moves(effects, {t: fitted.pilot.conditions(t) for t in fitted.pilot.tasks}):
        note(line)
    if out is not None:
        fitted.save(out)
    account_for(run, [out], command="fit", seed=seed)
    return fitted


def _effects(proxy: Proxy) -> list[Effect]:
    """Those on the minds of a population, alone or in a stack, and a stack's own tilts."""
    mixtures = getattr(getattr(proxy, "population", proxy), "mixtures", {}).values()
    return [*(e for mixture in mixtures for e in mixture.effects), *getattr(proxy, "tilts", ())]


def _with_prior_conditions(fitted: StandIn, prior: StandIn, effects: list[Effect]) -> StandIn:
    """Minds keep a prior's effects, so the conditions that it measured are not new."""
    if (pilot := fitted.pilot) is None or prior.pilot is None:
        return fitted
    for task in [*pilot.tasks]:
        kept = shifting_conditions(effects, task, prior.pilot.conditions(task))
        pilot = pilot.inheriting(
            prior.pilot, task, kept if fitted.rulebook.task(task).minds else []
        )
    return replace(fitted, pilot=pilot)


def _refuse_unused(kind: str, options: Mapping[str, Any]) -> None:
    used_by = {"simulated": ("auto", "learned"), "stack": ("auto",), "llm": ("auto",)}
    for name, kinds in used_by.items():
        if options.get(name) is not None and kind in registry().proxies and kind not in kinds:
            raise InputError(f"--{name} is for {' and '.join(kinds)}, and {kind} would ignore it.")


def _unfitted(
    proxy: Any, pilot: LoadedTable, inputs: Inputs, request: ProxyRequest
) -> tuple[StandIn, LoadedTable]:
    """With the table to fit it on, to which recorded answers are added as guesses."""
    if _is_table(proxy):
        table = inputs.companion(proxy)
        recorded = _recorded(table, pilot, inputs.rulebook)
        origin = Origin(f"{pilot.origin.name} followed by {table.origin.name}")
        # An empty column reads as text, and would turn the other table's numbers into text.
        used = (part.select(c for c in part if c.count()) for part in (pilot.rows, recorded))
        rows = columns.complete(pl.concat(used, how="diagonal_relaxed"))
        return StandIn(f"calibrated:{table.label}", Calibrated(request)), replace(
            pilot, rows=rows, origin=origin
        )
    named = stand_in(proxy, request)
    if named.proxy.kind in PROVIDERS:
        named = StandIn(f"calibrated:{named.name}", Calibrated(request, named.proxy))
    return named, pilot


def _is_table(proxy: Any) -> bool:
    if isinstance(proxy, str | os.PathLike):
        text = os.fspath(proxy)
        return Path(text).suffix.lower() in READABLE or names_data_set(text)
    return not isinstance(proxy, Proxy | StandIn)


def _recorded(table: LoadedTable, pilot: LoadedTable, rulebook: Rulebook) -> pl.DataFrame:
    """A model's answers, as rows that have only a guess."""
    if "probs" in table.rows.columns:
        raise InputError(
            f"{table.origin.name} is the output of predict, so its 'choice' is not the model's. "
            "Give the model itself, or its answers as simulate writes them."
        )
    human, answered = pl.col("source") == columns.HUMAN, pl.col("choice").is_not_null()
    # A file with no `source` column reads as human, and is the model's all the same.
    kept = Rows(table.rows, table.origin).filter(answered & (~human | human.all()))
    rows, origin = kept.rows, kept.origin
    if rows.is_empty():
        raise InputError(f"{table.origin.name} has no recorded answers.")
    people = pilot.rows.filter(human)
    if (rows["task"] == columns.UNNAMED_TASK).all() and people["task"].n_unique() == 1:
        rows = rows.with_columns(task=pl.lit(people["task"][0]))
    number = pl.col("choice").str.strip_chars().cast(pl.Float64, strict=False).is_not_null()
    numeric = people.filter(answered).group_by(columns.CELL).agg(numeric=number.all())
    in_words = rows.join(numeric, columns.CELL, "left", nulls_equal=True, maintain_order="left")
    if (stray := in_words.select(pl.col("numeric") & ~number).to_series().arg_true()).len():
        cause = f"the answer '{rows['choice'][stray[0]]}' is not a number, as the pilot's are."
        raise origin.error(stray.to_list(), cause)
    both = pl.concat(part.select(*columns.SCHEMA) for part in (people, rows))
    both = both.with_columns(labels_of(both["choice"]))
    question = ["task", "role", "item"]
    if people.join(rows, question, "semi", nulls_equal=True).is_empty():
        raise InputError(
            "None of the recorded answers is to a question in the pilot. They need the same task, "
            f"role and item, such as {' / '.join(filter(None, people.select(question).row(0)))}."
        )
    recorded = Decisions.of(rows, rulebook.learn(both), origin)
    if (rows["source"] == columns.HUMAN).all():
        answers = Decisions.of(pilot.rows, recorded.rulebook, pilot.origin).filter(human)
        if Roster.of(recorded).share_seen(answers) > 0.9:
            raise InputError(
                f"{table.origin.name} seems to hold the pilot's own answers, which would pass for "
                "a perfect model. If they are a model's, name it in a 'source' column."
            )
    games = [name for name in rows["task"].unique() if rulebook.task(name).minds]
    # In a game that the pilot lacks, minds answer.
    rows = rows.filter(
        pl.col("task").is_in(people["task"].implode()) | ~pl.col("task").is_in(games)
    )
    return rows.select(columns.in_contract(rows.columns)).with_columns(
        guess_recorded="choice", choice=pl.lit(None, pl.String), source=pl.lit("recorded")
    )
