"""A study's designs: every combination of the values that are to be varied."""

import itertools
import json
import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from likeus.core.arguments import listed
from likeus.core.errors import InputError, first_few, nearest, note
from likeus.core.rulebook import Rulebook
from likeus.core.task import Task
from likeus.files.study import Block, Study, balanced_orders

MOST_DESIGNS = 200
ASSIGNMENT, AS_WRITTEN = "assignment", "as written"
Vary = str | Sequence[str] | Mapping[str, Any]


@dataclass(frozen=True)
class SweptDesign:
    values: Mapping[str, Any]
    study: Study


def label(values: Mapping[str, Any] | None) -> str:
    """As in "rounds=5, matching=stranger"."""
    pairs = (values or {}).items()
    return ", ".join(f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in pairs)


def conditions_of(study: Study) -> list[str]:
    return [*dict.fromkeys(b.condition for arm in study.arms for b in arm if b.condition)]


def designs(study: Study, vary: Vary | None, compared: bool = False) -> list[SweptDesign]:
    """With `compared`, each design of a study with one condition has that one as its baseline."""
    grid = _grid(vary)
    if (count := math.prod(map(len, grid.values()))) > MOST_DESIGNS:
        raise InputError(f"--vary gives {count:,} designs, and the limit is {MOST_DESIGNS}.")
    reach = {key: _reach(study, key) for key in grid if key != ASSIGNMENT}
    compared = compared and bool(reach) and len(study.arms) == 1 and len(conditions_of(study)) < 2
    if compared:
        note("The study has one condition, so each design is compared with the study as written.")
    found = []
    for combination in itertools.product(*grid.values()):
        values, own = dict(zip(grid, combination, strict=True)), study
        if reach:
            own = _changed(study, {key: (*reach[key], values[key]) for key in reach}, label(values))
        if compared:
            own = _beside(study, own, label({key: values[key] for key in reach}))
        found.append(
            SweptDesign(values, _assigned(own, values[ASSIGNMENT]) if ASSIGNMENT in values else own)
        )
    return found


def _grid(vary: Vary | None) -> dict[str, list[Any]]:
    given = vary.items() if isinstance(vary, Mapping) else map(_parsed, listed(vary))
    grid: dict[str, list[Any]] = {}
    for key, values in given:
        several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        own = grid.setdefault(key, [])
        for value in itertools.islice(values, 10 * MOST_DESIGNS) if several else [values]:
            plain = value.tolist() if hasattr(value, "tolist") else value
            own += [] if plain in own else [plain]
        if not own:
            raise InputError(f"--vary gives no values for '{key}'.")
    return grid


def _parsed(text: object) -> tuple[str, list[Any]]:
    """A value is read as TOML where it can be, and is otherwise text."""
    key, equals, values = str(text).partition("=")
    if not equals:
        raise InputError(f"--vary takes KEY=A,B, as in rounds=1,5,10, not '{text}'.")

    def read(part: str) -> list[Any] | None:
        try:
            return [*tomllib.loads(f"values = [{part}]")["values"]]
        except tomllib.TOMLDecodeError:
            return None

    each = (read(part) or [part.strip()] for part in values.split(",") if part.strip())
    return key.strip(), read(values) or [value for part in each for value in part]


def _reach(study: Study, key: str) -> tuple[str, set[tuple[str, str | None]]]:
    """A key's parameter, and the tasks and conditions that it is varied in.

    Where only some conditions set it, it is their treatment, and the others keep their value.
    """
    blocks = {(b.task.label, b.condition): b.task for arm in study.arms for b in arm}
    owner, _, name = key.rpartition(".")
    if owner:
        owners = {part for place in blocks for part in place if part}
        if owner not in owners:
            raise InputError(f"--vary: the study has no '{owner}'. {nearest(owner, owners)}")
        blocks = {place: task for place, task in blocks.items() if owner in place}
    having = {place: task for place, task in blocks.items() if name in type(task).model_fields}
    if not having:
        valid = {
            ASSIGNMENT,
            *(field for task in blocks.values() for field in type(task).model_fields),
        }
        hint = "The plan finds the number of people." if name == "people" else nearest(name, valid)
        raise InputError(f"--vary: the study has no parameter '{name}'. {hint}")
    usual = {
        place: getattr(study.rulebook.tasks.get(place[0], t), name) for place, t in having.items()
    }
    setting = {place for place, task in having.items() if getattr(task, name) != usual[place]}
    setters = [c for c in conditions_of(study) if any(c == place[1] for place in setting)]
    if not setters or owner in conditions_of(study):
        return name, {*having}
    if len(setters) > 1 and len({repr(getattr(having[place], name)) for place in setting}) > 1:
        raise InputError(
            f"The conditions {first_few(setters)} differ in {name}, so it cannot vary in all. "
            f"Name one of them, as in --vary {setters[-1]}.{name}=A,B."
        )
    if len(setters) < len(conditions_of(study)):
        note(f"{name} is varied only where a condition sets it: in {first_few(setters)}.")
    return name, setting


def _changed(
    study: Study, changes: Mapping[str, tuple[str, set[tuple[str, str | None]], Any]], name: str
) -> Study:
    made: dict[int, Task] = {}

    def block(old: Block) -> Block:
        if id(old) not in made:
            place = old.task.label, old.condition
            values = {field: value for field, reach, value in changes.values() if place in reach}
            made[id(old)] = old.task.with_parameters(values, f"--vary {name}")
        task = made[id(old)]
        return replace(old, task=task, players=_reseated(old, task, name))

    return _with_arms(study, [[*map(block, arm)] for arm in study.arms])


def _reseated(old: Block, task: Task, name: str) -> tuple[str | None, ...]:
    """The same players, where the pool has changed size: in their pattern, or by their roles."""
    seats, players = len(task.seats), old.players
    if not players or seats == len(players):
        return players
    for period in range(1, len(players) + 1):
        if not seats % period and players == players[:period] * (len(players) // period):
            return players[:period] * (seats // period)
    raise InputError(
        f"--vary {name}: 'players' lists {len(players)}, but '{task.label}' then has {seats} seats."
    )


def _beside(written: Study, changed: Study, name: str) -> Study:
    first = [replace(b, condition=b.condition or AS_WRITTEN) for b in written.arms[0]]
    return _with_arms(written, [first, [replace(b, condition=name) for b in changed.arms[0]]])


def _assigned(study: Study, how: object) -> Study:
    if how not in ("between", "within"):
        raise InputError(f"--vary {ASSIGNMENT} takes between and within, not '{how}'.")
    names = conditions_of(study)
    if len(names) < 2 or any(b.condition is None for arm in study.arms for b in arm):
        raise InputError(f"To vary the {ASSIGNMENT}, give the study two [[conditions]] or more.")
    arms = [
        next(own for arm in study.arms if (own := [b for b in arm if b.condition == name]))
        for name in names
    ]
    if how == "within":
        steps = range(min(map(len, arms)))
        arms = [[arms[c][t] for t in steps for c in order] for order in balanced_orders(len(arms))]
    return _with_arms(study, arms)


def _with_arms(study: Study, arms: Sequence[Sequence[Block]]) -> Study:
    blocks = [block for arm in arms for block in arm]
    rules = Rulebook(
        {block.task.label: block.task for block in reversed(blocks)},
        {(b.task.label, b.condition): b.task for b in blocks if b.condition},
    )
    return replace(study, arms=tuple(map(tuple, arms)), rulebook=study.rulebook | rules)
