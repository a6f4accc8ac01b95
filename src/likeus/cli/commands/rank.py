from pathlib import Path
from typing import Any

from likeus.cli.flags import ScaleFlags, TableFlags, assignments, keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import plain, show_table, tell


def rank(
    logs: str,
    /,
    *,
    agent: list[str] | None = None,
    baseline: str | None = None,
    accept: str | None = None,
    proxy: str | None = None,
    prior: str | None = None,
    people: int = 300,
    seed: int = 0,
    set: list[str] | None = None,
    top: int = 12,
    json: Path | None = None,
    columns: TableFlags | None = None,
    scale: ScaleFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Say how people would respond to agents that they have never met.

    Args:
        logs: A table of people's answers, with the agent as the condition, or a data set's name.
        agent: A name, FILE.py:FUNCTION or a table of messages. May be repeated.
        baseline: The agent to compare with. The default is the study's first condition, or else
            one named control, baseline, base or placebo, or else the log's first.
        accept: The answer that counts as acceptance, if it is not plain from the answers.
        proxy: What to fit to the log. The default is population for games and learned for messages.
        prior: Where that fit starts: none, or a .likeus file.
        people: How many people to simulate against each agent.
        seed: The same seed gives the same ranking.
        set: A parameter of the task, as KEY=VALUE. May be repeated.
        top: How many agents to print. The JSON file has them all.
        json: A JSON file to write.
    """
    import polars as pl

    from likeus.api.rank import best, rank

    with telling_of_models():
        table = rank(
            logs,
            agent or (),
            baseline=baseline,
            accept=accept,
            proxy=proxy,
            prior=prior,
            people=people,
            seed=seed,
            set=assignments(set or ()),
            json=json,
            **keywords(columns, scale, model),
        )
    winners = best(table)
    shown = table.filter(
        (pl.int_range(pl.len()) < top)
        | pl.col("baseline")
        | pl.col("agent").is_in([*winners.values()])
    )
    show_table(pl.DataFrame([_shown(row, [*winners]) for row in shown.iter_rows(named=True)]))
    hidden = table.height - shown.height
    print("\nIntervals are 95%." + f" {hidden:,} more agents are not shown." * (hidden > 0))
    for measure, name in winners.items():
        description = table.filter(pl.col("agent") == name)["description"][0]
        highest = measure.replace("_", " ") + ", where it is known" * table[measure].has_nulls()
        low = table.filter(pl.col("agent") == name)[f"{measure}_low"][0]
        rivals = table.filter(pl.col("agent") != name)[f"{measure}_high"].drop_nulls()
        unclear = " Its interval overlaps another's." * bool(
            low is not None and (rivals >= low).any()
        )
        print(plain(f"Highest {highest}: {name}.{unclear} {description or ''}").rstrip())
    if json is not None:
        tell(f"Wrote {json}.")


def _shown(row: dict[str, Any], measures: list[str]) -> dict[str, str]:
    cells = {"agent": row["agent"]} | {name: _interval(row, name, "") for name in measures}
    if (difference := f"{measures[0]}_difference") in row:
        cells["against baseline"] = (
            "baseline" if row["baseline"] else _interval(row, difference, "+")
        )
        cells = {name: cells[name] for name in ("agent", measures[0], "against baseline")} | cells
    return cells | {"basis": row["basis"] + ", far" * row["far"]}


def _interval(row: dict[str, Any], name: str, sign: str) -> str:
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if value is None:
        return ""
    if low is None:
        return f"{value:{sign}.2f}"
    return f"{value:{sign}.2f} ({low:{sign}.2f} to {high:{sign}.2f})"
