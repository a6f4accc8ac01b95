"""Figures that carry their bootstrap errors, so that they can be pooled and paired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.seeding import keyed, uniform
from likeus.scoring.answers.sample import Sample, Sparse, summing
from likeus.scoring.verdicts import judged
from likeus.stats.resampling import NORMAL, bootstrap_weights, student

CLEAR = 2.0
"""How many standard errors of a gap are put down to noise when its bias is estimated."""


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """One metric for some cells; NaN where it does not apply.

    `over` and `under` are cells by draws: how far `value` may lie above the truth. For a smooth
    figure they are one array. For a distance, `over` includes the bias and `under` leaves it out.
    """

    value: Floats
    over: Floats
    under: Floats
    baseline: Floats
    floor: Floats
    noise: Floats | None = None
    """For a distance: its size in each draw if the truth were no gap at all."""
    margin: Floats | None = None
    doubts: Floats | None = None
    """Cells by `verdicts.DOUBTS`: what may stand in the way of a verdict."""
    weight: Floats | None = None
    """Each cell's part in a pool; equal by default."""
    bounds: tuple[float | Floats, float | Floats] = (-np.inf, np.inf)
    """The possible range. If it differs by cell, the cells cannot be taken apart or pooled."""

    @classmethod
    def smooth(
        cls, value: Floats, draws: Floats, baseline: Floats, floor: Floats, **more: Any
    ) -> "Bootstrapped":
        error = (value[:, None] - draws).astype(np.float32)
        return cls(value, error, error, baseline, floor, **more)  # type: ignore[arg-type]

    @classmethod
    def sd_ratio(
        cls, proxy: tuple[Floats, Floats], human: tuple[Floats, Floats], baseline: Floats
    ) -> "Bootstrapped":
        """Each side is an SD with its draws, and `baseline` is a uniform guess's SD."""
        (sd, draws), (own, own_draws) = proxy, human
        draws = draws / np.maximum(own_draws, own[:, None] / 100 + 1e-12)
        floor = np.ones(len(sd))
        return cls.smooth(ratio(sd, own), draws, ratio(baseline, own), floor, bounds=(0, np.inf))

    @classmethod
    def stacked(cls, parts: Sequence["Bootstrapped"], order: Ints) -> "Bootstrapped":
        def stack(name: str) -> Floats:
            return np.concatenate([getattr(part, name) for part in parts])[order]

        return replace(parts[0], **{name: stack(name) for name in parts[0]._arrays()})  # type: ignore[arg-type]

    def take(self, cells: Ints) -> "Bootstrapped":
        return replace(self, **{name: getattr(self, name)[cells] for name in self._arrays()})

    def pooled(self, pool: Ints, pools: int) -> "Bootstrapped":
        """The mean over each pool's cells. A pool of fewer than two would only repeat a cell."""
        used = np.flatnonzero(np.isfinite(self.value))
        weight = np.ones(len(used)) if self.weight is None else self.weight[used]
        total = np.bincount(pool[used], weight, pools)
        mean = sparse.csr_array(
            (weight / total[pool[used]], (pool[used], used)), (pools, len(pool))
        )
        means: dict[str, Any] = {name: mean @ getattr(self, name) for name in self._arrays()}
        means["value"][np.bincount(pool[used], minlength=pools) < 2] = np.nan
        means["weight"] = total
        # Each cell's prior pulls the same way, and over many cells that would outgrow the noise.
        pull = means["under"].mean(axis=1, keepdims=True)
        means["over"], means["under"] = means["over"] - pull, means["under"] - pull
        return replace(self, **means)

    def minus(self, other: "Bootstrapped") -> "Bootstrapped":
        """The paired difference: both were resampled with the same people in each draw."""
        nothing = np.full(len(self.value), np.nan)
        value = np.clip(self.value, *self.bounds) - np.clip(other.value, *other.bounds)
        over, under = self.over - other.under, self.under - other.over
        bounds = (self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0])
        return Bootstrapped(value, over, under, nothing, nothing, weight=self.weight, bounds=bounds)

    def limits(self) -> tuple[Floats, Floats]:
        low = self.value - np.maximum(quantile(self.over, 0.975), 0)
        high = self.value - np.minimum(quantile(self.under, 0.025), 0)
        if self.noise is not None:
            # A sample cannot vouch for a distance below its own noise, however well it matches.
            high = np.maximum(high, quantile(self.noise, 0.95))
        return np.clip(low, *self.bounds), np.clip(high, *self.bounds)

    def columns(self, name: str, prefix: str = "") -> dict[str, pl.Series]:
        """The value under `name`, and its limits as `low` and `high` after a prefix."""
        low, high = self.limits()
        return finite({name: self.value, f"{prefix}low": low, f"{prefix}high": high})

    def records(self, metric: str, cells: pl.DataFrame) -> pl.DataFrame:
        """One record for each cell where the metric applies."""
        low, high = self.limits()
        margin = np.full(len(low), np.nan) if self.margin is None else self.margin
        figures = {"value": np.clip(self.value, *self.bounds), "low": low, "high": high}
        figures |= {"baseline": self.baseline, "floor": self.floor, "margin": margin}
        rows = cells.with_columns(metric=pl.lit(metric), **finite(figures))
        return rows.with_columns(**judged(low, high, margin, self.doubts)).drop_nulls("value")

    def _arrays(self) -> list[str]:
        return [name for name, value in vars(self).items() if isinstance(value, np.ndarray)]


