from pathlib import Path

from likeus.cli.flags import keywords
from likeus.cli.llm_flags import LlmFlags, telling_of_models
from likeus.cli.output import deliver, tell


def serve(
    study: Path,
    /,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    proxy: str | None = None,
    llm: str | None = None,
    database: Path | None = None,
    export: Path | None = None,
    model: LlmFlags | None = None,
) -> None:
    """Run a study on the web, with people in the seats.

    Args:
        study: A study file.
        port: The port to listen on; 0 for any free one.
        host: The address to listen on. By default only this machine can connect.
        proxy: Who takes empty seats, and is scored against the people. The default is population.
        llm: A language model for the interviewer.
        database: Where answers are kept. The default is the study's name with .sqlite.
        export: Write the answers so far to this table, and do not serve.
    """
    from likeus.api.serve import serve

    given = {"proxy": proxy, "llm": llm, "database": database, "export": export, **keywords(model)}
    with telling_of_models():
        rows = serve(study, port=port, host=host, **given)
    if export is not None:
        deliver(rows, export)
    else:
        tell(f"Stopped, with {rows.height:,} rows kept. Get them with --export TABLE.csv.")
