import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._models import account_for, model_files
from likeus.api._outputs import protect_answers
from likeus.api._studies import Cast, blocks_of, check_people, check_whole, study_of
from likeus.api._trust import TrustMarker
from likeus.core import columns
from likeus.core.arguments import listed
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.task import Task, UnknownTask
from likeus.engine.play.simulation import BATCH_PEOPLE, Simulation
from likeus.engine.standin import ProxyLike
from likeus.engine.sweep.designs import SweptDesign, Vary, designs, label
from likeus.engine.workers import spread, using
from likeus.files.atomic import PathLike, at_home, protect_inputs
from likeus.files.study import Block, Study, StudyLike
from likeus.files.tables import check_format, write_table
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.finetune import write_chats
from likeus.proxies.llm.manifest import records_of, write_manifest
from likeus.proxies.llm.prompts import templates_of
from likeus.proxies.llm.run import Run, recording
from likeus.proxies.llm.settings import Asking

MOST_PEOPLE, MOST_STREAMED = 10_000_000, 100_000_000


def simulate(
    task: str | StudyLike | Task,
    proxy: ProxyLike | None = None,
    *,
    people: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    vary: Sequence[str] | Vary | None = None,
    chat: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    stream: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Play a task or a study with stand-ins.

    Returns one row for each answer. `task` may also be a `Task`, or a study as a dict.

    Args:
        task: A task's name, FILE.py:CLASS or a study file.
        proxy: Who plays: a name, a language model or a fitted file. The default is the study's
            proxy, or else `population`.
        people: How many stand-ins. The default is the study's number, or else one for each row
            of a table of `personas`, or else 1,000 (100 of a language model). At most 10 million,
            or 100 million with `out`.
        seed: The same seed gives the same rows. The default is the study's, or else 0.
        out: The table to write. Without it, the command prints CSV.
        set: Values for the task's parameters.
        vary: Values to cross, as in rounds=1,5,10 or assignment=between,within. Each design has
            `people` of its own.
        chat: A JSON Lines file to write, with each answer as a chat for fine-tuning.
        overwrite: Replace `out` or `chat` even if it may hold people's answers.
        dry_run: Send and write nothing. Give a language model's prompts, calls, tokens and cost.
        stream: Keep the rows out of memory: write `out` a batch at a time, resuming a killed run,
            and return only the number of `rows`.
        workers: How many of this machine's cores to use. Results are the same with any number.
        cluster: The address of a Dask scheduler to use instead.
        **options: Options for the proxy, such as `base_url`, and `personas` for their traits.
    """
    if stream and out is None:
        raise InputError("To stream the rows, name a table for them with `out`.")
    protect_inputs([task, proxy, *model_files(options)], [out, chat])
    check_format(out)
    if chat is not None and Path(chat).suffix.lower() != ".jsonl":
        raise InputError(f"{chat}: the name of a file of chats must end in .jsonl.")
    if not (overwrite or dry_run):
        protect_answers(out)
        protect_answers(chat, own=("messages",))
    check_whole(people=people, seed=seed)
    study = study_of(task, proxy, set)
    cast = Cast.of(study, listed(proxy), seed, options)
    people, swept = cast.usual_people if people is None else people, designs(cast.study, vary)
    # A model's run resumes from its cache, and its manifest must count every call.
    in_parts = stream and chat is None and not (cast.calls_model or dry_run or vary)
    if in_parts:
        check_people(people, MOST_STREAMED)
    else:
        check_people(
            people * len(swept),
            MOST_PEOPLE,
            f" One design written to --out may have {MOST_STREAMED:,}.",
        )
    if vary and chat is not None:
        raise InputError("--chat takes one design at a time. Use --set in the place of --vary.")
    runs = [run for design in swept for run in cast.simulations(design.study, people)]
    everyone = {own.name: own for own in (*cast.partners.values(), *cast.standins)}
    marker = TrustMarker(everyone, cast.study.rulebook, cast.personas is not None)
    facts = {"command": "simulate", "simulated": True, "people": people, "seed": cast.seed}
    facts |= {"tasks": [_described(block) for own in swept for block in blocks_of(own.study)]}
    with using(workers, cluster), recording(dry_run) as run:
        if out is not None and in_parts and people > BATCH_PEOPLE:
            given = [options[name] for name in ("personas", "modifier") if name in options]
            named = [None if isinstance(task, Mapping) else task, *cast.specs, *cast.partners]
            identity = _identity([*named, *given], cast.study, people, cast.seed)
            count = runs[0].stream(out, identity, marker.mark)
            marker.tell()
            account_for(run, [out], **facts)
            return pl.DataFrame({"rows": [count]})
        parts = [*(spread if vary else map)(Simulation.run, runs)]
    if dry_run:
        return planned_calls(run)
    if len(cast.standins) > 1:
        parts = [_own_partners(part, own.proxy.name) for part, own in zip(parts, runs, strict=True)]
    if vary:
        rows = _swept(parts, swept, marker)
    else:
        rows = marker.mark(played := pl.concat(parts, how="diagonal_relaxed"))
        marker.tell()
    rows = columns.tidy(rows)
    if out is not None:
        write_table(rows, out)
    account_for(run, [out], **facts)
    if chat is not None:
        first = cast.standins[0]
        own = played.filter(pl.col("source").is_in([standin.name for standin in cast.standins]))
        decisions = Decisions.of(own, first.rulebook | cast.study.rulebook)
        _write_chat(decisions, chat, run, options, facts | {"proxy": first.name})
    return pl.DataFrame({"rows": [rows.height]}) if stream else rows


def _swept(
    parts: Sequence[pl.DataFrame], swept: Sequence[SweptDesign], marker: TrustMarker
) -> pl.DataFrame:
    """Each design has people and conditions of its own, so that no other command pools them."""
    each, tables = len(parts) // len(swept), []
    for place, design in enumerate(swept):
        rows, name = (
            pl.concat(parts[place * each :][:each], how="diagonal_relaxed"),
            label(design.values),
        )
        own = TrustMarker(marker.standins, design.study.rulebook, marker.personas)
        condition = pl.concat_str("condition", pl.lit(name), separator=", ", ignore_nulls=True)
        if rows["condition"].count():
            rows = own.mark(rows).with_columns(condition=condition)
        else:
            # Only rows with a condition are given the error of an effect.
            rows = own.mark(rows.with_columns(condition=condition))
        own.tell()
        apart = {key: f"{place + 1}-" + pl.col(key) for key in ("person", "group")}
        tables.append(rows.with_columns(**apart, design=pl.lit(name)))
    return pl.concat(tables, how="diagonal_relaxed")


def _described(block: Block) -> dict[str, Any]:
    learned = isinstance(block.task, UnknownTask)
    parameters = {} if learned else block.task.recorded_parameters()
    return {"task": block.task.label, "condition": block.condition, **parameters}


def _own_partners(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    """In a sweep, each temperature's partners are people of their own, with their own history."""
    partner = pl.format("{} ({})", "person", pl.lit(source))
    return rows.with_columns(
        person=pl.when(pl.col("source") == source).then("person").otherwise(partner)
    )


def _identity(named: Iterable[object], study: Study, people: int, seed: int) -> str:
    """A digest of all that decides the rows, the contents of named files included."""
    digest = hashlib.sha256(repr((version("likeus"), study.arms, people, seed)).encode())
    for thing in named:
        if isinstance(thing, str | os.PathLike):
            name = os.fspath(thing)
            file = at_home(name.rpartition(":")[0] if ".py:" in name else name)
            digest.update(name.encode() + (file.read_bytes() if file.is_file() else b""))
        elif not isinstance(thing, Task | None):
            # A proxy in memory cannot be recognised again, so its run is never resumed.
            digest.update(os.urandom(16))
    return digest.hexdigest()


def _write_chat(
    decisions: Decisions,
    path: PathLike,
    run: Run,
    options: Mapping[str, Any],
    facts: dict[str, Any],
) -> None:
    templates = templates_of(
        options.get("prompt"), Asking.among({"paraphrases": options.get("paraphrases")}).paraphrases
    )
    count = write_chats(decisions, templates, path, facts["seed"])
    texts = [template.text for template in templates]
    write_manifest(path, records_of(run), **facts, chats=count, templates=texts)
