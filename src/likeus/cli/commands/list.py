from typing import Literal

import likeus
from likeus.cli.output import show_table


def list(kind: Literal["tasks", "proxies", "data", "benchmarks"], /) -> None:
    """List the tasks, proxies, data sets or benchmarks.

    Args:
        kind: What to list.
    """
    show_table(likeus.list(kind))
