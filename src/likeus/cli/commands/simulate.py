from pathlib import Path

from likeus.cli.flags import ScaleFlags, assignments, keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import deliver, tell


def simulate(
    task: str,
    /,
    *,
    proxy: str | None = None,
    people: int | None = None,
    seed: int | None = None,
    out: Path | None = None,
    set: list[str] | None = None,
    chat: Path | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    scale: ScaleFlags | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Play a task or a study with stand-ins.

    Args:
        task: A task's name, or a study file.
        proxy: Who plays: a name, an LLM or a fitted file. The default is population.
        people: How many stand-ins. The default is the study's, or else 1,000 (100 of an LLM).
        seed: The same seed gives the same rows.
        out: The table to write. Without it, CSV goes to standard output.
        set: A parameter of the task, as KEY=VALUE. May be repeated.
        chat: A .jsonl file to write, with each answer as a chat for fine-tuning an LLM.
        overwrite: Replace the output even if it may hold people's answers.
        dry_run: Print an LLM's prompts, calls, tokens and cost. Nothing is sent or written.
    """
    from likeus.api.simulate import simulate

    given = {"people": people, "seed": seed, "out": out, "chat": chat, **keywords(scale, model)}
    given |= {"stream": out is not None, "overwrite": overwrite}
    with telling_of_models(dry_run):
        rows = simulate(task, proxy, set=assignments(set or ()), dry_run=dry_run, **given)
    if chat is not None and not dry_run:
        tell(f"Wrote the chats to {chat}.")
    if out is not None and not dry_run:
        tell(f"Wrote {rows['rows'][0]:,} rows to {out}.")
    elif chat is None and not dry_run:
        deliver(rows, None)
