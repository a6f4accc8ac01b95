"""Which column of a sheet holds what, when each row is one answer."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.core.registry import registry
from likeus.core.spellings import key_of
from likeus.files.tables.names import (
    NONE,
    PREFIXED,
    ROW,
    SINGLE,
    Aliases,
    Flags,
    column_in,
    columns_named,
    find,
    listing,
    matches,
    quoted,
    session_columns,
    shared_name,
    standard_name,
)
from likeus.files.tables.sheet import Sheet, is_text

_PERSON_WORDS = {"id", "pid", "participant", "subject", "subj", "respondent", "user", "player"}
_CHOICE_WORDS = {"choice", "answer", "response", "decision", "action", "move", "rating", "amount"}
_BACKGROUND_WORDS = {"age", "gender", "sex", "arm", "treatment", "session", "date", "time", "trial"}
_TOTALS = r"grand total|totals?|sum|summe|gesamt|mean|average|mittelwert|count"
_STATISTICS = r"n|sd|se|sem|st(?:an)?d.*|var(?:iance)?|median|mode|m(?:in|ax)(?:imum)?|range"
_LAST_ROWS = 12


@dataclass(frozen=True)
class SheetLayout:
    sheet: Sheet
    columns: dict[str, str]
    """For each of the contract's names, the sheet's column."""
    fixed: dict[str, str] = field(default_factory=dict)
    """Values that a flag gave for every row."""
    commas_list: bool = False
    """Whether "1,3" is two ticked boxes, and never a number."""
    group_doubt: str | None = None
    """Set if the `group` column may as well hold the arms: it says how to settle that."""
    likely_arms: bool = False
    """Whether that doubt stops every command, unless the task's rules explain the groups."""

    @property
    def displaced(self) -> set[str]:
        """Columns that bear a name of the contract without having its meaning."""
        named = {name for name in self.sheet.cells.columns if standard_name(name) == name}
        return named - self.columns.keys()

    def narrowed(self, unmeant: Collection[str] = (), also: Collection[str] = ()) -> "SheetLayout":
        """Only the columns that have a meaning, under the usual names, and those in `also`."""
        in_order = (m for m in (*columns.SCHEMA, *self.columns) if m in self.columns)
        kept = {meaning: self.columns[meaning] for meaning in in_order if meaning not in unmeant}
        if ignored := [name for meaning, name in self.columns.items() if meaning in unmeant]:
            warn(f"{self.sheet.name}: {listing(ignored)} was not used, as no flag names it.")
        others = {name: name for name in also if name not in (*kept, *kept.values())}
        cells = self.sheet.cells.select(**kept, **others)
        same = {name: name for name in kept}
        return replace(self, sheet=self.sheet.holding(cells), columns=same)


def long_layout(sheet: Sheet, flags: Flags, aliases: Aliases) -> SheetLayout:
    fixed = _fixed(sheet, flags)
    present = sheet.cells.columns
    if flags.get("person") == [ROW] and not matches(ROW, present):
        sheet = numbered(sheet, ROW)
    unused = {flag for flag in ("weight", "group") if flags.get(flag) == [NONE]}
    naming = {flag: names for flag, names in flags.items() if flag not in {*fixed, *unused}}
    flagged = _flagged(sheet, naming, aliases)
    sheet, chosen = _one_column_each(sheet, _unflagged(sheet, flagged, {*fixed, *unused}) | flagged)
    if "choice" not in chosen and "probs" not in chosen:
        raise no_choice(sheet, dict.fromkeys(choice_candidates(sheet, chosen), ""), chosen)
    if "person" not in chosen and "weight" in chosen:
        sheet, chosen["person"] = numbered(sheet, "person"), "person"
    if "person" not in chosen:
        raise InputError(f"{sheet.name} has no 'person' column. {_person_hint(sheet)}")
    return SheetLayout(
        without_stray_rows(sheet, chosen["person"], chosen.get("choice")), chosen, fixed
    )


def check_one_row_each(sheet: Sheet, keys: list[str], flags: Flags) -> None:
    """For sheets with one row a person. `keys` are the person's column and any that part rows."""
    again = sheet.cells.select(keys).is_duplicated() & (sheet.text(keys[0]) != "")
    if again.any() and "within" not in flags:
        others = [f"{name},{keys[0]}" for name in session_columns(sheet.cells.columns, flags)]
        raise sheet.error(
            again,
            f"the same '{keys[0]}' is on several rows. Delete any duplicates. If they are other "
            f"people, pass --person {quoted((others or [ROW])[0])}, and if they answered again, "
            f"--within {ROW}.",
        )


