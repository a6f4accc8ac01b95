"""From what a user names to a study, with stand-ins who are ready to play it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

from likeus.api._inputs import Inputs, refuse_parameters
from likeus.api._personas import personas_for
from likeus.core.errors import InputError
from likeus.core.task import Task
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import ProxyLike, StandIn, own_study, stand_in
from likeus.files.study import Block, Study, StudyLike, build_study, is_study, read_study
from likeus.proxies.llm import model_options, sweep
from likeus.proxies.llm.personas import Personas

DEFAULT_PEOPLE = 1000
DEFAULT_MODEL_PEOPLE = 100


def study_of(
    task: StudyLike | Task, proxy: ProxyLike | None, values: Mapping[str, Any] | None
) -> Study:
    if not isinstance(values := values or {}, Mapping):
        raise InputError(f"`set` takes a mapping, as in set={{'rounds': 10}}, not {values!r}.")
    if isinstance(task, Task):
        return Study.of(task.with_parameters(values))
    if is_study(task) or not isinstance(task, str | os.PathLike):
        return read_study(task, values)
    name = os.fspath(task)
    return own_study(task, proxy, values) or build_study({"tasks": [{"name": name, **values}]}, "")


def check_whole(**numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, Integral | None):
            raise InputError(f"`{name}` must be a whole number, not {number!r}.")


MOST_PLAYED = 1_000_000
"""People, for a command that keeps all their rows in memory."""


def check_people(people: int, most: int, remedy: str = "") -> None:
    if people < 1:
        raise InputError(f"The number of people must be at least 1, not {people}.")
    if people > most:
        raise InputError(f"{people:,} people are too many: the limit is {most:,}.{remedy}")


def blocks_of(study: Study) -> list[Block]:
    return [block for arm in study.arms for block in arm]


@dataclass(frozen=True)
class Cast:
    """A study's stand-ins and partners, and the study as they are to play it."""

    study: Study
    specs: Sequence[ProxyLike]
    standins: Sequence[StandIn]
    partners: Mapping[str, StandIn]
    personas: Personas | None
    seed: int
    calls_model: bool

    @classmethod
    def of(
        cls,
        study: Study,
        proxies: Sequence[ProxyLike],
        seed: int | None,
        options: Mapping[str, Any],
    ) -> "Cast":
        refuse_parameters((block.task for block in study.arms[0]), options)
        seed = (study.seed or 0) if seed is None else seed
        request = Inputs.of(options).request(seed=seed)
        equipped = _equipped(study, request.options)
        named = dict.fromkeys(name for b in blocks_of(study) for name in b.players if name)
        partners = {name: stand_in(name, request) for name in named}
        specs = sweep(proxies or [study.proxy or "population"], options)
        standins = [stand_in(spec, request) for spec in specs]
        models = any(own.proxy.calls_model for own in (*standins, *partners.values()))
        personas = personas_for(standins[0], partners.values(), options)
        played = _as_piloted(equipped, standins[0])
        return cls(
            played, specs, standins, partners, personas, seed, models or equipped is not study
        )

    @property
    def usual_people(self) -> int:
        proxy = self.standins[0].proxy
        own = getattr(proxy, "personas", None) if proxy.calls_model else None
        if (personas := self.personas or own) is not None and personas.table is not None:
            return self.study.people or int(personas.table.height)
        return self.study.people or (DEFAULT_PEOPLE if own is None else DEFAULT_MODEL_PEOPLE)

    def simulations(self, study: Study, people: int) -> list[Simulation]:
        """One for each stand-in, of the study or of one of its designs."""
        blocks = blocks_of(study)
        for standin in self.standins:
            standin.check_tasks(block.task for block in blocks)
        for name, partner in self.partners.items():
            partner.check_tasks(block.task for block in blocks if name in block.players)
        draw = None if self.personas is None else partial(self.personas.draw, seed=self.seed)
        return [
            Simulation(study, own, people, self.seed, self.partners, draw) for own in self.standins
        ]


def _equipped(study: Study, options: Mapping[str, Any]) -> Study:
    """A task's own agent, if it is a model, shares the server, cache and budget of the command."""
    tasks = {id(block): block.task for arm in study.arms for block in arm}
    made = {key: task.equipped(model_options(options)) for key, task in tasks.items()}
    if all(made[key] is task for key, task in tasks.items()):
        return study
    arms = (tuple(replace(block, task=made[id(block)]) for block in arm) for arm in study.arms)
    return replace(study, arms=tuple(arms))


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
