"""Flags that several commands share."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from likeus.core.errors import InputError


@Parameter(name="*", group="Your own table")
@dataclass(frozen=True, kw_only=True)
class TableFlags:
    person: str | None = None
    """The column that says who answered, or several, as in session,subject."""
    choice: str | None = None
    """The column of the answer. For a wide sheet, a list or pattern: q1,q2 or bid_{round}."""
    task: str | None = None
    """The task of every row: its name, FILE.py:CLASS or a Gambit file."""
    role: str | None = None
    """The column of the seat in the game."""
    condition: str | None = None
    """The column of the treatment."""
    item: str | None = None
    """The column of the question."""
    episode: str | None = None
    """The column of the game or visit number."""
    round: str | None = None
    """The column of the round."""
    group: str | None = None
    """The column that says who played together, or several, or none."""
    weight: str | None = None
    """The column that says how many answers each row stands for, or none."""
    within: str | None = None
    """A column under whose values the same people come back, or row if repeated rows are real."""
    seen: str | None = None
    """Columns, separated by commas, of what the person knew. NAME=COLUMN renames one."""
    outcome: str | None = None
    """Columns of what they learned afterwards."""
    trait: str | None = None
    """Columns of facts about the person."""
    where: list[str] | None = None
    """Keep only the rows with COLUMN=VALUE. May be repeated."""
    recode: list[str] | None = None
    """Read codes as answers, as in 1=cooperate,0=defect or role:Sender=investor. 99= makes
    99 no answer, and 99=99 says that it is real."""
    sheet: str | None = None
    """The sheet of an xlsx file."""
    study: Path | None = None
    """A study file that gives the task's wording, options and parameters."""


def keywords(*flags: Any) -> dict[str, Any]:
    """The flags that were given, as keyword arguments for the library."""
    merged = {name: value for group in flags if group for name, value in asdict(group).items()}
    return {name: value for name, value in merged.items() if value is not None}


def assignments(pairs: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is read as TOML where it can be, and is otherwise text."""
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in rounds=10, not '{pair}'.")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = text
    return values


@Parameter(name="*", group="Scale")
@dataclass(frozen=True, kw_only=True)
class ScaleFlags:
    workers: int | None = None
    """How many of this machine's cores to use. The results are the same with any number."""
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers have likeus installed."""
