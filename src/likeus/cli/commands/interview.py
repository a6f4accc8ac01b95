from pathlib import Path

from likeus.cli.flags import keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import tell


def interview(
    topic: str,
    /,
    *,
    out: Path,
    person: str | None = None,
    llm: str | None = None,
    most_questions: int = 20,
    graph: Path | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Interview one person about their beliefs, in the terminal.

    Args:
        topic: healthcare, surveillance, zoning, or a TOML file of your own.
        out: The table to add the answers to. The same command resumes after a break.
        person: An identifier. The default is the next free number.
        llm: A language model to read the answers. Without it they never leave this machine.
        most_questions: The longest that the open part may run.
        graph: A JSON file for the belief graph, with the quote behind each edge.
    """
    from likeus.api.interview import interview

    with telling_of_models():
        rows = interview(
            topic,
            out=out,
            person=person,
            llm=llm,
            most_questions=most_questions,
            graph=graph,
            **keywords(model),
        )
    tell(f"\nThank you. Added {rows.height} rows for person {rows['person'][0]} to {out}.")
