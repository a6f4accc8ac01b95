"""A Qualtrics export that is scored against a simulation, with no study file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.core.errors import InputError, note, quietly
from likeus.core.options import labels_of, number_in
from likeus.core.questionnaire.task import ARM
from likeus.core.scales import FREE_TEXT
from likeus.files.qsf import SUFFIX
from likeus.files.study import StudyLike, read_study
from likeus.files.tables import TableLike, read_table
from likeus.files.tables.qualtrics import NoQuestionNamed

_ADVICE = "Pass the survey's file with --study."


def implied_study(
    humans: TableLike, simulated: Sequence[TableLike], options: Mapping[str, Any]
) -> StudyLike | None:
    """The survey that was simulated, from its file if that lies near, or else from its answers.

    None unless `humans` is an export that cannot be read without one.
    """
    if not simulated or options.get("choice") or not _may_be_an_export(humans):
        return None
    try:
        with quietly():
            read_table(humans, Inputs.of(options).names)
        return None
    except NoQuestionNamed as error:
        export = error.cells
    with quietly():
        rows = read_table(simulated[0]).rows
    if rows["task"].n_unique() > 1 or rows["item"].has_nulls():
        return None
    named = [
        Path(table) for table in (humans, simulated[0]) if isinstance(table, str | os.PathLike)
    ]
    for folder in (*(path.parent for path in named), Path()):
        if (file := folder / f"{rows['task'][0]}{SUFFIX}").is_file() and _asks(file, rows):
            note(f"The export is read by the survey {file}.")
            return file
    study = _described(rows.filter(pl.col("choice") != FREE_TEXT), export)
    with quietly():
        people = Inputs.of(options, study).table(humans).rows
    assigned = pl.col("item").is_in(
        rows.filter(pl.col("condition").is_not_null())["item"].implode()
    )
    if people.filter(assigned)["condition"].has_nulls():
        raise InputError(f"The simulation alone does not tell each person's condition. {_ADVICE}")
    return study


def _may_be_an_export(table: TableLike) -> bool:
    """A quick look, so that other tables are not read twice."""
    if not isinstance(table, str | os.PathLike):
        return bool({"StartDate", "ResponseId"} & {*getattr(table, "columns", ())})
    if not (path := Path(table).expanduser()).is_file() or path.suffix.lower() == ".parquet":
        return False
    with path.open("rb") as file:
        start = file.read(100_000).replace(b"\0", b"")
    return path.suffix.lower() == ".xlsx" or b"StartDate" in start or b"ResponseI" in start


def _asks(file: Path, rows: pl.DataFrame) -> bool:
    with quietly():
        (survey,) = read_study(file).rulebook.tasks.values()
    return set(rows["item"]) <= set(survey.item_names())


def _described(rows: pl.DataFrame, export: pl.DataFrame) -> dict[str, Any]:
    """The simulation's items and conditions, with the options that either side chose."""
    items, present = [], {" ".join(name.split()): name for name in export.columns}
    for (name,), own in rows.group_by("item", maintain_order=True):
        if name not in present:
            continue
        ours = set(labels_of(own["choice"]))
        theirs = set(labels_of(export[present[name]]).drop_nulls()) - {"", "-99"}
        numbers = [number_in(label) for label in ours | theirs]
        if None in numbers and not theirs <= ours and None not in map(number_in, ours):
            raise InputError(f"The export has the text of the choices of '{name}'. {_ADVICE}")
        keys: dict[str, Any] = {"kind": "categorical", "options": sorted(ours | theirs)}
        if None not in numbers:
            keys = {"kind": "number", "low": min(n for n in numbers if n is not None)}
        # A box that is ticked or blank looks like a question that everyone answered alike.
        if not (theirs == {"1"} and ours == {"0", "1"} and "offered" in rows):
            items.append({"name": name, "text": "", "id": name, **keys})
    if not items:
        raise InputError(f"The export has no column named as the simulation's items. {_ADVICE}")
    if left := set(rows["item"]) - {item["name"] for item in items}:
        note(
            f"{len(left):,} simulated item(s) have no column of their own in the export. {_ADVICE}"
        )
    task = {"name": rows["task"][0], "items": items}
    return {"tasks": [task | {"flow": _flow(rows, [item["name"] for item in items])}]}


def _flow(rows: pl.DataFrame, items: list[str]) -> list[Any]:
    """One arm for each condition, with the embedded data and the items that set it apart."""
    arms = rows.drop_nulls("condition").partition_by("condition", maintain_order=True)
    if len(arms) < 2:
        return [*items]
    shares = [
        {
            item: count / arm["person"].n_unique()
            for item, count in arm["item"].value_counts().rows()
        }
        for arm in arms
    ]
    own = [
        item
        for item in items
        if any(item not in share for share in shares)
        if any(share.get(item, 0) > 0.5 for share in shares)
    ]
    steps = [
        {
            "name": arm["condition"][0],
            "id": arm["condition"][0],
            "set": {
                name.removeprefix(ARM): str(arm[name][0])
                for name in arm.columns
                if name.startswith(ARM) and arm[name][0] is not None
            },
            "steps": [item for item in own if item in share],
        }
        for arm, share in zip(arms, shares, strict=True)
    ]
    before = set(rows.filter(pl.col("condition").is_null())["item"]) - set(own)
    first = next(name for name in rows.columns if name.startswith(ARM)).removeprefix(ARM)
    draw = {"pick": 1, "id": first, "steps": steps}
    return [
        *(i for i in items if i in before),
        draw,
        *(i for i in items if i not in {*own, *before}),
    ]
