from pathlib import Path

import likeus
from likeus.cli.flags import TableFlags, keywords
from likeus.cli.learning_flags import LearningFlags
from likeus.cli.llm_flags import LlmFlags
from likeus.cli.output import tell


def fit(
    table: str,
    /,
    *,
    out: Path,
    proxy: str = "auto",
    prior: str | None = None,
    seed: int = 0,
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
    """
    fitted = likeus.fit(
        table, proxy, prior=prior, out=out, seed=seed, **keywords(columns, learning, model)
    )
    for line in fitted.proxy.summary():
        print(line)
    tell(f"Wrote {out}.")
