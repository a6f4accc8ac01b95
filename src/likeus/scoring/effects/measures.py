"""From tables of answers and predictions to one figure for each person in each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin, warn
from likeus.core.options import Options, number_in
from likeus.core.rulebook import Rulebook
from likeus.core.scales import FREE_TEXT
from likeus.scoring.references import counted_of
from likeus.scoring.splits import clusters
from likeus.stats.estimates import CellAnswers

QUESTION = ("task", "role", "item")
NEARLY_EVERYONE = 0.9


@dataclass(frozen=True)
class _Asked:
    """A numeric answer, or the share who chose one option."""

    question: dict[str, str | None]
    option: str | None

    def cell(self, condition: str | None) -> tuple[str | None, ...]:
        return tuple((self.question | {"condition": condition})[name] for name in columns.CELL)

    def is_named(self, name: str | None) -> bool:
        """By its task, role, item or option, or several of these with "/" between."""
        own = [part.casefold() for part in (*self.question.values(), self.option) if part]
        asked = (name or "").casefold()
        return not asked or asked in own or all(part.strip() in own for part in asked.split("/"))


@dataclass(frozen=True)
class Outcome(_Asked):
    """Row by row."""

    positions: Ints
    values: Floats
    share: bool


@dataclass(frozen=True)
class Measure(_Asked):
    """Person by person, in each condition."""

    samples: dict[str | None, CellAnswers]
    """All list the same people, in the same order."""
    single: bool
    """Nobody answered twice in one condition."""

    def baseline(self, name: str | None) -> str | None:
        """The condition that the others are compared with; None if there is no comparison."""
        names = [condition for condition in self.samples if condition is not None]
        if name is not None:
            return name if name in names else None
        return next(iter(names), None)

    def describe(self, condition: str | None = None) -> str:
        return " / ".join(filter(None, (*self.question.values(), condition)))


def forecasts(rows: pl.DataFrame, humans: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """One proxy's rows as `person`, `unit`, the cell, and the lists `options` and `probs`."""
    for name in columns.CELL:
        mine, theirs = rows[name].unique(), humans[name].unique()
        unstated = mine.to_list() in ([None], [columns.UNNAMED_TASK])
        if len(mine) == len(theirs) == 1 and (unstated or theirs[0] == columns.UNNAMED_TASK):
            rows = rows.with_columns(pl.lit(theirs[0], pl.String).alias(name))
        elif unstated and len(theirs) > 1:
            raise InputError(
                f"{origin.name} has no '{name}' column, and the people's answers differ by "
                f"{name}. Each prediction must say which {name} it is for."
            )
    # Not checked against the options, since a predicted mean need not be one of them.
    nothing = np.zeros(rows.height, dtype=np.int64)
    table = Decisions(rows, nothing, nothing, [], Rulebook())
    rows = rows.with_columns(unit=clusters(table))
    if "probs" in rows.columns:
        _check_probabilities(rows, origin)
        rows = _without_history(rows, table).filter(pl.col("probs").is_not_null())
    else:
        answers = rows.filter(pl.col("choice").is_not_null())
        if columns.PILOT_SUMMARY in rows.columns:
            # A fitted proxy's stand-ins are nobody in particular, whatever their numbers.
            answers = answers.filter(pl.col(columns.PILOT_SUMMARY).is_null())
        rows = answers.with_columns(options=pl.concat_list("choice"), probs=pl.lit([1.0]))
    return rows.select("person", "unit", *columns.CELL, "options", "probs")


def _check_probabilities(rows: pl.DataFrame, origin: Origin) -> None:
    if "options" not in rows.columns:
        raise InputError(f"{origin.name} has 'probs', but no 'options' to go with them.")
    probs = pl.col("probs").list
    sound = (
        (probs.len() == pl.col("options").list.len())
        & (probs.drop_nulls().list.len() == probs.len())
        & (probs.min() >= 0)
        & ((probs.sum() - 1).abs() < 0.02)
    )
    bad = rows.select(pl.col("probs").is_not_null() & ~sound.fill_null(False)).to_series()
    if bad.any():
        cause = "'probs' must hold one probability for each of 'options', summing to 1."
        raise origin.error(bad.arg_true().to_list(), cause)


def _without_history(rows: pl.DataFrame, table: Decisions) -> pl.DataFrame:
    """Drop, for everyone alike, the rows that follow a question which only some people answered.

    Answers that nearly everyone gave, such as those to an earlier survey, are fair to predict from.
    """
    if table.answered.all() or not table.answered.any():
        return rows
    order, slot = table.order, [*QUESTION, *columns.TIME]
    steps = rows[order].select(*slot, who=table.who[order], answered=table.answered[order])
    steps = steps.with_columns(repeat=pl.int_range(pl.len()).over("who", *slot))
    share = pl.col("answered").sum().over(*slot, "repeat") / pl.col("who").n_unique()
    uneven = steps.select("who", uneven=(share > 0) & (share < NEARLY_EVERYONE))
    before = pl.col("uneven").cum_sum().over("who") - pl.col("uneven")
    tainted = uneven.select(before > 0).to_series().to_numpy()
    if tainted.any():
        warn(
            f"{tainted.sum():,} of {len(tainted):,} predictions are set aside. They could see a "
            "person's earlier answers, which other people lack, and that would bias the estimate. "
            "To use every row, run predict on a copy of the table with those choices empty."
        )
    return rows[np.sort(order[~tainted])]


