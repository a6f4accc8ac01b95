"""What a sweep costs, from a new process to its report."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from likeus.core.findings import BenchRequest, Figure, Section

STUDY = """
[[tasks]]
name = "public-goods"
rounds = 10
multiplier = 1.6
[[conditions]]
name = "control"
[[conditions]]
name = "treatment"
"""
TREATMENTS = {"A higher multiplier": "multiplier = 2.4", "A punishment stage": "punishment = 3"}
SWEEP = ("group_size=3,4,5", "matching=partner,stranger", "assignment=between,within")


def sweep(request: BenchRequest) -> Section:
    figures = []
    for name, treatment in [*TREATMENTS.items()][: 1 if request.quick else None]:
        command = [sys.executable, "-m", "likeus", "plan", "study.toml", "--test", "rank"]
        command += [f"--vary={values}" for values in SWEEP[: 1 if request.quick else None]]
        command += ["--cost", "12", "--report", "plan.html", *["--people=100"] * request.quick]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study.toml").write_text(STUDY + treatment)
            before = os.times()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds = sum(os.times()[2:4]) - sum(before[2:4])
        figures.append(Figure(name, seconds).at_most(60))
    return Section(
        "Twelve designs of a ten-round game",
        "CPU seconds for the whole command, with a rank test and the report. The public goods game "
        "is crossed by three group sizes, partners or strangers, and between or within.",
        figures,
    )
