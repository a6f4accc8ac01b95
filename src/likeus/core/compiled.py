"""What compiled loops share: Numba's settings, and `seeding`'s hash for one key at a time."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np
from numba import njit

T = TypeVar("T")


class _Compiler(Protocol):
    def __call__(self, function: Callable[..., T]) -> Callable[..., T]: ...


# Counting references to every array would cost more than the work, so these cannot allocate.
_PLAIN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel: _Compiler = njit(cache=True, nogil=True, **_PLAIN)
fast_kernel: _Compiler = njit(cache=True, nogil=True, fastmath=True, **_PLAIN)
"""The `fast` ones may reorder arithmetic and assume finite numbers, for vector instructions."""
# The rest are for compiled callers only, and are cached as part of them.
fast_routine: _Compiler = njit(no_cpython_wrapper=True, fastmath=True, **_PLAIN)
inlined: _Compiler = njit(no_cpython_wrapper=True, forceinline=True, **_PLAIN)
fast_inlined: _Compiler = njit(no_cpython_wrapper=True, forceinline=True, fastmath=True, **_PLAIN)


@inlined
def mix(key: np.uint64) -> np.uint64:
    key = key + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@inlined
def key_at(key: np.uint64, step: int) -> np.uint64:
    """The same as `keyed(key, step)`."""
    return key_and(mix(mix(key)), step)


@inlined
def key_and(key: np.uint64, part: int) -> np.uint64:
    """`keyed(*parts, part)`, from `keyed(*parts)`."""
    return mix(key ^ mix(np.uint64(part)))


@inlined
def unit(key: np.uint64) -> float:
    """The same as `uniform(key)`."""
    return np.int64(key >> np.uint64(11)) * 2.0**-53
