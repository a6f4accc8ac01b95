"""Whether a plan's sizes, rejection rates and chances of success are what it claims."""

from benchmarks.design import fresh, pilots, speed, textbook
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Findings, Parts, run_parts

PARTS: Parts = {
    "sizes": fresh.sizes,
    "null": textbook.no_effect,
    "textbook": textbook.sizes,
    "pilots": pilots.chances,
    "speed": speed.sweep,
}


def run(request: BenchRequest) -> Findings:
    with quietly():
        return Findings("Designing a study", run_parts(PARTS, request))
