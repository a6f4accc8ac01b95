"""`likeus bench staghunt`."""

from collections.abc import Callable, Sequence

from benchmarks.staghunt import choices, copies, fidelity, speed, teammates, walks
from likeus.core.findings import BenchRequest, Findings, Section, run_parts


def staghunt(request: BenchRequest) -> Findings:
    parts: dict[str, Callable[[BenchRequest], Section | Sequence[Section]]] = {
        "next-move": fidelity.next_move,
        "left-out": fidelity.left_out_partners,
        "teammates": teammates.trained,
        "imitation": copies.imitation,
        "speed": speed.speed,
        "choices": choices.agreement,
        "personas": choices.steering,
        "paths": walks.paths,
    }
    notes = ["The planner is a calculation, and its choices are no person's judgment."]
    return Findings("The grid Stag Hunt", run_parts(parts, request), notes)
