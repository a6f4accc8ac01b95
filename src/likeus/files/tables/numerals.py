"""Numbers as people type them: $50, 12,5, 1 234.5, (2)."""

from dataclasses import dataclass

import polars as pl

_UNIT = r"(?i)(?:US|[ACR])?\$|[€£¥₹₪₩%]|(?:USD|EUR|GBP|CHF|ECU|points?|pts|tokens?|dollars?|euros?)"
_SAME_UNIT = {"us$": "$", "usd": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£"}
_GAP = r"[ '\x{2019}]"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{thousands}|{_GAP})[0-9]{{3}})+"
    plain = rf"(?:[0-9]+(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?"
    return rf"^[+-]?(?:{grouped}(?:{decimal}[0-9]+)?|{plain})$"


@dataclass(frozen=True)
class Numerals:
    """What each text would be with a decimal point and with a decimal comma; null if no number."""

    point: pl.Series
    comma: pl.Series
    unit: pl.Series

    @classmethod
    def of(cls, texts: pl.Series) -> "Numerals":
        plain = texts.str.normalize("NFKC").str.replace("^[\u2212\u2013]", "-")
        unit = plain.str.extract(f"({_UNIT})").str.to_lowercase().str.strip_suffix("s")
        bare = (
            plain.str.replace(rf"^([(+-]?)\s*(?:{_UNIT})\s*([^a-df-z]*)$", "$1$2")
            .str.replace(rf"([0-9.])\s*(?:{_UNIT})(\)?)$", "$1$2")
            .str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9.,' ]+)-$", "-$1$2")
        )

        def read(decimal: str, thousands: str) -> pl.Series:
            valid = bare.str.contains(_pattern(decimal, thousands))
            digits = bare.str.replace_all(f"{thousands}|{_GAP}", "").str.replace(decimal, ".")
            return digits.set(~valid, None).cast(pl.Float64, strict=False)

        point, comma = read(r"\.", ","), read(",", r"\.")
        no_number = point.is_null() & comma.is_null()
        return cls(point, comma, unit.replace(_SAME_UNIT).set(no_number, None))

    @property
    def doubtful(self) -> pl.Series:
        """Such as 1,234."""
        return (self.point != self.comma).fill_null(False)

    @property
    def decimal_mark(self) -> str | None:
        """The one that the texts give away, if they agree."""
        point = (self.point.is_not_null() & self.comma.is_null()).any()
        comma = (self.comma.is_not_null() & self.point.is_null()).any()
        return None if point == comma else "." if point else ","

    def values(self, decimal_mark: str | None) -> pl.Series:
        first, second = (
            (self.comma, self.point) if decimal_mark == "," else (self.point, self.comma)
        )
        return first.zip_with(first.is_not_null(), second)