def finite(figures: dict[str, Floats]) -> dict[str, pl.Series]:
    """Columns in which whatever is not a number is empty."""
    return {
        name: pl.Series(np.where(np.isfinite(values), values, np.nan), nan_to_null=True).cast(float)
        for name, values in figures.items()
    }


def quantile(draws: Floats, level: float) -> Floats:
    """Along the last axis. A draw that is not a number counts as a very large one."""
    count = draws.shape[-1]
    # Rounded outward, so that a limit holds its level however few the draws.
    rank = math.ceil(level * (count + 1)) if level > 0.5 else math.floor(level * (count + 1))
    place = min(max(rank, 1), count) - 1
    return np.partition(draws, place, axis=-1)[..., place].astype(np.float64)


def absolute_sum(
    gap: Floats,
    noise: Floats,
    width: Floats,
    even_error: Floats | None = None,
    even_bias: Floats | None = None,
) -> Bootstrapped:
    """The sum of `width * |gap|` over parts. `noise` (cells, parts, draws) is truth minus gap.

    Where a gap is clear, the error is the noise along its sign. Where it may be nothing, the whole
    size of the noise is error. `even_error` and `even_bias` are a part's standard error and mean
    size if there were no gap, which a bootstrap cannot see for an option that nobody chose.
    """
    size = np.abs(noise)
    error = np.sqrt(np.einsum("ckb,ckb->ck", noise, noise) / noise.shape[2])
    error = error if even_error is None else np.maximum(error, even_error)
    sure = np.maximum(np.abs(gap) - CLEAR * error, 0)
    unseen = np.zeros_like(gap)
    if even_bias is not None:
        unseen = np.where(sure == 0, np.maximum(even_bias - size.mean(axis=2), 0), 0)
    shifted = np.abs((np.sign(gap) * sure).astype(np.float32)[:, :, None] - noise)

    def summed(weights: Floats, parts: Floats) -> Floats:
        return np.asarray(weights.astype(np.float32)[:, None, :] @ parts)[:, 0]

    over = summed(width, shifted) + (width * (unseen - sure)).sum(axis=1)[:, None].astype(
        np.float32
    )
    # Unclear gaps may have the signs that they show, or all one sign. Whichever is noisier counts.
    leaning = np.where((width * gap).sum(axis=1, keepdims=True) < 0, -1.0, 1.0)
    shown = -summed(width * np.sign(gap), noise)
    alike = -summed(width * np.where(sure > 0, np.sign(gap), leaning), noise)
    under = np.where((alike.var(axis=1) > shown.var(axis=1))[:, None], alike, shown)
    value, plain = (width * np.abs(gap)).sum(axis=1), summed(width, size)
    nothing = np.full(len(gap), np.nan)
    return Bootstrapped(value, over, under, nothing, plain.mean(axis=1), plain, bounds=(0, 1))


