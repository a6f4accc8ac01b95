"""How well each person's own answers were predicted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.columns import CELL
from likeus.scoring.answers.forecast import CONFIDENCE, SCORES, SWAPPED, Forecast
from likeus.scoring.answers.sample import Sparse
from likeus.scoring.figures.bootstrap import Bootstrapped, Resampled, absolute_sum, finite, ratio
from likeus.scoring.metrics import LEAST_PROBABILITY
from likeus.stats.clusters import numbered
from likeus.stats.splitting import assign_folds

BINS = 10
FLOOR_FOLDS = 20
_BOUNDS = {"log_loss": (0, -np.log(LEAST_PROBABILITY)), "brier": (0, 2), "accuracy": (0, 1)}


@dataclass(frozen=True, eq=False)
class Individuals:
    """People's rows, with what a uniform guess and other people's rates would score on each."""

    people: Resampled
    weights: Floats
    """How many answers each row stands for."""

    @cached_property
    def _numbered(self) -> tuple[Ints, Ints]:
        return numbered(self.people.sample.kinds, CELL)

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self.people.sample.kinds.select(CELL)[self._numbered[0]]

    @cached_property
    def cell(self) -> Ints:
        return self._numbered[1][self.people.sample.kind]

    @cached_property
    def guess(self) -> Floats:
        sample = self.people.sample
        count = np.array([len(o) for o in sample.scales])[sample.kinds["scale"].to_numpy()]
        return np.column_stack([np.log(count), 1 - 1 / count, 1 / count])[sample.kind]

    @cached_property
    def others(self) -> Floats:
        """The scores of the answer rates in the row's cell, among people outside its fold."""
        sample = self.people.sample
        counted = sample.unit_draws[sample.unit] != 1
        # Counts hold many people, so their own rates are left in: the last fold is never taken out.
        fold = assign_folds(sample.unit, FLOOR_FOLDS, self.people.seed, "floor")
        fold = np.where(counted, FLOOR_FOLDS, fold)[sample.who]
        shape = (sample.kinds.height, FLOOR_FOLDS + 1)
        counts = sparse.coo_array((self.weights, (sample.kind, fold)), shape).toarray()
        counts = counts.sum(axis=1, keepdims=True) - counts * (np.arange(shape[1]) < FLOOR_FOLDS)
        scores = np.empty((*shape, len(SCORES)))
        for code, kinds in groups_of(sample.kinds["scale"].to_numpy()):
            options = sample.scales[code]
            cell = np.unique(self._numbered[1][kinds], return_inverse=True)[1]
            answer = options.find(sample.kinds["label"].gather(kinds))
            rates = np.full((cell.max() + 1, len(options), shape[1]), 1 / len(options))
            np.add.at(rates, (cell, answer), counts[kinds])
            rates /= rates.sum(axis=1, keepdims=True)
            given, top = rates[cell, answer], rates >= rates.max(axis=1, keepdims=True) - 1e-12
            scores[kinds, :, 0] = -np.log(np.maximum(given, LEAST_PROBABILITY))
            scores[kinds, :, 1] = (rates**2).sum(axis=1)[cell] - 2 * given + 1
            scores[kinds, :, 2] = top[cell, answer] / top.sum(axis=1)[cell]
        return scores[sample.kind, fold]

    def measure(self, forecast: Forecast) -> dict[str, Bootstrapped]:
        figures, found = forecast.figures, {}
        rows = _Rows(self, forecast.predicted, self.cell, self.cells.height)
        for n, name in enumerate(SCORES):
            beside = self.guess[:, n], self.others[:, n]
            found[name] = rows.mean(figures[:, n], *beside, _BOUNDS[name], name == "accuracy")
        found["calibration_error"] = self.calibration(forecast, self.cell, self.cells.height)
        if len(swapped := np.flatnonzero(np.isfinite(figures[:, SWAPPED]))):
            gain = figures[:, SWAPPED] - figures[:, 0]
            found["swap_gain"] = replace(rows, used=swapped).mean(gain, np.zeros(len(gain)))
        return found

    def sizes(self, forecast: Forecast, group: Ints, groups: int) -> dict[str, pl.Series]:
        """How many people and answers were predicted in each group of rows."""
        used, sample = forecast.predicted, self.people.sample
        shape = (groups, len(sample.headcount))
        answers = sparse.csr_array((self.weights[used], (group[used], sample.who[used])), shape)
        return finite({"people": (answers > 0) @ sample.headcount, "answers": answers.sum(axis=1)})

    def calibration(self, forecast: Forecast, group: Ints, groups: int) -> Bootstrapped:
        """The mean gap between the likeliest option's probability and how often it is chosen."""
        figures, used = forecast.figures, forecast.predicted
        rows = _Rows(self, used, group, groups)
        count, counts = self.people.totals(rows.sizes)
        binned = _Rows(self, used, group * BINS + _bins(figures), groups * BINS)
        miss = figures[:, SCORES.index("accuracy")] - figures[:, CONFIDENCE]
        total, totals = self.people.totals(binned.sums(miss))
        gap = np.nan_to_num(ratio(total.reshape(groups, BINS), count[:, None]))
        draws = totals.reshape(groups, BINS, -1) / np.maximum(counts, 1e-30)[:, None]
        inflation = self.people.inflation(rows.sizes)
        noise = (draws - gap[..., None].astype(np.float32)) * inflation[:, None, None]
        chance = binned.sums(figures[:, CONFIDENCE] * (1 - figures[:, CONFIDENCE])).sum(axis=1)
        error = np.nan_to_num(ratio(np.sqrt(chance.reshape(groups, BINS)), count[:, None]))
        found = absolute_sum(gap, noise, np.ones_like(gap), error, error * np.sqrt(2 / np.pi))
        value = np.where(count > 0, found.value, np.nan)
        return replace(found, value=value, baseline=np.zeros(groups), weight=count)

    def reliability(self, forecast: Forecast) -> pl.DataFrame:
        """For each tenth of confidence, how often the likeliest option was chosen."""
        figures = forecast.figures
        rows = _Rows(self, forecast.predicted, _bins(figures), BINS)
        right = rows.mean(figures[:, 2], figures[:, CONFIDENCE], None, (0, 1), coin=True)
        table = finite({"confidence": right.baseline}) | right.columns("accuracy")
        return pl.DataFrame(table | finite({"answers": rows.sizes.sum(axis=1)})).drop_nulls()

    def by_history(self, forecast: Forecast, lengths: Ints) -> pl.DataFrame:
        """The log loss saved over other people's rates, by how many earlier answers there were."""
        figures = forecast.figures
        band = np.ceil(np.log2(lengths + 1)).astype(np.int64)
        bands = np.arange(band.max() + 1)
        parts = []
        for history, loss in (("own", figures[:, 0]), ("someone else's", figures[:, SWAPPED])):
            rows = _Rows(self, np.flatnonzero(np.isfinite(loss)), band, len(bands))
            gain = rows.mean(self.others[:, 0] - loss, np.zeros(len(loss)))
            table = gain.columns("gain") | finite({"answers": rows.sizes.sum(axis=1)})
            edges = pl.DataFrame(
                {"history": history, "shortest": 2**bands // 2, "longest": 2**bands - 1}
            )
            parts.append(edges.with_columns(**table).drop_nulls("gain"))
        return pl.concat(parts)


def _bins(figures: Floats) -> Ints:
    return np.minimum(np.nan_to_num(figures[:, CONFIDENCE]) * BINS, BINS - 1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some of people's rows, in groups."""

    of: Individuals
    used: Ints
    group: Ints
    groups: int

    def sums(self, values: Floats) -> Sparse:
        """Groups by units of resampling."""
        sample, used = self.of.people.sample, self.used
        where = (self.group[used], sample.unit[sample.who[used]])
        shape = (self.groups, len(sample.unit_draws))
        parts = (values * self.of.weights)[used]
        if (size := shape[0] * shape[1]) > len(used):
            return sparse.csr_array((parts, where), shape)
        # With many rows to a place, adding them up where they fall saves sorting them.
        return sparse.csr_array(
            np.bincount(where[0] * shape[1] + where[1], parts, size).reshape(shape)
        )

    @cached_property
    def sizes(self) -> Sparse:
        return self.sums(np.ones(len(self.group)))

    def mean(
        self,
        values: Floats,
        baseline: Floats,
        floor: Floats | None = None,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        coin: bool = False,
    ) -> Bootstrapped:
        """The prior is one more answer that scores as the baseline does, or as a coin does."""
        people, used = self.of.people, self.used
        count = self.sizes.sum(axis=1)

        def plain(figures: Floats) -> Floats:
            sums = np.bincount(self.group[used], (figures * self.of.weights)[used], self.groups)
            return ratio(np.asarray(sums, dtype=np.float64), count)

        guessed = plain(baseline)
        weight, pick = people.prior_draws(np.arange(self.groups))
        prior = pick < 0.5 if coin else guessed[:, None]
        mean, draws = people.mean(self.sums(values), self.sizes, weight, prior)
        least = np.full(self.groups, np.nan) if floor is None else plain(floor)
        return Bootstrapped.smooth(mean, draws, guessed, least, weight=count, bounds=bounds)
