"""From whatever a user has to a decisions table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.columns import BEYOND_PILOT, FITTED_ON, PILOT_SUMMARY, TRUST
from likeus.core.errors import InputError, Origin, nearest
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.files.atomic import at_home
from likeus.files.datasets import find_data_set, names_data_set
from likeus.files.tables import qualtrics, wide
from likeus.files.tables.exports import jspsych, otree, ztree
from likeus.files.tables.formats.limits import check_cells
from likeus.files.tables.formats.opening import files_of_runs, joined, open_file
from likeus.files.tables.formats.records import frame_sheet
from likeus.files.tables.identifiers import with_joint_columns, with_real_groups
from likeus.files.tables.json_cells import has_objects, with_items
from likeus.files.tables.labels import labelled
from likeus.files.tables.layouts import (
    SheetLayout,
    long_layout,
    person_candidates,
    without_stray_rows,
)
from likeus.files.tables.listed import has_listed, put_back, set_aside
from likeus.files.tables.names import (
    NONE,
    PREFIXED,
    SINGLE,
    ColumnNames,
    Flags,
    column_in,
    columns_named,
    flags_of,
    matches,
    session_columns,
    shared_name,
    standard_name,
    without_aliases,
)
from likeus.files.tables.narrow import Needed, narrowed
from likeus.files.tables.recoding import Rules, recoded, rules_of
from likeus.files.tables.sheet import ReadProbs, Sheet
from likeus.files.tables.standard import standardise, tidied

TableLike = Any
"""A path, a data set's name, or a Polars or pandas frame."""
_EXPORTS = (otree, ztree, jspsych, qualtrics)
_UNSCORED = ("outcome_", "trait_")


@dataclass(frozen=True)
class LoadedTable:
    given: pl.DataFrame
    """The rows under the user's own column names. A wide sheet or an export has the usual names,
    and only the columns that were asked for."""
    rows: pl.DataFrame
    """The same rows with every column of `columns.SCHEMA`, and `options` as a list of labels."""
    origin: Origin
    label: str
    """A short name for it: the file's stem or the data set's name."""
    read_probs: ReadProbs | None = None
    """Set if `probs` was left in the file, and its column holds each row's place there."""
    named: dict[str, str] = field(default_factory=dict)
    """For each of the contract's names, the user's own column."""
    flags: Flags = field(default_factory=dict)
    """Those that apply to this table."""
    rules: Rules = field(default_factory=dict)
    """What `--recode` says, whether or not this table is in the user's own codes."""
    group_doubt: str | None = None
    likely_arms: bool = False
    """Both as in the layout."""


def read_table(
    source: TableLike,
    names: ColumnNames | None = None,
    *,
    companion: bool = False,
    answers_only: bool = False,
    rulebook: Rulebook | None = None,
) -> LoadedTable:
    """Read and check a decisions table.

    A `companion` is compared with the table that `names` describes, and may have the usual names
    instead: a name that it lacks is passed over, and its own `task` column stands.
    With `answers_only`, columns that only a proxy could use may be left unread. Then `rows` has
    text as categoricals and narrow integers, `options` as JSON text and `probs` as places to give
    to `read_probs`, and `given` has no rows. The `rulebook` says which answers a study lists.
    """
    needed = partial(_needed, names or {}, companion) if answers_only else None
    sheet, label = _load(source, names or {}, needed)
    given = flags_of(names or {}, sheet.cells.columns)
    flags, rulebook = _that_apply(given, sheet) if companion else given, rulebook or Rulebook()
    if sheet.opening is not None and (has_objects(sheet, flags) or has_listed(sheet, rulebook)):
        sheet, label = _load(source, names or {})
    layout, from_qualtrics = _layout(*labelled(sheet, flags, rulebook), companion, rulebook)
    rules = rules_of(given.get("recode", ()), layout)
    layout = recoded(layout, rules) if "recode" in flags else layout
    layout, listed = set_aside(layout, rulebook)
    layout = qualtrics.finished(layout) if from_qualtrics else layout
    # In a table with no people, a weight can only be a count.
    counts = not matches("person", sheet.cells.columns) and "person" not in flags
    named = {m: name for m, name in layout.columns.items() if not (counts and m == "weight")}
    sheet = layout.sheet
    about = (sheet.origin, label, sheet.read_probs, named, flags, rules, layout.group_doubt)
    as_given, rows = standardise(layout)
    as_given = put_back(as_given, {layout.columns[m]: labels for m, labels in listed.items()})
    rows = put_back(rows, listed, typed=False)
    return LoadedTable(as_given, rows, *about, layout.likely_arms)


