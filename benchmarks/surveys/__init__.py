"""`likeus bench surveys`: calibrated guesses against real people, in studies that were left out."""

from benchmarks.surveys import effects, live, qsf, shares, twins
from likeus.core.findings import BenchRequest, Findings, run_parts


def run(request: BenchRequest) -> Findings:
    parts = {
        "qsf": qsf.section,
        "shares": shares.section,
        "effects": effects.section,
        "twins": twins.section,
        "time": twins.timing,
    }
    if request.proxies or "live" in request.parts:
        parts["live"] = live.section
    return Findings("Surveys", run_parts(parts, request))
