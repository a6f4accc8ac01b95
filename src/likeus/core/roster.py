"""Who a proxy was fitted on, without keeping anyone's identifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.respondents import Respondents
from likeus.core.seeding import keyed, text_key, uniform

Bytes = NDArray[np.uint8]
Counts = NDArray[Any]
BITS_PER_ENTRY = 12
HASHES = 2
MOST_BYTES = 2**26
FLIPPED = 3 / 8
"""The share of bits that `noisy` flips. With fewer, a guess at one person could be checked."""
FALSE_ALARM_CHANCE = {"exact": 1e-4, "noisy": 1e-3}
MOST_SWAPPED = 5_000
COMMON_PATTERNS = 0.3
"""The share of strangers who may give a pattern of answers that the roster took for unique."""
_MARK = b"\x00roster\x00"


@dataclass(frozen=True, eq=False)
class Overlap:
    """Which respondents were fitted on."""

    suspected: Bools
    """Everyone who may have been."""
    singled_out: Bools
    """Those of them whose task has no other such people, so that leaving them out is enough."""
    share: float


@dataclass(frozen=True, eq=False)
class _Filter:
    """A Bloom filter. Of a noisy one, only the `known` bits are at hand."""

    bits: Bools
    known: Bools | None

    @property
    def chance(self) -> float:
        """How often a stranger's trial succeeds."""
        if self.known is None:
            return float(self.bits.mean()) ** HASHES
        return float(self.bits[self.known].mean()) if self.known.any() else 1.0

    @property
    def sure(self) -> float:
        """How often a member's does."""
        return 1.0 if self.known is None else 1 - FLIPPED

    def test(self, keys: Keys) -> tuple[Ints, Ints]:
        """Each key's successes and trials: one for the key, or one for each of its noisy bits."""
        places = _places(keys, len(self.bits))
        if self.known is None:
            passed = np.asarray(self.bits[places].all(axis=-1), dtype=np.int64)
            return passed, np.ones_like(passed)
        return (self.bits & self.known)[places].sum(axis=-1), self.known[places].sum(axis=-1)

    def exceeds(self, hits: Counts, trials: Counts, rate: Floats | float) -> Bools:
        from scipy.special import bdtrc

        level = FALSE_ALARM_CHANCE["exact" if self.known is None else "noisy"] / len(hits)
        tail = bdtrc(hits - 1, trials.astype(np.int64), np.minimum(rate, 1))
        return np.asarray((hits > 0) & (tail < level))


