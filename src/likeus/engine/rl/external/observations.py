"""An observation from any Gymnasium space, as named values."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from likeus.core.arrays import Ints
from likeus.core.errors import InputError

MASK = "action_mask"
MOST_NUMBERS = 10_000


def named_values(space: Any, value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Numbers as they are, named by their keys and places, and a flag for each discrete value."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            if key != MASK:
                yield from named_values(part, value[key], f"{name}_{key}" if name else str(key))
        return
    name = name or "observation"
    if isinstance(space, spaces.Text):
        yield name, value
        return
    if not space.is_np_flattenable or spaces.flatdim(space) > MOST_NUMBERS:
        raise InputError(
            f"The observation ({space!s:.60}) is too large or irregular for a table. Give "
            "rl.from_pettingzoo `features`, a function from an observation to a few named numbers."
        )
    plain = isinstance(space, spaces.Box | spaces.MultiBinary)
    numbers = np.asarray(value if plain else spaces.flatten(space, value), dtype=np.float64)
    yield from zip(_names(name, numbers.shape), numbers.ravel().tolist(), strict=True)


def legal_places(count: int, observation: Any, info: Mapping[str, Any]) -> Ints:
    """From the mask in an observation or its info. Where it allows nothing, any action will do."""
    within = isinstance(observation, Mapping) and MASK in observation
    mask = observation[MASK] if within else info.get(MASK)
    if mask is not None and np.size(mask) != count:
        raise InputError(f"An {MASK} has {np.size(mask)} entries, for {count} actions.")
    return np.flatnonzero(mask) if mask is not None and np.any(mask) else np.arange(count)


@lru_cache(maxsize=256)
def _names(name: str, shape: tuple[int, ...]) -> list[str]:
    return ["_".join(map(str, (name, *place))) for place in np.ndindex(shape)]
