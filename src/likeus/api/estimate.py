from json import dumps
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin, warn
from likeus.core.options import labels_of
from likeus.files.atomic import PathLike, protect_inputs, write_text
from likeus.files.tables import Table, TableLike
from likeus.scoring.estimate_inputs import forecasts, measures
from likeus.scoring.estimate_table import estimate_all
from likeus.scoring.references import check_baseline
from likeus.scoring.sample import Rows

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
    kept = Rows(given.rows, given.origin).human_answers()
    answers = Decisions.of(kept.rows, inputs.rulebook.learn(kept.rows), kept.origin)
    baseline = None if baseline is None else str(baseline)
    check_baseline(baseline, kept.rows)
    predicted = inputs.companion(predictions)
    tables = []
    for proxy, theirs in _proxies(predicted).items():
        _check_not_the_answers(theirs.rows, answers.rows, theirs.origin)
        matched = measures(answers, forecasts(theirs.rows, answers.rows, theirs.origin))
        tables.append(estimate_all(matched, proxy, baseline))
    table = pl.concat(tables)
    if len(tables) > 1:
        warn("Each proxy has its own estimates. Picking the narrowest afterwards overstates them.")
    if json is not None:
        write_text(json, dumps({"format": FORMAT, "estimates": table.to_dicts()}, indent=2) + "\n")
    return table


def _proxies(table: Table) -> dict[str, Rows]:
    """Each proxy's rows. Human rows count as predictions only where there are no others."""
    rows, whole = table.rows, Rows(table.rows, table.origin)
    if "probs" not in rows.columns and rows["choice"].null_count() == rows.height:
        raise InputError(
            f"{table.origin.name} holds no predictions. It needs 'options' and 'probs', as "
            "predict writes them, or a proxy's answers in 'choice'."
        )
    sources = rows["source"].unique(maintain_order=True).to_list()
    if "probs" in rows.columns or sources == [columns.HUMAN]:
        # In the output of predict, `source` says whose row was predicted, not who predicted it.
        human = pl.col("source") == columns.HUMAN
        return {table.label: whole.filter(human | ~human.any())}
    others = (source for source in sources if source != columns.HUMAN)
    return {source: whole.filter(pl.col("source") == source) for source in others}


def _check_not_the_answers(rows: pl.DataFrame, answers: pl.DataFrame, origin: Origin) -> None:
    """A copy of the answers would pass for perfect predictions, and give a far too small error."""
    if "probs" in rows.columns:
        return
    keys = ["person", "role", "condition", "item", *columns.TIME]
    theirs = rows.select(*keys, predicted=labels_of(rows["choice"])).drop_nulls("predicted")
    pairs = answers.select(*keys, "choice").join(theirs, keys, nulls_equal=True)
    by_chance = float((pairs["choice"].unique_counts() / max(pairs.height, 1)).max() or 1)  # type: ignore[arg-type]
    if by_chance**pairs.height < 1e-6 and (pairs["choice"] == pairs["predicted"]).all():
        warn(
            f"{origin.name} repeats the people's own answers exactly. If it is a copy of them, "
            "and not a proxy's predictions, these intervals are far too narrow."
        )
