"""Work that is done once for each distinct row of an array, however often the row comes up."""

import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Ints, whole_rows
from likeus.core.seeding import keyed

GROWING = threading.RLock()
"""Held while anything that threads may share is added to."""
MOST_BYTES = 2**26
_FEW = 48
_BITS = 18
_SHIFT = np.array(64 - _BITS)
_FACTOR = np.array(2 ** (64 - _BITS) + 0x9E3779B)
"""Under it a small integer is its own hash, so that those never collide and lie side by side."""
_MEMO_BYTES = 2**16
_KEY_BYTES = 150
"""What a dict takes for an entry, besides the key itself."""


def extended(array: NDArray[Any] | None, size: int, more: NDArray[Any]) -> NDArray[Any]:
    """`more` after the first `size` entries. What is left beyond them is room to grow."""
    if array is None:
        return np.array(more)
    if size + len(more) > len(array):
        larger = np.empty((size + max(size, len(more)), *array.shape[1:]), array.dtype)
        larger[:size] = array[:size]
        array = larger
    array[size : size + len(more)] = more
    return array


@cache
def _factors(width: int) -> Ints:
    return keyed("memo", np.arange(width)).view(np.int64) | 1


class Memo:
    """A function of an integer, or of a row of 8-byte numbers.

    It starts afresh when it holds `most_bytes`.
    """

    def __init__(self, most_bytes: float = MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        # These outlast a fresh start, since new memory is slow to touch.
        self._keys: Any = None
        self._values: Any = None
        self._clear()

    def get(
        self, keys: NDArray[Any], compute: Callable[[NDArray[Any]], NDArray[Any]]
    ) -> NDArray[Any]:
        """The value of each of some rows. `compute` is given the distinct ones that are new."""
        with GROWING:
            if self.bytes > self._most_bytes:
                self._clear()
            if len(keys) == 1:
                number = self._numbers.get(keys.item() if keys.ndim == 1 else keys.tobytes())
                if number is not None:
                    found: NDArray[Any] = self._values[number : number + 1].copy()
                    return found
            try:
                numbers = self._number(keys) if len(keys) <= _FEW else self._number_many(keys)
                if len(self._numbers) > self._size:
                    self._add(keys, numbers, compute)
            except BaseException:
                self._clear()
                raise
            return np.asarray(self._values.take(numbers, axis=0))

    def _clear(self) -> None:
        self._numbers: dict[bytes | int, int] = {}
        self._guesses: NDArray[np.int32] | None = None
        self._size = self.bytes = 0

    def _number(self, keys: NDArray[Any]) -> Ints:
        known = self._numbers
        if keys.ndim > 1:
            keys = whole_rows(np.ascontiguousarray(keys))
        return np.array([known.setdefault(key, len(known)) for key in keys.tolist()], np.int64)

    def _number_many(self, keys: NDArray[Any]) -> Ints:
        """A hash gives a guess at each row's number, and only wrong guesses go to the dict."""
        if self._guesses is None:
            self._guesses = np.zeros(2**_BITS, dtype=np.int32)
        bits = keys.view(np.int64)
        # A whole number in floating point has all its bits at the top, where a product loses them.
        spread = bits.byteswap() if keys.dtype.kind == "f" else bits
        width = keys.size // len(keys)
        hashes = spread * _FACTOR if keys.ndim == 1 else spread @ _factors(width)
        slots = hashes >> _SHIFT  # Those below 0 count from the end.
        numbers: Ints = self._guesses.take(slots).astype(np.int64)
        if not self._size:
            wrong = np.arange(len(keys))
        elif (guessed := self._keys.take(numbers, axis=0)).tobytes() == bits.tobytes():
            return numbers
        else:
            wrong = (guessed != bits).ravel().nonzero()[0] // width
            wrong = np.bincount(wrong).nonzero()[0]
        numbers[wrong] = self._guesses[slots[wrong]] = self._number(keys[wrong])
        return numbers

    def _add(self, keys: NDArray[Any], numbers: Ints, compute: Callable[..., NDArray[Any]]) -> None:
        rows = np.empty(len(self._numbers) - self._size, dtype=np.int64)
        new = (numbers >= self._size).nonzero()[0]
        rows[numbers[new] - self._size] = new
        values = compute(keys := keys[rows])
        self._keys = extended(self._keys, self._size, keys.view(np.int64))
        self._values = extended(self._values, self._size, values)
        self._size += len(rows)
        self.bytes += values.nbytes + 2 * keys.nbytes + _KEY_BYTES * len(rows)


class Memos:
    """A `Memo` for each kind of value. When together they hold too much, the rest make way."""

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes, self._memos = most_bytes, dict[Hashable, Memo]()

    def get(
        self, kind: Hashable, keys: NDArray[Any], compute: Callable[[NDArray[Any]], NDArray[Any]]
    ) -> NDArray[Any]:
        memo = self._memos.get(kind) or self._memos.setdefault(kind, Memo(self._most_bytes))
        before, values = memo.bytes, memo.get(keys, compute)
        if memo.bytes != before:
            held = sum(own.bytes + _MEMO_BYTES for own in self._memos.values())
            if held > 2 * self._most_bytes:
                self._memos = {kind: memo}
        return values
