"""How much room text takes in a plot, so that it can be wrapped before it is drawn."""

import unicodedata

_NARROW, _WIDE = set("fijlrtI .,:;'!|()[]/-"), set("mwMW%@…")


def text_width(text: str, size: float = 11) -> float:
    """In pixels, a little above Helvetica's."""
    return size * sum(map(_em, text))


def _em(letter: str) -> float:
    if letter in _WIDE or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.32 if letter in _NARROW else 0.72 if letter.isupper() else 0.56


def wrapped(text: str, width: float, size: float = 11, max_lines: int = 6) -> list[str]:
    """Of too many lines the middle is left out, since names often differ only at their ends."""
    rest = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    lines: list[str] = []
    while rest:
        if len(lines) == max_lines - 1 and _fitting(rest, width, size) < len(rest):
            return [*lines, "…" + rest[-_fitting(rest[::-1], width - size, size) :]]
        end = _fitting(rest, width, size)
        if end < len(rest):
            end = rest.rfind(" ", 0, end + 1) + 1 or rest.rfind("/", 0, end) + 1 or end
        lines.append(rest[:end].rstrip())
        rest = rest[end:]
    return lines or [""]


def _fitting(text: str, width: float, size: float) -> int:
    """How many letters fit, and at least one."""
    used = 0.0
    for count, letter in enumerate(text):
        if (used := used + size * _em(letter)) > width:
            return max(count, 1)
    return len(text)