def read_frame(source: TableLike, usual: Sequence[str] = ()) -> tuple[pl.DataFrame, Origin]:
    """Any table, with no columns required, and numbers as numbers.

    Columns get the `usual` names, and the contract's, however they were cased and spaced. The
    first of `usual` holds labels, which are given one spelling.
    """
    sheet = labelled(_load(source, {"seen": usual})[0], {}, Rulebook())[0]
    spelled, names = {key_of(name): name for name in usual}, sheet.cells.columns
    sheet = without_stray_rows(sheet, names[0], names[-1])
    for place, name in enumerate(names):
        if (new := spelled.get(key_of(name)) or standard_name(name) or name) not in names:
            names[place] = new
    sheet = sheet.holding(sheet.cells.rename(dict(zip(sheet.cells.columns, names, strict=True))))
    sheet = sheet.holding(tidied(sheet, usual[:1]))
    empty = sheet.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    sheet = sheet.without(empty, "only marks for missing values")
    return sheet.cells, sheet.origin


def _load(source: TableLike, names: ColumnNames, needed: Needed | None = None) -> tuple[Sheet, str]:
    if isinstance(source, str) and names_data_set(source):
        data_set, part = find_data_set(source)
        sheet, label = frame_sheet(data_set.read(part), source), source
    elif isinstance(source, str | os.PathLike):
        sheet, label = _read_file(at_home(source), names, needed), Path(source).stem
    else:
        sheet, label = frame_sheet(source), "table"
    if sheet.opening is None:
        sheet = narrowed(sheet, sheet.cells.lazy(), needed) or sheet
    check_cells(sheet)
    sheet = sheet.without_blanks()
    if sheet.cells.is_empty():
        raise InputError(f"{sheet.name} has no rows.")
    return sheet, label


def _read_file(path: Path, names: ColumnNames, needed: Needed | None) -> Sheet:
    try:
        if not path.exists() and not path.suffix:
            hint = nearest(str(path).partition(":")[0], registry().data.summaries)
            raise InputError(f"There is no file or data set '{path}'. {hint}")
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if path.is_dir() and (files := files_of_runs(path)):
            return joined(path, {file.stem: _run(file, names) for file in files})
        return open_file(path, names, needed, partial(_asked, names))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _run(file: Path, names: ColumnNames) -> Sheet:
    sheet = _read_file(file, names, None)
    if not (jspsych.recognises(sheet) or ztree.recognises(sheet)):
        raise InputError(
            f"{file.parent} is a folder, but not one table: '{file.name}' is neither a Parquet "
            "file, nor from jsPsych or z-Tree."
        )
    return sheet


def _asked(names: ColumnNames, present: list[str]) -> list[str] | None:
    """The columns worth reading from a file that may have thousands. None for all."""
    flags, header = flags_of(names, present), Sheet(pl.DataFrame(schema=present), "", range(0))
    named = [wide.columns_like([name], present) for name in columns_named(flags | {"role": []})]
    whole = not all(named) or any(kind.recognises(header) for kind in _EXPORTS)
    if whole or not wide.answer_columns(flags, present):
        return None
    return [
        *(name for found in named for name in found),
        *wide.columns_like(flags.get("role", []), present),
        *filter(standard_name, present),
        *person_candidates(header),
        *_carried(present, flags),
    ]


