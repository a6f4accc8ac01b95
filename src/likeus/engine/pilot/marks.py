"""Judging each variant that a stand-in answers: was it fitted there, and what error to expect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.columns import BEYOND_PILOT, CELL, PILOT_SUMMARY, TRUST
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, first_few
from likeus.core.extent import Extent, Reach, beyond, variants_in
from likeus.core.rulebook import Rulebook
from likeus.core.task import Row, Task, UnknownTask
from likeus.engine.pilot.coverage import remark, shown
from likeus.engine.standin import StandIn
from likeus.scoring.effects.summary import Summary
from likeus.scoring.trust import SCHEMA, worst

DIGITS = 3
UNLIKE = "guess: a text unlike those in the data"
_MARK = SCHEMA | dict.fromkeys((BEYOND_PILOT, PILOT_SUMMARY), pl.String)


def judge(standin: StandIn, task: Task, row: Row, played: bool = False) -> dict[str, Any]:
    """The mark of one variant, for a row's role, condition and item."""
    standin.check_tasks([task])
    background = standin.proxy.background(task)
    extents = (*standin.extents, *background.extents)
    outside, new = beyond(extents, task, row), _beyond_pilot(standin, task, row)
    if outside is not None and "condition" in new:
        outside["condition"] = row.get("condition")
    said = _in_words(outside, extents, task, row) if outside else None
    mark: dict[str, Any] = {"task_validated": outside == {}, "outside": said}
    mark[BEYOND_PILOT] = "; ".join(new.values()) or None
    if task.is_calibrated(row.get("item")):
        mark |= dict(zip(TRUST, background.errors, strict=False))
    path = task.minds.left_out if task.minds and background.from_shipped else None
    unused = played and outside == {} and row.get("condition") is None and standin.pilot is None
    if path is None or unused or not path.exists():
        return mark
    # SciPy is slow to import, and many simulations have no other use for it.
    from likeus.scoring.left_out import LeftOut

    record = LeftOut.read(path)
    if (distance := record.distance(_problem(task, row))) is not None:
        figures = (round(figure, DIGITS) for figure in (*distance, *(record.effect or ())))
        mark |= dict(zip(TRUST, figures, strict=False))
    return mark


