from pathlib import Path

from likeus.cli.flags import TableFlags, keywords
from likeus.cli.learning_flags import LearningFlags
from likeus.cli.llm_flags import LlmFlags, telling_of_models


def diagnose(
    table: str,
    /,
    *,
    proxy: str = "auto",
    ask: str | None = None,
    seed: int = 0,
    json: Path | None = None,
    report: Path | None = None,
    columns: TableFlags | None = None,
    learning: LearningFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Test whether a twin uses a person's own context.

    Args:
        table: A table of answers, or a data set's name. Every fifth person is held out.
        proxy: The twin. Unless it is a fitted file, it is fitted on the other people.
        ask: The rows to predict, as COLUMN=VALUE. The output says what the default was.
        seed: The same seed gives the same figures.
        json: A file for the figures.
        report: An HTML file for the figures and plots.
    """
    from likeus.api.diagnose import diagnose
    from likeus.cli.findings import show_findings

    options = keywords(columns, learning, model)
    with telling_of_models():
        findings = diagnose(table, proxy, ask=ask, seed=seed, json=json, report=report, **options)
    show_findings(findings)