@dataclass(frozen=True, eq=False)
class Resampled:
    """A sample with its bootstrap weights, which every figure about it shares."""

    sample: Sample
    draws: int
    seed: int
    name: str

    @cached_property
    def weights(self) -> Floats:
        counts = self.sample.unit_draws
        return bootstrap_weights(counts, self.draws, self.seed, "resample", self.name)

    def totals(self, by_unit: Sparse) -> tuple[Floats, Floats]:
        """Each row's sum over units, and the same in each draw."""
        return by_unit.sum(axis=1), by_unit.astype(np.float32) @ self.weights

    def mean(
        self, sums: Sparse, sizes: Sparse, weight: Floats, prior: Any
    ) -> tuple[Floats, Floats]:
        """Each row's ratio of `sums` to `sizes`, and its draws with one more answer, `prior`."""
        (total, totals), (count, counts) = self.totals(sums), self.totals(sizes)
        mean, draws = ratio(total, count), (totals + weight * prior) / (counts + weight)
        return mean, widened(mean, draws, self.inflation(sizes))

    def inflation(self, sizes: Sparse) -> Floats:
        """How much to widen the noise of each row of sizes by unit, as Student's t would."""
        with np.errstate(divide="ignore", invalid="ignore"):
            units = sizes.sum(axis=1) ** 2 / (sizes.power(2) @ (1 / self.sample.unit_draws))
        units = np.clip(np.nan_to_num(units, nan=2), 2, 1e9)
        widen = student(units - 1) / NORMAL * np.sqrt((units + 1) / (units - 1))
        return np.asarray(widen, dtype=np.float32)

    def prior_draws(self, labels: Ints) -> tuple[Floats, Floats]:
        """For each label and draw, one more person's or group's weight, and a draw for its answer.

        Without this prior, twenty identical answers would give an interval of no width.
        """
        keys: Keys = keyed(self.seed, self.name, labels[:, None], np.arange(self.draws))
        return -np.log1p(-uniform(keys)), uniform(keyed(keys, "answer"))


@dataclass(frozen=True, eq=False)
class Side:
    """A resampled sample whose kinds of answer are linked to the cells of a comparison."""

    of: Resampled
    links: pl.DataFrame
    cells: int

    def __getitem__(self, name: str) -> Any:
        return self.links[name].to_numpy()

    def gather(self, row: Ints, rows: int, weight: Floats | float = 1.0) -> Sparse:
        """A matrix that sums kinds into rows. Each link names its row, or -1 for none."""
        kept = row >= 0
        entries = np.broadcast_to(weight, row.shape)[kept], (row[kept], self["kind"][kept])
        return sparse.csr_array(entries, (rows, self.of.sample.kinds.height))

    def by_unit(self, row: Ints, rows: int, weight: Floats | float = 1.0) -> Sparse:
        return self.gather(row, rows, weight * self["factor"]) @ self.of.sample.by_unit

    @cached_property
    def by_person(self) -> Sparse:
        """How many answers each person gave in each cell."""
        return self.gather(self["cell"], self.cells) @ self.of.sample.counts

    @cached_property
    def people(self) -> Floats:
        """0 for an exact distribution."""
        return people_in(self.by_person, self.of.sample)

    @cached_property
    def groups(self) -> Floats:
        """How many are independent: a chain of groups counts once, as a person alone does."""
        chain = self.of.sample.chain
        if chain.max() + 1 == len(chain):
            return self.people
        by_chain = self.by_person @ summing(chain, chain.max() + 1)
        return np.asarray(self.people - np.diff(self.by_person.indptr) + np.diff(by_chain.indptr))

    @cached_property
    def answers(self) -> Floats:
        return np.asarray(self.by_person.sum(axis=1))

    @cached_property
    def inflation(self) -> Floats:
        return self.of.inflation(self.by_unit(self["cell"], self.cells))


def people_in(by_person: Sparse, sample: Sample) -> Floats:
    """How many people have an entry in each row."""
    present = (np.ones(by_person.nnz), by_person.indices, by_person.indptr)
    return np.asarray(sparse.csr_array(present, by_person.shape) @ sample.headcount)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where the bottom is nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 1e-12, top / bottom, np.nan)


def widened(value: Floats, draws: Floats, inflation: Floats) -> Floats:
    return value[:, None] + inflation[:, None] * (draws - value[:, None])
