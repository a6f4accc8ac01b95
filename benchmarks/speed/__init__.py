"""`likeus bench speed`: play beside other libraries, and whole commands on simulated people."""

import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.speed import commands, play
from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Findings, Part, run_parts


def run(request: BenchRequest) -> Findings:
    if not hasattr(os, "wait4"):
        raise InputError("This benchmark measures processes in a way that needs Linux or macOS.")
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (2_000, 1) if request.quick else (1_000_000, commands.RUNS)
        bench = commands.Bench(Path(scratch), *sizes)
        parts: dict[str, Part] = {**play.PARTS}
        parts |= {name: partial(part, bench) for name, part in commands.PARTS.items()}
        sections = run_parts(parts, request)
    note = f"Whole commands ran on {os.cpu_count()} cores, and each is the median of {bench.runs}."
    return Findings("Speed", sections, [note, "All people are simulated."])
