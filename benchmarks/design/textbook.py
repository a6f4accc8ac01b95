"""Simulated power where the answer is known: with no effect, and for normal answers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import stats
from statsmodels.stats.power import NormalIndPower, TTestIndPower, TTestPower
from statsmodels.stats.proportion import proportion_effectsize

import likeus
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.scoring.planning.analyses import Analysis
from likeus.scoring.planning.goal import TESTS, Goal
from likeus.scoring.splits import clusters
from likeus.stats.power.simulation import STUDIES
from likeus.stats.resampling import share_interval

GROUPS, TOLERANCE = 20, 0.03


def no_effect(request: BenchRequest) -> Section:
    names = ["a", "b", "c", "d"]
    people = 200 if request.quick else 3_000
    rows = likeus.simulate("public-goods", people=people, seed=request.seed, set={"rounds": 3})
    copies = (
        rows.with_columns(person=name + pl.col("person"), condition=pl.lit(name)) for name in names
    )
    answers, figures = Decisions.of(pl.concat(copies)), []
    for test in TESTS:
        # For equivalence, the hypothesis is that the effect is as large as the margin.
        margin = 3.0 if test == "equivalence" else None
        goal = Goal(margin, test=test, seed=request.seed)
        _, contrast = next(Analysis(answers, clusters(answers), names, goal, {}).contrasts())
        found = replace(contrast.design, effect=margin or 0.0).power(GROUPS)
        rate = share_interval(round(found * STUDIES), STUDIES)
        figures.append(
            Figure.of(test, rate, {"level": 0.05}, "0.04 to 0.06", 0.04 <= found <= 0.06)
        )
    return Section(
        "With no effect",
        f"The share of a plan's own {STUDIES:,} simulated studies that reject, with {GROUPS} "
        "groups an arm, where all conditions are one public goods game. For equivalence, the "
        "effect lies on the margin.",
        figures,
    )


def _normal(count: int, seed: int) -> Any:
    quantiles = stats.norm.ppf((np.arange(count) + 0.5) / count)
    return np.random.default_rng(seed).permutation(stats.zscore(quantiles, ddof=1))


def _table(first: Any, second: Any, **more: Any) -> pl.DataFrame:
    columns = {"person": np.arange(2 * len(first)), "choice": np.concatenate([first, second])}
    return pl.DataFrame(columns | {"condition": np.repeat(["a", "b"], len(first))} | more)


def sizes(request: BenchRequest) -> Section:
    def solved(effect: float, kind: Any = TTestIndPower, **goal: float) -> int:
        return math.ceil(float(kind().solve_power(effect, **{"power": 0.8, "alpha": 0.05} | goal)))

    z, people = _normal(2_000, 1), np.arange(2_000)
    shared = np.repeat(_normal(500, 2), 4)
    means = (shared + z).reshape(-1, 4).mean(axis=1)
    paired = _table(z, z + _normal(2_000, 3), person=np.tile(people, 2))
    grouped = _table(shared + z, shared + z, group=np.arange(4_000) // 4)
    shares = _table(people % 10 < 3, people % 10 < 4).cast({"choice": pl.Int64})
    cases: dict[str, tuple[dict[str, Any], float]] = {
        **{f"t, d = {d}": ({"effect": d, "test": "t"}, solved(d)) for d in (0.1, 0.2, 0.5, 0.8)},
        "t, d = 0.4, 90% power, five comparisons": (
            {"effect": 0.4, "test": "t", "power": 0.9, "comparisons": 5},
            solved(0.4, power=0.9, alpha=0.01),
        ),
        "Paired t, d = 0.3": (
            {"table": paired, "effect": 0.3, "test": "t"},
            solved(0.3, TTestPower),
        ),
        "Shares of 30% and 40%": (
            {"table": shares, "test": "t"},
            solved(proportion_effectsize(0.4, 0.3), NormalIndPower),
        ),
        "Clustered regression, groups of 4": (
            {"table": grouped, "effect": 0.5, "test": "regression", "group": "group"},
            4 * solved(0.5 / means.std(ddof=1)),
        ),
        "Ranks, d = 0.3, against t over 3/pi": (
            {"effect": 0.3, "test": "rank"},
            solved(0.3) * math.pi / 3,
        ),
        "Equivalence within 0.4, against a one-sided t at 90%": (
            {"effect": 0.4, "test": "equivalence"},
            solved(0.4, power=0.9, alpha=0.1),
        ),
    }
    figures = []
    for name, (flags, theirs) in [*cases.items()][: 2 if request.quick else None]:
        ours = likeus.plan(**flags, seed=request.seed)["people_per_condition"][0]
        met = abs(ours / theirs - 1) <= TOLERANCE
        figures.append(
            Figure(name, ours, target="within 3%", met=met, beside={"statsmodels": theirs})
        )
    return Section(
        "Textbook cases",
        "People per condition by simulation, beside statsmodels' formula.",
        figures,
    )
