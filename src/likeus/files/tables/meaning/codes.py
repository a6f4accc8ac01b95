"""Values that are no measurement: codes for a missing one, and stray words among numbers."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.errors import Origin, warn
from likeus.core.options import label_of, number_in
from likeus.core.rulebook import Rulebook
from likeus.core.spellings import key_of
from likeus.core.task import UnknownTask
from likeus.files.tables.checks import varying
from likeus.files.tables.recoding import ITEM, Rules
from likeus.files.tables.sheet import SAMPLE, is_text

_LONG = [
    code
    for digits in range(2, 10)
    for nines in [10**digits - 1]
    for code in (nines, nines - 1, nines - 2, *(nines // 9 * digit for digit in (8, 7, 6)))
]
CODES = frozenset([9, -1, -7, -8, -9, *_LONG, *(-code for code in _LONG)]) - {66}
_QUESTION = ("task", "role", "item")
_MANY = 20
_FEW = 5
_BAND = re.compile(r"[<>≤≥]=?\s*[\d.]+|[\d.]+\s*(?:\+|or \w+|(?:-|\u2013|to)\s*[\d.]+)")


def without_codes(
    rows: pl.DataFrame,
    names: list[str],
    checked: pl.Series,
    origin: Origin,
    rulebook: Rulebook,
    rules: Rules,
) -> pl.DataFrame:
    """Stop at a code among the `checked` rows, unless `rules` say that it is real or is empty.

    A table that is compared with the user's own may not have been recoded, so it is done here.
    """
    unstated = checked & rows["options"].is_null() if "options" in rows else checked
    for name in names:
        where = unstated if name == "choice" else checked
        unexplained = []
        for value, question, rest in _suspects(rows, name, where, rulebook):
            item = question.get("item")
            own = (key_of(name), key_of(f"{ITEM}{item}"))
            ruled = {
                old: new for to in rules if key_of(to) in own for old, new in rules[to].items()
            }
            alike = (pl.col(key).eq_missing(label) for key, label in question.items())
            found = rows.select(
                pl.all_horizontal(where, _text(rows[name]) == value, *alike).fill_null(False)
            ).to_series()
            if ruled.get(value.lower(), value) is None:
                rows = rows.with_columns(pl.when(~found).then(name).alias(name))
            elif value.lower() not in map(str.lower, filter(None, ruled.values())):
                unexplained.append((question, value, rest, found))
            if unexplained and (question != unexplained[0][0] or number_in(value) is None):
                break
        if unexplained:
            question, _, rest, _ = unexplained[0]
            codes = [
                (value, found)
                for place, (own, value, _, found) in enumerate(unexplained)
                if not place or (own == question and number_in(value) is not None)
            ]
            marked = pl.select(pl.any_horizontal(found for _, found in codes)).to_series()
            cause = _cause(name, question.get("item"), [value for value, _ in codes], rest)
            raise origin.error(marked.arg_true(), cause)
    return rows


def _cause(name: str, item: str | None, values: list[str], rest: str) -> str:
    prefix = f"{name}:" if name != "choice" else f"{item}:" if item else ""
    what = f"'{item}'" if item else "the answer" if name == "choice" else f"'{name}'"
    blanked = ",".join(f"{value}=" for value in values)
    empty, real = prefix + blanked, prefix + ",".join(f"{value}={value}" for value in values)
    if number_in(values[0]) is None:
        return (
            f"{what} is '{values[0]:.40}' among numbers, which would make them all categories. "
            f"Pass {_flag(empty)} to leave it out, {_flag(empty + 'NUMBER')} to mend it, or "
            f"{_flag(real)} to keep it."
        )
    every = f" ({_flag(blanked)} for every item)" if item else ""
    return (
        f"{what} is {' or '.join(values)}, and the rest are {rest}. Pass {_flag(empty)}{every} if "
        f"it is a code for a missing value, or {_flag(real)} if it is real."
    )


def _flag(rule: str) -> str:
    """A rule that starts with a minus would be taken for a flag of its own."""
    return f"--recode{'=' if rule[0] == '-' else ' '}" + shlex.quote(rule)


def _text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _suspects(
    rows: pl.DataFrame, name: str, where: pl.Series, rulebook: Rulebook
) -> Iterator[tuple[str, dict[str, str | None], str]]:
    """Each doubtful value, with the question that it is in and what the other values are."""
    column = rows[name]
    if is_text(column):
        opening = column.head(SAMPLE).cast(pl.String).cast(pl.Float64, strict=False)
        if name != "choice" and opening.null_count() == len(opening):
            return
    elif not column.dtype.is_numeric() or not CODES & {column.min(), column.max()}:
        return
    keys = _QUESTION if name == "choice" else _QUESTION[:1] if name.startswith("seen_") else ()
    parting = varying(rows, keys)
    tally = (
        rows.select(*parting, name).filter(where).group_by(*parting, name).len().drop_nulls(name)
    )
    tally = tally.with_columns(
        pl.lit(rows[key][0]).alias(key) for key in keys if key not in parting
    )
    numbers = tally[name].cast(pl.String).cast(pl.Float64, strict=False)
    if not (CODES & set(numbers) or (name == "choice" and 0 < numbers.count() < len(numbers))):
        return
    tally = tally.with_columns(_text(tally[name]), pl.col(keys).cast(pl.String)).sort(*keys, name)
    pooled = dict(tally.group_by(name).agg(pl.col("len").sum()).rows())
    for labels, own in tally.group_by(keys, maintain_order=True) if keys else [((), tally)]:
        question = dict(zip(keys, labels, strict=True))
        counts = dict(own.select(name, "len").rows())
        if name == "choice" and not isinstance(rulebook.task(labels[0]), UnknownTask):
            continue  # Its answers are checked against its options.
        for value, rest in _odd_ones(counts, name):
            # A few answers show nothing of their scale, so the other questions must agree.
            few = sum(counts.values()) < 2 * _FEW and value not in dict(_odd_ones(pooled, name))
            if not (few or _allowed(value, name, question, rulebook)):
                yield value, question, rest


def _allowed(value: str, name: str, question: dict[str, str | None], rulebook: Rulebook) -> bool:
    """Whether the task's rules, or the answers that a proxy was fitted on, vouch for a value."""
    if (label := question.get("task")) is None:
        return False
    task = rulebook.task(label)
    if name != "choice":
        in_play = not isinstance(task, UnknownTask) and 0 < float(value) < 100
        return in_play or name in task.parameter_columns()
    fitted = rulebook.scales.by_question.get((label, question["role"], question["item"]))
    return fitted is not None and label_of(value) in fitted.labels


