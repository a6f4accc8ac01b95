"""Finding the columns that a user means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

from likeus.core import columns
from likeus.core.errors import InputError, first_few, nearest
from likeus.core.spellings import key_of

SINGLE = ("person", "role", "condition", "item", "episode", "round", "group", "weight")
PREFIXED = ("seen", "outcome", "trait", "guess")
ROW = "row"
"""`--person row` makes each row a person."""
NONE = "none"
"""`--weight none` and `--group none` take the usual meaning from a column of that name."""
OWN_MARKS = {"task_validated", "elapsed_ms"}
"""Columns that mark the rows which `simulate` and the lab wrote."""
MOST_LISTED = 12
_SESSION = re.compile(
    r"(?:\w+[_.])?(?:session|sess|batch|cohort|wave|site|lab|date|day|room)(?:[_.]?(?:id|n[or]|num"
    r"|number|code|name|label))?"
)
_STANDARD = (*columns.SCHEMA, "options", "probs")
_LISTS = ("choice", "person", "group", "within", *PREFIXED)
_OWNED = re.compile(r"(?:\w+\.){0,2}(?:player|group|subsession)\.|(?:participant|session|ztree)\.")
"""oTree's and z-Tree's names for whose field it is. Any other dot is part of a name."""
_COPY = re.compile(r"(.*) \(\d+\)")
Columns = str | Sequence[str] | None
"""One name, several with commas between them, or a list."""


class ColumnNames(TypedDict, total=False):
    """Which of a user's own columns mean what, and which rows and sheet to read."""

    person: Columns
    """The column that says who answered, or several, as in session,subject."""
    choice: Columns
    """The column of the answer. For a wide sheet, a list or pattern: q1,q2 or bid_{round}."""
    task: str | None
    """The task of every row: its name, FILE.py:CLASS or a Gambit file."""
    role: str | None
    """The column of the seat in the game."""
    condition: str | None
    """The column of the treatment."""
    item: str | None
    """The column of the question."""
    episode: str | None
    """The column of the game or visit number."""
    round: str | None
    """The column of the round."""
    group: Columns
    """The column that says who played together, or several, or none."""
    weight: str | None
    """The column that says how many answers each row stands for, or none."""
    within: Columns
    """A column under whose values the same people come back, or row if repeated rows are real."""
    seen: Columns
    """Columns, separated by commas, of what the person knew. NAME=COLUMN renames one."""
    outcome: Columns
    """Columns of what they learned afterwards."""
    trait: Columns
    """Columns of facts about the person."""
    guess: Columns
    """Columns of someone else's guess at the answer, such as a language model's."""
    where: str | Sequence[str] | None
    """Keep only the rows with COLUMN=VALUE."""
    recode: str | Sequence[str] | None
    """Read codes as answers, as in 1=cooperate,0=defect or role:Sender=investor. 99= makes
    99 no answer, and 99=99 says that it is real."""
    sheet: str | None
    """The sheet of a workbook, or the table of a z-Tree file."""
    value_labels: str | None
    """Read the labelled answers of a Stata or SPSS file as words or as codes."""


Flags = dict[str, list[str]]
"""The values of each flag that was given."""
Aliases = dict[tuple[str, int], str]
"""The NAME of each NAME=COLUMN, by its flag and its place among that flag's values."""


def flags_of(names: ColumnNames, present: Iterable[str] = ()) -> Flags:
    """Split lists at their commas, unless the whole text is the name of a column."""
    whole = set(map(key_of, present))
    flags: Flags = {}
    for flag, value in names.items():
        if value is None:
            continue
        values = list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
        if isinstance(value, str) and flag in _LISTS and key_of(value) not in whole:
            values = value.split(",")
        if values := [text.strip() for text in values if text.strip()]:
            flags[flag] = values
    return flags


