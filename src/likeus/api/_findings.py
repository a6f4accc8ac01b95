"""The files of a command that returns `Findings`."""

import json as json_format
from collections.abc import Iterable
from pathlib import Path

from likeus.core.errors import InputError
from likeus.core.findings import Findings
from likeus.files.atomic import PathLike, protect_inputs, write_text


def check_outputs(inputs: Iterable[object], json: PathLike | None, report: PathLike | None) -> None:
    protect_inputs(inputs, [json, report])
    if json is not None and report is not None and Path(json).resolve() == Path(report).resolve():
        raise InputError(f"--json and --report both name {json}. Give each its own file.")


def write_findings(findings: Findings, json: PathLike | None, report: PathLike | None) -> None:
    if json is not None:
        write_text(json, json_format.dumps(findings.to_dict(), indent=1, allow_nan=False) + "\n")
    if report is not None:
        from likeus.report.findings import render_findings

        write_text(report, render_findings(findings))
