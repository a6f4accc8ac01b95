"""Counter-based randomness: a draw is a hash of what it is for, so order never matters."""

import hashlib

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys

# As arrays, which NumPy need not convert at each use.
_GAMMA, _FIRST, _SECOND, _11, _27, _30, _31 = (
    np.array(number, dtype=np.uint64)
    for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 11, 27, 30, 31)
)


def keyed(*parts: int | str | Ints | Keys) -> Keys:
    """One 64-bit key for each combination of parts. Arrays broadcast."""
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if all(array.size == 1 for array in arrays):
        whole = 0
        for part in parts:
            whole = _mix_one(whole ^ _mix_one(_as_keys(part).item()))
        return np.array(whole, dtype=np.uint64, ndmin=max([1, *(a.ndim for a in arrays)]))
    key = np.zeros(1, dtype=np.uint64)
    for part in parts:
        key = _mix(key ^ _mix(_as_keys(part)))
    return key


def keyed_further(keys: Keys, counts: Ints) -> Keys:
    """`keyed(*earlier, counts)`, from the keys that `keyed(*earlier)` gave. Both are flat."""
    try:
        if len(keys) == 1:
            key = _mix_one(keys.item() ^ _MIXED_COUNTS.item(counts.item()))
            return np.array([key], dtype=np.uint64)
        return _mix(keys ^ _MIXED_COUNTS.take(counts))
    except IndexError:
        return _mix(keys ^ _mix(counts.view(np.uint64)))


def uniform(keys: Keys) -> Floats:
    """One draw from [0, 1) for each key."""
    if keys.shape == (1,):
        return np.array([(keys.item() >> 11) * 2.0**-53])
    return (keys >> _11) * 2.0**-53


def pick(probabilities: Floats, draws: Floats) -> Ints:
    """The option that each uniform draw selects from its row of probabilities."""
    if probabilities.shape == (1, 2) and draws.shape == (1,) and probabilities.dtype == np.float64:
        one, other = probabilities.item(0), probabilities.item(1)
        return np.array([one <= draws.item() * (one + other)], dtype=np.int64)
    if probabilities.shape[-1] == 2:  # NumPy is slow along so short an axis.
        first = probabilities[..., 0]
        return np.asarray(first <= draws * (first + probabilities[..., 1]), dtype=np.int64)
    cumulative = probabilities.cumsum(axis=-1)
    below: Ints = (cumulative[..., :-1] <= draws[:, None] * cumulative[..., -1:]).sum(axis=-1)
    return below


def generator(*parts: int | str) -> np.random.Generator:
    """A NumPy generator for work that is not split into batches, such as a bootstrap."""
    return np.random.default_rng(int(keyed(*parts)[0]))


def text_key(text: str) -> int:
    """A hash of text that is the same in every process and release."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def _as_keys(part: int | str | Ints | Keys) -> Keys:
    if isinstance(part, np.ndarray):
        return part.astype(np.uint64, copy=False)
    number = text_key(part) if isinstance(part, str) else int(part) % 2**64
    return np.array([number], dtype=np.uint64)


def _mix(key: Keys) -> Keys:
    """The SplitMix64 finaliser."""
    key = key + _GAMMA
    key ^= key >> _30
    key *= _FIRST
    key ^= key >> _27
    key *= _SECOND
    key ^= key >> _31
    return key


def _mix_one(key: int) -> int:
    """`_mix` for a single key, which Python's own numbers work out several times as fast."""
    key = (key + 0x9E3779B97F4A7C15) % 2**64
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return key ^ key >> 31


_MIXED_COUNTS = _mix(np.arange(1024, dtype=np.uint64))
