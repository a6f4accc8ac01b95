from likeus.cli.findings import show_findings
from likeus.core.findings import Findings


def show(findings: Findings) -> None:
    show_findings(findings)
