import polars as pl

from likeus.api._outputs import write_answers
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.datasets import find_data_set
from likeus.files.tables import check_format


def data(name: str, *, out: PathLike | None = None, overwrite: bool = False) -> pl.DataFrame:
    """Get a published data set as a table, with its citation and terms.

    Args:
        name: A name from `likeus list data`, with any part after a colon.
        out: The table to write. Without it, the command prints CSV.
        overwrite: Replace `out` even if it may hold people's answers.
    """
    protect_inputs([], [out])
    check_format(out)
    data_set, part = find_data_set(name)
    rows = data_set.read(part)
    if out is not None:
        write_answers(rows, out, overwrite)
    return rows
