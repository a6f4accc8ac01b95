"""`likeus bench surveys`: calibrated guesses against real people, in studies that were left out."""

from benchmarks.surveys import effects, shares, twins
from likeus.core.findings import BenchRequest, Findings, run_parts


def run(request: BenchRequest) -> Findings:
    parts = {
        "shares": shares.section,
        "effects": effects.section,
        "twins": twins.section,
        "time": twins.timing,
    }
    return Findings("Surveys", run_parts(parts, request))
