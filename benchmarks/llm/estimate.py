"""How often `estimate` covers a known truth, in simulated studies."""

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import Origin, quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.scoring.effects.estimates import estimate_all
from likeus.scoring.effects.measures import forecasts, measures
from likeus.stats.resampling import share_interval

STUDIES, AT_ONCE = 1_000, 20
PILOTS = (20, 100)
FURTHER, ANSWERS = 300, 4
MEANS = {"control": 4.0, "treated": 5.0}
SHAPE = 6.0
CORRELATIONS = {"good": 0.9, "useless": 0.0, "misleading": -0.7}


def section(request: BenchRequest) -> Section:
    studies = AT_ONCE if request.quick else STUDIES
    figures = []
    for people in PILOTS:
        for kind, correlation in CORRELATIONS.items():
            random = generator(request.seed, "estimate", kind, people)
            batches = track(range(studies // AT_ONCE), f"{kind} predictions, {people} people")
            found = pl.concat(_studies(people, correlation, random) for _ in batches)
            figures += _figures(f"{kind.capitalize()} predictions, {people} an arm", found)
    return Section(
        "Intervals from estimate (simulated)",
        f"{studies:,} simulated studies a row, each of two arms. A person gives {ANSWERS} Poisson "
        f"answers around a rate of their own, which is skewed. {FURTHER} further people an arm "
        "have predictions only. Predictions are too high, miss the effect, and correlate with a "
        "person's rate at 0.9 (good), 0 (useless) or -0.7 (misleading).",
        figures,
    )


def _studies(people: int, correlation: float, random: np.random.Generator) -> pl.DataFrame:
    """Each study is one item of a table, and has its own people."""
    study, arm, place = np.indices((AT_ONCE, len(MEANS), people + FURTHER)).reshape(3, -1)
    relative = random.gamma(SHAPE, 1 / SHAPE, len(arm))
    standard = (relative - 1) * np.sqrt(SHAPE)
    guess = correlation * standard + np.sqrt(1 - correlation**2) * random.normal(size=len(arm))
    everyone = pl.DataFrame(
        {
            "person": np.arange(len(arm)),
            "item": study,
            "condition": pl.Series(list(MEANS)).gather(arm),
            "choice": np.round(7 + 1.8 * guess, 1),
        }
    )
    asked = np.repeat(np.flatnonzero(place < people), ANSWERS)
    rates = np.array(list(MEANS.values()))[arm] * relative
    answers = Decisions.of(everyone[asked].with_columns(choice=random.poisson(rates[asked])))
    predicted = forecasts(columns.complete(everyone), answers.rows, Origin())
    with quietly():
        return estimate_all(measures(answers, predicted), "simulated", "control")


def _figures(name: str, found: pl.DataFrame) -> list[Figure]:
    truths = {"mean": MEANS["treated"], "effect": MEANS["treated"] - MEANS["control"]}
    figures = []
    for quantity, truth in truths.items():
        rows = found.filter(quantity=quantity, condition="treated")
        hits, alone = (
            int(((rows[f"{prefix}low"] <= truth) & (truth <= rows[f"{prefix}high"])).sum())
            for prefix in ("", "alone_")
        )
        share = share_interval(hits, rows.height, 100)
        beside, met = {"people alone": 100 * alone / rows.height}, 93 <= share.value <= 97
        figures.append(Figure.of(f"{name}: {quantity} covered (%)", share, beside, "93 to 97", met))
    ratios = (
        (found["high"] - found["low"]) / (found["alone_high"] - found["alone_low"])
    ).to_numpy()
    label = f"{name}: greatest width over that of people alone"
    widest = Figure(label, float(ratios.max()), beside={"on average": float(ratios.mean())})
    return [*figures, widest.at_most(1.03)]
