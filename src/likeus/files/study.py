"""A study: tasks, conditions, players, people and a seed, from a short TOML file."""

import difflib
import importlib.util
import json
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, PydanticUserError

from likeus.core.errors import InputError, nearest, warn
from likeus.core.questionnaire import Questionnaire
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import text_key
from likeus.core.settings import Settings
from likeus.core.spellings import folded
from likeus.core.task import Task
from likeus.files import qsf
from likeus.files.atomic import PathLike, at_home
from likeus.files.tables import FORMATS
from likeus.files.text import read_text
from likeus.files.toml import read_toml

USER_MODULE = "likeus_user_"
Seats = tuple[str, ...] | dict[str, str]
"""Who plays: a list in the order of the seats, or a name for each role."""
StudyLike = PathLike | Mapping[str, Any]
"""A study file, a Qualtrics file, or a study file's keys."""


@dataclass(frozen=True)
class Block:
    """One task as one condition plays it."""

    task: Task
    condition: str | None = None
    players: tuple[str | None, ...] = ()
    """Who holds each seat of a pool. None, or no entry at all, is the study's own proxy."""


def earlier_episodes(blocks: Sequence[Block]) -> list[int | None]:
    """How many episodes of its own task come before each block. All None if no task comes twice."""
    played: Counter[str] = Counter()
    before: list[int | None] = []
    for block in blocks:
        before.append(played[block.task.label])
        played[block.task.label] += getattr(block.task, "episodes", 1)
    return before if len(played) < len(blocks) else [None] * len(blocks)


@dataclass(frozen=True)
class Study:
    arms: tuple[tuple[Block, ...], ...]
    """The sequences of blocks among which people are shared evenly."""
    rulebook: Rulebook
    title: str = ""
    people: int | None = None
    seed: int | None = None
    proxy: str | None = None
    lab: Mapping[str, Any] = field(default_factory=dict)
    """The `[lab]` table, which only `serve` reads."""

    @classmethod
    def of(cls, *tasks: Task) -> "Study":
        """Everyone plays these tasks in order."""
        return cls((tuple(Block(task) for task in tasks),), Rulebook.of(tasks))


class _Entry(Settings):
    """A task or a condition. Its other keys are the task's parameters."""

    model_config = ConfigDict(extra="allow")
    name: str = Field(min_length=1)
    players: Seats | None = None


class _StudyFile(Settings):
    format: Literal[1] = 1
    title: str = ""
    people: int | None = Field(None, ge=1)
    seed: int | None = None
    proxy: str | None = None
    assignment: Literal["between", "within"] = "between"
    tasks: tuple[_Entry, ...] = Field(min_length=1)
    conditions: tuple[_Entry, ...] = ()
    lab: dict[str, Any] = Field(default_factory=dict)


def is_study(given: object) -> bool:
    named = isinstance(given, str | os.PathLike) and Path(given).suffix.lower()
    return isinstance(given, Mapping) or named in (".toml", ".json", qsf.SUFFIX)


def read_study(study: StudyLike, overrides: Mapping[str, Any] | None = None) -> Study:
    if isinstance(study, Mapping):
        return build_study(_as_in_a_file(study), "The study", overrides=overrides)
    if not isinstance(study, str | os.PathLike):
        raise InputError(f"A study is a file or a dict of its keys, not {study!r:.40}.")
    file = at_home(study)
    if file.suffix.lower() == qsf.SUFFIX:
        return build_study({"tasks": [{"name": str(file), **(overrides or {})}]}, "")
    if file.suffix.lower() == ".json":
        return read_study(_read_json(file), overrides)
    return build_study(read_toml(file), str(file), file.parent, overrides)


def _read_json(file: Path) -> dict[str, Any]:
    """A saved dict, whose paths start from the working folder as they did in Python."""
    try:
        return dict(json.loads(read_text(file)))
    except (json.JSONDecodeError, TypeError, RecursionError):
        raise InputError(f"{file} is not a JSON object with the keys of a study.") from None


