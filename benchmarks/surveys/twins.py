"""Each panel member's answers in new studies, from their twin, their traits and their past."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import likeus
from benchmarks.surveys.shares import EARLIER, without
from likeus.core.decisions import Decisions, held_out
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import keyed
from likeus.domains.surveys.data.twin2k import DEMOGRAPHICS, traits
from likeus.domains.surveys.data.twin2k_mega import GUESS, MEGA
from likeus.engine.standin import StandIn
from likeus.proxies.calibrated.calibration import Calibration
from likeus.proxies.calibrated.panel import Panel
from likeus.stats.resampling import mean_interval

FEWEST_PEOPLE, PILOT = 250, 50
OUTCOME = ("task", "item")
_NEW = pl.col("task") != EARLIER


class LeftOutPanel(Panel):
    """Each study has a calibration that was fitted without it."""

    def __init__(self, calibrations: Mapping[str, Calibration]) -> None:
        super().__init__(Calibration())
        self._calibrations = calibrations

    def calibration_for(self, task: str) -> Calibration:
        return self._calibrations[task]


@cache
def panel(quick: bool = False) -> pl.DataFrame:
    rows = MEGA.read("panel").with_columns(truth="choice", people=pl.len().over(OUTCOME))
    return rows.filter(pl.col("person").cast(pl.Int64) % 12 < 2) if quick else rows


def with_pilot(rows: pl.DataFrame, size: int, seed: int) -> pl.DataFrame:
    """Only each outcome's first people, in an order drawn for its study, keep their answers."""
    study = rows["task"].rank("dense").to_numpy()
    order = keyed(seed, "pilot", study, rows["person"].cast(pl.Int64).to_numpy())
    rows = rows.with_columns(order=order)
    shown = ~_NEW | (pl.col("order").rank("ordinal").over(OUTCOME) <= size)
    return rows.with_columns(pl.when(shown).then("choice"))


def _fitted(proxy: Panel, rows: pl.DataFrame) -> StandIn:
    standin = StandIn("panel", proxy)
    with quietly():
        proxy.fit(decisions := standin.read(_as_read(rows)))
    return replace(standin, rulebook=decisions.rulebook)


def _as_read(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col("options").cast(pl.List(pl.String)))


