from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from likeus.api._inputs import Inputs
from likeus.api._messages import keeping_messages, messages
from likeus.api._models import model_files
from likeus.api._studies import MOST_PLAYED, check_people
from likeus.api._surveys import implied_study
from likeus.core.arguments import listed
from likeus.core.errors import InputError, quietly, warn
from likeus.core.rulebook import Rulebook
from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.engine.standin import SUFFIX, ProxyLike, stand_in
from likeus.engine.workers import using
from likeus.files.atomic import PathLike, at_home, protect_inputs, write_text
from likeus.files.datasets import find_data_set, names_data_set
from likeus.files.study import StudyLike, read_study
from likeus.files.tables import LoadedTable, TableLike, read_table
from likeus.proxies.llm import is_model, sweep
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.manifest import (
    faults_in,
    methods_paragraph,
    read_manifest,
    records_of,
    write_manifest,
)
from likeus.proxies.llm.run import Run, recording
from likeus.report.summary import in_words
from likeus.scoring.answers.sample import Rows
from likeus.scoring.questions import Questions
from likeus.scoring.scorecard import Scorecard

PARAPHRASES = 3
"""An audit measures how far the wording moves a language model's answers."""


@keeping_messages()
def score(
    humans: TableLike,
    *,
    against: TableLike | Sequence[TableLike] | Mapping[str, TableLike] | None = None,
    proxy: ProxyLike | Sequence[ProxyLike] | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
    no_advice: bool = False,
    margin: float | None = None,
    baseline: str | None = None,
    people: int | None = None,
    holdout: Literal["person", "condition", "both", "task", "time"] | None = None,
    folds: int | None = None,
    prior: ProxyLike | None = None,
    seed: int = 0,
    study: StudyLike | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    dry_run: bool = False,
    **options: Any,
) -> Scorecard:
    """Measure how close stand-ins are to real people.

    A mapping for `against` names the tables. A dry run's scorecard has only `planned_calls`.

    Args:
        humans: A table of answers, or a data set's name. Any other source in it is scored.
        against: A table of simulated answers, of other people's, or of predictions.
        proxy: A proxy to play and predict with.
        json: A file for the figures.
        report: An HTML file for the report, with plots.
        no_advice: Name no flags in the report, for readers who do not run the command.
        margin: The largest distance that counts as like people, as a share of the range. The
            default is the 95th percentile of the distance of a sample of 100 people.
        baseline: The condition from which effects are measured. The default is the study's first,
            or else one named control, baseline, base or placebo, or else the table's first.
        people: How many stand-ins play each condition.
        holdout: Cross-validate the proxies that learn, with this held out.
        folds: How many folds. The default is 5, or one for each condition or task.
        prior: Where proxies start: the shipped population by default, "none", or a fitted proxy.
        seed: The same seed gives the same figures.
        study: A study file that describes the table's tasks.
        workers: How many of this machine's cores share the folds.
        cluster: The address of a Dask scheduler to share them with instead.
        dry_run: Send and write nothing. Give a language model's prompts, calls, tokens and cost.
        **options: Column names, such as `person="id"`, and options for the proxies.
    """
    check_people(people or 1, MOST_PLAYED)
    proxies = sweep(listed(proxy), options)
    if any(map(is_model, proxies)) and options.get("prompt") is None:
        options.setdefault("paraphrases", PARAPHRASES)
    sources = _sources(against)
    learning = [options.get("simulated"), *listed(options.get("stack"))]
    read = [humans, *sources, *proxies, prior, study, *learning, *model_files(options)]
    protect_inputs(read, [json, report])
    if not proxies and (holdout or folds):
        raise InputError("--holdout and --folds cross-validate a proxy. Name one with --proxy.")
    study = study or implied_study(humans, sources, options)
    inputs = Inputs.of(options, study)
    inputs = inputs if cluster is None else _portable(inputs)
    method = Method(
        margin=margin,
        baseline=baseline,
        people=people,
        holdout=holdout or ("person" if folds is not None else None),
        folds=folds,
        seed=seed,
        study=read_study(study) if study else None,
        request=inputs.request(prior, seed),
    )
    with recording(dry_run) as run, using(workers, cluster):
        fitted = inputs.fitted([*proxies, prior])
        table, tables = _read(inputs, humans, against, bool(proxies), report is not None, fitted)
        card = evaluate(_rows(table), proxies, tables, method, table.label)
    if dry_run:
        return Scorecard(card.scores.clear(), card.pooled.clear(), planned_calls=planned_calls(run))
    card = _with_models(card, run, [humans, *sources])
    for message in card.warnings:
        warn(message)
    told: dict[str, Any] = {name: (*lines,) for name, lines in messages(card.warnings).items()}
    card = replace(card, **told, summary=in_words(card))
    questions = Questions.of(table.rows, fitted | inputs.rulebook, inputs.names.get("choice"))
    card = replace(card, questions=questions)

    def save(output: PathLike, text: str) -> None:
        write_text(output, text)
        if run.logs:
            write_manifest(output, records_of(run), command="score", seed=seed)

    # The figures first, so that they outlast any failure to draw.
    if json is not None:
        save(json, card.to_json())
    if report is not None:
        save(report, _page(card, table.label, [humans, *sources], not no_advice))
    return card


