from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core import columns
from likeus.engine.standin import ProxyLike, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.tables import TableLike, check_format, write_table


def predict(
    table: TableLike,
    proxy: ProxyLike,
    *,
    out: PathLike | None = None,
    study: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Predict each row from what the person saw and did before it.

    Returns the input's rows, in order, with two lists added: `options` and `probs`.

    Args:
        table: A file, a data set's name, or a Polars or pandas frame.
        proxy: Who predicts.
        out: A table to write.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    protect_inputs([table, proxy, study], [out])
    if out is not None:
        check_format(out)
    inputs = Inputs.of(options, study)
    given = inputs.table(table)
    standin = stand_in(proxy, inputs.request())
    decisions = standin.read(given.rows, inputs.rulebook, given.origin)
    predicted = standin.predict(decisions)
    labels = pl.Series([label for options in decisions.option_sets for label in options.labels])
    kind = columns.as_numbers_if_all(labels).dtype
    if kind.is_numeric():
        as_numbers = pl.col("options").cast(pl.List(pl.Float64)).cast(pl.List(kind))
        predicted = predicted.with_columns(as_numbers)
    rows = given.given.drop("options", "probs", strict=False).hstack(predicted)
    if out is not None:
        write_table(rows, out)
    return rows
