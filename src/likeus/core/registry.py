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
class Entries:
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
    tasks: Entries = field(default_factory=lambda: Entries("task"))
    """`Task` subclasses."""
    task_files: Entries = field(default_factory=lambda: Entries("kind of task file"))
    """By suffix, functions from a file's text and its name to a `Task`."""
    proxies: Entries = field(default_factory=lambda: Entries("proxy"))
    """`Proxy` subclasses. In `openai:MODEL` the name is the part before the colon."""
    data: Entries = field(default_factory=lambda: Entries("data set"))
    """`DataSet` objects."""
    benchmarks: Entries = field(default_factory=lambda: Entries("benchmark"))
    """Functions from a `BenchRequest` to a `Findings`."""
    demos: Entries = field(default_factory=lambda: Entries("demo"))
    """Functions that give a `Demo`."""
    minds: Entries = field(default_factory=lambda: Entries("model of minds"))
    """`MindModel` objects, under their names."""
    traits: Entries = field(default_factory=lambda: Entries("set of traits"))
    """By model of minds, functions from `Decisions` to `Evidence` on the field's own traits."""
    norms: Entries = field(default_factory=lambda: Entries("set of norms"))
    """Functions that give shipped counts of human answers, for "training" or "held-out" people."""
    simulators: Entries = field(default_factory=lambda: Entries("simulator"))
    """By task, the class that plays its minds in compiled code. It takes the task."""
    kits: Entries = field(default_factory=lambda: Entries("kit"))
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