@dataclass(frozen=True, eq=False)
class Roster:
    """Digests of whole samples, and Bloom filters of people's `patterns` and `names`.

    The first two need no identifiers, and so outlast renumbering. A file of format 1 has only the
    last. About one stranger in forty passes a filter by chance.
    """

    bits: Bytes
    known: Bools | None = None
    """Set for a noisy copy: which bytes of `parts`, end to end, are at hand."""

    def __post_init__(self) -> None:
        shaped = self.bits.dtype == np.uint8 and self.bits.ndim == 1
        if not shaped or len(self.bits) > MOST_BYTES or not len(self.parts[2]):
            raise ValueError("a roster is not a row of bytes")

    @classmethod
    def of(cls, decisions: Decisions) -> "Roster":
        people = Respondents(decisions.rows)
        digests = np.array([digest for digest, _ in people.digests], "<u4").view(np.uint8)
        patterns = _filled(people.patterns[0]) if people.patterns_differ else digests[:0]
        return cls.joined([digests, patterns, _filled(people.names)])

    @classmethod
    def joined(cls, parts: Sequence[Bytes], known: Bools | None = None) -> "Roster":
        head = _MARK + np.array([len(part) for part in parts[:2]], "<u4").tobytes()
        return cls(np.concatenate([np.frombuffer(head, np.uint8), *parts]), known)

    @cached_property
    def parts(self) -> list[Bytes]:
        if self.bits[: len(_MARK)].tobytes() != _MARK:
            return [self.bits[:0], self.bits[:0], self.bits]
        sizes = np.frombuffer(self.bits[len(_MARK) :][:8].tobytes(), "<u4")
        return np.split(self.bits[len(_MARK) + 8 :], np.cumsum(sizes))

    def noisy(self) -> list[Bytes]:
        """The parts by randomised response, for a table that others may read.

        The seed is a hash of the whole roster, so only who has all the answers can undo it.
        """
        secret = text_key(self.bits.tobytes().hex())
        flips = (
            np.packbits(uniform(keyed(secret, place, np.arange(8 * len(part)))) < FLIPPED)
            for place, part in enumerate(self.parts[1:])
        )
        return [self.parts[0], *map(np.bitwise_xor, self.parts[1:], flips)]

    def share_seen(self, decisions: Decisions) -> float:
        """The estimated share of these people who are on the roster; 0 if it could be chance."""
        return largest_share([self], decisions)

    def find(self, people: Respondents, among: Bools) -> Overlap:
        shares, passed = self._by_name(people, among)
        others = np.maximum(self._by_digest(people), self._by_pattern(people, among)) * among
        shares = np.maximum(shares, others)
        singled = np.zeros(len(people), dtype=np.bool_)
        for task in np.unique(people.task[shares > 0]) if self.known is None else ():
            own = (people.task == task) & among
            # Where other evidence finds more people than the names do, some were renumbered.
            named = (own & passed).sum() >= 0.9 * others[own].sum()
            singled[own] = named and self._are_strangers(people, np.flatnonzero(own & ~passed))
        suspected = np.where(singled, passed, shares > 0)
        return Overlap(suspected, singled & passed, float(shares.sum() / max(among.sum(), 1)))

    def _filter(self, place: int) -> _Filter:
        start, part = sum(map(len, self.parts[:place])), self.parts[place]
        known = None if self.known is None else np.repeat(self.known[start:][: len(part)], 8)
        return _Filter(np.unpackbits(part).astype(np.bool_), known)

    def _by_digest(self, people: Respondents) -> Floats:
        found, part = np.zeros(len(people)), self.parts[0]
        own = set(np.frombuffer(part[: len(part) // 4 * 4].tobytes(), "<u4").tolist()) - {0}
        for digest, members in people.digests if own else ():
            found[members] = np.maximum(found[members], digest in own)
        return found

    def _by_pattern(self, people: Respondents, among: Bools) -> Floats:
        if not len(self.parts[1]):
            return np.zeros(len(people))
        bloom, (keys, owners) = self._filter(1), people.patterns
        hits, trials = (
            np.bincount(people.task[owners], count * among[owners], people.task.max() + 1)
            for count in bloom.test(keys)
        )
        rate = bloom.chance + COMMON_PATTERNS * max(bloom.sure - bloom.chance, 0)
        shares = _share(hits, trials, bloom.chance, bloom.sure) * bloom.exceeds(hits, trials, rate)
        return np.asarray(shares[people.task])

    def _by_name(self, people: Respondents, among: Bools) -> tuple[Floats, Bools]:
        """For each respondent, the share of their sample that is known, and whether they pass."""
        bloom, shares = self._filter(2), np.zeros(len(people))
        passed, tried = bloom.test(people.names)
        for sample in (people.task, people.condition, np.zeros_like(people.task)):
            left = among & (shares == 0)
            hits, trials = (np.bincount(sample, count * left) for count in (passed, tried))
            for code in np.flatnonzero(bloom.exceeds(hits, trials, bloom.chance)):
                members = np.flatnonzero(left & (sample == code))
                shares[members] = _beyond_swaps(bloom, people, members, hits[code], trials[code])
        return shares, passed > 0

    def _are_strangers(self, people: Respondents, members: Ints) -> bool:
        """Whether the filter knows these identifiers with no other answer either."""
        from scipy.special import bdtrc

        bloom, some = self._filter(2), _some(members)
        keys = np.setdiff1d(people.swapped(some), people.names[some])
        hits = int(bloom.test(keys)[0].sum())
        return hits == 0 or bool(bdtrc(hits - 1, len(keys), bloom.chance) > 0.005)


def overlap(rosters: Sequence[Roster], people: Respondents, among: Bools | None = None) -> Overlap:
    """Over several rosters. With `among`, only those respondents are looked for."""
    among = np.ones(len(people), dtype=np.bool_) if among is None else among
    suspected, unclear, share = np.zeros_like(among), np.zeros_like(among), 0.0
    for roster in rosters if among.any() else ():
        found = roster.find(people, among)
        suspected |= found.suspected
        unclear |= found.suspected & ~found.singled_out
        share = max(share, found.share)
    return Overlap(suspected, suspected & ~unclear, share)


def largest_share(rosters: Sequence[Roster], decisions: Decisions) -> float:
    """The most that any one roster has seen."""
    return overlap(rosters, Respondents(decisions.rows)).share if rosters else 0.0


def _beyond_swaps(
    bloom: _Filter, people: Respondents, members: Ints, hits: float, trials: float
) -> float:
    """Strangers who are numbered alike pass as often with a neighbour's answer as with theirs."""
    passed, tried = bloom.test(people.swapped(_some(members)))
    rates = passed.sum(axis=0) / np.maximum(tried.sum(axis=0), 1)
    usual = max(bloom.chance, float(rates.mean()))
    # Where every kth person has the same role or trait, the kth neighbour answers as they do.
    clear = hits == trials or hits / trials - usual > 2 * (rates.max() - usual)
    counts = np.array([hits]), np.array([trials])
    if not clear or not bloom.exceeds(*counts, usual)[0]:
        return 0.0
    # Fitted people's own answers raise the swapped rate, so the share rests on plain chance.
    return float(_share(*counts, bloom.chance, bloom.sure)[0])


def _share(hits: Counts, trials: Counts, chance: float, sure: float) -> Floats:
    return np.clip((hits / np.maximum(trials, 1) - chance) / max(sure - chance, 1e-9), 0, 1)


def _some(members: Ints) -> Ints:
    return members[:: len(members) // MOST_SWAPPED + 1]


def _filled(keys: Keys) -> Bytes:
    bits = np.zeros(max(64, len(keys) * BITS_PER_ENTRY // 8 * 8), dtype=np.uint8)
    bits[_places(keys, len(bits))] = 1
    return np.packbits(bits)


def _places(keys: Keys, size: int) -> Ints:
    return (keyed(keys[..., None], np.arange(HASHES)) % np.uint64(size)).astype(np.int64)
