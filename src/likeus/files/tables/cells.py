"""What the cells of one column mean. Slow work is done once for each distinct value."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from likeus.core.errors import InputError, warn
from likeus.files.tables.formats.delimited import FORMULA_GUARD
from likeus.files.tables.lists import as_json
from likeus.files.tables.numerals import Numerals
from likeus.files.tables.sheet import SAMPLE, SPACES, Sheet, is_coded

_MISSING = r"^(?:NA|NaN|nan|<NA>|NULL|null|#N/A|#(?:DIV/0|VALUE|REF|NUM|NULL)!|#NAME\?)$"
_MISSING_NUMBER = r"(?i)^(?:n/?a|n\.a\.|nan|null|none|missing|[.?\x{2013}\x{2014}]|-+)$"
_INFINITE = r"(?i)^[+-]?(?:inf|infinity|∞)$"
_CODE = r"^(?:0[0-9]+|[0-9]{19,})$"
"""Digits that would not survive as a number."""


@dataclass(frozen=True)
class Cells:
    sheet: Sheet
    commas_list: bool = False
    """Whether "1,3" is two ticked boxes, and never a number."""
    _distinct: dict[str, pl.Series] = field(default_factory=dict)

    def text(self, name: str) -> pl.Series:
        """Without stray spaces, with accents spelled one way, and null where empty."""
        if self.sheet.cells[name].dtype.is_decimal():
            # Not through floats, which would merge long identifiers.
            digits = self.sheet.cells[name].cast(pl.String)
            return digits.str.replace(r"\.0+$|(\.\d*[1-9])0+$", "$1")
        column = self._plain(name)
        if column.dtype.is_float():
            column = _whole_if_all(column)
        if column.dtype != pl.String:
            return column.cast(pl.String)
        distinct = self.distinct(name)
        return respelled(column, distinct, self._cleaned(distinct))

    def only_digits(self, name: str) -> bool:
        """Such a column has nothing to be tidied."""
        column = self.sheet.cells[name]
        return column.dtype == pl.String and all(
            part.cast(pl.Int64, strict=False).null_count() == part.null_count()
            for part in (column.head(SAMPLE), column)
        )

    def distinct(self, name: str) -> pl.Series:
        """The values of a column of text as they were found."""
        if name not in self._distinct:
            column = self._plain(name).cast(pl.String)
            self._distinct[name] = distinct_values(column)
        return self._distinct[name]

    def cleaned(self, name: str) -> pl.Series:
        """The distinct values of `text`, perhaps with repeats."""
        return self._cleaned(self.distinct(name)).drop_nulls()

    def carried(self, name: str) -> pl.Series:
        """A column that nothing is computed from: typed only if that loses nothing."""
        column = self.sheet.cells[name]
        if column.dtype == pl.String:
            numbers = _plain_numbers(column)
            return _truth_if_all(self.text(name)) if numbers is None else numbers
        return _whole_if_all(column) if column.dtype.is_float() else column

    def measured(self, name: str) -> pl.Series:
        """Numbers or truth values if every cell is one, and otherwise text."""
        return self._read(name, frozenset(), answers=False)

    def answers(self, name: str, options: frozenset[str]) -> pl.Series:
        """Numbers if all are, or else text in which numbers are plain. Options stay as spelled."""
        return self._read(name, options, answers=True)

    def by_question(self, answers: pl.Series, questions: pl.DataFrame) -> pl.Series:
        """Answers that are text as a whole, with numbers for each question that has only numbers.

        One question may be in dollars, the next in percent, and a third in words.
        """
        texts = distinct_values(answers)
        found = Numerals.of(texts)
        gap = texts.str.contains(_MISSING_NUMBER)
        if not (found.unit.is_not_null().any() or gap.any()):
            return answers
        number = found.values(found.decimal_mark).set(found.doubtful, None)
        number = number.set(texts.str.contains(","), None) if self.commas_list else number
        known = pl.DataFrame({"text": texts, "number": number, "unit": found.unit, "gap": gap})
        unit = pl.col("unit").filter(pl.col("number").is_not_null())
        numeric = (
            (pl.col("number").is_not_null() | pl.col("gap")).all()
            & pl.col("number").is_not_null().any()
            & (unit.drop_nulls().n_unique() <= 1)
            & ((unit.n_unique() == 1) | (unit != "%").all())
        )
        plain = pl.col("number").cast(pl.String).str.strip_suffix(".0")
        spelled = (
            questions.with_columns(text=answers.cast(pl.String))
            .join(known, "text", "left", maintain_order="left")
            .select(pl.when(numeric.over(questions.columns)).then(plain).otherwise("text"))
            .to_series()
        )
        if (blanked := spelled.is_null() & answers.is_not_null()).any():
            self.sheet.remark(blanked, f"'{answers.filter(blanked)[0]}' was read as no answer.")
        return spelled

    def _read(self, name: str, options: frozenset[str], answers: bool) -> pl.Series:
        column = self._plain(name)
        if column.dtype == pl.String:
            plain = _plain_numbers(column)
            if plain is None or (plain.dtype.is_float() and self.sheet.separator == ";"):
                plain = self._typed_by_hand(name, options, answers)
            column = plain
        elif column.dtype.is_float() and not self.sheet.typed:
            column = _whole_if_all(column)
        if column.dtype.is_float() and column.is_infinite().any():
            raise self.sheet.error(column.is_infinite(), f"'{name}' is infinite.")
        return column

    def _typed_by_hand(self, name: str, options: frozenset[str], answers: bool) -> pl.Series:
        column, raw = self._plain(name), self.distinct(name)
        texts = self._cleaned(raw)
        free = ~texts.is_in(list(options)).fill_null(False)
        texts = texts.set(texts.str.contains(_MISSING).fill_null(False) & free, None)
        if answers:
            texts = texts.str.replace_all("\xa0", " ").zip_with(free, texts)
        numerals = Numerals.of(texts.fill_null(""))
        numbers = self._numbers(name, raw, numerals, texts)
        numbers = numbers.set(
            ~free if answers else texts.str.contains(_CODE).fill_null(False), None
        )
        gaps = texts.is_null() | (texts.str.contains(_MISSING_NUMBER) & free)
        infinite = texts.str.contains(_INFINITE).fill_null(False)
        if numbers.is_not_null().any() and (numbers.is_not_null() | gaps | infinite).all():
            self._remark_on_reading(name, raw, numerals, numbers)
            spelled = numbers.set(infinite, float("inf"))
            result = _whole_if_all(column.replace_strict(raw, spelled, default=None))
        else:
            plain = numbers.cast(pl.String).str.strip_suffix(".0")
            spelled = plain.zip_with(plain.is_not_null(), texts) if answers else texts
            result = respelled(column, raw, spelled)
        blanked = raw.filter(spelled.is_null() & self._cleaned(raw).is_not_null())
        if answers and len(blanked):
            self.sheet.remark(_among(column, blanked), f"'{blanked[0]}' was read as no answer.")
        truth = result.dtype == pl.String and _all_truth(texts)
        return _truth_if_all(result) if truth else result

    def _numbers(self, name: str, raw: pl.Series, found: Numerals, texts: pl.Series) -> pl.Series:
        """Each text's number; null where it has none, or none that compares with the rest."""
        mark = found.decimal_mark
        listed = self.commas_list or texts.str.contains(r"^[0-9]+(?:,[0-9]{1,2}){2,}$").any()
        has_comma = texts.str.contains(",", literal=True).fill_null(False)
        doubtful = found.doubtful & ~has_comma if listed else found.doubtful
        if mark is None and doubtful.any():
            mark = self._decimal_mark
            unsure = doubtful if self.sheet.separator == ";" else doubtful & has_comma
            if mark is None and unsure.any():
                raise self._doubt(name, raw.filter(unsure))
        numbers = found.values("." if listed else mark)
        units = found.unit.filter(numbers.is_not_null()).unique()
        if units.drop_nulls().len() > 1 or (len(units) > 1 and "%" in units):
            numbers = numbers.set(found.unit.is_not_null(), None)
        return numbers.set(has_comma, None) if listed else numbers

    def _doubt(self, name: str, values: pl.Series) -> InputError:
        example = values.sort()[0]
        return self.sheet.error(
            _among(self._plain(name), values),
            f"in '{name}', the mark in '{example}' could set off thousands or decimals. "
            "Write thousands without a mark, and decimals with a point and, say, four digits.",
        )

    def _remark_on_reading(
        self, name: str, raw: pl.Series, found: Numerals, numbers: pl.Series
    ) -> None:
        by_comma = found.point.is_null() & numbers.is_not_null()
        if self.sheet.separator == "," and by_comma.any():
            example, number = raw.filter(by_comma)[0], numbers.filter(by_comma)[0]
            warn(f"{self.sheet.name}: in '{name}', '{example}' was read as {number:g}.")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The one that the rest of the table uses."""
        first = self.sheet.cells.head(SAMPLE) if self.sheet.opening is None else self.sheet.opening
        texts = first.select(pl.col(pl.String))
        return Numerals.of(pl.concat(texts.get_columns()).drop_nulls().unique()).decimal_mark

    def _plain(self, name: str) -> pl.Series:
        """A column as whole numbers, floats, truth values or text."""
        column = self.sheet.cells[name]
        kind = column.dtype
        if kind.is_integer() or kind in (pl.String, pl.Boolean):
            return column
        if kind.is_numeric():
            # Through text, so that a single-precision 0.1 stays 0.1.
            exact = column if kind == pl.Float64 else column.cast(pl.String).cast(pl.Float64)
            return exact.fill_nan(None)
        try:
            return as_json(column) if kind.is_nested() else column.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise InputError(
                f"{self.sheet.name}: '{name}' holds {kind} values, not numbers or text."
            ) from None

    def _cleaned(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.strip_chars(SPACES)
        if not texts.str.len_bytes().equals(texts.str.len_chars()):
            texts = texts.str.normalize("NFC")
        if self.sheet.separator and texts.str.starts_with("'").any():
            texts = texts.str.replace(FORMULA_GUARD, "$1")
        return texts.set((texts == "").fill_null(False), None)


def distinct_values(column: pl.Series) -> pl.Series:
    """Comparing is cheaper than hashing, and most columns hold a few values or long runs."""
    if is_coded(column):
        return column.unique().drop_nulls().cast(pl.String)
    first = column.head(SAMPLE).drop_nulls().unique(maintain_order=True)
    if len(first) <= 4:
        counted = sum((column == value).sum() for value in first) + column.null_count()
        if counted == len(column):
            return first
    starts = column.ne_missing(column.shift())
    return column.filter(starts).drop_nulls().unique(maintain_order=True)


def respelled(column: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    changed = old.ne_missing(new)
    return column.replace(old.filter(changed), new.filter(changed)) if changed.any() else column


def without_missing(column: pl.Series, distinct: pl.Series) -> pl.Series:
    """Marks such as R's NA, as null."""
    return respelled(column, distinct, distinct.set(distinct.str.contains(_MISSING), None))


