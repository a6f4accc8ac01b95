from pathlib import Path

import likeus
from likeus.cli.flags import assignments, keywords
from likeus.cli.llm_flags import LlmFlags
from likeus.cli.output import deliver


def simulate(
    task: str,
    /,
    *,
    proxy: str | None = None,
    people: int | None = None,
    seed: int | None = None,
    out: Path | None = None,
    set: list[str] | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Play a task or a study with stand-ins.

    Args:
        task: A task's name, or a study file.
        proxy: Who plays: a name, an LLM or a fitted file. The default is population.
        people: How many stand-ins. The default is the study's number, or else 1,000.
        seed: The same seed gives the same rows.
        out: The table to write. Without it, CSV goes to standard output.
        set: A parameter of the task, as KEY=VALUE. May be repeated.
    """
    values = assignments(set or ())
    rows = likeus.simulate(
        task, proxy, people=people, seed=seed, out=out, set=values, **keywords(model)
    )
    deliver(rows, out)
