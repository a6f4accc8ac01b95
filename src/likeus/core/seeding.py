"""Counter-based randomness: a draw is a hash of what it is for, so order never matters."""

import hashlib

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys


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


def uniform(keys: Keys) -> Floats:
    """One draw from [0, 1) for each key."""
    return (keys >> np.uint64(11)) * 2.0**-53


def pick(probabilities: Floats, draws: Floats) -> Ints:
    """The option that each uniform draw selects from its row of probabilities."""
    cumulative = np.cumsum(probabilities, axis=-1)
    below: Ints = (cumulative <= draws[:, None] * cumulative[..., -1:]).sum(axis=-1)
    return below.clip(max=probabilities.shape[-1] - 1)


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
    key = key + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


def _mix_one(key: int) -> int:
    """`_mix` for a single key, which Python's own numbers work out several times as fast."""
    key = (key + 0x9E3779B97F4A7C15) % 2**64
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return key ^ key >> 31
