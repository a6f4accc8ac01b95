from json import dumps
from typing import Any

import numpy as np
import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._table_parts import part_of
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin, warn
from likeus.core.options import label_of
from likeus.files.atomic import PathLike, protect_inputs, write_text
from likeus.files.tables import Table, TableLike
from likeus.scoring.estimate_inputs import check_baseline, forecasts, measures
from likeus.scoring.estimate_table import estimate_all

FORMAT = 1


def estimate(
    humans: TableLike,
    predictions: TableLike,
    *,
    baseline: str | None = None,
    json: PathLike | None = None,
    study: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Estimate means and treatment effects from few people and many predictions.

    The 95% intervals hold however bad the predictions are, provided that the people who answered
    are a random sample of those predicted, and that the proxy never saw their answers.

    Returns one row for each mean and effect. `worth` is how many more people would have narrowed
    the interval as much as the predictions did.

    Args:
        humans: The real answers: a file, a data set's name, or a Polars or pandas frame.
        predictions: What `predict` gave, or a table of a proxy's answers. It must cover the people
            who answered, under the same identifiers, and further people who did not.
        baseline: The condition that effects are measured from. The default is the one named
            control, or else the first.
        json: A JSON file to write.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`. They apply to both tables.
    """
    protect_inputs([humans, predictions, study], [json])
    inputs = Inputs.of(options, study)
    given = inputs.table(humans)
    human = (pl.col("source") == columns.HUMAN) & pl.col("choice").is_not_null()
    kept = given.rows.select(human & (pl.col("weight").fill_null(1) > 0)).to_series().to_numpy()
    if not kept.any():
        raise InputError(f"{given.origin.name} has no human answers to estimate from.")
    rows, origin = part_of(given, np.flatnonzero(kept))
    answers = Decisions.of(rows, inputs.rulebook.learn(rows), origin)
    baseline = None if baseline is None else str(baseline)
    check_baseline(baseline, rows)
    predicted = inputs.companion(predictions)
    tables = []
    for proxy, positions in _proxies(predicted).items():
        theirs, origin = part_of(predicted, positions)
        _check_not_the_answers(theirs, answers.rows, origin)
        matched = measures(answers, forecasts(theirs, answers.rows, origin))
        tables.append(estimate_all(matched, proxy, baseline))
    table = pl.concat(tables)
    if len(tables) > 1:
        warn("Each proxy has its own estimates. Picking the narrowest afterwards overstates them.")
    if json is not None:
        write_text(json, dumps({"format": FORMAT, "estimates": table.to_dicts()}, indent=2) + "\n")
    return table


def _proxies(table: Table) -> dict[str, Any]:
    """Each proxy's rows. Human rows count as predictions only where there are no others."""
    rows = table.rows
    if "probs" not in rows.columns and rows["choice"].null_count() == rows.height:
        raise InputError(
            f"{table.origin.name} holds no predictions. It needs 'options' and 'probs', as "
            "predict writes them, or a proxy's answers in 'choice'."
        )
    sources = rows["source"].unique(maintain_order=True).to_list()
    if "probs" in rows.columns or sources == [columns.HUMAN]:
        # In the output of predict, `source` says whose row was predicted, not who predicted it.
        wanted = columns.HUMAN if columns.HUMAN in sources else None
        chosen = (rows["source"] == wanted).arg_true() if wanted else range(rows.height)
        return {table.label: np.asarray(chosen)}
    others = (source for source in sources if source != columns.HUMAN)
    return {source: (rows["source"] == source).arg_true().to_numpy() for source in others}


def _check_not_the_answers(rows: pl.DataFrame, answers: pl.DataFrame, origin: Origin) -> None:
    """A copy of the answers would pass for perfect predictions, and give a far too small error."""
    if "probs" in rows.columns:
        return
    keys = ["person", "role", "condition", "item", *columns.TIME]
    spelled = {choice: label_of(choice) for choice in rows["choice"].drop_nulls().unique()}
    theirs = rows.select(*keys, predicted=pl.col("choice").replace(spelled)).drop_nulls("predicted")
    pairs = answers.select(*keys, "choice").join(theirs, keys, nulls_equal=True)
    by_chance = float((pairs["choice"].unique_counts() / max(pairs.height, 1)).max() or 1)  # type: ignore[arg-type]
    if by_chance**pairs.height < 1e-6 and (pairs["choice"] == pairs["predicted"]).all():
        warn(
            f"{origin.name} repeats the people's own answers exactly. If it is a copy of them, "
            "and not a proxy's predictions, these intervals are far too narrow."
        )
