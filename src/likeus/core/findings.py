"""What a benchmark is asked and what it reports, in a form that the terminal and HTML share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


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


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    figures: Sequence[Figure] = ()
    charts: Sequence[Mapping[str, Any]] = ()
    """Vega-Lite specifications with their data inline."""
    images: Sequence[tuple[str, bytes]] = ()
    """PNG or GIF pictures, each with its caption."""


@dataclass(frozen=True)
class Findings:
    title: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()
