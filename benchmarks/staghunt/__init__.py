"""`likeus bench staghunt`."""

from benchmarks.staghunt import fidelity, speed, teammates, training
from likeus.core.findings import BenchRequest, Findings, Parts, run_parts
from likeus.domains.staghunt import evaluation

PARTS: Parts = {
    "next-move": fidelity.next_move,
    "left-out": fidelity.left_out_partners,
    "teammates": teammates.trained,
    "speed": speed.speed,
    "training": training.speed,
    **evaluation.PARTS,
}


def run(request: BenchRequest) -> Findings:
    return Findings(evaluation.TITLE, run_parts(PARTS, request), evaluation.NOTES)
