"""Arguments that take one value or several."""

from typing import Any


def listed(given: Any) -> list[Any]:
    return [] if given is None else [*given] if isinstance(given, list | tuple) else [given]
