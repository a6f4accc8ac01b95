import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs, refuse_parameters
from likeus.api._models import account_for, model_files
from likeus.api._outputs import protect_answers
from likeus.api._personas import personas_for
from likeus.api._trust import TrustMarker
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.task import Task, UnknownTask
from likeus.engine.play.simulation import BATCH_PEOPLE, Simulation
from likeus.engine.standin import ProxyLike, StandIn, own_study, stand_in
from likeus.engine.workers import using
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import Block, Study, build_study, read_study
from likeus.files.tables import check_format, write_table
from likeus.proxies.llm import model_options, sweep
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.finetune import write_chats
from likeus.proxies.llm.manifest import records_of, write_manifest
from likeus.proxies.llm.personas import Personas
from likeus.proxies.llm.prompts import templates_of
from likeus.proxies.llm.run import Run, recording
from likeus.proxies.llm.settings import Asking

DEFAULT_PEOPLE = 1000
DEFAULT_MODEL_PEOPLE = 100


def simulate(
    task: str | PathLike | Task,
    proxy: ProxyLike | None = None,
    *,
    people: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    chat: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    stream: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Play a task or a study with stand-ins.

    Returns one row for each answer. `task` may also be a `Task`.

    Args:
        task: A task's name, FILE.py:CLASS or a study file.
        proxy: Who plays: a name, a language model or a fitted file. The default is the study's
            proxy, or else `population`.
        people: How many stand-ins. The default is the study's number, or else one for each row
            of a table of `personas`, or else 1,000 (100 of a language model).
        seed: The same seed gives the same rows. The default is the study's, or else 0.
        out: The table to write. Without it, the command prints CSV.
        set: Values for the task's parameters.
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
    if not isinstance(set or {}, Mapping):
        raise InputError(f"`set` takes a mapping, as in set={{'rounds': 10}}, not {set!r}.")
    study = own_study(task, proxy, set or {}) or _study(task, set or {})
    _check_whole(people=people, seed=seed)
    refuse_parameters((block.task for block in study.arms[0]), options)
    seed = _first(seed, study.seed, 0)
    request = Inputs.of(options).request(seed=seed)
    plain, study = study, _equipped(study, request.options)
    blocks = [block for arm in study.arms for block in arm]
    named = dict.fromkeys(name for block in blocks for name in block.players if name)
    partners = {name: stand_in(name, request) for name in named}
    specs = sweep([proxy or study.proxy or "population"], options)
    standins = [stand_in(spec, request) for spec in specs]
    changed, study = study is not plain, _as_piloted(study, standins[0])
    blocks = [block for arm in study.arms for block in arm]
    personas = personas_for(standins[0], partners.values(), options)
    people = _first(people, study.people, _usual_people(standins[0], personas))
    everyone = {s.name: s for s in (*partners.values(), *standins)}
    for standin in standins:
        standin.check_tasks(block.task for block in blocks)
    for name, partner in partners.items():
        partner.check_tasks(block.task for block in blocks if name in block.players)
    marker = TrustMarker(everyone, study.rulebook, personas is not None)
    draw = None if personas is None else partial(personas.draw, seed=seed)
    runs = [Simulation(study, standin, people, seed, partners, draw) for standin in standins]
    # A model's run resumes from its cache, and its manifest must count every call.
    models = any(standin.proxy.calls_model for standin in (*standins, *partners.values()))
    models |= changed
    in_parts = stream and people > BATCH_PEOPLE and chat is None and not models
    facts = {"command": "simulate", "simulated": True, "people": people, "seed": seed}
    facts |= {"tasks": [_described(block) for block in blocks]}
    with using(workers, cluster), recording(dry_run) as run:
        if out is not None and in_parts and not dry_run:
            given = [options[name] for name in ("personas", "modifier") if name in options]
            identity = _identity([task, *specs, *named, *given], study, people, seed)
            count = runs[0].stream(out, identity, marker.mark)
            marker.tell()
            account_for(run, [out], **facts)
            return pl.DataFrame({"rows": [count]})
        parts = [simulation.run() for simulation in runs]
    if dry_run:
        return planned_calls(run)
    if len(parts) > 1:
        parts = [_own_partners(part, s.name) for part, s in zip(parts, standins, strict=True)]
    played = pl.concat(parts, how="diagonal_relaxed")
    rows = columns.tidy(marker.mark(played))
    marker.tell()
    if out is not None:
        write_table(rows, out)
    account_for(run, [out], **facts)
    if chat is not None:
        own = played.filter(pl.col("source").is_in([standin.name for standin in standins]))
        decisions = Decisions.of(own, standins[0].rulebook | study.rulebook)
        _write_chat(decisions, chat, run, options, facts | {"proxy": standins[0].name})
    return pl.DataFrame({"rows": [rows.height]}) if stream else rows


def _study(task: PathLike | Task, values: Mapping[str, Any]) -> Study:
    if isinstance(task, Task):
        return Study.of(task.with_parameters(values))
    name = os.fspath(task)
    if name.lower().endswith(".toml"):
        return read_study(name, values)
    return build_study({"tasks": [{"name": name, **values}]}, "")


def _equipped(study: Study, options: Mapping[str, Any]) -> Study:
    """A task's own agent, if it is a model, shares the server, cache and budget of the command."""
    tasks = {id(block): block.task for arm in study.arms for block in arm}
    made = {key: task.equipped(model_options(options)) for key, task in tasks.items()}
    if all(made[key] is task for key, task in tasks.items()):
        return study
    arms = (tuple(replace(block, task=made[id(block)]) for block in arm) for arm in study.arms)
    return replace(study, arms=tuple(arms))


def _first(*candidates: int | None) -> int:
    return next(candidate for candidate in candidates if candidate is not None)


def _check_whole(**numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, Integral | None):
            raise InputError(f"`{name}` must be a whole number, not {number!r}.")


def _usual_people(standin: StandIn, given: Personas | None) -> int:
    own = getattr(standin.proxy, "personas", None) if standin.proxy.calls_model else None
    if (personas := given or own) is not None and personas.table is not None:
        return int(personas.table.height)
    return DEFAULT_PEOPLE if own is None else DEFAULT_MODEL_PEOPLE


def _as_piloted(study: Study, standin: StandIn) -> Study:
    """The study with its conditions spelled as the pilot's, where only letter case differs."""
    stated = study.rulebook.conditions
    spelled = {
        (task, name): known
        for task, name in stated
        for known in (standin.pilot.conditions(task) if standin.pilot else ())
        if known.casefold() == name.casefold() and (task, known) not in stated
    }
    if not spelled:
        return study
    arms = (
        tuple(
            replace(b, condition=spelled.get((b.task.label, b.condition or ""), b.condition))
            for b in arm
        )
        for arm in study.arms
    )
    conditions = {(key[0], spelled.get(key, key[1])): task for key, task in stated.items()}
    return replace(study, arms=tuple(arms), rulebook=replace(study.rulebook, conditions=conditions))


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
            file = Path(name.rpartition(":")[0] if ".py:" in name else name)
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