def _expected(standin: StandIn, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows without an answer, each with its expected `mean` and `square`."""
    table = Decisions.of(_as_read(rows), standin.rulebook)
    moments = np.full((2, len(table)), np.nan)
    for positions, situations in table.situations():
        asked = np.flatnonzero(~table.answered[positions])
        chances, values = standin.proxy.predict(situations.take(asked)), situations.options.values
        moments[:, positions[asked]] = chances @ values, chances @ values**2
    kept = rows.select(*OUTCOME, "choice", "truth", "people", mean=moments[0], square=moments[1])
    return kept.with_columns(guess=rows.get_column(GUESS, default=None)).filter(
        pl.col("choice").is_null()
    )


@cache
def slope_evidence(quick: bool = False) -> pl.DataFrame:
    """For each outcome, among training people: the moments of its regression on two parts.

    They are what an uncalibrated panel expects without the person's own guess, and what that adds.
    """
    rows = with_pilot(panel(quick).filter(~held_out(panel(quick)["person"])), 0, 0)
    standin = _fitted(Panel(Calibration()), rows)
    whole, rest = (_expected(standin, own) for own in (rows, rows.drop(GUESS)))
    parts = whole.with_columns(rest=rest["mean"], own=whole["mean"] - rest["mean"])
    scaled = parts.with_columns(
        pl.col("own", "rest", "truth") / pl.col("truth").std().over(OUTCOME)
    )
    pairs = (("own", "own"), ("own", "rest"), ("rest", "rest"), ("own", "truth"), ("rest", "truth"))
    moments = scaled.group_by(OUTCOME, maintain_order=True).agg(
        pl.cov(a, b).alias(f"{a} {b}") for a, b in pairs
    )
    return moments.drop_nans().drop_nulls()


def fit_slopes(evidence: pl.DataFrame) -> dict[str, float]:
    """A study counts as the root of its number of outcomes."""
    weighted = pl.exclude(OUTCOME) / pl.len().over("task").sqrt()
    aa, ab, bb, ay, by = evidence.select(weighted).sum().row(0)
    own, rest = np.linalg.solve([[aa, ab], [ab, bb]], [ay, by])
    start = Calibration()
    return {"guess_slope": float(own * start.guess_slope), "transfer": float(rest * start.transfer)}


def _left_out(quick: bool) -> LeftOutPanel:
    return LeftOutPanel(
        {
            study: without(study, GUESS).model_copy(
                update=fit_slopes(slope_evidence(quick).filter(pl.col("task") != study))
            )
            for study in panel(quick)["task"].unique()
        }
    )


def _correlations(expected: pl.DataFrame, name: str = "mean") -> pl.DataFrame:
    """0 where a prediction is the same for everyone."""
    large = expected.filter(pl.col("people") >= FEWEST_PEOPLE)
    found = large.group_by(OUTCOME, maintain_order=True).agg(r=pl.corr(name, "truth"))
    return found.fill_nan(0).fill_null(0)


def _mean(expected: pl.DataFrame, name: str = "mean") -> float:
    return float(_correlations(expected, name)["r"].to_numpy().mean())


def _controls(standin: StandIn, rows: pl.DataFrame, seed: int, quick: bool) -> dict[str, float]:
    swapped = rows.with_columns(pl.col(GUESS).shuffle(seed).over(OUTCOME))
    demographic = traits().columns[:DEMOGRAPHICS]
    plain = rows.filter(_NEW).select(pl.exclude("^trait_.*$"), *demographic)
    return {
        "someone else's twin": _mean(_expected(_fitted(_left_out(quick), swapped), swapped)),
        "demographics only": _mean(_expected(_fitted(_left_out(quick), plain), plain.drop(GUESS))),
    }


def section(request: BenchRequest) -> Section:
    figures, quick = [], request.quick
    for size, name, target in ((0, "no pilot", 0.26), (PILOT, f"pilots of {PILOT}", 0.3)):
        each, beside = [], {}
        for draw in range(request.draws(3) if size else 1):
            rows = with_pilot(panel(quick), size // (5 if quick else 1), request.seed + draw)
            expected = _expected(standin := _fitted(_left_out(quick), rows), rows)
            each.append(_correlations(expected))
            if not draw:
                beside = {"the raw twin": _mean(expected, "guess")}
                beside |= _controls(standin, rows, request.seed, quick)
            if not size:
                spread = _spread(expected, request.seed)
        found = pl.concat(each).group_by(OUTCOME, maintain_order=True).mean()
        interval = mean_interval(found["r"].to_numpy(), found["task"], seed=request.seed)
        figures.append(Figure.of(f"Correlation, {name}", interval, beside).at_least(target))
    return Section(
        "Twins of a panel",
        f"The mean correlation across people on twin2k-mega's {found.height} outcomes with "
        f"{FEWEST_PEOPLE} people or more. One table has everyone's traits, earlier answers and "
        "guesses. The answers of all later studies are hidden, but for a pilot's, and each study's "
        "calibration is fitted without it. Pilots are drawn three times, and are not scored. With "
        "someone else's twin, the guesses are shuffled before fitting. With demographics only, a "
        "person has 12 traits, and no earlier answers or guess. The SD ratio is over all outcomes. "
        "Intervals resample studies.",
        [*figures, spread],
    )


def _spread(expected: pl.DataFrame, seed: int) -> Figure:
    simulated = (pl.col("square").mean() - pl.col("mean").mean() ** 2).sqrt()
    ratios = expected.group_by(OUTCOME, maintain_order=True).agg(
        ratio=simulated / pl.col("truth").std(), raw=pl.col("guess").std() / pl.col("truth").std()
    )
    interval = mean_interval(ratios["ratio"].to_numpy(), ratios["task"], seed=seed)
    beside = {"the raw twin": float(ratios["raw"].to_numpy().mean())}
    name = "SD of stand-ins over people's, no pilot"
    return Figure.of(name, interval, beside, "0.9 to 1.1", 0.9 <= interval.value <= 1.1)


def timing(request: BenchRequest) -> Section:
    rows = with_pilot(panel(request.quick), PILOT, request.seed).drop("truth", "people", "order")
    with TemporaryDirectory() as folder, quietly():
        table, saved = Path(folder, "panel.parquet"), Path(folder, "panel.likeus")
        rows.write_parquet(table)
        began = time.process_time()
        likeus.fit(table, out=saved)
        likeus.predict(table, saved, out=Path(folder, "predictions.parquet"))
        seconds = time.process_time() - began
    return Section(
        "Time",
        f"A default fit and predict on that panel, with pilots: {rows.height:,} rows, 60 traits.",
        [Figure("CPU seconds", seconds).at_most(180)],
    )
