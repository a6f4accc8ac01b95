"""Power as the share of simulated studies in which a test rejects.

Studies are drawn at a few sizes. A normal score grows with the root of the size, which gives the
sizes between them, and those that are too large to draw.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import special

from likeus.core.arrays import Floats, Ints
from likeus.core.seeding import generator
from likeus.stats.power import significance
from likeus.stats.power.samples import UnitSample
from likeus.stats.power.sizes import LARGEST, Power

RANK_TESTS = ("Mann-Whitney U", "Wilcoxon signed-rank")
REGRESSION = "clustered regression"
STUDIES, ROUGH_STUDIES = 6_000, 1_200
EVERY_SIZE_TO, NORMAL_FROM = 20, 128


@dataclass(frozen=True, kw_only=True)
class SimulatedPower(Power):
    samples: Sequence[UnitSample]
    """The first is the one that is changed to give another effect."""
    tilt: bool = False
    """Another effect comes from reweighting its units, and not from adding to their answers."""
    margin: float | None = None
    """For a test of equivalence: two one-sided t tests, against this effect and its opposite."""
    stretch: float = 1.0
    """People vary so many times as much as the samples, which is to have a smaller effect."""
    studies: int = STUDIES
    seed: int = 0
    known: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)
    """What has been simulated, shared by all scenarios with these samples."""

    @property
    def fewest(self) -> int:
        if self.test in RANK_TESTS:
            return significance.fewest_for_ranks(self.alpha, self.units)
        if self.test == REGRESSION:
            return 2 * significance.FEWEST_CLUSTERS // len(self.samples)
        return 2

    @property
    def largest(self) -> int:
        if self.margin is None:
            return super().largest
        return LARGEST if abs(self.effect) < self.margin and self.spread > 0 else 0

    def wider(self, factor: float) -> Self:
        return replace(super().wider(factor), stretch=self.stretch * factor)

    def rough(self) -> Self:
        return replace(self, studies=ROUGH_STUDIES)

    def tails(self, size: int, effects: Floats) -> Floats:
        skewness = max(abs(sample.skewness) for sample in self.samples)
        # Rare answers need larger studies before a score is normal (Cochran's rule, doubled).
        most = min(max(NORMAL_FROM, round(50 * skewness**2)), 8 * NORMAL_FROM)
        drawn = min(self._nearest(size, EVERY_SIZE_TO), most)
        studies = max(self.studies * NORMAL_FROM // max(drawn, NORMAL_FROM) // len(effects), 20)
        scores = self._scores(drawn, effects, studies, random=True)
        mean = scores.mean(axis=-1, keepdims=True)
        if size > most:
            # The mean of random scores has a small bias, which would grow with the size.
            drawn = 8 * most
            typical = self._scores(drawn, effects, max(studies // 64, 4), random=False)
            scores = scores - mean + (mean := typical.mean(axis=-1, keepdims=True))
        scores = scores + mean * (math.sqrt(size / drawn) - 1)
        if self.margin is not None:
            shown = (scores > -special.ndtri(self.alpha)).all(axis=0).mean(axis=-1)
            return np.stack([shown, 0 * shown])
        rejected = np.stack([scores[0], -scores[0]]) > -special.ndtri(self.alpha / 2)
        return np.asarray(rejected.mean(axis=-1))

    def _guess(self, power: float) -> int:
        if self.margin is None:
            return super()._guess(power)
        return replace(self, effect=self.margin - abs(self.effect), margin=None)._guess(power)

    def _nearest(self, size: int, exact: int) -> int:
        steps = 3 if self.studies > ROUGH_STUDIES else 1
        if size <= exact:
            return size
        return max(
            round(exact * 2 ** (round(steps * math.log2(size / exact)) / steps)), self.fewest
        )

    def _moved(self, effect: float) -> UnitSample:
        first = self.samples[0]
        by = effect / self.stretch - sum(sample.level for sample in self.samples)
        if not abs(by) > 1e-9 * first.sd:
            return first
        return (self.tilt and first.tilted(by)) or first.shifted(by)

    def _scores(self, size: int, effects: Floats, studies: int, random: bool) -> Floats:
        """Hypotheses by effects by studies."""
        key = size, effects.tobytes(), studies, random, self.stretch
        if key in self.known:
            return np.asarray(self.known[key])
        units, moved = self.units(size), [self._moved(effect) for effect in effects]
        draws = generator(self.seed, "power", size) if random else None
        # All the effects go through the test at once, as one longer sample.
        first = replace(
            moved[0],
            values=np.concatenate([sample.values for sample in moved]),
            counts=np.concatenate([sample.counts for sample in moved]),
        )
        drawn = [
            np.concatenate(
                [s.draw(units[0], studies, draws) + n * len(s.values) for n, s in enumerate(moved)]
            ),
            *(
                np.concatenate([sample.draw(count, studies, draws) for _ in effects])
                for sample, count in zip(self.samples[1:], units[1:], strict=True)
            ),
        ]
        scores = np.array(self._test([first, *self.samples[1:]], drawn))
        self.known[key] = scores = scores.reshape(-1, len(effects), studies)
        return scores

    def _test(self, samples: Sequence[UnitSample], drawn: Sequence[Ints]) -> list[Floats]:
        if self.test == REGRESSION:
            return [significance.clustered_regression(samples, drawn)]
        arms = [sample.scores[rows] for sample, rows in zip(samples, drawn, strict=True)]
        if self.test in RANK_TESTS:
            return [significance.rank_test(arms)]
        if self.margin is None:
            return [significance.t_test(arms, self.test == "two-sample t")]
        bound = self.margin / self.stretch
        return [side * significance.t_test(arms, False, -side * bound) for side in (1, -1)]


@dataclass(frozen=True, kw_only=True)
class OwnPower(SimulatedPower):
    """For a test that takes one study at a time, and so is slow. It gives no direction."""

    p_value: Callable[[Sequence[Ints]], float]
    """Of the study that has these units of each sample."""
    most_units: int
    aim: float
    """Near this power, more studies are drawn."""

    @property
    def largest(self) -> int:
        return self.most_units

    def _guess(self, power: float) -> int:
        return min(super()._guess(power), 100) if abs(self.effect) > 0 and self.spread > 0 else 20

    def _moved(self, effect: float) -> UnitSample:
        """The test reads the units' own rows, so they can only be reweighted."""
        first = self.samples[0]
        by = effect / self.stretch - sum(sample.level for sample in self.samples)
        if not abs(by) > 1e-9 * first.sd:
            return first
        extreme = first.scores == (first.scores.max() if by > 0 else first.scores.min())
        return first.tilted(by) or replace(first, weights=first.weights * extreme, strata=None)

    def tails(self, size: int, effects: Floats) -> Floats:
        if len(effects) > 1:
            rates = np.array([self._rate(min(size, self.largest), e, 10) for e in effects])
        else:
            drawn = self._nearest(size, EVERY_SIZE_TO // 2)
            rate = self._rate(drawn, effects[0], 200)
            if abs(rate - self.aim) < 0.12 and self.studies > ROUGH_STUDIES:
                rate = self._rate(drawn, effects[0], 1_500)
            if self.alpha < rate < 1:
                bar = -special.ndtri(self.alpha / 2)
                rate = special.ndtr((special.ndtri(rate) + bar) * math.sqrt(size / drawn) - bar)
            rates = np.array([rate])
        return np.stack([rates * ~(effects < 0), rates * (effects < 0)])

    def _rate(self, size: int, effect: float, studies: int) -> float:
        if (key := (size, repr(effect), studies)) not in self.known:
            random = generator(self.seed, "own", *key)
            samples = zip([self._moved(effect), *self.samples[1:]], self.units(size), strict=True)
            drawn = [sample.draw(count, studies, random) for sample, count in samples]
            found = [self.p_value(study) < self.alpha for study in zip(*drawn, strict=True)]
            self.known[key] = np.mean(found)
        return float(self.known[key])


@dataclass(frozen=True, kw_only=True)
class EvidencePower(Power):
    """The chance that the likelihood ratio favours the true one of two theories by 1 / `alpha`.

    By Markov's inequality, it favours the false one so much with a chance of at most `alpha`.
    """

    evidence: Sequence[Sequence[UnitSample]]
    """Were either theory true: each arm's units, as their log likelihood ratios in its favour."""
    seed: int = 0

    @property
    def fewest(self) -> int:
        return 1

    @property
    def largest(self) -> int:
        return LARGEST if self.effect > 1e-9 else 0

    def _guess(self, power: float) -> int:
        return math.ceil(min(-math.log(self.alpha) / self.effect / sum(self.group_sizes), LARGEST))

    def tails(self, size: int, effects: Floats) -> Floats:
        bar, chances = -math.log(self.alpha), []
        for samples in self.evidence:
            arms = [*zip(samples, self.units(size), strict=True)]
            if size > NORMAL_FROM:
                mean = sum(count * sample.level for sample, count in arms)
                sd = math.sqrt(sum(count * sample.sd**2 for sample, count in arms))
                chances.append(special.ndtr((mean - bar) / max(sd, 1e-12)))
            else:
                random = generator(self.seed, "evidence", size)
                sums = sum(s.scores[s.draw(n, STUDIES, random)].sum(axis=1) for s, n in arms)
                chances.append(np.mean(sums >= bar))
        return np.array([[min(chances)], [0.0]])