def _as_in_a_file(value: Any) -> Any:
    """With lists for tuples and text for paths."""
    if isinstance(value, Mapping):
        return {key: _as_in_a_file(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_as_in_a_file, value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def build_study(
    content: Mapping[str, Any],
    where: str,
    folder: Path = Path(),
    overrides: Mapping[str, Any] | None = None,
) -> Study:
    """A study from the keys of a study file. `overrides` go to every task that has them."""
    _check_entry_keys(content, where)
    spec = _StudyFile.parse(content, where)
    lead = f"{where}, task" if where else "Task"
    tasks = [_task(entry, folder, f"{lead} '{entry.name}'") for entry in spec.tasks]
    _check_distinct([task.label for task in tasks], f"{where}: two tasks")
    _check_distinct([entry.name for entry in spec.conditions], f"{where}: two conditions")
    tasks = _vary(tasks, overrides or {}, "--set")
    by_condition = []
    for condition in spec.conditions or (None,):
        place = f"{where}, condition '{condition.name}'" if condition else where
        values = _located(condition.model_extra or {}, folder) if condition else {}
        variants = _vary(tasks, values, place)
        by_condition.append(
            [
                Block(
                    task,
                    condition.name if condition else None,
                    _seat(task, _players(task, entry, condition, place), place),
                )
                for task, entry in zip(variants, spec.tasks, strict=True)
            ]
        )
    if spec.assignment == "within":
        arms = [
            tuple(by_condition[c][t] for t in range(len(tasks)) for c in order)
            for order in balanced_orders(len(by_condition))
        ]
    else:
        arms = [tuple(blocks) for blocks in by_condition]
    rulebook = Rulebook(
        {task.label: task for task in tasks},
        {(b.task.label, b.condition): b.task for arm in arms for b in arm if b.condition},
    )
    return Study(tuple(arms), rulebook, spec.title, spec.people, spec.seed, spec.proxy, spec.lab)


def _check_entry_keys(content: Mapping[str, Any], where: str) -> None:
    """Catch the mistakes that would otherwise be taken for a task's parameters."""
    entries = [e for kind in ("tasks", "conditions") for e in _tables(content.get(kind))]
    for key in (key for entry in entries for key in entry):
        if key in ("people", "seed", "proxy", "assignment"):
            raise InputError(f"{where}: '{key}' belongs at the top of the file, above [[tasks]].")
    for entry in entries:
        if "name" not in entry and (close := difflib.get_close_matches("name", entry, n=1)):
            raise InputError(f"{where}: unknown key '{close[0]}'. Did you mean 'name'?")


def _tables(value: object) -> list[dict[str, Any]]:
    return [e for e in value if isinstance(e, dict)] if isinstance(value, list) else []


def balanced_orders(count: int) -> list[list[int]]:
    """A Latin square: each condition comes once in each place."""
    # This first row also makes each condition follow each other once, when the count is even.
    first = [(i + 1) // 2 if i % 2 else (count - i // 2) % count for i in range(count)]
    return [[(c + shift) % count for c in first] for shift in range(count)]


def _check_distinct(names: list[str], what: str) -> None:
    for name in names:
        if [*map(folded, names)].count(folded(name)) > 1:
            raise InputError(f"{what} are named '{name}'.")


def _located(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A parameter that names a TOML file, or a table beside the study, does so from its folder."""
    found = dict(values)
    for key, value in values.items():
        if isinstance(value, dict):
            found[key] = _located(value, folder)
        elif isinstance(value, str) and value.lower().endswith(".toml"):
            found[key] = str(folder / value)
        elif isinstance(value, str) and value.lower().endswith(FORMATS):
            found[key] = str(folder / value) if (folder / value).is_file() else value
    return found


def in_a_file(task: str) -> bool:
    """Whether a task's name points to code or to a file of rules."""
    suffix = Path(task).suffix.lower()
    return ".py:" in task or suffix == qsf.SUFFIX or suffix in registry().task_files


def _task(entry: _Entry, folder: Path, where: str) -> Task:
    values = _located(entry.model_extra or {}, folder)
    if ".py:" in entry.name:
        kind = load_attribute(entry.name, folder)
        if not (isinstance(kind, type) and issubclass(kind, Task)):
            raise InputError(
                f"{where}: this is not a subclass of likeus.games.Game or likeus.Task."
            )
        own = kind.parse(values, where, _Entry.model_fields)
        if mistake := own.validation_error():
            raise InputError(f"{where}: {mistake}")
        return own
    if (file := folder / at_home(entry.name)).suffix.lower() == qsf.SUFFIX:
        return _qualtrics_survey(file, values)
    if file.suffix.lower() in registry().task_files:
        read: Task = registry().task_files[file.suffix.lower()](read_text(file), str(file))
        return read.with_parameters(values, where)
    if entry.name.endswith(".py"):
        raise InputError(f"{where}: name the class too, as in {entry.name}:MyGame.")
    if entry.name in registry().tasks:
        task: Task = registry().tasks[entry.name].parse(values, where, _Entry.model_fields)
        return task
    if values.keys() & {"items", "item", "stimulus", "introduction"}:
        return Questionnaire.parse({**values, "title": entry.name}, where)
    raise InputError(
        f"{where}: there is no such task. {nearest(entry.name, registry().tasks.summaries)} "
        "A questionnaire of your own needs [[tasks.items]]."
    )


def _qualtrics_survey(file: Path, values: Mapping[str, Any]) -> Questionnaire:
    read = qsf.read_qsf(file)
    survey = Questionnaire.parse(read.keys | dict(values), str(file))
    lines = [f"{what}: {', '.join(where)}" for what, where in read.caveats.items()]
    for line in (*lines, *survey.caveats()):
        warn(f"In {file.name}, {line}.")
    return survey


def load_attribute(reference: str, folder: Path = Path()) -> object:
    """Run a user's own Python file, named as FILE.py:NAME, and take one name from it."""
    file, _, name = reference.rpartition(":")
    path = (folder / file).resolve()
    module_name = f"{USER_MODULE}{text_key(str(path)):x}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError(f"There is no Python file {folder / file}.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except PydanticUserError as error:
        if error.code not in ("model-field-missing-annotation", "model-field-overridden"):
            raise
        raise InputError(
            f"{file}: {error.message.partition('. ')[0]}. A parameter needs a type, as in "
            "`stakes: int = 10`. Anything else, such as `roles`, is a method under @property."
        ) from None
    if not hasattr(module, name):
        public = (known for known in vars(module) if not known.startswith("_"))
        raise InputError(f"{file} defines no '{name}'. {nearest(name, public)}")
    return getattr(module, name)


def _vary(tasks: list[Task], values: Mapping[str, Any], where: str) -> list[Task]:
    """Give each task the values that it has parameters for, and those in a table of its name."""
    valid = {key for task in tasks for key in (*type(task).model_fields, task.label)}
    for key, value in values.items():
        is_task = any(key == task.label for task in tasks)
        if key not in valid or (is_task and not isinstance(value, dict)):
            hint = nearest(key, (valid | {"players"}) - {key})
            raise InputError(f"{where}: unknown key '{key}'. {hint}")
    return [
        task.with_parameters(
            {k: v for k, v in values.items() if k in type(task).model_fields}
            | {k: v for k, v in values.get(task.label, {}).items() if k != "players"},
            where,
        )
        for task in tasks
    ]


def _players(task: Task, entry: _Entry, condition: _Entry | None, where: str) -> Seats | None:
    """The most specific of: the condition's players for this task, for all, and the task's own."""
    if condition is None:
        return entry.players
    named = (condition.model_extra or {}).get(task.label, {}).get("players")
    for_this_task = _Entry.parse({"name": task.label, "players": named}, where).players
    return for_this_task or condition.players or entry.players


def _seat(task: Task, players: Seats | None, where: str) -> tuple[str | None, ...]:
    """One name for each seat. A list shorter than a pool repeats, group after group."""
    if not players:
        return ()
    if isinstance(players, dict):
        roles = {role for role in task.seats if role}
        if unknown := sorted(players.keys() - roles):
            hint = nearest(unknown[0], roles) if roles else "List its players in order instead."
            raise InputError(f"{where}: '{task.label}' has no role '{unknown[0]}'. {hint}")
        names = [players.get(role or "") for role in task.seats]
    elif len(task.seats) % len(players):
        raise InputError(
            f"{where}: 'players' lists {len(players)}, "
            f"but '{task.label}' has {len(task.seats)} seats to a pool."
        )
    else:
        names = list(players * (len(task.seats) // len(players)))
    return tuple(None if name == "proxy" else name for name in names)
