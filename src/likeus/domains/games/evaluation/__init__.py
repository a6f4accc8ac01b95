"""`likeus bench games --proxy`, and the shipped record of games that were left out of the fit."""

from dataclasses import replace

from likeus.core.findings import BenchRequest, Findings, NotInstalled, Parts, run_installed
from likeus.domains.games.evaluation.proxy_table import proxy_table

TITLE = "Economic games"
NOTES = ("Distances are in percent: total variation, or on a scale Wasserstein over its range.",)
PARTS: Parts = {"proxies": proxy_table}


def run(request: BenchRequest) -> Findings:
    if request.proxies and not request.parts:
        request = replace(request, parts=["proxies"])
    if not request.parts:
        raise NotInstalled("This benchmark is installed only as a table of proxies: add --proxy P.")
    return Findings(TITLE, run_installed(PARTS, request), NOTES)