def _portable(inputs: Inputs) -> Inputs:
    """With what fitting learns from read here, since a cluster's workers lack these files."""
    options = dict(inputs.proxy_options)
    if isinstance(table := options.get("simulated"), str | Path) and at_home(table).exists():
        options["simulated"] = read_table(table).given
    options["stack"] = [
        stand_in(spec, inputs.request()) if str(spec).lower().endswith(SUFFIX) else spec
        for spec in listed(options.get("stack"))
    ]
    return replace(inputs, proxy_options=options)


def _rows(table: LoadedTable) -> Rows:
    return Rows(table.rows, table.origin, table.read_probs)


def _sources(against: object) -> list[TableLike]:
    return [*against.values()] if isinstance(against, Mapping) else listed(against)


def _read(
    inputs: Inputs,
    humans: TableLike,
    against: object,
    whole: bool,
    reported: bool,
    fitted: Rulebook,
) -> tuple[LoadedTable, dict[str, Rows]]:
    table = inputs.table(humans, not whole, fitted)
    # A task's own plots may draw on any column.
    pictured = reported and any(
        hasattr(inputs.rulebook.task(name), "pictures") for name in table.rows["task"].unique()
    )
    if pictured and not whole:
        with quietly():
            table = inputs.table(humans, fitted=fitted)
    others = [inputs.companion(source, answers_only=not pictured) for source in _sources(against)]
    names = [*against] if isinstance(against, Mapping) else _names(others)
    return table, {name: _rows(other) for name, other in zip(names, others, strict=True)}


def _with_models(card: Scorecard, run: Run, sources: Sequence[TableLike]) -> Scorecard:
    """Add how language models were asked: in this run, or in those that wrote the tables."""
    models = (*records_of(run), *(record for s in sources for record in read_manifest(s)))
    told = (f"{record['proxy']}: {methods_paragraph(record)}" for record in models)
    faults = (*card.warnings, *faults_in(models))
    return replace(card, methods=(*card.methods, *told), warnings=faults, models=models)


def _page(card: Scorecard, label: str, sources: Sequence[TableLike], advice: bool) -> str:
    from likeus.report.scorecard import render_scorecard

    named = [source for source in sources if isinstance(source, str) and names_data_set(source)]
    citations = dict.fromkeys(find_data_set(name)[0].citation for name in named)
    title = f"Stand-ins against people: {label}"
    return render_scorecard(card, title, citations=[*citations], advice=advice)


def _names(tables: Sequence[LoadedTable]) -> list[str]:
    labels = [table.label for table in tables]
    return [
        label if labels.count(label) == 1 else f"{label} {labels[: place + 1].count(label)}"
        for place, label in enumerate(labels)
    ]
