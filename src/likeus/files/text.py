"""A file's bytes as text."""

import re
from pathlib import Path

from likeus.core.errors import InputError, warn
from likeus.files.atomic import at_home

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "mac_roman", "cp1251", "cp1253", "cp1255", "cp1256", "cp874")
_EAST_ASIAN = ("cp932", "gb18030", "cp949", "big5hkscs")
MAX_BYTES = 10 * 2**20


def read_text(path: Path, what: str = "") -> str:
    """A file that people write by hand, such as a study or a prompt, with plain line ends."""
    path = at_home(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 10 MiB for a file of this kind.")
        return re.sub(r"\r\n?", "\n", decode(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {what}{path}: {error.strerror}.") from None


def decode(content: bytes, name: str) -> str:
    import chardet

    # Only what spreadsheets and editors write: a few accents cannot tell the rest apart.
    likely = (*_UNICODE, *_LEGACY, *_EAST_ASIAN)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=likely)
    if (encoding := found["encoding"]) is None:
        raise InputError(f"{name} is not text. Check its extension, or save it as UTF-8.")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: this is not readable text. Save the file as UTF-8."
        ) from None
    if encoding.lower() not in _UNICODE:
        warn(f"{name} is not UTF-8, and was read as {encoding}. Check its accented letters.")
    return text
