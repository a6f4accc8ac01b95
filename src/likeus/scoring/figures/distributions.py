"""How far a proxy's answers lie from people's, cell by cell."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.columns import CELL
from likeus.scoring.answers.matching import Matching
from likeus.scoring.answers.sample import Sample, Sparse
from likeus.scoring.figures.bootstrap import (
    Bootstrapped,
    Side,
    absolute_sum,
    quantile,
    ratio,
    widened,
)
from likeus.stats.resampling import resample_shares

MARGIN_PEOPLE = 100
TAIL = 0.1
BATCH_NUMBERS = 2_000_000
DISTANCES = ("wasserstein", "total_variation")
HUMAN_MEAN, PROXY_MEAN = "human_mean", "proxy_mean"


@dataclass(frozen=True, eq=False)
class _Shares:
    """One side's histograms for a batch of cells: (cells, options), and then by draws."""

    plain: Floats
    draws: Floats
    inflation: Floats
    people: Floats
    size: Floats
    """How many independent answers the sample is worth; infinite if it is exact."""

    @property
    def noise(self) -> Floats:
        return (self.draws - self.plain.astype(np.float32)[..., None]) * self.inflation[
            :, None, None
        ]

    def mean(self, values: Floats) -> tuple[Floats, Floats]:
        mean = (self.plain * values).sum(axis=1)
        return mean, widened(mean, _mean(self.draws, values), self.inflation)

    def sd(self, values: Floats) -> tuple[Floats, Floats]:
        sd = _sd(self.plain[..., None], values)[:, 0]
        return sd, np.maximum(widened(sd, _sd(self.draws, values), self.inflation), 0)


