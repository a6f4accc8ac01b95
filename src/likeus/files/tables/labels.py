"""Value labels of Stata and SPSS files: whether a column is read as its codes or as their words."""

import re
from collections.abc import Collection

import polars as pl

from likeus.core.columns import as_numbers_if_all
from likeus.core.errors import InputError, note
from likeus.core.options import Options, label_of, number_in
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.files.tables.listed import is_listed, options_for
from likeus.files.tables.names import PREFIXED, Flags, column_in, listing, matches, standard_name
from likeus.files.tables.numerals import Numerals
from likeus.files.tables.sheet import Sheet, ValueLabels
from likeus.files.tables.wide import answer_columns

_NUMBERS = ("person", "group", "episode", "round", "weight")
_NAMES = ("task", "role", "condition", "item", "source")
_DEGREE = re.compile(
    r"\b(?:(?:dis)?agree|strongly|very|somewhat|slightly|extremely|fairly|quite|neither|never"
    r"|rarely|sometimes|often|always|(?:un)?likely|not at all|poor|fair|good|low|high)\b"
)
_NO_ANSWER = re.compile(
    r"(?:do ?n.?t know|dk|refus(?:ed|al|es? to answer)|no answer|not answered|missing|n/?a"
    r"|(?:not |in)ap(?:plicable)?|prefer not to (?:say|answer|respond|disclose))\b.*"
)


def labelled(sheet: Sheet, flags: Flags, rulebook: Rulebook) -> tuple[Sheet, Flags]:
    """Flags may speak of either, so `--where` gets both."""
    wish = flags.get("value_labels", [None])[0]
    if wish not in (None, "words", "codes"):
        raise InputError(f"--value-labels takes words or codes, not '{wish}'.")
    if not sheet.labels:
        return sheet, flags
    present = sheet.cells.columns
    uses = _uses(flags, present)
    task = flags.get("task", [None])[0]
    tasks = [task] if task or "task" not in present else _tasks(sheet)
    told: dict[bool, list[str]] = {True: [], False: []}
    for name, labels in sheet.labels.items():
        if (use := uses[name]) in _NUMBERS:
            continue
        stored = sheet.cells[name].cast(pl.String)
        codes = {text: label_of(text) for text in stored.drop_nulls().unique()}
        recoded = _recoded(flags, name, use)
        word = {code: labels.words.get(code, code) for code in codes.values()}
        rest = {c: w for c, w in word.items() if not recoded & {c.lower(), w.lower()}}
        options = [o for t in tasks for o in options_for(rulebook, t, name) if use == "choice"]
        if wish and use == "choice":
            worded = wish == "words"
        else:
            worded = use in _NAMES or _worded(labels, rest, options, use.startswith("trait"))
            if use == "choice" and not worded:
                _check_codes(f"'{name}' in {sheet.name}", labels, rest, options)
        # A value that --recode speaks of stays in the form that it uses.
        new: dict[str, str | None] = {
            c: w if (worded if c in rest else c.lower() not in recoded) else c
            for c, w in word.items()
        }
        # Among categories that no task fixes, "Don't know" is one more.
        for code in _unanswered(rest, options) if options or not worded else ():
            if use != "fact":
                cause = f"'{word[code]}' in '{name}' was read as no answer."
                sheet.remark(stored.replace(codes) == code, cause)
            new[code] = None
        column = stored.replace({text: new[code] for text, code in codes.items()})
        sheet = sheet.holding(sheet.cells.with_columns(as_numbers_if_all(column)))
        if use == "choice" and not (wish or options):
            told[worded].append(name)
    for worded, names in told.items():
        if names:
            taken, left = ("value labels", "codes")[:: 1 if worded else -1]
            other = "codes" if worded else "words"
            note(
                f"{sheet.name}: read the {taken} of {listing(names)}. For the {left}, pass "
                f"--value-labels {other}."
            )
    return sheet, flags | {"where": [_either(sheet, c) for c in flags.get("where", ())]}


def _unanswered(held: dict[str, str], options: list[Options]) -> list[str]:
    """Codes such as "Refused", unless the task lists them. In a range of amounts it does not."""
    few = [own for own in options if len(own) < 20]
    return [
        code
        for code, word in held.items()
        if _NO_ANSWER.fullmatch(word.lower()) and not (is_listed(word, few) or is_listed(code, few))
    ]