def marks_of(standin: StandIn, rows: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    """A mark for each cell of `rows`, were the stand-in to answer them."""
    return worst(_judged(standin, rows, rulebook)[0])


def marked(
    rows: pl.DataFrame, standins: Mapping[str, StandIn], rulebook: Rulebook, personas: bool = False
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Simulated rows with the columns on trust, and the marks of each source's cells."""
    found: dict[str, pl.DataFrame] = {}
    parts, order = [], []
    for source in rows["source"].unique(maintain_order=True):
        own, standin = (rows["source"] == source).to_numpy(), standins[source]
        part, rules = rows if own.all() else rows.filter(own), standin.rulebook | rulebook
        marks, mark_of_row = _judged(standin, part, rules, personas)
        found[source] = worst(marks)
        said = marks.select(*TRUST, BEYOND_PILOT, PILOT_SUMMARY)[mark_of_row]
        parts.append(_with_remarks(said, standin, part, rules, played=True))
        order.append(np.flatnonzero(own))
    said = pl.concat(parts)[np.argsort(np.concatenate(order))] if len(parts) > 1 else parts[0]
    # A fitted variant needs the figures only for an effect between conditions.
    needed = ~pl.col("task_validated") | rows["condition"].is_not_null()
    return rows.hstack(said.with_columns(pl.when(needed).then(n) for n in TRUST[:-1])), found


def predicted_marks(standin: StandIn, decisions: Decisions) -> pl.DataFrame:
    """`task_validated` and `beyond_pilot` for each row that a fitted proxy predicts."""
    assert standin.pilot is not None
    rows, sets = decisions.rows, decisions.option_sets
    marks, mark_of_row = _judged(standin, rows, decisions.rulebook)
    options = pl.Series("options", dtype=pl.String).extend_constant(None, rows.height)
    for name, coverage in standin.pilot.tasks.items():
        own = (rows["task"] == name).to_numpy()
        # A game's own options follow from its parameters, and from play.
        if "options" in rows.columns:
            stated = np.flatnonzero(own & rows["options"].is_not_null().to_numpy())
            new = pl.Series([coverage.new_option(offered) for offered in sets], dtype=pl.String)
            options.scatter(stated, new.gather(decisions.option_set[stated]))
        odd = np.flatnonzero(own & decisions.answered & (decisions.answers < 0))
        options.scatter(odd, "guess: new option '" + rows["choice"].gather(odd) + "'")
    said = _joined(marks.select("task_validated", BEYOND_PILOT)[mark_of_row], [options], [options])
    return _with_remarks(said, standin, rows, decisions.rulebook, played=False)


def _in_words(outside: Mapping[str, Any], extents: Sequence[Extent], task: Task, row: Row) -> str:
    """A default that people met in some other table is not what is new here."""
    each = [found for e in extents if (found := beyond([e], task, row)) is not None]
    defaults = type(task).model_fields.keys() - task.model_dump(exclude_defaults=True).keys()
    named = (
        f"no {name}" if value is None else f"{name} = {shown(value)}"
        for name, value in outside.items()
        if name not in defaults or all(name in found for found in each)
    )
    return first_few(named) or "this combination of parameters"


def _beyond_pilot(standin: StandIn, task: Task, row: Row) -> dict[str, str]:
    """What a variant has that the pilot's did not, each in words."""
    if standin.pilot is None or not standin.pilot.tasks:
        return {}
    if (coverage := standin.pilot.tasks.get(task.label)) is None:
        return {"task": remark("task", task.label, Reach())}
    new = coverage.new_labels(row)
    if not isinstance(task, UnknownTask):
        key = task.label, row.get("role")
        reaches = {
            n: r for e in standin.extents if (e.task, e.role) == key for n, r in e.reaches.items()
        }
        for name, value in (beyond(standin.extents, task, row) or {}).items():
            new.setdefault(name, remark(name, value, reaches.get(name, Reach())))
    return new


def _with_remarks(
    said: pl.DataFrame, standin: StandIn, rows: pl.DataFrame, rulebook: Rulebook, played: bool
) -> pl.DataFrame:
    """Each row's mark, with the seen values and traits that the pilot did not reach."""
    remarks, against = [], []
    for name, coverage in standin.pilot.tasks.items() if standin.pilot else ():
        places, task = (rows["task"] == name).arg_true(), rulebook.task(name)
        part = rows if len(places) == rows.height else rows[places]
        new = coverage.remarks(part.drop(task.parameter_columns(), strict=False), task)
        # In play, a learned design is the pilot's own, less what is private.
        blank = () if played and isinstance(task, UnknownTask) else coverage.blanks(part)
        for column in (*new, *blank):
            remarks.append(column.clear(rows.height).scatter(places, column))
            # What a game's own play brings about is within the rules that were fitted on.
            if not played or isinstance(task, UnknownTask) or column.name.startswith("trait_"):
                against.append(remarks[-1])
    population: Any = getattr(standin.proxy, "population", standin.proxy)
    for name in rows["task"].unique() if hasattr(population, "mixture") else ():
        if minds := rulebook.task(name).minds:
            unlike = (rows["task"] == name) & pl.Series(
                population.mixture(minds).model.unlike(rows)
            )
            if unlike.any():
                remarks.append(pl.select(pl.when(unlike).then(pl.lit(UNLIKE))).to_series())
                against.append(remarks[-1])
    return _joined(said, remarks, against)


def _joined(said: pl.DataFrame, remarks: list[pl.Series], against: list[pl.Series]) -> pl.DataFrame:
    """Add `remarks` to the rows. Those that have one of `against` are no longer validated."""
    if not remarks:
        return said
    text = pl.concat_str(BEYOND_PILOT, *remarks, separator="; ", ignore_nulls=True)
    sound = pl.all_horizontal("task_validated", *(column.is_null() for column in against))
    return said.with_columns(text.replace("", None), sound)


def _judged(
    standin: StandIn, rows: pl.DataFrame, rulebook: Rulebook, personas: bool | None = None
) -> tuple[pl.DataFrame, Ints]:
    """Each variant's mark, and which one each row has. Simulated ones say if `personas` played."""
    marks: list[dict[str, Any]] = []
    which = np.zeros(rows.height, dtype=np.int64)
    for task, row, positions in variants_in(rows, rulebook):
        which[positions] = len(marks)
        mark = judge(standin, task, row, played=personas is not None)
        marks.append({name: row.get(name) for name in CELL} | mark)
        if personas is not None and standin.pilot is not None:
            marks[-1][PILOT_SUMMARY] = standin.pilot.summary(task, row, personas).text()
        elif personas is not None and standin.fitted and row.get("condition") is not None:
            marks[-1][PILOT_SUMMARY] = Summary().text()
    return pl.DataFrame(marks, _MARK), which


def _problem(task: Task, row: Row) -> dict[str, Any]:
    try:
        options = task.options(row)
    except (InputError, KeyError):  # A table may state options that its task cannot derive.
        options = None
    repeated = getattr(task, "rounds", 1) != 1 or bool(getattr(task, "continuation", 0))
    named = {name: row.get(name) for name in ("role", "item")}
    return {
        "task": task.label,
        **named,
        "ordered": options and options.ordered,
        "repeated": repeated,
    }
