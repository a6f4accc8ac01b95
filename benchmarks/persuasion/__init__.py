"""`likeus bench persuasion`."""

from pathlib import Path

import polars as pl

from benchmarks.persuasion import fooling, left_out, machinery, off_policy
from likeus.core.findings import BenchRequest, Findings, Parts, run_parts
from likeus.domains.persuasion.data.decisions import PERSUASION, read_games

QUICK_GAMES = 2


def run(request: BenchRequest) -> Findings:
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
    parts: Parts = {
        "next-answer": lambda _: off_policy.next_answer(folds, request),
        "simulation": lambda _: off_policy.simulation(folds, request),
        "left-out": lambda _: left_out.experts(rows, request),
        "fooling": fooling.run,
        "replay": lambda _: machinery.replay(everything),
        "speed": machinery.speed,
    }
    return Findings("Persuasion by text", run_parts(parts, request), [note, PERSUASION.credit])
