import json as json_format
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from likeus.api._inputs import Inputs
from likeus.api._models import account_for, model_files
from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Findings
from likeus.core.registry import registry
from likeus.files.atomic import PathLike, protect_inputs, write_text
from likeus.proxies.llm.run import recording


def bench(
    name: str,
    *,
    proxy: str | Sequence[str] = (),
    part: str | Sequence[str] = (),
    quick: bool = False,
    seed: int = 0,
    set: Mapping[str, Any] | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
    **options: Any,
) -> Findings:
    """Measure a benchmark's figures, each beside its target and baselines.

    Args:
        name: The benchmark, from `likeus.list("benchmarks")`.
        proxy: Proxies of your own to measure.
        part: The parts to run. The default is all of them.
        quick: Run at a small size, to check the machinery. Such figures are not results.
        seed: The same seed gives the same figures, timings aside.
        set: Settings of this one benchmark, which its page in the docs lists.
        json: A file for the figures.
        report: An HTML file for the report.
        **options: Options for the proxies, such as `base_url`.
    """
    protect_inputs([*_listed(proxy), *model_files(options)], [json, report])
    if json is not None and report is not None and Path(json).resolve() == Path(report).resolve():
        raise InputError(f"--json and --report both name {json}. Give each its own file.")
    if not isinstance(set or {}, Mapping):
        raise InputError(f"`set` takes a mapping of settings to values, not {set!r}.")
    settings = {**Inputs.of(options).proxy_options, **(set or {})}
    request = BenchRequest(_listed(proxy), _listed(part), quick, seed, settings)
    with recording() as run:
        findings: Findings = registry().benchmarks[name](request)
    if quick:
        findings = findings.unjudged("A quick run at a small size: these figures are not results.")
    if json is not None:
        write_text(json, json_format.dumps(findings.to_dict(), indent=1, allow_nan=False) + "\n")
    if report is not None:
        from likeus.report.findings import render_findings

        write_text(report, render_findings(findings))
    account_for(run, [json, report], command="bench", benchmark=name, seed=seed)
    return findings


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