def numbered(sheet: Sheet, name: str) -> Sheet:
    return sheet.holding(sheet.cells.with_columns(pl.int_range(1, pl.len() + 1).alias(name)))


def selected(sheet: Sheet, flags: Flags) -> tuple[Sheet, set[str]]:
    """The rows that `--where` keeps, and the columns that it looked at."""
    looked_at = set()
    for condition in flags.get("where", ()):
        wanted, equals, values = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE, as in passed=1, not '{condition}'.")
        name = find(column_in("where", condition), sheet.cells.columns, sheet.name)
        accepted = [value.strip().lower() for value in values.split("|")]
        keep = sheet.text(name).is_in(accepted) != wanted.strip().endswith("!")
        if not keep.any():
            held = listing(sheet.text(name).unique(maintain_order=True).to_list())
            raise InputError(f"{sheet.name} has no row with {condition}. '{name}' holds {held}.")
        sheet = sheet.take(keep.arg_true())
        looked_at.add(name)
    return sheet, looked_at


def seats_of(task: str | None) -> set[str | None] | None:
    """The roles of a built-in task."""
    return set(registry().tasks[task]().seats) if task and task in registry().tasks else None


def _fixed(sheet: Sheet, flags: Flags) -> dict[str, str]:
    if "task" not in flags:
        return {}
    task, present = flags["task"][0], sheet.cells.columns
    free = {*present} - {m for name in columns_named(flags) for m in matches(name, present)}
    fixed = {"task": task}
    if task in free and task not in registry().tasks:
        warn(f"--task takes a name, not a column: every row's task is now '{task}'.")
    elif "task" in free and (held := sheet.text("task").unique()).len() > 1:
        if task.lower() in held:
            raise InputError(
                f"{sheet.name} holds several tasks, and --task would make them all '{task}'. To "
                f"read only that one, pass --where task={quoted(task)}."
            )
        warn(f"{sheet.name} holds several tasks, and --task makes them all '{task}'.")
    role = flags.get("role", [""])[0]
    if role and not matches(role, present) and role.lower() in (seats_of(task.lower()) or ()):
        fixed["role"] = role
    return fixed


def _flagged(sheet: Sheet, flags: Flags, aliases: Aliases) -> dict[str, str]:
    present = sheet.cells.columns
    chosen = {
        flag: find(flags[flag][0], present, sheet.name)
        for flag in ("choice", *SINGLE)
        if flag in flags
    }
    for flag in PREFIXED:
        for place, wanted in enumerate(flags.get(flag, ())):
            name = find(wanted, present, sheet.name)
            if chosen.get("choice", "choice") in (name, standard_name(name)) and flag != "outcome":
                raise InputError(f"--{flag} names '{name}', which is the answer to be predicted.")
            own = wanted.rpartition(".")[2] if matches("participant.code", present) else wanted
            short = aliases.get((flag, place), own).removeprefix(f"{flag}_")
            chosen[f"{flag}_{wanted if f'{flag}_{short}' in chosen else short}"] = name
    return chosen


def _unflagged(sheet: Sheet, flagged: dict[str, str], fixed: set[str]) -> dict[str, str]:
    """Columns that already have a name of the contract, unless a flag put them to another use."""
    bearers = defaultdict(list)
    for name in sheet.cells.columns:
        meaning = standard_name(shared_name(name))
        if meaning and meaning not in flagged and meaning not in fixed:
            bearers[meaning].append(name)
    chosen = {}
    for meaning, names in bearers.items():
        if names.count(meaning) == 0 and len(names) > 1:
            raise InputError(
                f"{sheet.name} has several columns for '{meaning}': {listing(names)}. "
                "Rename all but one."
            )
        name = meaning if meaning in names else names[0]
        if name in flagged.values() and _gives_way(sheet, meaning, name, flagged):
            continue
        chosen[meaning] = name
    return chosen


