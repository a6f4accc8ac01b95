from pathlib import Path
from typing import Any

import polars as pl

from likeus.api.simulate import simulate
from likeus.cli.output import deliver, tell
from likeus.core.words import counted


def call(**arguments: Any) -> pl.DataFrame:
    """Rows that go to a file are not printed, so they need not stay in memory."""
    arguments["stream"] = arguments["out"] is not None
    return simulate(**arguments)


def show(rows: pl.DataFrame, out: Path | None, chat: Path | None) -> None:
    if chat is not None:
        tell(f"Wrote the chats to {chat}.")
    if out is not None:
        tell(f"Wrote {counted(rows['rows'][0], 'row')} to {out}.")
    elif chat is None:
        deliver(rows, None)
