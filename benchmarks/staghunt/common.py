"""What several parts of the benchmark need."""

from importlib.util import find_spec

import polars as pl

from likeus.core.decisions import held_out
from likeus.core.findings import Section
from likeus.domains.staghunt.data.crowd import STAG_HUNT_GRID


def people() -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of the training people, and of those held out."""
    rows = STAG_HUNT_GRID.read()
    held = held_out(rows["person"])
    return rows.filter(~held), rows.filter(held)


def lacking(title: str, module: str, extra: str) -> Section | None:
    """A section that says what to install, if a part cannot run without it."""
    if find_spec(module):
        return None
    return Section(title, f'Not measured. In the likeus folder, run: pip install ".[{extra}]"')
