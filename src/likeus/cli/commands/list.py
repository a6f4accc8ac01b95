import textwrap

import polars as pl

from likeus.cli.output import show_table


def show(rows: pl.DataFrame, kind: str) -> None:
    if kind != "tasks":
        show_table(rows)
        return
    for task in rows.iter_rows(named=True):
        print(f"{task['name']}: {task['summary']}")
        for fact in (f"Parameters: {task['parameters']}", f"Human data: {task['human_data']}"):
            print(textwrap.fill(fact, 100, initial_indent="  ", subsequent_indent="    "))
