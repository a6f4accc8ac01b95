"""A proxy with all that goes with it: its name, the scales it learned, and who it has seen."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.display import Displayed
from likeus.core.errors import InputError, Origin, nearest, warn
from likeus.core.extent import Extent, extents_from_json, extents_of, extents_to_json
from likeus.core.guesses import has_guess
from likeus.core.proxy import Proxy, ProxyRequest, checked_predict
from likeus.core.questionnaire import Questionnaire
from likeus.core.registry import registry
from likeus.core.roster import Roster, largest_share
from likeus.core.rulebook import Rulebook
from likeus.core.scales import Scales
from likeus.core.task import Task, UnknownTask
from likeus.engine.design.paths import DesignPaths
from likeus.engine.design.task import Design
from likeus.engine.pilot.lengths import with_lengths
from likeus.engine.pilot.record import Pilot
from likeus.files import archive
from likeus.files.atomic import PathLike, at_home
from likeus.files.study import Block, Study, in_a_file, load_attribute
from likeus.scoring.references import controls_first

FORMAT = 2
"""Format 1 did not record what a proxy was fitted on."""
SUFFIX = ".likeus"
MAX_ARMS = 100
"""With more sets of conditions than this, people draw theirs and arms may be uneven."""


@dataclass(frozen=True, repr=False)
class StandIn(Displayed):
    view = "likeus.report.fit:view"

    name: str
    """What the `source` column and the scorecard call it."""
    proxy: Proxy
    rulebook: Rulebook = field(default_factory=Rulebook)
    rosters: tuple[Roster, ...] = ()
    fitted: bool = False
    extents: tuple[Extent, ...] = ()
    """What its latest fit was on. The proxy's `background` has anything earlier."""
    pilot: Pilot | None = None
    """The record of its latest fit's table. Files of format 1 have none."""

    def fit(self, decisions: Decisions, source: str = "") -> "StandIn":
        """Fit the proxy in place, on the rows that people answered, and learn unknown designs.

        `source` names the data, for a population that is to be shipped.
        """
        human = decisions.filter(pl.col("source") == columns.HUMAN)
        training = human.filter(human.answered)
        given = decisions.with_guessed_rows() if self.proxy.reads_guesses else training
        if not (len(training) or has_guess(given.rows).any() or self.proxy.calls_model):
            raise InputError("There are no human answers to fit on.")
        self.proxy.fit(given)
        extents = extents_of(training, source) if self.proxy.learns else ()
        if extents and (timed := with_lengths(training)) is not training.rows:
            extents += extents_of(replace(training, rows=timed), source)
        self.proxy.remember(extents)
        rosters = (*self.rosters, Roster.of(training))
        rules = decisions.rulebook
        fitted_tasks = set(
            given.filter(given.answered | has_guess(given.rows).to_numpy()).rows["task"]
        )
        designs = [
            Design.learn(human.filter(pl.col("task") == name))
            for name in human.rows["task"].unique(maintain_order=True)
            if name in fitted_tasks and isinstance(rules.task(name), UnknownTask)
        ]
        rules |= Rulebook.of(designs)
        fitted = replace(self, rulebook=rules, rosters=rosters, fitted=True, extents=extents)
        return replace(fitted, pilot=Pilot.learn(training))

    def traits(
        self, people: Ints, keys: Keys, given: pl.DataFrame | None = None
    ) -> pl.DataFrame | None:
        """Stand-ins' traits: the proxy's own, those `given`, and the rest like the pilot's."""
        own = self.proxy.traits(people, keys)
        if given is not None:
            own = given if own is None else given.with_columns(own.get_columns())
        return own if self.pilot is None else self.pilot.traits.draw(keys, own)

    def read(
        self, rows: pl.DataFrame, rulebook: Rulebook | None = None, origin: Origin | None = None
    ) -> Decisions:
        """A table under this stand-in's scales. Only tasks new to it take options from `rows`."""
        rules = self.rulebook | (rulebook or Rulebook())
        asked = columns.complete(rows)["task"].unique() if rulebook and rulebook.tasks else ()
        self.check_tasks(map(rules.task, asked))
        rules = replace(rules, scales=rules.scales | self.rulebook.scales)
        return Decisions.of(rows, rules.learn(columns.complete(rows)), origin)

    def check_tasks(self, tasks: Iterable[Task]) -> None:
        """Minds that never met the pilot would answer a game that was learned as a plain table."""
        for task in tasks:
            if isinstance(self.rulebook.tasks.get(task.label), UnknownTask) and task.minds:
                raise InputError(
                    f"{self.name} learned '{task.label}' as a plain table, without the game's "
                    "rules, so it would ignore its pilot here. Fit it again with the rules: "
                    "likeus fit PILOT --study STUDY.toml, or --task FILE.py:CLASS."
                )

    def predict(self, decisions: Decisions) -> pl.DataFrame:
        """`options` (labels) and `probs` for each row, in the rows' order."""
        self._warn_of_borrowed_options(decisions)
        parts, order = [], []
        for positions, situations in decisions.situations():
            probabilities = pl.Series("probs", checked_predict(self.proxy, situations))
            parts.append(probabilities.arr.to_list())
            order.append(positions)
        if not parts:
            return pl.DataFrame(
                schema={"options": pl.List(pl.String), "probs": pl.List(pl.Float64)}
            )
        labels = pl.Series("options", [list(o.labels) for o in decisions.option_sets])
        probs = pl.concat(parts).gather(np.argsort(np.concatenate(order)))
        return pl.DataFrame([labels.gather(decisions.option_set), probs])

    def _warn_of_borrowed_options(self, decisions: Decisions) -> None:
        learned = np.array([options.learned for options in decisions.option_sets], dtype=np.bool_)
        tasks = decisions.rows["task"].filter(learned[decisions.option_set]).unique()
        if new := sorted(set(tasks) - self.rulebook.scales.tasks):
            warn(
                f"{self.name} was not fitted on '{new[0]}', so the options are taken from the very "
                "answers that it predicts, which flatters it. Fit it first, or state the options "
                "in an `options` column or a study file."
            )

    def share_seen(self, decisions: Decisions) -> float:
        """Roughly what share of these people it was fitted on."""
        return largest_share((*self.rosters, *self.proxy.has_seen), decisions)

    def save(self, path: PathLike) -> None:
        content = {
            "format": FORMAT,
            "likeus": version("likeus"),
            "proxy": proxy_to_json(self.proxy),
            **_rules_to_json(self.rulebook),
            "rosters": [roster.bits for roster in (*self.rosters, *self.proxy.has_seen)],
            "extents": extents_to_json(self.extents),
            "pilot": self.pilot and self.pilot.state(),
        }
        archive.save(path, content)

    @classmethod
    def load(cls, path: PathLike, request: ProxyRequest | None = None) -> "StandIn":
        with _opened(path) as content:
            rulebook = _rules_from_json(content)
            proxy = proxy_from_json(content["proxy"], request or ProxyRequest())
            rosters = tuple(Roster(bits) for bits in content["rosters"])
            extents = extents_from_json(content["extents"] if content["format"] > 1 else ())
            pilot = _pilot_from_json(content)
        return cls(Path(path).stem, proxy, rulebook, rosters, True, extents, pilot)


