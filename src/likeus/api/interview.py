import json
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._models import account_for
from likeus.core import columns
from likeus.core.errors import InputError, RunStopped, warn
from likeus.core.options import Options
from likeus.core.registry import registry
from likeus.core.seeding import text_key
from likeus.files.atomic import PathLike, at_home, protect_inputs, write_text
from likeus.files.tables import check_format, read_table, write_table
from likeus.proxies.llm.run import recording

FORMAT = 1
_WELCOME = (
    "A few open questions come first, and then some ratings. An empty answer skips a question. "
    "You can stop at any time with Ctrl-C, and go on later."
)


def interview(
    topic: str | PathLike,
    *,
    out: PathLike,
    person: str | None = None,
    llm: str | None = None,
    most_questions: int = 12,
    all_ratings: bool = False,
    graph: PathLike | None = None,
    ask: Callable[[str], str] = input,
    **options: Any,
) -> pl.DataFrame:
    """Interview one person about their beliefs, in the terminal.

    Returns their rows. Each answer is saved beside the table as it is given.

    Args:
        topic: healthcare, surveillance, zoning, or a TOML file of your own.
        out: The table to add the answers to. The same command resumes after a break.
        person: An identifier. The default is the next free number. A person who is already in the
            table gets a new episode.
        llm: A language model to read the answers and word the follow-ups. Without it they never
            leave this machine.
        most_questions: The longest that the open part may run.
        all_ratings: Have every reason rated at every step, even one that was waved away.
        graph: A JSON file for the belief graph, with the quote behind each edge.
        ask: Shows a prompt and returns the answer. It may raise EOFError to take a break.
        **options: Options for the language model, such as `base_url`.
    """
    if options.get("batch"):
        raise InputError("--batch can take a day to reply, and a person waits. Leave it out.")
    check_format(out)
    protect_inputs([topic], [out, graph])
    values = {"topic": str(topic), "most_questions": most_questions, "all_ratings": all_ratings}
    task = registry().tasks[registry().interview_task].parse(values, "interview")
    interviewer = task.converse(0, {**Inputs.of(options).proxy_options, "llm": llm})
    _earlier_rows(out)
    progress = _Progress(out, person)
    state = progress.read() or interviewer.begin()
    with recording() as run:
        state = _converse(interviewer, state, ask, progress)
    # Read again, since another interview may have ended meanwhile.
    earlier = _earlier_rows(out)
    person = person or _free_number(earlier["person"])
    episodes = earlier.filter(pl.col("person") == person)["episode"].fill_null(1)
    rows = interviewer.rows(state, person).with_columns(episode=max(episodes, default=0) + 1)
    if graph is not None:
        edges = {"format": FORMAT, "person": person, "edges": interviewer.graph(state)}
        write_text(graph, json.dumps(edges, indent=1, ensure_ascii=False) + "\n")
    whole = pl.concat([earlier, columns.complete(rows)], how="diagonal_relaxed")
    write_table(columns.tidy(whole), out)
    progress.path.unlink()
    account_for(run, [out], command="interview")
    return columns.tidy(rows)


class _Progress:
    """The unfinished interview of one named person, or of whoever has no name yet."""

    def __init__(self, out: PathLike, person: str | None) -> None:
        name = "" if person is None else f".{text_key(person):x}"
        self.path = at_home(f"{out}{name}.unfinished.json")

    def read(self) -> Mapping[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state = json.loads(self.path.read_text(encoding="utf-8"))
        except (OSError, ValueError, RecursionError):
            state = None
        if not isinstance(state, dict):
            raise InputError(f"{self.path} is damaged. Delete it to begin the interview again.")
        warn(f"Resuming the interview in {self.path}. For someone else, stop and pass --person.")
        return state

    def write(self, state: Mapping[str, Any]) -> None:
        write_text(self.path, json.dumps(state))


def _converse(
    interviewer: Any, state: Mapping[str, Any], ask: Callable[[str], str], progress: _Progress
) -> Mapping[str, Any]:
    try:
        interviewer.asks(state)
    except InputError as error:
        raise InputError(f"{progress.path}: {error} Finish it, or delete the file.") from None
    progress.write(state)
    preface = f"{_WELCOME}\n"
    while (prompt := interviewer.asks(state)) is not None:
        count = f"Question {prompt['number']} of at most {prompt['at_most']}"
        try:
            answer = ask(f"{preface}\n{count}\n{prompt['text']}\n{_hint(prompt['options'])}> ")
        except (EOFError, KeyboardInterrupt):
            raise RunStopped(
                f"The interview is not over. The answers so far are in {progress.path}, and the "
                "same command goes on from there."
            ) from None
        if complaint := interviewer.objects(state, answer):
            preface = f"{complaint}\n"
            continue
        state, preface = interviewer.hears(state, answer), ""
        progress.write(state)
    return state


def _hint(options: Options | None) -> str:
    if options is None:
        return ""
    labels = options.labels
    return f"[{labels[0]} to {labels[-1]}] " if options.numeric else f"[{' / '.join(labels)}] "


def _earlier_rows(out: PathLike) -> pl.DataFrame:
    if not at_home(out).exists():
        return pl.DataFrame(schema=columns.SCHEMA)
    rows = read_table(out).rows
    if not (rows["task"] == registry().interview_task).all():
        raise InputError(f"{out} holds something other than interviews. Choose another name.")
    return rows


def _free_number(people: pl.Series) -> str:
    return str(max(people.cast(pl.Int64, strict=False).drop_nulls(), default=0) + 1)
