"""Benchmarks of one person's beliefs."""

from dataclasses import replace

from benchmarks.beliefs import (
    combined_score,
    follow_ups,
    human,
    interviews,
    own_words,
    remedies,
    statements,
    synthetic,
)
from likeus.core.findings import BenchRequest, Findings, Parts, run_parts
from likeus.domains.beliefs import evaluation

_PARTS: Parts = {
    "polis": human.polis,
    "new-statements": human.new_statements,
    "correction": human.correction,
    "combined-score": combined_score.check_values,
    "sides": own_words.sides,
    "follow-ups": follow_ups.follow_ups,
    "votes": own_words.votes,
    "change": own_words.change,
    "sentences": statements.statements,
    "graph-twin": synthetic.graph_twin,
    "interviewer": interviews.against_a_script,
    "remedies": remedies.remedies,
}


def run(request: BenchRequest) -> Findings:
    request = replace(request, parts=request.parts or tuple(_PARTS))
    notes = evaluation.notes(request)
    if {"graph-twin", "interviewer", "remedies"} & {*request.parts}:
        notes.append(
            "Sections marked synthetic use made-up people. They test the machinery and are no "
            "evidence about people: the graph twin is not yet validated on people."
        )
    return Findings(evaluation.TITLE, run_parts(_PARTS | evaluation.PARTS, request), notes)
