"""Parameters that are lists or tables. They are kept as JSON, which fits in one cell of a table."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from likeus.core.arrays import Floats
from likeus.core.options import label_of


def decoded(given: object) -> Any:
    """None where text is not JSON."""
    try:
        return json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return None


def table_of(given: object) -> Floats | None:
    """None unless it is rows of finite numbers, all of one length."""
    try:
        cells = np.array(decoded(given), dtype=np.float64)
    except (TypeError, ValueError):
        return None
    return cells if cells.ndim == 2 and cells.size and np.isfinite(cells).all() else None


def _names(given: object) -> str:
    names = decoded(given)
    if not isinstance(names, list | tuple) or not all(
        isinstance(name, str | int | float) and label_of(name) for name in names
    ):
        raise ValueError('It must list names, as in ["up", "down"]')
    labels = [label_of(name) for name in names]
    if len({label.casefold() for label in labels}) < len(labels) or not labels:
        raise ValueError("It needs at least one name, and each name once")
    return json.dumps(labels, ensure_ascii=False)


Names = Annotated[str, BeforeValidator(_names)]