ProxyLike = str | os.PathLike[str] | Proxy | StandIn


def stand_in(spec: ProxyLike, request: ProxyRequest | None = None) -> StandIn:
    """What a user means by a proxy: a name, NAME:ARGUMENT, FILE.likeus, FILE.py:CLASS or object."""
    request = request or ProxyRequest()
    if isinstance(spec, StandIn):
        return spec
    if isinstance(spec, Proxy):
        return StandIn(type(spec).__name__, spec)
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"A proxy is a name, a file or a likeus.Proxy, not {spec!r:.40}.")
    text = os.fspath(spec)
    if text.lower().endswith(SUFFIX):
        return StandIn.load(text, request)
    if ".py:" in text:
        kind = load_attribute(text)
        if not (isinstance(kind, type) and issubclass(kind, Proxy)):
            raise InputError(f"{text} is not a subclass of likeus.Proxy.")
        return StandIn(kind.__name__, kind.create(request))
    name, colon, argument = text.partition(":")
    if name not in registry().proxies:
        hint = nearest(name, registry().proxies.summaries)
        if not colon and any(map(str.isdigit, name)):
            provider = "hf" if "/" in name else "openai"
            hint = f"A language model needs its provider, as in {provider}:{name}."
        raise InputError(f"There is no proxy '{name}'. {hint} A fitted one ends in {SUFFIX}.")
    request = replace(request, argument=argument if colon else None)
    return StandIn(text, registry().proxies[name].create(request))


