"""`likeus bench llm`: what a pilot, a correction and a language model's plumbing are worth."""

from likeus.core.findings import BenchRequest, Findings, run_parts
from likeus.domains.games.bench import llm_estimate, llm_pilots, llm_replies, llm_speed


def run(request: BenchRequest) -> Findings:
    parts = {
        "pilots": llm_pilots.pilots,
        "personas": llm_pilots.personas,
        "replies": llm_replies.replies,
        "estimate": llm_estimate.section,
        "speed": llm_speed.speed,
    }
    return Findings("Language models and small pilots", run_parts(parts, request))
