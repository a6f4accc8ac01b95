from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core import columns
from likeus.core.errors import InputError
from likeus.engine.standin import ProxyLike, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.tables import TableLike, check_format, write_table
from likeus.proxies.population.proxy import population_in


def describe(
    table: TableLike,
    proxy: ProxyLike = "population",
    *,
    out: PathLike | None = None,
    study: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Say what a twin has learned of each person from their answers.

    Returns a row for each `person` and `trait`: its `value`, a 95% interval from `low` to `high`,
    and `words`. These describe a model of the person, and are no psychological assessment.

    Args:
        table: A file, a data set's name, or a Polars or pandas frame.
        proxy: The population, or a fitted proxy that holds one.
        out: A table to write.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`.
    """
    protect_inputs([table, proxy, study], [out])
    if out is not None:
        check_format(out)
    inputs = Inputs.of(options, study)
    standin = stand_in(proxy, inputs.request())
    given = inputs.table(table, fitted=standin.rulebook)
    people = standin.read(given.rows, inputs.rulebook, given.origin).filter(
        (pl.col("source") == columns.HUMAN)
        & pl.col("choice").is_not_null()
        & pl.col("weight").is_null()
    )
    if not len(people):
        raise InputError(f"{given.origin.name} has no answers by individual people.")
    portraits = population_in(standin.proxy).describe(people)
    if out is not None:
        write_table(portraits, out)
    return portraits