def compare(
    matching: Matching, human: Side, proxy: Side, margin: float | None
) -> dict[str, Bootstrapped]:
    """Each metric for every cell, and both sides' means."""
    slots = int(matching.starts[-1])
    tallies = [s.by_unit(matching.starts[s["cell"]] + s["place"], slots) for s in (human, proxy)]
    parts, order = [], []
    for size, alike in groups_of(np.diff(matching.starts)):
        batches = min(len(alike), -(-len(alike) * size * human.of.draws // BATCH_NUMBERS))
        for cells in np.array_split(alike, batches):
            batch = _Histograms.of(matching, cells, (human, proxy), tallies)
            parts.append(batch.distances(margin) | batch.moments() | batch.coverage())
            order.append(cells)
    back = np.argsort(np.concatenate(order))
    found = {name: Bootstrapped.stacked([part[name] for part in parts], back) for name in parts[0]}
    # People's answers lie from 0 to 1. A proxy's may lie beyond them.
    low = min(0.0, *(axis.values.min() for axis in matching.axes))
    high = max(1.0, *(axis.values.max() for axis in matching.axes))
    possible = {HUMAN_MEAN: (0.0, 1.0), PROXY_MEAN: (low, high), "mean_gap": (low - 1, high)}
    return found | {name: replace(found[name], bounds=ends) for name, ends in possible.items()}


@dataclass(frozen=True, eq=False)
class _Histograms:
    """Cells with equally many options. Arrays are (cells, options), and then by draws."""

    human: _Shares
    proxy: _Shares
    guess: Floats
    positions: Floats
    values: Floats
    ordered: Floats
    """1, or NaN for a cell whose options have no order. Two options always have one."""
    hundred: Floats
    """The errors of samples of 100 people."""
    ours: Floats
    theirs: Floats
    """`ours` and `theirs` are samples of people, as large as each side."""

    @classmethod
    def of(
        cls, matching: Matching, cells: Ints, sides: tuple[Side, Side], tallies: list[Sparse]
    ) -> "_Histograms":
        axes = [matching.axes[cell] for cell in cells]
        guess = np.array([axis.offered for axis in axes])
        homes = matching.cells["home"].to_numpy()[cells]
        slots = (matching.starts[cells][:, None] + np.arange(guess.shape[1])).ravel()
        human, proxy = (
            _shares(side, tally[slots], cells, homes, guess)
            for side, tally in zip(sides, tallies, strict=True)
        )
        worth = human.size / human.people

        def people(count: Floats, purpose: str, rates: Floats = human.plain) -> Floats:
            """Samples of some number of people; the rates themselves where it is 0."""
            if not count.any():
                return rates[..., None]
            sizes = np.maximum(np.round(count * worth), 1).astype(np.int64)
            key = (sides[0].of.seed, purpose, int(homes[0]))
            shares = resample_shares(rates, sizes, sides[0].of.draws, *key)
            return np.where(count[:, None, None] > 0, shares, rates[..., None]).astype(np.float32)

        # With one person's worth of a uniform guess, so that agreeing people give some margin.
        rates = (human.plain * human.people[:, None] + guess) / (human.people[:, None] + 1)
        return cls(
            human,
            proxy,
            guess,
            np.array([axis.positions for axis in axes]),
            np.array([axis.values for axis in axes]),
            np.where([axis.ordered or len(axis) == 2 for axis in axes], 1.0, np.nan),
            people(np.full(len(cells), MARGIN_PEOPLE), "margin", rates) - rates[..., None],
            people(human.people, "ours"),
            people(proxy.people, "theirs"),
        )

    def distances(self, margin: float | None) -> dict[str, Bootstrapped]:
        noise = self.proxy.noise - self.human.noise
        steps = np.diff(self.positions, append=self.positions[:, -1:])
        moved = self._distance(noise, steps, cumulative=True)
        overlap = self._distance(noise, np.full(steps.shape, 0.5), cumulative=False)
        if margin is not None:
            moved = replace(moved, margin=np.full(len(steps), margin))
            overlap = replace(overlap, margin=moved.margin)
        # One verdict for a cell: over many options, total variation would pass almost anything.
        assert overlap.margin is not None
        overlap = replace(overlap, margin=np.where(self.ordered == 1, np.nan, overlap.margin))
        moved = replace(moved, value=moved.value * self.ordered)
        return dict(zip(DISTANCES, (moved, overlap), strict=True))

    def _distance(self, noise: Floats, width: Floats, cumulative: bool) -> Bootstrapped:
        def parts(shares: Floats) -> Floats:
            return np.cumsum(shares, axis=1) if cumulative else shares

        def between(first: Floats, second: Floats) -> Floats:
            return _mean(np.abs(parts(first - second)), width)

        human, proxy = self.human, self.proxy
        gap = parts(proxy.plain - human.plain)
        spread = (1 / human.size + 1 / proxy.size)[:, None]
        pooled = np.clip(parts(proxy.plain) - gap / proxy.size[:, None] / spread, 0, 1)
        error = np.sqrt(pooled * (1 - pooled) * spread)
        # An answer that is expected less than once says nothing, whether or not it turned up.
        rare = np.minimum(pooled, 1 - pooled) < spread
        bias = np.where(rare, np.abs(gap), error * np.sqrt(2 / np.pi))
        error = np.where(rare, np.maximum(error, spread), error)
        plain = human.plain[..., None]
        return replace(
            absolute_sum(gap, parts(noise), width, error, bias),
            baseline=between(self.guess[..., None], plain)[:, 0],
            floor=between(self.ours, self.theirs).mean(axis=1),
            margin=quantile(between(self.hundred, np.zeros_like(plain)), 0.95),
        )

    def moments(self) -> dict[str, Bootstrapped]:
        values, guess = self.values, self.guess[..., None]
        (ours, our_draws), (theirs, their_draws) = self.human.mean(values), self.proxy.mean(values)
        sd = Bootstrapped.sd_ratio(
            self.proxy.sd(values), self.human.sd(values), _sd(guess, values)[:, 0]
        )
        guessed = _mean(guess, values)[:, 0]
        apart = np.abs(_mean(self.ours - self.theirs, values)).mean(axis=1)
        return {
            "mean_gap": Bootstrapped.smooth(
                (theirs - ours) * self.ordered, their_draws - our_draws, guessed - ours, apart
            ),
            "sd_ratio": replace(sd, value=sd.value * self.ordered),
            HUMAN_MEAN: Bootstrapped.smooth(ours, our_draws, guessed, apart),
            PROXY_MEAN: Bootstrapped.smooth(theirs, their_draws, guessed, apart),
        }

    def coverage(self) -> dict[str, Bootstrapped]:
        people = self.human.plain
        below = np.cumsum(people, axis=1)
        tails = ((below - people < TAIL - 1e-9) | (below > 1 - TAIL + 1e-9)).astype(np.float64)
        in_tails, tail_draws = self.proxy.mean(tails)
        has_tails = self.ordered if people.shape[1] > 2 else np.nan
        never = (self.proxy.plain < 1e-9).astype(np.float64)
        missed, missed_draws = self.human.mean(never)
        return {
            "tail_share": Bootstrapped.smooth(
                in_tails * has_tails,
                tail_draws,
                (self.guess * tails).sum(axis=1),
                (people * tails).sum(axis=1),
                bounds=(0, 1),
            ),
            "unused_options": Bootstrapped.smooth(
                missed,
                missed_draws,
                np.zeros(len(people)),
                (self.ours * (self.theirs == 0)).sum(axis=1).mean(axis=1),
                bounds=(0, 1),
            ),
        }


def _shares(side: Side, tally: Sparse, cells: Ints, homes: Ints, guess: Floats) -> _Shares:
    counts, draws = side.of.totals(tally)
    counts, draws = counts.reshape(guess.shape), draws.reshape(*guess.shape, -1)
    total, people, answers = counts.sum(axis=1), side.people[cells], side.answers[cells]
    plain = counts / total[:, None]
    spread = (draws / np.maximum(draws.sum(axis=1, keepdims=True), 1e-30)).var(axis=2).sum(axis=1)
    worth = np.nan_to_num(ratio((plain * (1 - plain)).sum(axis=1), spread) - 1, nan=0)
    size = np.where(answers > people + 1e-6, np.clip(worth, people, answers), people)
    weight, pick = side.of.prior_draws(homes)
    place = (np.cumsum(guess, axis=1)[:, :-1, None] <= pick[:, None, :]).sum(axis=1)
    # A whole group, since the next one may be unlike all that were seen.
    mass = np.nan_to_num(ratio(total, side.groups[cells]))[:, None] * weight
    draws[np.arange(len(cells))[:, None], place, np.arange(draws.shape[2])] += mass
    draws /= draws.sum(axis=1, keepdims=True)
    return _Shares(plain, draws, side.inflation[cells], people, np.where(people > 0, size, np.inf))


def _mean(shares: Floats, values: Floats) -> Floats:
    return np.asarray(values[:, None, :] @ shares)[:, 0]


def _sd(shares: Floats, values: Floats) -> Floats:
    variance = _mean(shares, values**2) - _mean(shares, values) ** 2
    return np.sqrt(np.where(variance > 1e-14, variance, 0))


def histograms(matching: Matching, humans: Sample, answers: Sample) -> pl.DataFrame:
    """Each option's share among people, in the proxy's answers and in a uniform guess."""
    axes = matching.axes
    cell = np.repeat(np.arange(len(axes)), np.diff(matching.starts))
    counts = [
        np.bincount(
            matching.starts[links["cell"]] + links["place"].to_numpy(),
            sample.kinds["n"].gather(links["kind"]) * links["factor"],
            len(cell),
        )
        for links, sample in ((matching.human, humans), (matching.proxy, answers))
    ]
    people, proxy = (side / np.bincount(cell, side)[cell] for side in counts)
    return matching.cells.select(CELL)[cell].with_columns(
        option=pl.Series([label for axis in axes for label in axis.labels]),
        position=np.concatenate([axis.positions for axis in axes]),
        numeric=np.array([axis.span is not None for axis in axes])[cell],
        people=people,
        share=proxy,
        guess=np.concatenate([axis.offered for axis in axes]),
    )
