import polars as pl

from likeus.api.rank import best, highest
from likeus.cli.output import plain, show_grid
from likeus.core.words import counted, plural
from likeus.report.ranking import grid


def show(table: pl.DataFrame, top: int = 12) -> None:
    """Print the first agents, the baseline, and the best by each measure.

    Args:
        top: How many agents to print. The JSON file has them all.
    """
    leaders, winners = highest(table), best(table)
    shown = table.filter(
        (pl.int_range(pl.len()) < top)
        | pl.col("baseline")
        | pl.col("agent").is_in([row["agent"] for row in leaders.values()])
    )
    show_grid(grid(shown))
    hidden = table.height - shown.height
    more = f" {counted(hidden, 'more agent')} {plural(hidden, 'is')} not shown." * (hidden > 0)
    print(f"\nIntervals are 95%.{more}")
    for measure, row in leaders.items():
        name, low = row["agent"], row[f"{measure}_low"]
        what = measure.replace("_", " ") + ", where it is known" * table[measure].has_nulls()
        if winners[measure] is None:
            print(plain(f"No winner in {what}: {name} leads, but the log cannot judge it."))
            continue
        rivals = table.filter(pl.col("agent") != name)[f"{measure}_high"].drop_nulls()
        unclear = " Its interval overlaps another's." * bool(
            low is not None and (rivals >= low).any()
        )
        unclear += " It is far from the log, so this is a guess." * row["far"]
        print(plain(f"Highest {what}: {name}.{unclear} {row['description'] or ''}").rstrip())
