from pathlib import Path

from likeus.cli.flags import TableFlags, keywords
from likeus.cli.learning_flags import LearningFlags
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import tell


def fit(
    table: str,
    /,
    *,
    out: Path,
    proxy: str = "auto",
    prior: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    columns: TableFlags | None = None,
    learning: LearningFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Fit a proxy to real people's answers.

    Args:
        table: A table of answers, or a data set's name.
        out: The .likeus file to write.
        proxy: What to fit. An LLM, or a table of its recorded answers, is corrected by the table.
        prior: Where to start: none, or a .likeus file. The default is the shipped population.
        seed: The same seed gives the same fit.
        dry_run: Print an LLM's prompts, calls, tokens and cost. Nothing is sent or written.
    """
    from likeus.api.fit import fit

    given = {"prior": prior, "out": out, "seed": seed} | keywords(columns, learning, model)
    with telling_of_models(dry_run):
        if dry_run:
            fit(table, proxy, dry_run=True, **given)
            return
        for line in fit(table, proxy, dry_run=False, **given).proxy.summary():
            print(line)
    tell(f"Wrote {out}.")
