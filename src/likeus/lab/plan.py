"""A study as the lab runs it: its parts, their seats, and the programs that may sit in them."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.core.page import LabPage
from likeus.core.proxy import ProxyRequest
from likeus.core.task import Task
from likeus.engine.standin import StandIn, stand_in
from likeus.files.study import Block, Study, earlier_episodes, read_study
from likeus.lab.briefing import Briefing
from likeus.lab.settings import Check, LabSettings
from likeus.proxies.llm import model_options

OWN = "proxy"
"""The holder of a seat that the study's own proxy has."""


class Conversation(Protocol):
    """What `Task.converse` gives: questions that depend on what a person writes.

    A state is made of JSON values.
    """

    def begin(self) -> Any: ...

    def asks(self, state: Any) -> Mapping[str, Any] | None:
        """`text`, and `options` unless the answer is free text. None once it is over.

        It may have its `number`, and how many questions there will be `at_most`.
        """

    def hears(self, state: Any, answer: str) -> Any:
        """The next state. An empty answer skips the question.

        Once a question has had options, this must call no model, since an export may repeat it.
        """

    def rows(self, state: Any, person: str) -> pl.DataFrame:
        """One row for each question with options so far, in order."""

    def graph(self, state: Any) -> list[dict[str, Any]]:
        """Edges, each with `source`, `target`, `weight` from -1 to 1, and `quote`."""


@dataclass(frozen=True, eq=False)
class Part:
    """One block of one arm."""

    arm: int
    place: int
    task: Task
    condition: str | None
    holders: tuple[str | None, ...]
    """For each seat, the proxy that the study names; None where a person should sit."""
    episodes_before: int | None
    page: LabPage
    briefing: Briefing
    conversation: Conversation | None

    @property
    def roles(self) -> list[str]:
        return [role or "" for role in self.task.seats]

    @property
    def exits(self) -> Mapping[str, tuple[str, Mapping[str, Any]]]:
        """Ways out of a game, by their wording: the answer that each gives, and its notes."""
        return getattr(self.task, "exits", {})

    @property
    def vacancies(self) -> Counter[str]:
        """How many people of each role fill a pool."""
        seats = zip(self.roles, self.holders, strict=True)
        return Counter(role for role, holder in seats if holder is None)


@dataclass(frozen=True, eq=False)
class Plan:
    source: Path | Mapping[str, Any]
    """The study's file, or its keys."""
    study: Study
    settings: LabSettings
    arms: tuple[tuple[Part, ...], ...]
    proxy: str
    """The study's own proxy, as the user named it."""
    programs: Mapping[str, StandIn]
    """By holder."""
    seed: int
    llm: str | None
    """The language model that conversations use."""

    @classmethod
    def read(
        cls,
        source: Path | Mapping[str, Any],
        proxy: str | None = None,
        llm: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> "Plan":
        study, options = read_study(source), options or {}
        settings = LabSettings.parse(
            study.lab, f"{source}, [lab]" if isinstance(source, Path) else "lab"
        )
        seed, proxy = study.seed or 0, proxy or study.proxy or "population"
        request = ProxyRequest(seed=seed, options=options)
        named = {name for arm in study.arms for block in arm for name in block.players if name}
        programs = {name: stand_in(name, request) for name in sorted(named)}
        programs[OWN] = stand_in(proxy, request)
        # A model's reading quotes the person, so no cache may keep it beyond their deletion.
        talking = {**options, "llm": llm, "keep_replies": False}
        arms = tuple(
            _parts(number, arm, seed, talking, settings) for number, arm in enumerate(study.arms)
        )
        for check in settings.checks:
            _check_is_asked(check, [part for arm in arms for part in arm])
        return cls(source, study, settings, arms, proxy, programs, seed, llm)

    @property
    def parts(self) -> list[Part]:
        return [part for arm in self.arms for part in arm]

    def conditions(self, arm: int) -> str:
        """An arm's conditions, in order."""
        return ", ".join(dict.fromkeys(p.condition for p in self.arms[arm] if p.condition))

    @property
    def fingerprint(self) -> str:
        """Changes with anything that would change the meaning of the answers already given."""
        design = [
            [part.arm, part.task.label, part.condition, part.holders, _parameters(part.task)]
            for part in self.parts
        ]
        return hashlib.sha256(json.dumps(design, sort_keys=True).encode()).hexdigest()


def _parameters(task: Task) -> dict[str, Any]:
    return task.model_dump(mode="json", exclude_defaults=True)


def _parts(
    arm: int,
    blocks: tuple[Block, ...],
    seed: int,
    options: Mapping[str, Any],
    settings: LabSettings,
) -> tuple[Part, ...]:
    parts = []
    for place, (block, before) in enumerate(zip(blocks, earlier_episodes(blocks), strict=True)):
        task = block.task.equipped(model_options(options) | {"keep_replies": False})
        holders = block.players or (None,) * len(task.seats)
        if None not in holders:
            raise InputError(
                f"'{task.label}' has no seat for a person. Write \"proxy\" among its players "
                "for each seat that a person should take."
            )
        roles = {role for role, held in zip(task.seats, holders, strict=True) if held is None}
        page = task.lab_page() if hasattr(task, "lab_page") else LabPage(task)
        checks = tuple(
            check
            for check in settings.checks
            if check.task in (None, task.label) and check.condition in (None, block.condition)
        )
        briefing = Briefing({role or "": page.instructions(role) for role in roles}, checks)
        talk = task.converse(seed, options) if hasattr(task, "converse") else None
        parts.append(Part(arm, place, task, block.condition, holders, before, page, briefing, talk))
    return tuple(parts)


def _check_is_asked(check: Check, parts: list[Part]) -> None:
    where = f"The check '{check.question}'"
    if check.task is None and len(tasks := {part.task.label for part in parts}) > 1:
        raise InputError(f"{where} needs a 'task': one of {', '.join(sorted(tasks))}.")
    known = {
        "task": {part.task.label for part in parts},
        "condition": {part.condition or "" for part in parts},
        "role": {role for p in parts if check in p.briefing.checks for role in p.vacancies},
    }
    for key, names in known.items():
        if (name := getattr(check, key)) is not None and name not in names:
            hint = nearest(name, sorted(filter(None, names))) if any(names) else ""
            raise InputError(f"{where} is for the {key} '{name}', which no person meets. {hint}")