def measures(
    answers: Decisions, predicted: pl.DataFrame | None = None, order: Sequence[str] = ()
) -> Iterator[Measure]:
    """Every question's measures. `answers` are one source's answered rows.

    Conditions come in the study's order, or else in `order`, or else in that of `answers`.
    """
    stated = [condition for _, condition in answers.rulebook.conditions]
    met = dict.fromkeys([*stated, *order, *answers.rows["condition"].unique(maintain_order=True)])
    by_question = {} if predicted is None else predicted.partition_by(QUESTION, as_dict=True)
    unit_of_row = clusters(answers)
    questions, question_of_row = distinct_rows(answers.rows, QUESTION)
    for code, positions in groups_of(question_of_row):
        given, question = answers.take(positions), questions.row(code, named=True)
        theirs = by_question.get(tuple(question.values()))
        for measure in _measures(question, given, unit_of_row[positions], theirs):
            yield replace(
                measure, samples={c: measure.samples[c] for c in met if c in measure.samples}
            )


def outcomes(answers: Decisions) -> Iterator[Outcome]:
    questions, question_of_row = distinct_rows(answers.rows, QUESTION)
    for code, positions in groups_of(question_of_row):
        question, choices = questions.row(code, named=True), answers.rows["choice"][positions]
        scales = [answers.option_sets[code] for code in np.unique(answers.option_set[positions])]
        options, share = _counted(scales)
        for option in options:
            yield Outcome(question, option, positions, _values(choices, scales, option), share)


def _counted(scales: list[Options]) -> tuple[list[str | None], bool]:
    """The options whose shares are measured, or None for the mean, and whether that is a share."""
    labels = dict.fromkeys(label for scale in scales for label in scale.labels)
    if labels.keys() == {FREE_TEXT}:
        return [], True
    if all(scale.numeric for scale in scales):
        return [None], labels.keys() <= {"0", "1"}
    return [*({counted_of([*labels]): None} | labels if len(labels) == 2 else labels)], True


def _measures(
    question: dict[str, str | None], given: Decisions, units: Ints, predicted: pl.DataFrame | None
) -> Iterator[Measure]:
    # A weighted row is a tally, which no prediction can be matched to.
    mine = given.rows.select(
        "person",
        "condition",
        tally=pl.when(pl.col("weight").is_not_null()).then(pl.int_range(pl.len())),
        unit=pl.Series(units),
    )
    rows = mine
    if predicted is not None:
        theirs = predicted.select("person", "condition", unit=pl.col("unit") + units.max() + 1)
        rows = pl.concat([mine, theirs], how="diagonal_relaxed")
    person = distinct_rows(rows, ["person", "tally"])[1]
    first = np.unique(person, return_index=True)[1]
    unit = np.unique(rows["unit"].to_numpy()[first], return_inverse=True)[1]
    counts = np.ones(unit.max() + 1)
    counts[unit[person[: len(given)]]] = given.weights
    names, condition = distinct_rows(rows, ["condition"])
    conditions = names["condition"][: int(condition[: len(given)].max()) + 1]
    slot, shape = condition * len(first) + person, (names.height, len(first))
    single = len(np.unique(slot[: len(given)])) == len(given)
    scales = [given.option_sets[code] for code in np.unique(given.option_set)]
    options, share = _counted(scales)
    for option in options:
        y = _values(given.rows["choice"], scales, option)
        f = np.zeros(0) if predicted is None else _expected(predicted, scales, option)
        ys, fs = _means(y, slot[: len(given)], shape), _means(f, slot[len(given) :], shape)
        samples = {
            name: CellAnswers(ys[place], fs[place], unit, counts, share)
            for place, name in enumerate(conditions)
        }
        yield Measure(question, option, samples, single)


def _values(labels: pl.Series, scales: list[Options], option: str | None) -> Floats:
    """Each label's number, or whether it is `option`. NaN where it cannot be read."""

    def value(label: str) -> float | None:
        if option is None and (number := number_in(label.strip())) is not None:
            return number
        for scale in scales:
            if (place := scale.index(label)) >= 0:
                return float(scale.labels[place] == option if option else scale.values[place])
        # An option that nobody in a small pilot chose is still not `option`.
        return 0.0 if option and scales[0].learned else None

    known = {label: value(label) for label in labels.drop_nulls().unique()}
    values = labels.replace_strict(known, default=None, return_dtype=pl.Float64)
    return values.fill_null(np.nan).to_numpy()


def _expected(predicted: pl.DataFrame, scales: list[Options], option: str | None) -> Floats:
    row = np.repeat(np.arange(predicted.height), predicted["probs"].list.len().to_numpy())
    probs = predicted["probs"].explode().to_numpy()
    values = _values(predicted["options"].explode(), scales, option)
    return _means(values, row, (predicted.height,), probs)


def _means(
    values: Floats, slots: Ints, shape: tuple[int, ...], weights: Floats | None = None
) -> Floats:
    known, size = ~np.isnan(values), int(np.prod(shape))
    weights = np.ones(known.sum()) if weights is None else weights[known]
    totals = np.bincount(slots[known], weights, size)
    sums = np.bincount(slots[known], weights * values[known], size)
    means: Floats = np.divide(sums, totals, np.full(size, np.nan), where=totals > 0)
    return means.reshape(shape)
