from pathlib import Path
from typing import Any

from likeus.cli.flags import TableFlags, keywords
from likeus.cli.output import deliver, show_table


def describe(
    table: str,
    /,
    *,
    proxy: str = "population",
    out: Path | None = None,
    summary: bool = False,
    parameters: bool = False,
    columns: TableFlags | None = None,
) -> None:
    """Give people's types and traits, and the sample's shares.

    Args:
        table: A table of answers, or a data set's name.
        proxy: The population, or a fitted file that holds one.
        out: The table to write. Without it, CSV goes to standard output.
        summary: Write the sample's shares and means, in place of each person's rows.
        parameters: Give the parameters of the proxy's minds, in place of the field's traits.
    """
    import polars as pl

    from likeus.api.describe import Description

    options = keywords(columns)
    study = options.pop("study", None)
    told = Description.of(table, proxy, out, study, summary, parameters, options)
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
