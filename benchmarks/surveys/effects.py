"""Effects in survey experiments: what models predict, calibrated, against what people did."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.options import Options
from likeus.domains.surveys.data.tess import EFFECTS, TESS
from likeus.proxies.calibrated.calibration import Calibration, shipped
from likeus.scoring.left_out import EffectError, LeftOut
from likeus.stats.resampling import bootstrap, mean_interval

MAIN = "gpt-4"
OTHERS = (
    *("deepseek/deepseek-chat-v3-0324", "google/gemma-3-27b-it", "openai/gpt-oss-120b"),
    *("gpt-3.5-turbo", "davinci-002"),
)
FINE = 101
"""The options of an open amount."""


def slope(calibration: Calibration, count: int) -> float:
    """The share of a shift in guesses that reaches people, where guesses lie all over a scale."""
    options = Options.span(1, count)
    means = calibration.spread(np.eye(count), options) @ options.positions
    return float(np.polyfit(options.positions, means, 1)[0])


@cache
def _recorded() -> pl.DataFrame:
    counts = TESS.read().group_by("task", "item").agg(count=pl.col("options").first().list.len())
    effects = pl.read_csv(TESS.path(EFFECTS), infer_schema_length=None)
    effects = effects.join(
        counts, left_on=["study", "outcome.name"], right_on=["task", "item"], maintain_order="left"
    )
    return effects.with_columns(pl.col("count").fill_null(FINE))


def calibrated(calibration: Calibration, model: str = MAIN) -> pl.DataFrame:
    rows = _recorded().drop_nulls([model, "effect"])
    slopes = {count: slope(calibration, count) for count in rows["count"].unique()}
    predicted = pl.col(model) * pl.col("count").replace_strict(slopes)
    return rows.select(
        "effect",
        "se",
        family="study",
        raw=model,
        predicted=predicted,
        miss=pl.col("effect") - predicted,
    )


def effect_error(rows: pl.DataFrame) -> EffectError:
    error = LeftOut(pl.DataFrame(), rows).effect
    assert error is not None
    return error


def _rmse(rows: pl.DataFrame, name: str, seed: int) -> Figure:
    effect, raw = pl.col("effect"), pl.col("raw")
    misses = {
        "miss": pl.col("miss"),
        "the raw model": effect - raw,
        "no effect": effect,
        "halving": effect - raw / 2,
        "sampling noise": pl.col("se"),
    }
    squares = rows.group_by("family", maintain_order=True).agg(
        **{label: (miss**2).mean() for label, miss in misses.items()}
    )
    own = squares["miss"].to_numpy()

    def rmse(studies: Ints) -> float:
        return float(np.sqrt(own[studies].mean()))

    beside = squares.select(pl.exclude("family", "miss").mean().sqrt()).row(0, named=True)
    return Figure.of(name, bootstrap(rmse, len(own), seed, "effects"), beside)


def _covered(rows: pl.DataFrame, error: EffectError) -> float:
    reach = error.base + error.growth * rows["predicted"].abs()
    return float((rows["miss"].abs() <= reach).to_numpy().mean())


def section(request: BenchRequest) -> Section:
    rows = calibrated(shipped())
    studies = rows["family"].unique(maintain_order=True)
    errors = {study: effect_error(rows.filter(pl.col("family") != study)) for study in studies}
    figures = []
    for model in (MAIN, *OTHERS):
        own = calibrated(shipped(), model).filter(pl.col("family").is_in(studies.implode()))
        covered = [
            _covered(part, errors[str(s)])
            for (s,), part in own.group_by("family", maintain_order=True)
        ]
        interval = mean_interval(100 * np.array(covered), seed=request.seed)
        figures += [_rmse(own, f"RMSE, {model}", request.seed)]
        figures += [Figure.of(f"Effects inside the stated interval, {model} (%)", interval)]
    within = 92 <= (figures[1].value or 0) <= 98
    figures[0] = figures[0].at_most(0.061)
    figures[1] = replace(figures[1], target="92 to 98", met=within)
    return Section(
        "Effects in survey experiments",
        f"Differences between arms in {len(studies)} studies of tess-experiments, as shares of the "
        "range, with studies weighted equally. Only predicted differences were recorded, so each "
        "is multiplied by the slope that the shipped calibration has on that scale. That was "
        "fitted on none of these studies or models. The stated interval is fitted on GPT-4's "
        "misses in the other studies. Intervals resample studies.",
        figures,
    )
