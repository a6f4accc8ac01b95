from pathlib import Path

from likeus.cli.flags import TableFlags, keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import deliver


def predict(
    table: str,
    /,
    *,
    proxy: str,
    out: Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    dry_run: bool = False,
    columns: TableFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Give the probability of each option, for every row of a table.

    Args:
        table: A table of answers, or a data set's name. A row's choice may be empty.
        proxy: Who predicts: a name, an LLM or a fitted file.
        out: The table to write. Without it, CSV goes to standard output.
        seed: The same seed gives the same draws from an LLM.
        overwrite: Replace the output even if it may hold people's answers.
        dry_run: Print an LLM's prompts, calls, tokens and cost. Nothing is sent or written.
    """
    from likeus.api.predict import predict

    given = {"out": out, "seed": seed, "overwrite": overwrite, **keywords(columns, model)}
    with telling_of_models(dry_run):
        rows = predict(table, proxy, dry_run=dry_run, **given)
    if not dry_run:
        deliver(rows, out)
