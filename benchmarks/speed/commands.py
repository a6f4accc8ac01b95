"""Whole commands, each in a process of its own. Seconds are by the clock, unless stated."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from likeus.core.findings import BenchRequest, Figure, Section

ROUNDS = 10
FEW = 20
"""The people of a run that only warms a process up."""
RUNS = 3
_TIMED = """
import json, pathlib, sys, time
from likeus.cli.main import main
for command in json.loads(sys.argv[1]):
    began = time.perf_counter()
    if status := main(command):
        sys.exit(status)
pathlib.Path("seconds").write_text(str(time.perf_counter() - began))
"""
_WHOLE = """
import json, pathlib, runpy, sys
pathlib.Path("seconds").write_text("0")
sys.argv[1:] = json.loads(sys.argv[1])
runpy.run_module("likeus", run_name="__main__")
"""
_BARE = "import numpy, polars"
_READ = """
import pathlib, sys, time, polars
began = time.perf_counter()
table = polars.read_csv(sys.argv[1])
pathlib.Path("seconds").write_text(str(time.perf_counter() - began))
"""


@dataclass(frozen=True)
class _Cost:
    seconds: float
    last: float
    """The seconds of the last command alone."""
    megabytes: float
    cpu_seconds: float


@dataclass(frozen=True)
class Bench:
    folder: Path
    million: int
    runs: int

    def medians(self, *runs: Callable[[], _Cost]) -> list[_Cost]:
        """They take turns, so that a slow spell of the machine falls on all alike."""
        costs = np.array([[astuple(run()) for run in runs] for _ in range(self.runs)])
        return [_Cost(*map(float, cost)) for cost in np.median(costs, axis=0)]

    def process(self, *commands: Sequence[object]) -> _Cost:
        """Run some commands in turn, in one new process."""
        return self.python(_TIMED, json.dumps([[*map(str, command)] for command in commands]))

    def python(self, script: str, argument: str, **variables: str) -> _Cost:
        began = time.perf_counter()
        with tempfile.TemporaryFile("w+") as errors:
            line = [sys.executable, "-c", script, argument]
            child = subprocess.Popen(
                line,
                cwd=self.folder,
                env=os.environ | variables,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                raise RuntimeError(f"{argument} failed: {errors.read()}")
        last = float((self.folder / "seconds").read_text())
        unit = 1 if sys.platform == "darwin" else 1024
        cpu = usage.ru_utime + usage.ru_stime
        return _Cost(time.perf_counter() - began, last, usage.ru_maxrss * unit / 1e6, cpu)

    def simulate(self, people: int) -> _Cost:
        game = "simulate", "prisoners-dilemma", "--set", f"rounds={ROUNDS}"
        warming = *game, "--people", FEW, "--out", "warming.parquet"
        return self.process(warming, (*game, "--people", people, "--out", f"{people}.parquet"))

    def simulated(self, people: int) -> Path:
        path = self.folder / f"{people}.parquet"
        if not path.exists():
            self.simulate(people)
        return path

    def as_people(self, people: int) -> Path:
        """A simulated table without its source, so that commands take it for people's."""
        path = self.folder / f"{people}.csv"
        if not path.exists():
            pl.scan_parquet(self.simulated(people)).drop("source", "task_validated").sink_csv(path)
        return path


def _growth(bench: Bench, people: int, run: Callable[[int], _Cost]) -> tuple[Figure, _Cost]:
    """Start-up is the same at both sizes and would flatter the ratio, so it is left out."""
    small, large = bench.medians(partial(run, people // 10), partial(run, people))
    beside = {f"seconds for {people // 10:,}": small.last, f"for {people:,}": large.last}
    beside["ratio with start-up"] = large.seconds / small.seconds
    name = "Time for ten times the people, without start-up"
    return Figure(name, large.last / small.last, beside=beside).at_most(11), large


def _warmed(bench: Bench, command: str, flags: Sequence[object], people: int) -> _Cost:
    return bench.process(*((command, bench.as_people(n), *flags) for n in (FEW, people)))


def _start(bench: Bench, request: BenchRequest) -> Section:
    game = "simulate", "prisoners-dilemma", "--set", f"rounds={ROUNDS}"
    command = json.dumps([*game, "--people", "200", "--out", "start.csv"])

    def run(cache: str | None = None) -> _Cost:
        folder = cache or tempfile.mkdtemp(dir=bench.folder)
        return bench.python(_WHOLE, command, NUMBA_CACHE_DIR=folder)

    run(kept := str(bench.folder / "numba"))
    first, later, bare = bench.medians(run, partial(run, kept), partial(bench.python, _BARE, ""))
    beside = {"to import Polars and NumPy": bare.cpu_seconds}
    return Section(
        "start",
        f"The whole command for 200 people and {ROUNDS} rounds of the prisoner's dilemma. The "
        "first on a machine finds Numba's cache empty.",
        [
            Figure("CPU seconds, the first", first.cpu_seconds, beside=beside).at_most(8.3),
            Figure("CPU seconds, later ones", later.cpu_seconds, beside=beside).at_most(1.15),
        ],
    )


def _simulate(bench: Bench, request: BenchRequest) -> Section:
    growth, large = _growth(bench, bench.million, bench.simulate)
    memory = Figure("Peak MB", large.megabytes, target="under 1,000", met=large.megabytes < 1000)
    method = f"{bench.million:,} people play {ROUNDS} rounds of the prisoner's dilemma, to Parquet."
    return Section("simulate", method, [memory, growth])


def _predict(bench: Bench, request: BenchRequest) -> Section:
    run = partial(_warmed, bench, "predict", ("--proxy", "population", "--out", "p.parquet"))
    growth, _ = _growth(bench, bench.million // 10, run)
    return Section("predict", "The twin predicts every round.", [growth])


def _score(bench: Bench, request: BenchRequest) -> Section:
    flags = "--against", bench.simulated(bench.million // 100), "--json", "scores.json"
    growth, _ = _growth(bench, bench.million, partial(_warmed, bench, "score", flags))
    table = bench.as_people(bench.million)

    whole, reading = bench.medians(
        lambda: bench.process(("score", table, *flags)), lambda: bench.python(_READ, str(table))
    )
    beside = {"seconds to score": whole.seconds, "to read": reading.last}
    beside["peak MB"] = whole.megabytes
    ratio = Figure("Time over Polars' read", whole.seconds / reading.last, beside=beside)
    return Section(
        "score",
        f"{bench.million * ROUNDS:,} rows from CSV against {bench.million // 100:,} stand-ins, "
        "with intervals. The whole command, start-up included, is set against the one call to "
        "polars.read_csv.",
        [ratio.at_most(5), growth],
    )


def _workers(bench: Bench, request: BenchRequest) -> Section:
    """A short job is shown too, since starting the workers is a large part of it."""
    folds = "--proxy", "population", "--holdout", "person", "--folds", 4
    figures = []
    for people in (40,) if request.quick else (bench.million // 100, bench.million // 1000):
        command = "score", bench.as_people(people), *folds, "--workers"
        one, two = bench.medians(*(partial(bench.process, (*command, n)) for n in (1, 2)))
        beside = {"seconds with one": one.seconds, "two": two.seconds}
        name = f"Throughput of two workers, {people:,} people"
        figures.append(Figure(name, one.seconds / two.seconds, beside=beside).at_least(1.6))
    return Section("workers", "Four-fold cross-validation, as a whole command.", figures)


PARTS = {
    "start": _start,
    "simulate": _simulate,
    "predict": _predict,
    "score": _score,
    "workers": _workers,
}