def _carried(present: list[str], flags: Flags) -> list[str]:
    """Columns with no meaning to a proxy, which commands look at."""
    marks = (*TRUST, FITTED_ON, BEYOND_PILOT, PILOT_SUMMARY)
    return [*(name for name in present if name in marks), *session_columns(present, flags)]


def _needed(names: ColumnNames, companion: bool, first: Sheet) -> list[str] | None:
    """The columns that counting answers takes, if the table has one answer a row."""
    present = first.cells.columns
    flags = flags_of(names, present)
    usual = {name: standard_name(shared_name(name)) for name in present}
    required = ["person"] if "probs" in usual.values() else ["person", "choice"]
    flags = {name: [name] for name in required} | (
        _that_apply(flags, first) if companion else flags
    )
    named = [matches(name, present) for name in columns_named(flags | {"role": []})]
    export = first.only_asked or any(kind.recognises(first) for kind in _EXPORTS)
    lists = [name for name, meaning in usual.items() if meaning in ("options", "probs")]
    # Lists that are doubled, or put to another use, are not what their names say.
    unclear = len({usual[name] for name in lists}) < len(lists) or any(
        name in found for found in named for name in lists
    )
    if export or wide.is_wide(first, flags) or not all(named) or unclear:
        return None
    kept = [
        *matches(flags["person"][0], present),
        *matches(flags.get("role", ["role"])[0], present),
        *(name for found in named for name in found),
        *(name for name, meaning in usual.items() if meaning and not meaning.startswith(_UNSCORED)),
        *(name for name in present if name in (*TRUST, FITTED_ON)),
        *session_columns(present, flags),
    ]
    return list(dict.fromkeys(kept))


def _layout(
    sheet: Sheet, flags: Flags, companion: bool, rulebook: Rulebook
) -> tuple[SheetLayout, bool]:
    """And whether it is from Qualtrics."""
    flags, aliases = without_aliases(flags, sheet.cells.columns)
    export = next((kind for kind in _EXPORTS if kind.recognises(sheet)), None)
    if export is qualtrics:
        sheet, flags = qualtrics.prepared(*with_joint_columns(sheet, flags), rulebook)
    else:
        sheet, flags = with_joint_columns(
            *(export.prepared if export else with_items)(sheet, flags)
        )
    sheet = wide.merged(sheet, flags)
    if reshaped := wide.is_wide(sheet, flags):
        unlikely = qualtrics.own_columns(sheet) if export is qualtrics else ()
        sheet, flags = wide.lengthened(sheet, flags, unlikely)
    layout = long_layout(sheet, flags, aliases)
    if export is otree:
        return otree.finished(layout.narrowed()), False
    if export:
        # Embedded data often has these names, in other senses.
        unmeant = {"source", "weight", "group"} - flags.keys()
        return layout.narrowed(unmeant), export is qualtrics
    layout = with_real_groups(layout, flags, companion)
    if reshaped:
        return layout.narrowed({"weight"} - flags.keys()), False
    carried = _carried(sheet.cells.columns, flags)
    return layout.narrowed(also=carried) if sheet.only_asked else layout, False


def _that_apply(flags: Flags, sheet: Sheet) -> Flags:
    present = sheet.cells.columns
    if not (matches("person", present) and (matches("choice", present) or "probs" in present)):
        # It is laid out like the user's own table, perhaps with fewer facts about each person.
        optional: tuple[str, ...] = PREFIXED
    else:
        optional = ("choice", "where", *SINGLE, *PREFIXED)
    if optional != PREFIXED or "probs" in present:
        # A proxy's answers, and what predict wrote, are in the task's own terms already.
        flags = flags | {"recode": []}
    kept = {
        flag: [
            name
            for name in names
            if flag not in optional or name == NONE or matches(column_in(flag, name), present)
        ]
        for flag, names in flags.items()
        if not (flag == "task" and "task" in present)
    }
    kept |= {flag: [] for flag in ("person", "group") if kept.get(flag) != flags.get(flag)}
    if "role" in flags and not matches("role", present) and "task" in kept:
        kept["role"] = flags["role"]
    return {flag: names for flag, names in kept.items() if names}
