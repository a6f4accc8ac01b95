"""`likeus bench staghunt`: the paper's experiments, on any proxy."""

from likeus.core.findings import BenchRequest, Findings, Parts, run_installed
from likeus.domains.staghunt.evaluation import choices, imitation, walks

TITLE = "The grid Stag Hunt"
NOTES = ("The planner is a calculation, and its choices are no person's judgment.",)
PARTS: Parts = {
    "imitation": imitation.imitation,
    "choices": choices.agreement,
    "personas": choices.steering,
    "paths": walks.paths,
}


def run(request: BenchRequest) -> Findings:
    return Findings(TITLE, run_installed(PARTS, request), NOTES)
