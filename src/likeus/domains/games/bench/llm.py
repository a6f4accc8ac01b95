"""`likeus bench llm`: what a pilot, a correction and a language model's plumbing are worth."""

from likeus.core.findings import BenchRequest, Findings, run_parts
from likeus.domains.games.bench import llm_estimate, llm_pilots


def run(request: BenchRequest) -> Findings:
    parts = {
        "pilots": llm_pilots.pilots,
        "personas": llm_pilots.personas,
        "estimate": llm_estimate.section,
    }
    return Findings("Language models and small pilots", run_parts(parts, request))
