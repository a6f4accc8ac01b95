"""The numbers inside texts, such as a message's price or discount."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["percent", "money", "count"]
KINDS: tuple[Kind, ...] = ("percent", "money", "count")
_SIGN = "[$€£¥₹]"
_WHOLE = (
    r"[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}(?![0-9])",
    # A point parts thousands if it comes twice, or with a decimal comma or euros.
    r"[1-9][0-9]{0,2}(?:(?:\.[0-9]{3}){2,4}(?![0-9])|\.[0-9]{3}(?=,[0-9]| ?€))",
    r"(?:(?<=€)|(?<=€ ))[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])",
    r"[0-9]{1,15}|(?=\.[0-9])",
)
_NUMBER = re.compile(
    rf"(?P<before>{_SIGN} ?)?(?<![\w.,])"
    rf"(?P<whole>{'|'.join(_WHOLE)})(?:[.,](?P<part>[0-9]{{1,6}}))?"
    rf"(?: ?(?P<percent>%|(?i:per ?cent))| ?(?P<after>{_SIGN}(?![0-9])))?"
)


@lru_cache(maxsize=65_536)
def first_amounts(text: str) -> tuple[float, ...]:
    """The first number of each of `KINDS`, or 0."""
    first: dict[Kind, float] = {}
    for found in _NUMBER.finditer(text):
        money = found["before"] or found["after"]
        kind: Kind = "percent" if found["percent"] else "money" if money else "count"
        whole = re.sub("[.,]", "", found["whole"])
        first.setdefault(kind, float(f"{whole}.{found['part'] or 0}"))
    return tuple(first.get(kind, 0) for kind in KINDS)
