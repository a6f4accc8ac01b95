"""`likeus bench persuasion`."""

from pathlib import Path

import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.core.findings import BenchRequest, Findings
from likeus.domains.persuasion.bench import left_out, machinery, off_policy
from likeus.domains.persuasion.data import PERSUASION, read_games

PARTS = ("next-answer", "simulation", "left-out", "replay", "speed")
QUICK_GAMES = 2


def run(request: BenchRequest) -> Findings:
    for part in request.parts:
        if part not in PARTS:
            raise InputError(f"There is no part '{part}'. {nearest(part, PARTS)}")
    everything = rows = PERSUASION.read()
    if request.quick:
        game = pl.col("episode").rank("dense").over("person", "condition")
        rows = rows.filter(game <= QUICK_GAMES)
    larger = request.options.get("larger")
    if larger is None:
        folds = off_policy.within_smaller_group(rows)[: 1 if request.quick else None]
        note = "These are the study's smaller group only, so no figure replicates the paper's."
    else:
        folds = [off_policy.papers_split(read_games(Path(larger)), rows)]
        note = "next-answer and simulation train on the larger group and test on the smaller."
    parts = {
        "next-answer": lambda: off_policy.next_answer(folds, request),
        "simulation": lambda: off_policy.simulation(folds, request),
        "left-out": lambda: left_out.experts(rows, request),
        "replay": lambda: machinery.replay(everything),
        "speed": lambda: machinery.speed(request),
    }
    sections = [parts[name]() for name in PARTS if name in (request.parts or PARTS)]
    return Findings("Persuasion by text", sections, [note, PERSUASION.credit])