def _odd_ones(counts: dict[str, int], name: str) -> Iterator[tuple[str, str]]:
    numbers = {text: n for text in counts if (n := number_in(text)) is not None}
    words, total = [text for text in counts if text not in numbers], sum(counts.values())
    rest = {n: counts[text] for text, n in numbers.items() if n not in CODES}
    for text, number in sorted(numbers.items(), key=lambda entry: abs(entry[1])):
        if number not in CODES:
            continue
        if not rest and len(words) > 1 and abs(number) > 9:
            yield text, "words"
        elif rest and _is_code(number, counts[text], rest, name.startswith("seen_")):
            yield text, f"from {min(rest):g} to {max(rest):g}"
        else:
            rest[number] = counts[text]
    if name == "choice" and words and 3 * sum(counts[text] for text in words) <= total:
        slips = [text for text in words if not _BAND.fullmatch(text)]
        if 10 * sum(counts[text] for text in slips) <= total or len(numbers) > _MANY:
            yield from ((text, "numbers") for text in slips)
        elif len(numbers) > 1:
            warn(
                f"There are answers such as '{words[0]:.40}' among numbers, so all are categories."
            )


def _is_code(code: float, count: int, others: dict[float, int], designed: bool) -> bool:
    values: Floats = np.array(sorted(others))
    low, high, total = values[0], values[-1], sum(others.values())
    if designed and 0 < code < 1000:
        # A price of 99, or one of a few levels that were shown about equally often.
        level = len(values) < _FEW and 2 * count * len(values) > total
        if code == 9 or level or (values % 10 == 9).all():
            return False
    if code in (77, 88) and high > 11:
        return False  # Such as an age.
    if code == 9:
        scale = len(values) > 1 and (np.diff(values) == 1).all() and low >= 0 and high <= 5
        return bool(scale and others[high] >= _FEW)
    alone_below_zero = code < 0 <= low and total >= _MANY
    if code == -1:
        # Only where the rest are a rating, a percentage or an age: a sum of scores may well be -1.
        return bool(
            alone_below_zero
            and not designed
            and (low == 1 < len(values) - 1 or low > 9 or high == 100)
        )
    # A scale may well reach from zero, and a few values show little of its width.
    width = max(max(high, 0) - min(low, 0), 1) * (1 + 10 / total)
    far = max(code - high, low - code) > width
    return bool(far or (alone_below_zero and code <= (-10 if designed else -9)))
