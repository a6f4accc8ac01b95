from pathlib import Path

import likeus
from likeus.cli.flags import TableFlags, keywords
from likeus.cli.output import deliver


def describe(
    table: str,
    /,
    *,
    proxy: str = "population",
    out: Path | None = None,
    columns: TableFlags | None = None,
) -> None:
    """Say in words what a twin has learned of each person.

    Args:
        table: A table of answers, or a data set's name.
        proxy: The population, or a fitted file that holds one.
        out: The table to write. Without it, CSV goes to standard output.
    """
    deliver(likeus.describe(table, proxy, out=out, **keywords(columns)), out)
