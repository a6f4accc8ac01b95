from pathlib import Path

from likeus.api.describe import Description
from likeus.cli.output import deliver, show_grid
from likeus.report.description import sample_grid

call = Description.of


def show(told: Description, out: Path | None, summary: bool) -> None:
    if out is not None and (figures := told.rows if summary else told.summary()).height:
        show_grid(sample_grid(figures))
    deliver(told.rows, out)
