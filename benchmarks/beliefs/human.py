"""The figures on real people's votes and ratings."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.beliefs import splits
from benchmarks.common import fitted
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.domains.beliefs.data.polis import AGREE, CONVERSATIONS, WITHOUT_TEXT
from likeus.domains.beliefs.evaluation.scores import change_figures, mean_figure, medians, numbers
from likeus.engine.evaluate.diagnostic_figures import gap_chart
from likeus.engine.evaluate.forecast import forecast
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import DRAWS, bootstrap_weights, percentiles

WITH_TEXT = [name for name in CONVERSATIONS if name != WITHOUT_TEXT]


def polis(request: BenchRequest) -> list[Section]:
    return [_polis(proxy, request) for proxy in ("auto", *request.proxies)]


def _polis(proxy: str, request: BenchRequest) -> Section:
    figures, ratios, resampled, points, swaps = [], [], [], [], []
    for name in track(WITH_TEXT[-1:] if request.quick else list(CONVERSATIONS), "Conversations"):
        split = splits.votes(name, people=40 if request.quick else None)
        twin, people = fitted(proxy, split.training, request), split.targets["person"]
        own, swapped = (
            brier(split, agreement(forecast(twin, context, split.targets)))
            for context in (split.context, split.swapped())
        )
        usual = brier(split, splits.population_agreement(split))
        nearest = brier(split, splits.neighbour_agreement(split))
        label = f"{name}: Brier score"
        figures.append(
            mean_figure(label, own, people, neighbours=nearest, population=usual, swapped=swapped)
        )
        codes = codes_of(people)
        weights = bootstrap_weights(np.ones(codes.max() + 1), DRAWS, request.seed, name)
        ratios.append(own.sum() / nearest.sum())
        resampled.append(
            np.bincount(codes, own) @ weights / (np.bincount(codes, nearest) @ weights)
        )
        swaps.append(_swap(f"{name}, swapped: Brier score", swapped - usual, people))
        points += _points(name.rpartition(".")[2], own - usual, swapped - usual, people)
    mean = percentiles(float(np.mean(ratios)), np.mean(resampled, axis=0))
    name = "Brier score as a share of the neighbours', mean of conversations"
    share = Figure.of(name, mean).at_most(0.96)
    method = (
        "Person, statement and vote only, without passes. Every fifth person is held out, and "
        "their votes on every fourth statement are predicted from their other votes."
    )
    charts = [gap_chart(points, "Brier score")]
    return Section(f"polis as a plain table: {proxy}", method, [share, *figures, *swaps], charts)


def new_statements(request: BenchRequest) -> Section:
    figures, gaps, everyone = [], [], []
    for name in WITH_TEXT[-1:] if request.quick else WITH_TEXT:
        split = unseen_statements(name)
        twin = fitted("wording-twin", split.training, request)
        own = brier(split, agreement(forecast(twin, split.context, split.targets)))
        people, usual = split.targets["person"], (split.training["choice"] == AGREE).mean()
        rates = split.context.group_by("person").agg(
            rate=((pl.col("choice") == AGREE).sum() + 2 * pl.lit(usual)) / (pl.len() + 2)
        )
        rate = brier(
            split, people.replace_strict(rates["person"], rates["rate"], default=usual).to_numpy()
        )
        figures.append(mean_figure(f"{name}: Brier score", own, people, own_agree_rate=rate))
        figures.append(mean_figure(f"{name}: less the own agree rate's", own - rate, people))
        gaps.append(own - rate)
        everyone.append(name + people)
    name = "Brier score less the own agree rate's, all conversations"
    gap = mean_figure(name, np.concatenate(gaps), pl.concat(everyone))
    met = gap.high is not None and gap.high < 0
    method = (
        "Every fourth statement is removed from training. wording-twin predicts held-out people's "
        "votes on those from the text and their other votes. The own agree rate is drawn towards "
        "everyone's by two votes. Intervals resample people, not statements."
    )
    figures = [replace(gap, target="interval below 0", met=met), *figures]
    return Section("polis: statements that no training person voted on", method, figures)


def unseen_statements(conversation: str) -> splits.Split:
    split = splits.votes(conversation, with_text=True)
    return replace(split, training=split.training.filter(~splits.EVERY_FOURTH))


def correction(request: BenchRequest) -> list[Section]:
    return [_correction(proxy, request) for proxy in ("auto", *request.proxies)]


def _correction(proxy: str, request: BenchRequest) -> Section:
    split = splits.ratings(people=10 if request.quick else None)
    twin, people = fitted(proxy, split.training, request), split.targets["person"]
    own, swapped = (forecast(twin, c, split.targets) for c in (split.context, split.swapped()))
    last_visit = split.training.filter(pl.col("episode") == splits.MONTH)
    usual = forecast(fitted("base-rate", last_visit, request), split.context.clear(), split.targets)
    truth, first = numbers(split.targets["choice"]), _ratings(split, 1)
    middles = last_visit.group_by("item").agg(pl.col("choice").median())
    middle = numbers(split.targets["item"].replace_strict(middles["item"], middles["choice"]))
    control = splits.ratings("control")
    error = mean_figure(
        "mean absolute error of the median",
        np.abs(medians(own) - truth),
        people,
        no_change=np.abs(first - truth),
        as_just_after=np.abs(_ratings(split, 2) - truth),
        claim_median=np.abs(middle - truth),
        swapped=np.abs(medians(swapped) - truth),
        retest_of_uncorrected_people=np.abs(
            _ratings(control, 1) - control.targets["choice"].to_numpy()
        ),
    )
    loss, other, plain = (rows["log_loss"].to_numpy() for rows in (own, swapped, usual))
    figures = [
        error.at_most(1.88),
        mean_figure("log loss", loss, people, population=plain, swapped=other),
        *change_figures("since the first visit", own, usual, first),
        _swap("swapped: log loss", other - plain, people),
    ]
    method = (
        "Claim, visit and verdict only, for the people who were corrected. Every fifth is held "
        "out, and all 32 of their ratings a month later are predicted from the two earlier visits."
    )
    chart = gap_chart(_points("a month later", loss - plain, other - plain, people))
    return Section(f"belief-correction as a plain table: {proxy}", method, figures, [chart])


def _ratings(split: splits.Split, visit: int) -> Floats:
    earlier = split.context.filter(pl.col("episode") == visit)
    asked = split.targets.select("person", "item")
    return numbers(asked.join(earlier, on=["person", "item"], maintain_order="left")["choice"])


def agreement(predicted: pl.DataFrame) -> Floats:
    return predicted["probs"].list.last().to_numpy()


def brier(split: splits.Split, agrees: Floats) -> Floats:
    return np.asarray((agrees - (split.targets["choice"] == AGREE).to_numpy()) ** 2)


def _swap(name: str, gaps: Floats, people: pl.Series) -> Figure:
    gap = mean_figure(f"{name} less the population's", gaps, people)
    return replace(gap, target="above 0", met=gap.value is not None and gap.value > 0)


def _points(name: str, own: Floats, swapped: Floats, people: pl.Series) -> list[dict[str, object]]:
    gaps = [
        mean_figure(f"{name}: own", own, people),
        mean_figure(f"{name}: swapped", swapped, people),
    ]
    return [{"context": g.name, "value": g.value, "low": g.low, "high": g.high} for g in gaps]
