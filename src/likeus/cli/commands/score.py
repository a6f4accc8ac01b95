from pathlib import Path
from typing import Literal

from likeus.cli.flags import ScaleFlags, TableFlags, keywords
from likeus.cli.learning_flags import LearningFlags
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import tell


def score(
    humans: str,
    /,
    *,
    against: list[str] | None = None,
    proxy: list[str] | None = None,
    json: Path | None = None,
    report: Path | None = None,
    margin: float | None = None,
    baseline: str | None = None,
    people: int | None = None,
    holdout: Literal["person", "condition", "both", "task", "time"] | None = None,
    folds: int | None = None,
    prior: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    columns: TableFlags | None = None,
    learning: LearningFlags | None = None,
    model: LlmFlags | None = None,
    scale: ScaleFlags | None = None,
) -> None:
    """Measure how close stand-ins are to real people.

    Args:
        humans: A table of answers, or a data set's name. Any other source in it is scored.
        against: A table of simulated answers, other people's, or predictions. May be repeated.
        proxy: A proxy to play and predict with. May be repeated.
        json: A file for every figure.
        report: An HTML file for the report, with plots.
        margin: The largest distance that counts as like people, as a share of the range. The
            default is the 95th percentile for a sample of 100 people.
        baseline: The condition from which effects are measured.
        people: How many stand-ins play each condition.
        holdout: Cross-validate the proxies that learn, with this held out.
        folds: How many folds. The default is 5, or one for each condition or task.
        prior: Where proxies start: none, or a .likeus file. The default is the shipped population.
        seed: The same seed gives the same figures.
        dry_run: Print an LLM's prompts, calls, tokens and cost. Nothing is sent or written.
    """
    from likeus.api.score import score as run
    from likeus.cli.scorecard import show_scorecard

    with telling_of_models(dry_run):
        card = run(
            humans,
            against=against,
            proxy=proxy,
            json=json,
            report=report,
            margin=margin,
            baseline=baseline,
            people=people,
            holdout=holdout,
            folds=folds,
            prior=prior,
            seed=seed,
            dry_run=dry_run,
            **keywords(columns, learning, model, scale),
        )
    if dry_run:
        return
    show_scorecard(card)
    for path in filter(None, (json, report)):
        tell(f"Wrote {path}.")
