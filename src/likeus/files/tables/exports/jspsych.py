"""jsPsych's trials, from CSV or JSON."""

import polars as pl

from likeus.core.errors import note
from likeus.files.tables.exports import some_left
from likeus.files.tables.json_cells import has_objects, with_items
from likeus.files.tables.layouts import selected
from likeus.files.tables.names import Flags, column_in, find, matches
from likeus.files.tables.sheet import FILE, Sheet
from likeus.files.tables.wide import answer_columns

_ANSWERS = ("choice", "response", "responses", "button_pressed", "key_press")
"""The last three are from versions before 6.3."""
_PEOPLE = ("person", "subject", "subject_id", "participant", "participant_id", "run_id")
_RUN, _NULL = "jspsych.run", ["null", "undefined"]


def recognises(sheet: Sheet) -> bool:
    names = set(sheet.cells.columns)
    # A table that has the usual names was tidied by its owner.
    tidied = {"person", "choice"} <= names or "probs" in names
    return {"trial_type", "trial_index"} <= names and not tidied


def prepared(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """The trials that asked for an answer, with a row for each question of a survey page."""
    sheet, flags = _with_person(_without_headers(sheet), flags)
    present = sheet.cells.columns
    known = [found for name in _ANSWERS for found in matches(name, present)]
    page = {"choice": known[:1] or ["response"]}
    flags = page | flags
    if not answer_columns(flags, present) and has_objects(sheet, page):
        # It names questions of a survey page.
        flags |= page | {"where": [*flags.get("where", ()), f"item={'|'.join(flags['choice'])}"]}
    if len(flags["choice"]) > 1 or not matches(flags["choice"][0], present):
        return selected(_with_nulls(sheet), flags)[0], flags
    answer = find(flags["choice"][0], present, sheet.name)
    sheet = some_left(sheet.take(_asked(sheet, answer).arg_true()))
    sheet, flags = with_items(_with_nulls(_with_space_bar(sheet, answer)), flags)
    cells = sheet.cells
    if "item" not in flags and "item" not in present and cells["trial_type"].n_unique() > 1:
        # A key that was pressed to go on is not on the scale of a slider.
        names = ["item", "trial_type"] if "item" in cells else ["trial_type"]
        sheet = sheet.holding(cells.with_columns(item=pl.coalesce(names)))
    return sheet, flags


def _without_headers(sheet: Sheet) -> Sheet:
    """Files that were joined end to end each bring their header."""
    if sheet.typed:
        return sheet
    header = sheet.cells.select(pl.any_horizontal(pl.all().eq_missing("trial_type"))).to_series()
    if not header.any():
        return sheet
    own = [name for name in sheet.cells.columns if name != FILE]
    same = pl.all_horizontal(pl.col(name).eq_missing(name) for name in own)
    if (other := header & ~sheet.cells.select(same).to_series()).any():
        cause = "a file with other columns starts here. Pass the folder of the files instead."
        raise sheet.error(other, cause)
    return sheet.take((~header).arg_true())


def _with_person(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """A run starts where `trial_index` does. One trial may name the person for all of it."""
    present = sheet.cells.columns
    starts = (pl.col("trial_index").cast(pl.Float64, strict=False).diff() <= 0).fill_null(True)
    if FILE in present:
        starts |= pl.col(FILE).ne_missing(pl.col(FILE).shift())
    cells = sheet.cells.with_columns(starts.cum_sum().alias(_RUN))
    usual = [found for name in _PEOPLE for found in matches(name, present)]
    if "person" not in flags:
        flags = flags | {"person": usual[:1] or [_RUN]}
        if not usual:
            runs = cells[_RUN].n_unique()
            note(f"{sheet.name}: each of {runs:,} runs is one person. For a column, pass --person.")
    named = [column_in(f, n) for f in ("person", "trait", "condition") for n in flags.get(f, ())]
    for name in {found for wanted in named for found in matches(wanted, present)}:
        value = pl.when(~sheet.text(name).is_in(["", *_NULL])).then(pl.col(name))
        cells = cells.with_columns(value.alias(name))
        only = pl.when(pl.col(name).drop_nulls().n_unique() == 1).then(pl.col(name).max())
        cells = cells.with_columns(pl.col(name).fill_null(only.over(_RUN)))
    return sheet.holding(cells if flags["person"] == [_RUN] else cells.drop(_RUN)), flags


def _asked(sheet: Sheet, answer: str) -> pl.Series:
    """A trial that ran out of time has null, but so has a fixation cross, which nobody answers."""
    if sheet.cells[answer].dtype.is_nested():
        return sheet.cells[answer].is_not_null()
    text = sheet.text(answer)
    kinds = sheet.cells.select(name for name in ("trial_type", "stimulus") if name in sheet.cells)
    never = pl.col("null").all() & (pl.len() > 1)
    screen = kinds.with_columns(null=text.is_in(_NULL)).select(never.over(kinds.columns))
    return sheet.cells[answer].cast(pl.String).fill_null("").ne("") & ~screen.to_series()


def _with_space_bar(sheet: Sheet, answer: str) -> Sheet:
    """It is stored as " ", which would be no answer. So it stays, where it only turns a page."""
    cells, key = sheet.cells, pl.col(answer)
    if cells[answer].dtype != pl.String:
        return sheet
    screen = [name for name in ("trial_type", "stimulus") if name in cells]
    space = key.eq_missing(" ") & pl.col("trial_type").str.contains("keyboard")
    cells = cells.with_columns((space.any() & ~space.all()).over(screen).alias(""))
    chosen = space & pl.col("").any().over("trial_type")
    named = pl.when(chosen).then(pl.lit("space")).otherwise(key).alias(answer)
    return sheet.holding(cells.with_columns(named).drop(""))


def _with_nulls(sheet: Sheet) -> Sheet:
    return sheet.holding(sheet.cells.with_columns(pl.col(pl.String).replace(_NULL, None)))
