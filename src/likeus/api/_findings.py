"""The files of a command that returns `Findings`."""

import json as json_format

from likeus.core.findings import Findings
from likeus.files.atomic import PathLike, write_text


def write_findings(findings: Findings, json: PathLike | None, report: PathLike | None) -> None:
    """The figures first, so that they outlast any failure to draw."""
    if json is not None:
        write_text(json, json_format.dumps(findings.to_dict(), indent=1, allow_nan=False) + "\n")
    if report is not None:
        from likeus.report.findings import render_findings

        write_text(report, render_findings(findings))
