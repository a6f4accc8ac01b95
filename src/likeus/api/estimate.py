from typing import Any

import numpy as np
import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._messages import keeping_messages, write_results
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, first_few, quietly, warn
from likeus.core.options import labels_of
from likeus.core.respondents import Respondents
from likeus.engine.pilot.provenance import predicted_by_own_fit
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import StudyLike
from likeus.files.tables import LoadedTable, TableLike
from likeus.scoring.answers.sample import Rows
from likeus.scoring.effects.estimates import METHOD, Estimates, estimate_all
from likeus.scoring.effects.measures import forecasts, measures
from likeus.scoring.questions import Questions
from likeus.scoring.references import baselines


@keeping_messages()
def estimate(
    humans: TableLike,
    predictions: TableLike,
    *,
    baseline: str | None = None,
    json: PathLike | None = None,
    study: StudyLike | None = None,
    **options: Any,
) -> Estimates:
    """Estimate means and effects from few people and many predictions.

    The 95% intervals hold however bad the predictions are, provided that the people who answered
    are a random sample of those predicted. Predictions for people whom the proxy was fitted on
    are not used.

    Returns one row for each mean and effect. `worth` is how many more people would have narrowed
    the interval as much as the predictions did.

    Args:
        humans: A table of real answers, or a data set's name.
        predictions: What `predict` gave, or a table of a proxy's answers. It must cover the people
            who answered, under the same identifiers, and further people who did not.
        baseline: The condition that effects are measured from. The default is the study's first,
            or else one named control, or else the table's first.
        json: A JSON file to write.
        study: A study file that describes the table's tasks.
        **options: Column names, such as `person="id"`. They apply to both tables.
    """
    protect_inputs([humans, predictions, study], [json])
    inputs = Inputs.of(options, study)
    given = inputs.table(humans)
    kept = Rows(given.rows, given.origin).human_answers()
    answers = Decisions.of(kept.rows, inputs.rulebook.learn(kept.rows), kept.origin)
    ranked = baselines(None if baseline is None else str(baseline), inputs.rulebook, kept.rows)
    # Without a name or a study, each question has a baseline among its own conditions.
    stated = ranked[0] if ranked and (baseline is not None or inputs.rulebook.conditions) else None
    predicted = _proxies(inputs.companion(predictions))
    tables = [_estimates(answers, rows, proxy, stated) for proxy, rows in predicted.items()]
    table = pl.concat(tables)
    if len(tables) > 1:
        warn("Each proxy has its own estimates. Picking the narrowest afterwards overstates them.")
    write_results(json, estimates=table.to_dicts(), methods=[METHOD])
    found = Estimates(table)
    found.questions = Questions.of(kept.rows, inputs.rulebook, inputs.names.get("choice"))
    return found


def _estimates(answers: Decisions, given: Rows, proxy: str, baseline: str | None) -> pl.DataFrame:
    """Without the predictions that rest on the very answers that they are set beside."""
    predicted, people = forecasts(given.rows, answers.rows, given.origin), Respondents(answers.rows)
    rows = given.rows
    if predicted["task"].n_unique() == 1:
        rows = rows.with_columns(task=pl.lit(predicted["task"][0]))  # As `forecasts` named it.
    fitted = predicted_by_own_fit(rows, people, given.origin.name)
    cause = "comes from a proxy that was fitted on"
    if _repeats_the_answers(rows, answers.rows):
        fitted, cause = np.ones_like(fitted), "repeats their own answers for"
    tasks = people.firsts["task"].filter(fitted).unique(maintain_order=True).to_list()
    if tasks:
        warn(
            f"{given.origin.name} {cause} people who answered ({first_few(tasks)}), so its "
            "predictions for them are not used. Fit on other people than those given to estimate."
        )
    used = predicted.filter(~np.append(fitted, False)[people.find(predicted)])
    spoiled = set(tasks) - set(used["task"].filter(people.find(used) >= 0))
    every = [*measures(answers, used, baselines(None, answers.rulebook, answers.rows))]
    with quietly():
        lacking = (measure for measure in every if measure.question["task"] in spoiled)
        alone = estimate_all(lacking, proxy, baseline).with_columns(note=pl.lit("fitted on"))
    sound = (measure for measure in every if measure.question["task"] not in spoiled)
    return pl.concat([estimate_all(sound, proxy, baseline), alone])


def _proxies(table: LoadedTable) -> dict[str, Rows]:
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


def _repeats_the_answers(rows: pl.DataFrame, answers: pl.DataFrame) -> bool:
    """A copy of the answers would pass for perfect predictions, and give a far too small error."""
    if "probs" in rows.columns:
        return False
    keys = ["person", "role", "condition", "item", *columns.TIME]
    theirs = rows.select(*keys, predicted=labels_of(rows["choice"])).drop_nulls("predicted")
    pairs = answers.select(*keys, "choice").join(theirs, keys, nulls_equal=True)
    by_chance = float((pairs["choice"].unique_counts() / max(pairs.height, 1)).max() or 1)  # type: ignore[arg-type]
    return by_chance**pairs.height < 1e-6 and (pairs["choice"] == pairs["predicted"]).all()
