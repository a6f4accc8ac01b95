from pathlib import Path

import likeus
from likeus.cli.flags import TableFlags, keywords
from likeus.cli.llm_flags import LlmFlags
from likeus.cli.output import deliver


def predict(
    table: str,
    /,
    *,
    proxy: str,
    out: Path | None = None,
    columns: TableFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Give the probability of each option, for every row of a table.

    Args:
        table: A table of answers, or a data set's name. A row's choice may be empty.
        proxy: Who predicts: a name, an LLM or a fitted file.
        out: The table to write. Without it, CSV goes to standard output.
    """
    deliver(likeus.predict(table, proxy, out=out, **keywords(columns, model)), out)
