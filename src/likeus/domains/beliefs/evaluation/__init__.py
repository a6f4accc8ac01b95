"""`likeus bench beliefs`: any proxy on the user's own interviews, or on HugAgent's items."""

from likeus.core.findings import BenchRequest, Findings, Parts, run_installed
from likeus.domains.beliefs.data import hugagent
from likeus.domains.beliefs.evaluation.hugagent_items import hugagent_items
from likeus.domains.beliefs.evaluation.interviews import interviews

TITLE = "Modelling beliefs"
PARTS: Parts = {"interviews": interviews, "hugagent": hugagent_items}


def run(request: BenchRequest) -> Findings:
    return Findings(TITLE, run_installed(PARTS, request), notes(request))


def notes(request: BenchRequest) -> list[str]:
    return [hugagent.TERMS] if "hugagent" in request.parts else []
