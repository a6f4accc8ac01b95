"""Names for tasks, proxies, data sets and benchmarks.

A package adds to it with an entry point in the group `likeus.plugins`: a function that takes the
`Registry`. Entries are given as "module:attribute", so nothing is imported before it is used.
"""

import importlib
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from likeus.core.errors import InputError, nearest


@dataclass
class Shelf:
    """The entries of one kind."""

    kind: str
    summaries: dict[str, str] = field(default_factory=dict)
    _targets: dict[str, Any] = field(default_factory=dict)

    def add(self, name: str, target: Any, summary: str) -> None:
        self._targets[name] = target
        self.summaries[name] = summary

    def __contains__(self, name: object) -> bool:
        return name in self._targets

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"There is no {self.kind} '{name}'. {nearest(name, self._targets)}")
        target = self._targets[name]
        if not isinstance(target, str):
            return target
        module, _, attribute = target.partition(":")
        return getattr(importlib.import_module(module), attribute)


@dataclass
class Registry:
    tasks: Shelf = field(default_factory=lambda: Shelf("task"))
    """`Task` subclasses."""
    task_files: Shelf = field(default_factory=lambda: Shelf("kind of task file"))
    """By suffix, functions from a file's text and its name to a `Task`."""
    proxies: Shelf = field(default_factory=lambda: Shelf("proxy"))
    """`Proxy` subclasses. In `openai:MODEL` the name is the part before the colon."""
    data: Shelf = field(default_factory=lambda: Shelf("data set"))
    """`DataSet` objects."""
    benchmarks: Shelf = field(default_factory=lambda: Shelf("benchmark"))
    """Functions from a `BenchRequest` to a `Findings`."""
    demos: Shelf = field(default_factory=lambda: Shelf("demo"))
    """Functions that give a `Demo`."""
    minds: Shelf = field(default_factory=lambda: Shelf("model of minds"))
    """`MindModel` objects, under their names."""
    traits: Shelf = field(default_factory=lambda: Shelf("set of traits"))
    """By model of minds, functions from `Decisions` to `Evidence` on the field's own traits."""
    norms: Shelf = field(default_factory=lambda: Shelf("set of norms"))
    """Functions that give shipped counts of human answers, for "training" or "held-out" people."""
    simulators: Shelf = field(default_factory=lambda: Shelf("simulator"))
    """By task, the class that plays its minds in compiled code. It takes the task."""
    kits: Shelf = field(default_factory=lambda: Shelf("kit"))
    """By task, the `Kit` class with its compiled environments and pictures, for `likeus.rl`."""
    interview_task: str = ""
    """The task that `likeus interview` runs."""
    evaluation_only: dict[frozenset[str], str] = field(default_factory=dict)
    """The columns that mark a file whose licence forbids fitting, and what to tell the user."""
    proxy_options: set[str] = field(default_factory=set)
    """The keyword arguments that commands pass on to proxies, in `ProxyRequest.options`."""


@cache
def registry() -> Registry:
    found = Registry()
    for plugin in sorted(entry_points(group="likeus.plugins"), key=lambda entry: entry.name):
        plugin.load()(found)
    return found
