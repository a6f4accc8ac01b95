"""What a .qsf file holds: JSON that PHP wrote, with HTML in it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from likeus.core.options import number_in

Json = dict[str, Any]
DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)
"""What reading raises where a file holds something of an unforeseen shape."""
_MEDIA = re.compile(r"<(img|video|audio|iframe|embed|object|svg|canvas)\b[^>]*>", re.IGNORECASE)
_ALT = re.compile(r"""\balt\s*=\s*(["'])(.*?)\1""", re.IGNORECASE | re.DOTALL)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_EMPTY_SCRIPT = re.compile(r"(?:Qualtrics\.SurveyEngine\.\w+\(function\(\)\{\}\);?)*")


def table(value: object) -> Json:
    """PHP writes a table whose keys count from 0 as a list, and an empty one as anything."""
    if isinstance(value, list):
        return {str(place): entry for place, entry in enumerate(value)}
    return value if isinstance(value, dict) else {}


def at(value: object, *keys: str) -> Json:
    for key in keys:
        value = table(value).get(key)
    return table(value)


def entries(value: object) -> list[Json]:
    return [entry for entry in table(value).values() if isinstance(entry, dict)]


def identifiers(value: object) -> list[str]:
    return [str(entry) for entry in table(value).values()]


def number(value: object) -> float | None:
    return number_in(str(value).strip())


def is_on(value: object) -> bool:
    return str(value).lower() in ("true", "on", "1", "yes")


def has_media(html: str) -> bool:
    return bool(_MEDIA.search(html))


def has_script(question: Json) -> bool:
    """More than the empty functions that the editor starts with."""
    code = "".join(_COMMENT.sub("", str(question.get("QuestionJS") or "")).split())
    return not _EMPTY_SCRIPT.fullmatch(code) or "<script" in str(question.get("QuestionText"))


@lru_cache(maxsize=8192)
def plain_text(html: str) -> str:
    text = _MEDIA.sub(_placeholder, html)
    if re.search(r"<[a-zA-Z/!]|&#?\w+;", text):
        from inscriptis import get_text

        text = get_text(f"<div>{text}</div>")
    elif "\n\n" not in text:
        text = text.replace("\n", " ")
    text = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff\0]", "", text))
    # Wide gaps part the columns of a table.
    lines = (re.sub(r" {3,}", "  ", line.replace("\xa0", " ")).strip() for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _placeholder(tag: re.Match[str]) -> str:
    kind = tag[1].lower() if tag[1].lower() in ("video", "audio") else "image"
    kind = "embedded page" if tag[1].lower() in ("iframe", "embed", "object") else kind
    alt = _ALT.search(tag[0])
    return f" [{kind}: {alt[2].strip()}] " if alt and alt[2].strip() else f" [{kind}] "
