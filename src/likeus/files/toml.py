"""TOML files that people write by hand: studies, topics and personas."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from likeus.core.errors import InputError
from likeus.files.text import decode

MAX_BYTES = 10 * 2**20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 10 MiB for a TOML file.")
        text = _tidied(decode(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        curly = re.search(r"[=\[,]\s*[\u201c\u201d\u201e\u2018]", text)
        hint = ' Put text in straight quotes ("), not curly ones.' * bool(curly)
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def _tidied(text: str) -> str:
    """Without what copying adds, and with accents spelled as the table reader spells them."""
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text)).replace("\xa0", " ")
    return re.sub(r"\A(\s*)```\w*(\n.*)```\s*\Z", r"\1\2", text, flags=re.DOTALL)
