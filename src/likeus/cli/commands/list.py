import textwrap
from typing import Literal

import likeus
from likeus.cli.output import show_table


def list(kind: Literal["tasks", "proxies", "data", "benchmarks"], /) -> None:
    """List the tasks, proxies, data sets or benchmarks.

    Args:
        kind: What to list.
    """
    rows = likeus.list(kind)
    if kind != "tasks":
        show_table(rows)
        return
    for task in rows.iter_rows(named=True):
        print(f"{task['name']}: {task['summary']}")
        for fact in (f"Parameters: {task['parameters']}", f"Human data: {task['human_data']}"):
            print(textwrap.fill(fact, 100, initial_indent="  ", subsequent_indent="    "))
