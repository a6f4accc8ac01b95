from typing import Any

from likeus.api._inputs import Inputs
from likeus.core.errors import InputError
from likeus.engine.standin import SUFFIX, ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.tables import TableLike


def fit(
    table: TableLike,
    proxy: ProxyLike = "auto",
    *,
    prior: ProxyLike | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    study: PathLike | None = None,
    **options: Any,
) -> StandIn:
    """Fit a proxy to the human rows of a table.

    Args:
        table: A file, a data set's name, or a Polars or pandas frame.
        proxy: What to fit.
        prior: Where to start: the shipped population by default, "none", or a fitted proxy.
        out: A `.likeus` file to write.
        seed: The same seed gives the same fit.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    protect_inputs([table, proxy, prior, study], [out])
    if out is not None and not str(out).lower().endswith(SUFFIX):
        raise InputError(f"{out}: a fitted proxy's name must end in {SUFFIX}.")
    inputs = Inputs.of(options, study)
    given = inputs.table(table)
    unfitted = stand_in(proxy, inputs.request(prior, seed))
    fitted = unfitted.fit(unfitted.read(given.rows, inputs.rulebook, given.origin))
    if out is not None:
        fitted.save(out)
    return fitted