def _tasks(sheet: Sheet) -> list[str | None]:
    words = sheet.labels["task"].words if "task" in sheet.labels else {}
    return [words.get(task, task) for task in sheet.text("task").unique()]


def _uses(flags: Flags, present: list[str]) -> dict[str, str]:
    """Columns that a pattern such as won_{round} will take count as facts."""
    uses = {name: standard_name(name) or "fact" for name in present}
    for flag in (*PREFIXED, *_NUMBERS, *_NAMES[1:]):
        named = (column_in(flag, value) for value in flags.get(flag, ()))
        uses |= {found: flag for name in named for found in matches(name, present)}
    return uses | dict.fromkeys(answer_columns(flags, present), "choice")


def _recoded(flags: Flags, name: str, use: str) -> set[str]:
    """The values of a column that `--recode` changes."""
    found = set()
    for rule in flags.get("recode", ()):
        prefix, colon, pairs = rule.partition(":")
        if colon and key_of(prefix) in (key_of(name), use, key_of(f"{use}_{name}")):
            rule = pairs
        elif use != "choice":
            continue
        found |= {pair.rpartition("=")[0].strip().lower() for pair in (rule, *rule.split(","))}
    return found


def _real(words: dict[str, str]) -> dict[str, str]:
    return {code: word for code, word in words.items() if not _NO_ANSWER.fullmatch(word.lower())}


def _worded(labels: ValueLabels, held: dict[str, str], options: list[Options], trait: bool) -> bool:
    """Words, unless the codes are what the task takes, or are amounts or points of a scale."""
    real = _real(held)
    amounts = Numerals.of(pl.Series([*real.values()], dtype=pl.String)).values(None)
    for form, worded in ((real.values(), True), (amounts, True), (real, False)):
        if real and options and all(is_listed(str(value), options) for value in form):
            return worded
    if not real or not real.keys() <= labels.words.keys():
        return False
    # Stata's `encode` numbers $0, $10 and $50 as 1, 2 and 3. And "age: 2" describes nobody.
    return trait or not amounts.has_nulls() or not _is_scale(labels.words.values(), labels.measure)


def _check_codes(
    column: str, labels: ValueLabels, held: dict[str, str], options: list[Options]
) -> None:
    """Stop where codes that would pass for answers may only number the labels."""
    real, named = _real(held), _real(labels.words)
    codes = {number_in(code) or 0.0: code for code in named}
    if not real.keys() <= named.keys() or all(w.startswith(c) for c, w in real.items()):
        return
    in_a_row = [n for n in codes if n - 1 in codes or n + 1 in codes]
    if len(in_a_row) < 2:
        return
    if options and all(own.numeric and len(own) > 2 * len(codes) for own in options):
        if len(in_a_row) == len(codes):
            code, word = min(real.items())
            raise InputError(
                f"{column} has labels, such as '{word}' for {code}, that are not the task's "
                f'options. Give each its value, as in --recode "{word}=NUMBER", or pass '
                "--value-labels codes if the codes are the answers."
            )
    elif not options and len(in_a_row) > len(codes) / 2:
        for code in (c for n, c in codes.items() if n not in in_a_row and c in real):
            raise InputError(
                f"{column} has the code {code}, '{real[code]}', apart from the rest of its scale. "
                f"If that is no answer, pass --recode={code}=. Otherwise pass --value-labels "
                "codes, or words."
            )


def _is_scale(words: Collection[str], measure: str) -> bool:
    degrees = sum(bool(_DEGREE.search(word.lower()) or word[0].isdigit()) for word in words)
    return len(words) > 2 and (measure == "ordinal" or 2 * degrees >= len(words))


def _either(sheet: Sheet, condition: str) -> str:
    names = matches(column_in("where", condition), list(sheet.labels))
    if not names or "=" not in condition:
        return condition
    wanted = {value.strip().lower() for value in condition.partition("=")[2].split("|")}
    pairs = sheet.labels[names[0]].words.items()
    both = (form for pair in pairs if wanted & set(map(str.lower, pair)) for form in pair)
    return "|".join([condition, *both])
