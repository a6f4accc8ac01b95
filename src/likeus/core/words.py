"""Counts in sentences."""

_IRREGULAR = {"person": "people", "has": "have", "is": "are", "was": "were", "it": "they"}
_IRREGULAR |= {"goes": "go", "looks": "look"}


def plural(count: float, word: str) -> str:
    """A noun, or one of a few verbs, in the form for `count`. Of a phrase, the last word bends."""
    if round(count) == 1:
        return word
    start, space, last = word.rpartition(" ")
    if last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last.endswith("y") and last[-2:-1] not in "aeiou":
        last = f"{last[:-1]}ies"
    else:
        last += "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
    return start + space + last


def counted(count: float, noun: str) -> str:
    """As in "1 person" and "1,200 real people"."""
    return f"{count:,.0f} {plural(count, noun)}"
