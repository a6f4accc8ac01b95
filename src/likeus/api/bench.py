from collections.abc import Mapping, Sequence
from typing import Any

from likeus.api._checkout import run_benchmark
from likeus.api._findings import write_findings
from likeus.api._inputs import Inputs
from likeus.api._models import account_for, model_files
from likeus.core.arguments import listed
from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Findings
from likeus.files.atomic import PathLike, protect_inputs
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
        name: The benchmark, from `likeus list benchmarks`.
        proxy: A proxy of your own to measure.
        part: A part to run. The default is all of them.
        quick: Run at a small size, to check the machinery. Such figures are not results.
        seed: The same seed gives the same figures, timings aside.
        set: Settings of this one benchmark, which its page in the docs lists.
        json: A file for the figures.
        report: An HTML file for the report.
        **options: Options for the proxies, such as `base_url`.
    """
    protect_inputs([*listed(proxy), *model_files(options)], [json, report])
    if not isinstance(set or {}, Mapping):
        raise InputError(f"`set` takes a mapping of settings to values, not {set!r}.")
    settings = {**Inputs.of(options).proxy_options, **(set or {})}
    request = BenchRequest((*listed(proxy),), (*listed(part),), quick, seed, settings)
    with recording() as run:
        findings = run_benchmark(name, request)
    if quick:
        findings = findings.unjudged("A quick run at a small size: these figures are not results.")
    write_findings(findings, json, report)
    account_for(run, [json, report], command="bench", benchmark=name, seed=seed)
    return findings