def _one_column_each(sheet: Sheet, chosen: dict[str, str]) -> tuple[Sheet, dict[str, str]]:
    """`trait_Age` and `trait_age` are one column, unless a row gives them different values."""
    first: dict[str, str] = {}
    for meaning, name in [*chosen.items()]:
        kept = chosen[first.setdefault(key_of(meaning), meaning)]
        if first[key_of(meaning)] == meaning:
            continue
        mine, theirs = sheet.text(kept), sheet.text(name)
        if ((mine == theirs) | (mine == "") | (theirs == "")).all():
            both = [sheet.cells[kept], sheet.cells[name]]
            both = [column.cast(pl.String) if is_text(column) else column for column in both]
            merged = pl.when(mine != "").then(both[0]).otherwise(both[1]).alias(kept)
            sheet = sheet.holding(sheet.cells.with_columns(merged))
            del chosen[meaning]
    return sheet, chosen


def _gives_way(sheet: Sheet, meaning: str, name: str, flagged: dict[str, str]) -> bool:
    if meaning == "source":
        return not (sheet.text(name) == columns.HUMAN).any()
    hidden = any(n == name for m, n in flagged.items() if m == "choice" or m.startswith("outcome_"))
    return meaning in ("weight", "group") or (hidden and meaning.startswith(columns.SHOWN_PREFIXES))


def without_stray_rows(sheet: Sheet, label: str, other: str | None) -> Sheet:
    """Without totals, and without rows that repeat the names of these two columns."""
    if other and is_text(sheet.cells[label]):
        again = sheet.cells.select(pl.lit(sheet.cells[label]) == label).to_series()
        if again.any():
            sheet = sheet.without(again & (sheet.text(other) == other.lower()), "the header again")
    return without_total(sheet, label)


def without_total(sheet: Sheet, person: str) -> Sheet:
    """Last rows that are labelled as a total, a mean and so on are no people."""
    if sheet.typed:
        return sheet
    last = sheet.holding(sheet.cells.tail(_LAST_ROWS))
    labels = last.text(person)
    labels = labels.zip_with(labels != "", last.text(last.cells.columns[0])).str.strip_chars(":.")
    closing = labels.str.contains(f"^(?:{_TOTALS}|{_STATISTICS})$").cum_min(reverse=True)
    # They start at a sure sign, since Max and SD may be people.
    first = (closing & labels.str.contains(f"^(?:{_TOTALS})$")).arg_true()
    if first.is_empty():
        return sheet
    kept = sheet.cells.height - len(labels) + first[0]
    return sheet.without(pl.int_range(sheet.cells.height, eager=True) >= kept, "a row of totals")


def _has_word(name: str, words: set[str]) -> bool:
    key = key_of(name)
    return bool(words & set(key.replace(".", "_").split("_"))) or key.removesuffix("id") in words


def person_candidates(sheet: Sheet) -> list[str]:
    return [name for name in sheet.cells.columns if _has_word(name, _PERSON_WORDS)]


def choice_candidates(sheet: Sheet, chosen: Mapping[str, str]) -> list[str]:
    taken = {*chosen.values(), *([] if "person" in chosen else person_candidates(sheet)[:1])}
    free = [c.name for c in sheet.cells if c.name not in taken and c.null_count() < len(c)]
    return sorted(free, key=lambda n: _has_word(n, _BACKGROUND_WORDS) - _has_word(n, _CHOICE_WORDS))


def _person_hint(sheet: Sheet) -> str:
    likely = person_candidates(sheet)
    return (
        f"Say which column identifies people, as in --person {quoted((likely or ['id'])[0])} "
        f"(candidates: {listing(likely or sheet.cells.columns)}), or pass --person {ROW} if each "
        "row is a different person."
    )


def no_choice(sheet: Sheet, wording: Mapping[str, str], chosen: Mapping[str, str]) -> InputError:
    """List the candidates for the choice, with their wording where the file has it."""
    names = list(wording)
    message = f"{sheet.name} has no 'choice' column, and none that could be it."
    if names:
        shown = [f"{name}: {text[:50]}" if text else name for name, text in wording.items()]
        message = (
            f"{sheet.name} has no 'choice' column. Candidates: {listing(shown)}. "
            f"Say which holds the answer, as in --choice {quoted(names[0])}"
        )
        several = f", or list several, as in --choice {quoted(','.join(names[:2]))}"
        message += f"{several if len(names) > 1 else ''}."
    return InputError(message if "person" in chosen else f"{message} {_person_hint(sheet)}")
