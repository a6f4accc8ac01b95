"""TOML files that people write by hand: studies, topics and personas."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from likeus.core.errors import InputError
from likeus.files.text import read_text


def read_toml(path: Path) -> dict[str, Any]:
    text = _tidied(read_text(path))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        curly = re.search(r"[=\[,]\s*[\u201c\u201d\u201e\u2018]", text)
        hint = ' Put text in straight quotes ("), not curly ones.' * bool(curly)
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def _tidied(text: str) -> str:
    """Without what copying adds, and with accents spelled as the table reader spells them."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return re.sub(r"\A(\s*)```\w*(\n.*)```\s*\Z", r"\1\2", text, flags=re.DOTALL)
