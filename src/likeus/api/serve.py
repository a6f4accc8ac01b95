import ipaddress
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._models import account_for
from likeus.api._outputs import write_answers
from likeus.core.errors import InputError, import_extra, warn
from likeus.files.atomic import PathLike, at_home, protect_inputs
from likeus.files.study import StudyLike
from likeus.files.tables import check_format
from likeus.lab.export import decisions
from likeus.lab.lab import Lab
from likeus.lab.plan import Plan
from likeus.lab.store import Store
from likeus.proxies.llm.run import recording

TOKEN_VARIABLE = "LIKEUS_LAB_TOKEN"
SHORTEST_TOKEN = 16


def serve(
    study: StudyLike,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    proxy: str | PathLike | None = None,
    llm: str | None = None,
    database: PathLike | None = None,
    export: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Run a study on the web, with people in the seats.

    It runs until Ctrl+C, and returns the answers so far.

    Args:
        study: A study file, or a Qualtrics .qsf file.
        port: The port to listen on; 0 for any free one.
        host: The address to listen on. By default only this machine can connect.
        proxy: Who takes empty seats, and is scored against the people. The default is the study's
            proxy, or else `population`.
        llm: A language model for the interviewer.
        database: Where answers are kept. The default is the study's name with .sqlite.
        export: Write the answers so far to this table, and do not serve.
        overwrite: Replace `export` even if answers in it would be lost.
        **options: Options for language models, such as `base_url`.
    """
    if options.get("batch"):
        raise InputError("--batch can take a day to reply, and participants wait. Leave it out.")
    path = at_home("study" if isinstance(study, Mapping) else study)
    kept = path.with_suffix(".sqlite") if database is None else at_home(database)
    protect_inputs([study, proxy], [kept])
    protect_inputs([study, proxy, kept], [export])
    check_format(export)
    named = None if proxy is None else os.fspath(proxy)
    source = study if isinstance(study, Mapping) else path
    plan = Plan.read(source, named, llm, Inputs.of(options).proxy_options)
    if export is None:
        with recording() as run:
            _serve(plan, kept, host, port)
        account_for(run, [kept], command="serve", seed=plan.seed)
    with Store.reading(kept, plan.fingerprint) as store:
        rows = decisions(plan, store)
    if export is not None:
        write_answers(rows, export, overwrite)
    return rows


def _serve(plan: Plan, database: Path, host: str, port: int) -> None:
    import_extra("fastapi", "lab")
    import_extra("uvicorn", "lab")
    from likeus.lab.server import Server, listening, warm_up

    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < SHORTEST_TOKEN or not (token.isascii() and _plain(token)):
        raise InputError(
            f"{TOKEN_VARIABLE} needs at least {SHORTEST_TOKEN} letters, digits, - or _."
        )
    warm_up(plan)
    with listening(host, port) as listener, Store.serving(database, plan.fingerprint) as store:
        bound, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(bound).is_loopback:
            warn("Other machines can connect, over plain HTTP. Put the lab behind HTTPS.")
        if "consent" not in plan.study.lab:
            warn("The consent page has a stock text. Put your own in the study's [lab] table.")
        server = Server(Lab(plan, store), token)
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        print(
            f"Participants: {address}/\n"
            f"Researcher:   {address}/researcher?token={token}\n"
            f"Answers are kept in {database}. Press Ctrl+C to stop.",
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _plain(token: str) -> bool:
    return token.replace("-", "").replace("_", "").isalnum()
