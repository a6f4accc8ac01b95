"""`likeus bench speed`: whole commands, each in a process of its own, on simulated people."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Figure, Findings, Section, run_parts

ROUNDS = 10
FEW = 20
"""The people of a run that only warms a process up."""
_TIMED = """
import json, pathlib, sys, time
from likeus.cli.main import main
for command in json.loads(sys.argv[1]):
    began = time.perf_counter()
    if status := main(command):
        sys.exit(status)
pathlib.Path("seconds").write_text(str(time.perf_counter() - began))
"""


@dataclass(frozen=True)
class _Cost:
    seconds: float
    last: float
    """The seconds of the last command alone."""
    megabytes: float


def run(request: BenchRequest) -> Findings:
    if not hasattr(os, "wait4"):
        raise InputError("This benchmark measures processes in a way that needs Linux or macOS.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = _Bench(Path(scratch), 2_000 if request.quick else 1_000_000)
        parts = {"simulate": _simulate, "predict": _predict, "score": _score, "workers": _workers}
        sections = run_parts({name: partial(part, bench) for name, part in parts.items()}, request)
    note = f"Wall-clock seconds on {os.cpu_count()} cores, one run each. All people are simulated."
    return Findings("Speed", sections, [note])


@dataclass(frozen=True)
class _Bench:
    folder: Path
    million: int

    def process(self, *commands: Sequence[object]) -> _Cost:
        """Run some commands in turn, in one new process."""
        told = json.dumps([[*map(str, command)] for command in commands])
        began = time.perf_counter()
        with tempfile.TemporaryFile("w+") as errors:
            line = [sys.executable, "-c", _TIMED, told]
            child = subprocess.Popen(
                line, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                raise RuntimeError(f"likeus {commands[0][0]} failed: {errors.read()}")
        last = float((self.folder / "seconds").read_text())
        unit = 1 if sys.platform == "darwin" else 1024
        return _Cost(time.perf_counter() - began, last, usage.ru_maxrss * unit / 1e6)

    def simulated(self, people: int) -> tuple[Path, _Cost]:
        return _simulated(self, people)

    def as_people(self, people: int) -> Path:
        """A simulated table without its source, so that commands take it for people's."""
        path = self.folder / f"{people}.csv"
        if not path.exists():
            pl.scan_parquet(self.simulated(people)[0]).drop("source", "task_validated").sink_csv(
                path
            )
        return path


@cache
def _simulated(bench: _Bench, people: int) -> tuple[Path, _Cost]:
    path = bench.folder / f"{people}.parquet"
    game = "simulate", "prisoners-dilemma", "--set", f"rounds={ROUNDS}"
    warming = *game, "--people", FEW, "--out", "warming.parquet"
    return path, bench.process(warming, (*game, "--people", people, "--out", path))


def _growth(people: int, small: _Cost, large: _Cost) -> Figure:
    """Start-up is the same at both sizes and would flatter the ratio, so it is left out."""
    ratio = large.last / small.last
    beside = {f"seconds for {people // 10:,}": small.last, f"for {people:,}": large.last}
    beside["ratio with start-up"] = large.seconds / small.seconds
    name = "Time for ten times the people, without start-up"
    return Figure(name, ratio, target="at most 11", met=ratio <= 11, beside=beside)


def _warmed(bench: _Bench, command: str, people: int, *flags: object) -> _Cost:
    return bench.process(*((command, bench.as_people(n), *flags) for n in (FEW, people)))


def _simulate(bench: _Bench, request: BenchRequest) -> Section:
    bench.simulated(FEW)  # Compiles the minds, so that no figure includes that.
    small, large = (bench.simulated(n)[1] for n in (bench.million // 10, bench.million))
    memory = Figure("Peak MB", large.megabytes, target="under 1,000", met=large.megabytes < 1000)
    method = f"{bench.million:,} people play {ROUNDS} rounds of the prisoner's dilemma, to Parquet."
    return Section("simulate", method, [memory, _growth(bench.million, small, large)])


def _predict(bench: _Bench, request: BenchRequest) -> Section:
    people, flags = bench.million // 10, ("--proxy", "population", "--out", "p.parquet")
    small, large = (_warmed(bench, "predict", n, *flags) for n in (people // 10, people))
    return Section("predict", "The twin predicts every round.", [_growth(people, small, large)])


def _score(bench: _Bench, request: BenchRequest) -> Section:
    flags = "--against", bench.simulated(bench.million // 100)[0], "--json", "scores.json"
    small, large = (
        _warmed(bench, "score", n, *flags) for n in (bench.million // 10, bench.million)
    )
    table = bench.as_people(bench.million)
    whole = bench.process(("score", table, *flags))
    began = time.perf_counter()
    rows = pl.read_csv(table).height
    reading = time.perf_counter() - began
    ratio = whole.seconds / reading
    beside = {"seconds to score": whole.seconds, "to read": reading, "peak MB": whole.megabytes}
    return Section(
        "score",
        f"{rows:,} rows from CSV against {bench.million // 100:,} stand-ins, with intervals. The "
        "whole command, start-up included, is set against the one call to polars.read_csv.",
        [
            Figure("Time over Polars' read", ratio, None, None, "at most 5", ratio <= 5, beside),
            _growth(bench.million, small, large),
        ],
    )


def _workers(bench: _Bench, request: BenchRequest) -> Section:
    people = max(bench.million // 1000, 40)
    folds = "--proxy", "population", "--holdout", "person", "--folds", 4
    one, two = (
        bench.process(("score", bench.as_people(people), *folds, "--workers", n)) for n in (1, 2)
    )
    gain, beside = one.seconds / two.seconds, {"seconds with one": one.seconds, "two": two.seconds}
    figure = Figure(
        "Throughput of two workers", gain, None, None, "at least 1.6", gain >= 1.6, beside
    )
    return Section("workers", f"Four-fold cross-validation on {people:,} people.", [figure])
