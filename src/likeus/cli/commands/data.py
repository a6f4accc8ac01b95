from pathlib import Path

from likeus.cli.output import deliver, tell


def data(name: str, /, *, out: Path | None = None) -> None:
    """Get a published data set as a table, with its citation and terms.

    Args:
        name: A name from `likeus list data`, with any part after a colon.
        out: The table to write. Without it, CSV goes to standard output.
    """
    from likeus.api.data import data
    from likeus.files.datasets import find_data_set

    rows = data(name, out=out)
    data_set, part = find_data_set(name)
    tell(data_set.credit)
    if part is None and data_set.parts:
        tell(f"Parts, each written as {name}:PART: {', '.join(data_set.parts)}")
    deliver(rows, out)
