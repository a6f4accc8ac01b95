"""The text of a file whose encoding nobody stated."""

import codecs
import re

from likeus.core.errors import InputError, warn

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "an xlsx or zip file",
    b"PAR1": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an old Excel file",
    b"\x1f\x8b": "a gzip file",
}
_WESTERN = ("cp1252", "mac_roman")
_OTHERS = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256", "cp874"]
_SAMPLE = 200_000


def decode(content: bytes, name: str) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise InputError(f"{name} is not text: it looks like {kind}. Check its extension.")
    stated = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), None)
    start = content[:200]
    if stated is None and 4 * start.count(0) > len(start):
        stated = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        return content.decode(stated or "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    guess = None if stated else _guess(content)
    if guess is None:
        raise InputError(f"{name}, line {line}: this is not readable text. Save the file as UTF-8.")
    warn(f"{name} is not UTF-8, and was read as {guess}. If letters look wrong, save it as UTF-8.")
    return content.decode(guess)


def _guess(content: bytes) -> str | None:
    runs = re.findall(rb"[\x80-\xff]+", content)[:_SAMPLE]
    if sum(_decodes(run, "utf-8") for run in runs) > len(runs) / 2:
        return None
    # Accents stand alone among plain letters. Detectors guess badly from so few of them.
    if sum(len(run) for run in runs if len(run) > 2) <= sum(map(len, runs)) / 4:
        fitting = [encoding for encoding in _WESTERN if _decodes(content, encoding)]
        return max(fitting, key=lambda encoding: _familiar(b"".join(runs).decode(encoding)))
    from charset_normalizer import from_bytes

    foreign = b" ".join(re.findall(rb"[\x80-\xff][^,;\t\r\n\"]*", content)[:_SAMPLE])
    found = (match.encoding for match in from_bytes(foreign, cp_isolation=_OTHERS))
    return next((encoding for encoding in found if _decodes(content, encoding)), None)


def _familiar(text: str) -> int:
    return len(re.findall("[à-öø-ýßÄÖÜÉÅØ€£°\xa0\u2013\u2019\u201c\u201d]", text))


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