def proxy_to_json(proxy: Proxy) -> dict[str, Any]:
    """A proxy under its registered name, since a file must never name code to import."""
    if proxy.kind not in registry().proxies or registry().proxies[proxy.kind] is not type(proxy):
        raise InputError(f"{type(proxy).__name__} must be registered under its `kind` to be saved.")
    return {"kind": proxy.kind, "state": proxy.state()}


def proxy_from_json(saved: Mapping[str, Any], request: ProxyRequest) -> Proxy:
    proxy: Proxy = registry().proxies[saved["kind"]].restore(saved["state"], request)
    return proxy


def own_study(
    task: PathLike | Task, proxy: ProxyLike | None, values: Mapping[str, Any]
) -> Study | None:
    """The study of a task that a fitted proxy brings with it; None if `task` means another."""
    name = "" if isinstance(task, Task) else os.fspath(task)
    if not name or name.lower().endswith(".toml") or in_a_file(name):
        return None
    if isinstance(proxy, StandIn):
        rules, pilot = proxy.rulebook, proxy.pilot
    elif isinstance(proxy, str | os.PathLike) and os.fspath(proxy).lower().endswith(SUFFIX):
        with _opened(proxy) as content:
            rules, pilot = _rules_from_json(content), _pilot_from_json(content)
    else:
        return None
    # A name that was free when the proxy was fitted may since have gone to a built-in task.
    its_own = type(rules.tasks.get(name)) in (Design, Questionnaire)
    if not rules.tasks or (name in registry().tasks and not its_own):
        return None
    if name not in rules.tasks:
        own = ", ".join(f"'{label}'" for label in rules.tasks)
        raise InputError(f"There is no task '{name}'. Besides built-in ones, this proxy has {own}.")
    found = rules.tasks[name]
    if not isinstance(found, Design):
        variants = {c: t for (label, c), t in rules.conditions.items() if label == name}
        blocks = [Block(t.with_parameters(values), c) for c, t in variants.items()]
        return Study(tuple((b,) for b in blocks or [Block(found.with_parameters(values))]), rules)
    if values:
        raise InputError(f"'{name}' was learned from a table, so it has no parameters to set.")
    for caveat in found.caveats():
        warn(caveat)
    plans = found.plan.arms(controls_first(pilot.conditions(name) if pilot else []))
    plans = plans if len(plans) <= MAX_ARMS else [found.plan]
    return Study(tuple((Block(found.model_copy(update={"plan": p})),) for p in plans), rules)


@contextmanager
def _opened(path: PathLike) -> Iterator[dict[str, Any]]:
    """A file's content. Whatever goes wrong in making sense of it is the file's fault."""
    content = archive.unpack(at_home(path), str(path))
    found = content.get("format")
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} is damaged, or is not a fitted proxy.")
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found!s:.9}, and this likeus reads up to format {FORMAT}. "
            "Upgrade likeus to open it."
        )
    try:
        yield content
    except InputError as error:
        raise InputError(f"{path}: {error!s:.500}") from None
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        first_line = cause.partition("\n")[0].rstrip(".")
        raise InputError(f"{path} is damaged: {first_line:.120}.") from error


def _pilot_from_json(content: Mapping[str, Any]) -> Pilot | None:
    return Pilot.restore(content["pilot"]) if content.get("pilot") else None


def _rules_to_json(rules: Rulebook) -> dict[str, Any]:
    tasks = [((name, None), task) for name, task in rules.tasks.items()]
    return {
        "scales": rules.scales.to_json(),
        "questionnaires": [
            {"condition": condition, "task": task.model_dump(mode="json", exclude_unset=True)}
            for (_, condition), task in [*tasks, *rules.conditions.items()]
            if isinstance(task, Questionnaire)
        ],
        "designs": {t.title: t.plan.state() for t in rules.tasks.values() if isinstance(t, Design)},
    }


def _rules_from_json(content: Mapping[str, Any]) -> Rulebook:
    scales = Scales.from_json(content["scales"])
    surveys = [
        (entry["condition"], Questionnaire.parse(entry["task"], "a saved questionnaire"))
        for entry in content["questionnaires"]
    ]
    tasks: dict[str, Task] = {
        title: Design(title=title, plan=DesignPaths.restore(plan), scales=scales)
        for title, plan in content.get("designs", {}).items()
    }
    tasks |= {task.label: task for condition, task in surveys if condition is None}
    conditions = {(task.label, condition): task for condition, task in surveys if condition}
    return Rulebook(tasks, conditions, scales)
