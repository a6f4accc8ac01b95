from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._models import account_for, model_files
from likeus.api._outputs import protect_answers
from likeus.api._trust import warn_of_guesses
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import warn
from likeus.engine.pilot.lengths import unstated_lengths
from likeus.engine.pilot.marks import predicted_marks
from likeus.engine.pilot.provenance import stamped
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import StudyLike
from likeus.files.tables import TableLike, check_format, write_table
from likeus.proxies.llm import PROVIDERS
from likeus.proxies.llm.dry_run import planned_calls
from likeus.proxies.llm.run import recording


def predict(
    table: TableLike,
    proxy: ProxyLike,
    *,
    out: PathLike | None = None,
    study: StudyLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Give the probability of each option, for every row of a table.

    Returns the input's rows, in order, with two lists added: `options` and `probs`. A language
    model also adds `llm_*` columns, and leaves both lists empty where it gave no answer.
    Where rows go beyond a fitted proxy's pilot, `beyond_pilot` says how, beside `task_validated`.

    Args:
        table: A table of answers, or a data set's name. A row's choice may be empty.
        proxy: Who predicts: a name, a language model or a fitted file.
        out: The table to write. Without it, the command prints CSV.
        study: A study file that describes the table's tasks.
        seed: The same seed gives the same draws from a language model.
        overwrite: Replace `out` even if it may hold people's answers.
        dry_run: Send and write nothing. Give a language model's prompts, calls, tokens and cost.
        **options: Column names, such as `person="id"`, and options for the proxy.
    """
    protect_inputs([table, proxy, study, *model_files(options)], [out])
    check_format(out)
    if not (overwrite or dry_run):
        protect_answers(out, own=("options", "probs"))
    inputs = Inputs.of(options, study)
    standin = stand_in(proxy, inputs.request(seed=seed))
    given = inputs.table(table, fitted=standin.rulebook)
    decisions = standin.read(given.rows, inputs.rulebook, given.origin)
    for message in unstated_lengths(decisions.rows, decisions.rulebook):
        warn(message)
    with recording(dry_run) as run:
        guesses = standin.proxy.kind == "calibrated" and standin.proxy.calls_model
        by_model = (guesses or standin.proxy.kind in PROVIDERS) and len(decisions)
        predicted = _by_model(standin, decisions) if by_model else standin.predict(decisions)
    if dry_run:
        return planned_calls(run)
    if (share := standin.share_seen(decisions)) > 0:
        warn(
            f"{standin.name} was fitted on about {share:.0%} of these people, so its predictions "
            + (
                "for them look better than they are. Do not score them or give them to estimate."
                if decisions.answered.all()
                else "of the answers that it was fitted on look better than they are."
            )
        )
    if len(outside := np.flatnonzero(decisions.answered & (decisions.answers < 0))):
        first = int(outside[0])
        cause = (
            f"answers such as {decisions.rows['choice'][first]} are not among the options that "
            f"{standin.name} predicts ({decisions.option_sets[decisions.option_set[first]]}). Is "
            "this table on another scale?"
        )
        warn(str(given.origin.error(outside, cause)))
    labels = pl.Series([label for options in decisions.option_sets for label in options.labels])
    kind = columns.as_numbers_if_all(labels).dtype
    if kind.is_numeric():
        as_numbers = pl.col("options").cast(pl.List(pl.Float64)).cast(pl.List(kind))
        predicted = predicted.with_columns(as_numbers)
    if standin.pilot is not None and len(decisions):
        marks = predicted_marks(standin, decisions)
        remarks = marks[columns.BEYOND_PILOT].drop_nulls()
        warn_of_guesses(standin.name, Counter(remarks))
        if len(remarks) or columns.BEYOND_PILOT in given.given.columns:
            predicted = predicted.hstack(marks)
    predicted = stamped(predicted, standin)
    rows = given.given.drop(predicted.columns, strict=False).hstack(predicted)
    if out is not None:
        write_table(rows, out)
    account_for(run, [out], command="predict", simulated=True, seed=seed)
    return rows


def _by_model(standin: StandIn, decisions: Decisions) -> pl.DataFrame:
    """Unlike `StandIn.predict`, this can leave a row without a prediction, and say why."""
    from likeus.proxies.llm.proxy import LlmProxy

    proxy, parts, order = standin.proxy, [], []
    for positions, situations in decisions.situations():
        if isinstance(proxy, LlmProxy):
            chances, notes = proxy.read(situations)
        else:
            chances, notes = proxy.predict_or_nan(situations), pl.DataFrame()
        answered = pl.when(pl.Series(~np.isnan(chances[:, 0])))
        labels = pl.lit(list(situations.options.labels), dtype=pl.List(pl.String))
        probs = pl.lit(pl.Series(chances).arr.to_list())
        parts.append(
            notes.select(
                answered.then(labels).alias("options"),
                answered.then(probs).alias("probs"),
                pl.all(),
            )
        )
        order.append(positions)
    rows = pl.concat(parts)[np.argsort(np.concatenate(order))]
    return rows.drop(name for name in rows.columns[2:] if rows[name].null_count() == rows.height)