def may_be_missing(texts: pl.Series) -> pl.Series:
    """Whether some reader would take a text for no answer. Qualtrics writes -99."""
    marks = rf"{_MISSING}|^-99(?:\.0)?$|{_MISSING_NUMBER}"
    return texts.str.strip_chars(SPACES).str.contains(marks)


def _among(column: pl.Series, values: pl.Series) -> pl.Series:
    return column.is_in(values.implode()).fill_null(False)


def _plain_numbers(texts: pl.Series) -> pl.Series | None:
    """The column as numbers if every cell is plainly one."""
    sample = texts.head(SAMPLE).drop_nulls()
    if sample.str.contains(_CODE).any() or texts.null_count() == len(texts):
        return None
    for kind in (pl.Int64, pl.Float64):
        if sample.cast(kind, strict=False).has_nulls():
            continue
        numbers = texts.cast(kind, strict=False)
        if numbers.null_count() == texts.null_count():
            if kind == pl.Int64:
                return numbers
            return _whole_if_all(numbers) if numbers.is_finite().all() else None
    return None


def _whole_if_all(numbers: pl.Series) -> pl.Series:
    for part in (numbers.head(SAMPLE), numbers):
        if not ((part == part.floor()) & (part.abs() < 2**53)).all():
            return numbers
    return numbers.cast(pl.Int64)


def _all_truth(texts: pl.Series) -> bool:
    for part in (texts.head(SAMPLE), texts):
        if not part.drop_nulls().str.to_lowercase().is_in(["true", "false"]).all():
            return False
    return texts.null_count() < len(texts)


def _truth_if_all(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase() == "true" if _all_truth(texts) else texts
