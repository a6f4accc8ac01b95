"""What a benchmark is asked and what it reports, in a form that the terminal and HTML share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import polars as pl

from likeus.core.display import Displayed
from likeus.core.errors import InputError, nearest
from likeus.core.progress import track
from likeus.core.proxy import ProxyRequest
from likeus.core.task import Task

FORMAT = 1


@dataclass(frozen=True)
class BenchRequest:
    proxies: Sequence[str] = ()
    """Proxies to measure beside the benchmark's own."""
    parts: Sequence[str] = ()
    """The parts to run; all of them if empty."""
    quick: bool = False
    """Run at a small size, to check the machinery. Such figures are not results."""
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)

    def draws(self, usual: int) -> int:
        """How often a random experiment is repeated: `--set draws`, and twice in a quick run."""
        draws = "2" if self.quick else str(self.options.get("draws", usual))
        if not draws.isdecimal() or int(draws) < 2:
            raise InputError(f"--set draws takes a whole number from 2, not '{draws}'.")
        return int(draws)

    def required(self, key: str, part: str, what: str) -> str:
        """A setting that names the user's own data, such as the FILE of `--set table=FILE`."""
        if not self.options.get(key):
            raise InputError(f"The part '{part}' needs your own data: add --set {key}={what}.")
        return str(self.options[key])

    def from_scratch(self, **options: object) -> ProxyRequest:
        """For a proxy as `--prior none` starts it."""
        return ProxyRequest(shipped=False, seed=self.seed, options={**self.options, **options})


class _WithLimits(Protocol):
    """Such as `stats.resampling.Interval`, which core may not import."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


@dataclass(frozen=True)
class Figure:
    """One measured number, with its 95% interval, its target and what it stands beside."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    target: str | None = None
    met: bool | None = None
    beside: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        name: str,
        interval: _WithLimits,
        beside: Mapping[str, float] | None = None,
        target: str | None = None,
        met: bool | None = None,
    ) -> "Figure":
        return cls(name, interval.value, interval.low, interval.high, target, met, beside or {})

    def at_least(self, bound: float) -> "Figure":
        """With this target, and whether it is met. A figure with no value meets none."""
        met = self.value is not None and bool(self.value >= bound)
        return replace(self, target=f"at least {bound}", met=met)

    def at_most(self, bound: float) -> "Figure":
        met = self.value is not None and bool(self.value <= bound)
        return replace(self, target=f"at most {bound}", met=met)


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    figures: Sequence[Figure] = ()
    charts: Sequence[Mapping[str, Any]] = ()
    """Vega-Lite specifications with their data inline."""
    images: Sequence[tuple[str, bytes]] = ()
    """PNG or GIF pictures, each with its caption."""


@dataclass(frozen=True, repr=False)
class Findings(Displayed):
    view = "likeus.report.findings:view"

    title: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()

    def unjudged(self, reason: str) -> "Findings":
        """The same figures, with no claim that any target was met or missed."""
        sections = [
            replace(section, figures=[replace(figure, met=None) for figure in section.figures])
            for section in self.sections
        ]
        return replace(self, sections=sections, notes=[reason, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        figures = [
            {"section": section.title, "name": figure.name}
            | {name: _plain(getattr(figure, name)) for name in ("value", "low", "high")}
            | {"target": figure.target, "met": None if figure.met is None else bool(figure.met)}
            | {"beside": {name: _plain(value) for name, value in figure.beside.items()}}
            for section in self.sections
            for figure in section.figures
        ]
        methods = {section.title: section.method for section in self.sections}
        told = {"methods": methods, "notes": list(self.notes)}
        return {"format": FORMAT, "benchmark": self.title, "figures": figures, **told}


@dataclass(frozen=True)
class Demo:
    """A domain's share of `likeus demo`."""

    answers: pl.DataFrame
    """Counts of people's answers, and of models' under their own `source`."""
    unvalidated: Sequence[Task]
    """Tasks that no human data stands beside. Those that are not validated are played and shown."""
    citations: Sequence[str]
    notes: Sequence[str] = ()
    """What a reader must know of these answers."""
    left_out: Sequence[Section] = ()
    """How far off the population was in tasks that its fit had left out. These come first."""


Part = Callable[[BenchRequest], Section | Sequence[Section]]
Parts = dict[str, Part]


class NotInstalled(InputError):
    """A benchmark, or a part of one, that only a checkout could run."""


def run_installed(parts: Mapping[str, Part], request: BenchRequest) -> list[Section]:
    """For a benchmark that has more parts in a checkout, so that these few are never all of it."""
    if not request.parts or not {*request.parts} <= parts.keys():
        listed = ", ".join(f"--part {name}" for name in parts)
        raise NotInstalled(f"This benchmark is installed with only {listed}.")
    return run_parts(parts, request)


def run_parts(parts: Mapping[str, Part], request: BenchRequest) -> list[Section]:
    """Run the parts that were asked for, or else all of them."""
    for name in request.parts:
        if name not in parts:
            raise InputError(f"This benchmark has no part '{name}'. {nearest(name, parts)}")
    sections: list[Section] = []
    for name in track(list(request.parts or parts), "Measuring"):
        found = parts[name](request)
        sections += [found] if isinstance(found, Section) else found
    return sections


def _plain(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
