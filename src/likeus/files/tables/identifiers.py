"""Which columns say who answered and who played together."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from likeus.core.errors import InputError, note
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.files.tables.cells import Cells
from likeus.files.tables.layouts import SheetLayout
from likeus.files.tables.names import OWN_MARKS, Flags, find, listing, session_columns
from likeus.files.tables.sheet import Sheet

JOINT = "/"
_MOST_ARMS = 8
_SMALLEST_ARM = 6
_LEAST_PRESENT = 0.8
_ARM = re.compile(r"control|ctrl|treat|placebo|baseline|experiment|intervention|^(?:arm|cond)")
_GROUP = re.compile(r"group|grp|gid|team|pair|dyad|match")


def with_joint_columns(sheet: Sheet, flags: Flags) -> tuple[Sheet, Flags]:
    """`--person session,subject` names one column, which holds values such as 2/14."""
    for flag in ("person", "group"):
        if len(flags.get(flag, ())) > 1:
            names = [find(name, sheet.cells.columns, sheet.name) for name in flags[flag]]
            sheet, flags = _joined(sheet, names), flags | {flag: [JOINT.join(names)]}
    return sheet, flags


def _joined(sheet: Sheet, names: Sequence[str]) -> Sheet:
    cells, name = Cells(sheet), JOINT.join(names)
    # The escape keeps a/b with c apart from a with b/c.
    parts = [cells.text(part).str.replace_all(r"[\\/]", r"\$0") for part in names]
    joint = pl.select(pl.concat_str(parts, separator=JOINT).alias(name))
    return replace(sheet, cells=sheet.cells.with_columns(joint), made=(*sheet.made, name))


def with_real_groups(layout: SheetLayout, flags: Flags, companion: bool) -> SheetLayout:
    """Groups that are numbered afresh in each session are told apart by it."""
    sheet, used = layout.sheet, layout.columns
    first_rows = sheet.cells if sheet.opening is None else sheet.opening
    if "group" not in used or used["group"] in sheet.made or OWN_MARKS & {*first_rows.columns}:
        return layout
    group, free = used["group"], [n for n in sheet.cells.columns if n not in used.values()]
    sessions = session_columns(free, flags) if _GROUP.search(key_of(group)) else []
    session = next(iter(_that_part_groups(layout, sessions)), None)
    if not (companion or "group" in flags or used.keys() & {"condition", "seen_group_size"}):
        layout = _with_doubt(layout, session)
    if session is None:
        return layout
    note(
        f"{sheet.name}: '{group}' starts again in each '{session}', so groups are told apart by "
        f"both. If groups did span them, pass --within {session}."
    )
    sheet = _joined(sheet, [session, group])
    return replace(layout, sheet=sheet, columns=used | {"group": sheet.made[-1]})


def _that_part_groups(layout: SheetLayout, sessions: Iterable[str]) -> Iterable[str]:
    person, group = layout.columns["person"], layout.columns["group"]
    for session in sessions:
        met = layout.sheet.cells.select(session, group, person).drop_nulls(group).unique()
        parts = met.group_by(session, group).len()
        others = met.select(pl.col(person).n_unique().over(group) > pl.len().over(session, group))
        # A column that leaves most people alone says when they answered, and not with whom.
        if others.to_series().any() and not met[session].has_nulls() and _most(parts["len"] > 1):
            yield session


def _with_doubt(layout: SheetLayout, session: str | None) -> SheetLayout:
    """Stop if the groups are named like arms. If they could be either, say so."""
    sheet, name = layout.sheet, layout.columns["group"]
    if sheet.cells[name].n_unique() > _MOST_ARMS:
        return layout
    keys = dict.fromkeys([name, layout.columns["person"], session or name])
    people = sheet.cells.select(*keys).drop_nulls(name).unique(maintain_order=True)
    labels = people[name].cast(pl.String).unique(maintain_order=True).to_list()
    if len(labels) < 2:
        return layout
    large = _most(people.group_by(*{name, session or name}).len()["len"] >= _SMALLEST_ARM)
    worded = not any(re.search(r"\d", label) for label in labels)
    # People who play together are listed together, and people in an arm as they arrived.
    scattered = people[name].to_physical().rle().len() > people.height / 2
    told = (
        f"If it is the treatment, pass --condition {name}. If it says who played together, pass "
        f"--group {name}, and if neither, --group none."
    )
    likely = f"{sheet.name}: '{name}' holds only {listing(labels)}. {told}"
    if any(_ARM.search(label.casefold()) for label in labels):
        raise InputError(likely)
    if large and (worded or scattered or len(labels) == 2):
        return replace(layout, group_doubt=likely, likely_arms=True)
    either = f"{sheet.name}: '{name}' may be {len(labels)} arms, or groups who met. {told}"
    return replace(layout, group_doubt=either) if large else layout


def fit_the_game(rows: pl.DataFrame, rulebook: Rulebook) -> bool:
    """Whether each group has the size that its task's rules give, but for a few who dropped out."""
    sizes = rows.drop_nulls("group").group_by("task", "group").agg(pl.col("person").n_unique())
    return all(
        _LEAST_PRESENT <= people / getattr(rulebook.task(task), "group_size", math.inf) <= 1
        for task, people in sizes.select("task", "person").rows()
    )


def _most(marks: pl.Series) -> bool:
    return 2 * marks.sum() > len(marks)
