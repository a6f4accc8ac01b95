"""`likeus bench llm`: what a pilot, a correction and a language model's plumbing are worth."""

from benchmarks.llm import estimate as llm_estimate
from benchmarks.llm import pilots as llm_pilots
from benchmarks.llm import replies as llm_replies
from benchmarks.llm import speed as llm_speed
from likeus.core.findings import BenchRequest, Findings, run_parts


def run(request: BenchRequest) -> Findings:
    parts = {
        "pilots": llm_pilots.pilots,
        "personas": llm_pilots.personas,
        "replies": llm_replies.replies,
        "estimate": llm_estimate.section,
        "speed": llm_speed.speed,
    }
    return Findings("Language models and small pilots", run_parts(parts, request))
