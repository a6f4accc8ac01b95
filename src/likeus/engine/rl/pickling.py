"""Environments that can be sent to another process."""

import copy
import pickle
from typing import Any, Self

from likeus.engine.workers import pickled


class Picklable:
    """It is pickled as its arguments, so it arrives as new and must be reset, like `EzPickle`."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        made = super().__new__(cls)
        made._arguments = arguments, keywords
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        spec = {name: own for name, own in vars(self).items() if name == "spec"}
        return _rebuilt, (pickled(type(self), self._arguments),), spec

    # Without these two, `copy` would go through `__reduce__` and lose the episode.
    def __copy__(self) -> Self:
        made = object.__new__(type(self))
        vars(made).update(vars(self))
        return made

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        made = memo[id(self)] = object.__new__(type(self))
        vars(made).update(copy.deepcopy(vars(self), memo))
        return made


def _rebuilt(parts: bytes) -> Any:
    """Only `pickle` calls this, on what the caller is unpickling already."""
    kind, (arguments, keywords) = pickle.loads(parts)
    return kind(*arguments, **keywords)
