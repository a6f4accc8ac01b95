"""Benchmarks of one person's beliefs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.beliefs import human, interviews, own, remedies, statements, synthetic
from likeus.core.findings import BenchRequest, Findings, Section, run_parts
from likeus.domains.beliefs.data import hugagent

_Parts = dict[str, Callable[[BenchRequest], Section | Sequence[Section]]]
_PARTS: _Parts = {
    "polis": human.polis,
    "new-statements": human.new_statements,
    "correction": human.correction,
    "combined-score": own.check_values,
    "sentences": statements.statements,
    "graph-twin": synthetic.graph_twin,
    "interviewer": interviews.against_a_script,
    "remedies": remedies.remedies,
}
_ON_YOUR_FILES: _Parts = {"interviews": own.interviews, "hugagent": own.hugagent_items}


def run(request: BenchRequest) -> Findings:
    request = replace(request, parts=request.parts or tuple(_PARTS))
    notes = [hugagent.TERMS] if "hugagent" in request.parts else []
    if {"graph-twin", "interviewer", "remedies"} & {*request.parts}:
        notes.append(
            "Sections marked synthetic use made-up people. They test the machinery and are no "
            "evidence about people: the graph twin is not yet validated on people."
        )
    return Findings("Modelling beliefs", run_parts(_PARTS | _ON_YOUR_FILES, request), notes)
