from pathlib import Path
from typing import Any

import polars as pl

from likeus.api.describe import Description
from likeus.cli.output import deliver, show_table

call = Description.of


def show(told: Description, out: Path | None, summary: bool) -> None:
    if out is not None and (figures := told.rows if summary else told.summary()).height:
        show_table(pl.DataFrame([_shown(row) for row in figures.iter_rows(named=True)]))
    deliver(told.rows, out)


def _shown(row: dict[str, Any]) -> dict[str, str]:
    form = ".0%" if row["type"] else ".2f"
    return {
        "trait": row["trait"],
        "figure": row["type"] or "mean",
        "estimate": "only bounds" if row["value"] is None else f"{row['value']:{form}}",
        "95% interval": f"{row['low']:{form}} to {row['high']:{form}}",
        "people": f"{row['people']:,}",
    }
