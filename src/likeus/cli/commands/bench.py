from pathlib import Path

import likeus
from likeus.cli.flags import assignments, keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models


def bench(
    name: str,
    /,
    *,
    proxy: list[str] | None = None,
    part: list[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    set: list[str] | None = None,
    json: Path | None = None,
    report: Path | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Measure a benchmark against its targets.

    Args:
        name: The benchmark. See likeus list benchmarks.
        proxy: A proxy of your own to measure. May be repeated.
        part: Run only this part. May be repeated.
        quick: Run at a small size, to check the machinery. Such figures are not results.
        seed: The same seed gives the same figures, timings aside.
        set: A setting of this benchmark, as KEY=VALUE. May be repeated.
        json: A file for the figures.
        report: An HTML file for the report.
    """
    from likeus.cli.findings import show_findings

    with telling_of_models():
        findings = likeus.bench(
            name,
            proxy=proxy or (),
            part=part or (),
            quick=quick,
            seed=seed,
            set=assignments(set or ()),
            json=json,
            report=report,
            **keywords(model),
        )
        show_findings(findings)