def column_in(flag: str, value: str) -> str:
    """The column that one value of a flag names."""
    if flag == "where":
        return value.partition("=")[0].strip().removesuffix("!")
    return value.split("=", 1)[-1].strip() if flag in PREFIXED else value


def without_aliases(flags: Flags, present: Sequence[str]) -> tuple[Flags, Aliases]:
    plain, aliases = {flag: [*values] for flag, values in flags.items()}, {}
    for flag in PREFIXED:
        for place, value in enumerate(flags.get(flag, ())):
            if "=" in value and not matches(value, present):
                aliases[flag, place] = value.partition("=")[0].strip()
                plain[flag][place] = column_in(flag, value)
    return plain, aliases


def columns_named(flags: Flags) -> list[str]:
    naming = ("choice", "where", *SINGLE, *PREFIXED)
    return [column_in(flag, value) for flag in naming for value in flags.get(flag, ())]


def standard_name(name: str) -> str | None:
    """The name that the contract has for a column, if it has one."""
    prefixes = tuple(f"{prefix}_" for prefix in PREFIXED)
    if name.startswith(prefixes):
        return name
    key = key_of(name)
    return key if key in _STANDARD or key.startswith(prefixes) else None


def distinct_names(header: Iterable[object]) -> list[str]:
    """Tidy names. Columns that share one become "name (1)", "name (2)" and so on."""
    names = [
        unicodedata.normalize("NFC", str(name or "")).strip(" \t\r\n\xa0\ufeff") for name in header
    ]
    names = [name or f"unnamed {place + 1}" for place, name in enumerate(names)]
    while len(set(names)) < len(names):
        counts, met = Counter(names), Counter[str]()
        for place, name in enumerate(names):
            if counts[name] > 1:
                met[name] += 1
                names[place] = f"{name} ({met[name]})"
    return names


def shared_name(name: str) -> str:
    """A column's name before `distinct_names` numbered it."""
    return copy[1] if (copy := _COPY.fullmatch(name)) else name


def matches(wanted: str, present: Sequence[str]) -> list[str]:
    """The columns that a name may mean. In an export, `offer` also finds `player.offer`."""
    if wanted in present:
        return [wanted]
    key = key_of(wanted)
    keys = {name: key_of(name) for name in present}
    return (
        [name for name in present if keys[name] == key]
        or [name for name in present if key_of(shared_name(name)) == key]
        or [name for name in present if keys[name].endswith(f".{key}") and _OWNED.match(keys[name])]
    )


def find(wanted: str, present: Sequence[str], table: str) -> str:
    found = matches(wanted, present)
    if len(found) > 1:
        raise InputError(
            f"{table} has several columns that '{wanted}' could mean: {listing(found)}. "
            "Give one of these names in full."
        )
    if not found:
        hint = nearest(wanted, present)
        if len(present) > MOST_LISTED and hint.startswith("Choose"):
            hint = f"It has {listing(present)}."
        raise InputError(f"{table} has no column '{wanted}'. {hint}")
    return found[0]


def session_columns(present: Iterable[str], flags: Flags) -> list[str]:
    """Those in which numbering may start again, unless `--within` says that it does not."""
    within = {key_of(name) for name in flags.get("within", ())}
    found = [n for n in present if _SESSION.fullmatch(key_of(n)) and key_of(n) not in within]
    return sorted(found, key=lambda name: "sess" not in key_of(name))


def quoted(text: str) -> str:
    """As it is typed in a shell."""
    plain = text.replace(".", "").replace(",", "").replace("_", "").isalnum()
    return text if plain else f'"{text}"'


def listing(names: Sequence[str]) -> str:
    return first_few((f"'{name}'" for name in names), MOST_LISTED)


def expected_in_header(names: ColumnNames) -> set[str]:
    """Keys by which the header can be told from a title or a note."""
    asked = map(key_of, columns_named(flags_of(names)))
    # The oldest Qualtrics exports number their own columns from V1 to V10.
    return {*asked, "person", "choice", "participant.code", "responseid", "v10"}
