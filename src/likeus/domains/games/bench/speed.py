"""`likeus bench speed`: whole commands, each in a process of its own, on simulated people."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Figure, Findings, Section, run_parts

ROUNDS = 10


@dataclass(frozen=True)
class _Cost:
    seconds: float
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

    def command(self, *arguments: object) -> _Cost:
        began = time.perf_counter()
        with tempfile.TemporaryFile("w+") as errors:
            line = [sys.executable, "-m", "likeus", *map(str, arguments)]
            child = subprocess.Popen(
                line, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                raise RuntimeError(f"likeus {arguments[0]} failed: {errors.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return _Cost(time.perf_counter() - began, usage.ru_maxrss * unit / 1e6)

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
    game = "prisoners-dilemma", "--set", f"rounds={ROUNDS}"
    return path, bench.command("simulate", *game, "--people", people, "--out", path)


def _growth(people: int, small: _Cost, large: _Cost) -> Figure:
    ratio = large.seconds / small.seconds
    beside = {f"seconds for {people // 10:,}": small.seconds, f"for {people:,}": large.seconds}
    name = "Time for ten times the people"
    return Figure(name, ratio, target="at most 11", met=ratio <= 11, beside=beside)


def _simulate(bench: _Bench, request: BenchRequest) -> Section:
    bench.simulated(bench.million // 1000)  # Compiles the minds, so that no timing includes that.
    small, large = (bench.simulated(n)[1] for n in (bench.million // 10, bench.million))
    memory = Figure("Peak MB", large.megabytes, target="under 1,000", met=large.megabytes < 1000)
    method = f"{bench.million:,} people play {ROUNDS} rounds of the prisoner's dilemma, to Parquet."
    return Section("simulate", method, [memory, _growth(bench.million, small, large)])


def _predict(bench: _Bench, request: BenchRequest) -> Section:
    people = bench.million // 10
    small, large = (
        bench.command("predict", bench.as_people(n), "--proxy", "population", "--out", "p.parquet")
        for n in (people // 10, people)
    )
    return Section("predict", "The twin predicts every round.", [_growth(people, small, large)])


def _score(bench: _Bench, request: BenchRequest) -> Section:
    against = "--against", bench.simulated(bench.million // 100)[0], "--json", "scores.json"
    tables = bench.as_people(bench.million // 10), bench.as_people(bench.million)
    small, large = (bench.command("score", table, *against) for table in tables)
    began = time.perf_counter()
    rows = pl.read_csv(tables[1]).height
    reading = time.perf_counter() - began
    ratio = large.seconds / reading
    beside = {"seconds to score": large.seconds, "to read": reading, "peak MB": large.megabytes}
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
        bench.command("score", bench.as_people(people), *folds, "--workers", n) for n in (1, 2)
    )
    gain, beside = one.seconds / two.seconds, {"seconds with one": one.seconds, "two": two.seconds}
    figure = Figure(
        "Throughput of two workers", gain, None, None, "at least 1.6", gain >= 1.6, beside
    )
    return Section("workers", f"Four-fold cross-validation on {people:,} people.", [figure])
