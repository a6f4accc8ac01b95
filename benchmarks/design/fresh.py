"""Plans checked on studies that are played afresh, by tests that share no code with the plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.weightstats import ttest_ind, ttost_ind

import likeus
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.stats.resampling import share_interval

Arms = list[pl.DataFrame]
"""One study: the rows of each condition, in the study's order."""
TOLERANCE = 0.04


def _means(arm: pl.DataFrame) -> Any:
    return arm.group_by("unit", maintain_order=True).agg(pl.mean("choice"))["choice"].to_numpy()


def _t(arms: Arms, plan: dict[str, Any]) -> float:
    variances = "unequal" if plan["test"] == "Welch t" else "pooled"
    return float(ttest_ind(*map(_means, arms), usevar=variances)[1])


def _rank(arms: Arms, plan: dict[str, Any]) -> float:
    first, second = map(_means, arms)
    if plan["paired"]:
        return float(stats.wilcoxon((first - second).round(9), method="asymptotic").pvalue)
    return float(stats.mannwhitneyu(first, second).pvalue)


def _clustered(rows: pl.DataFrame, terms: Any) -> float:
    """Of the last term."""
    model = sm.OLS(rows["choice"].to_numpy(), sm.add_constant(np.column_stack(terms)))
    groups = rows["unit"].rank("dense").to_numpy().astype(int)
    return float(model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True).pvalues[-1])


def _regression(arms: Arms, plan: dict[str, Any]) -> float:
    return _clustered(pl.concat(arms), [np.repeat([0, 1], [arm.height for arm in arms])])


def _trend(arms: Arms, plan: dict[str, Any]) -> float:
    rows, treated = pl.concat(arms), np.repeat([0, 1], [arm.height for arm in arms])
    rounds = rows["round"].to_numpy()
    return _clustered(rows, [treated, rounds, treated * rounds])


def _interaction(arms: Arms, plan: dict[str, Any]) -> float:
    sizes = [arm.height for arm in arms]
    a, b = np.repeat([0, 1, 0, 1], sizes), np.repeat([0, 0, 1, 1], sizes)
    return _clustered(pl.concat(arms), [a, b, a * b])


def _equivalence(arms: Arms, plan: dict[str, Any]) -> float:
    first, second = map(_means, arms)
    return float(ttost_ind(first, second, -plan["margin"], plan["margin"], usevar="unequal")[0])


@dataclass(frozen=True)
class Case:
    task: dict[str, Any]
    conditions: list[dict[str, Any]]
    p_value: Callable[[Arms, dict[str, Any]], float]
    flags: dict[str, Any] = field(default_factory=dict)
    assignment: str = "between"

    @property
    def study(self) -> dict[str, Any]:
        named = [{"name": f"c{place}", **own} for place, own in enumerate(self.conditions)]
        return {"tasks": [self.task], "conditions": named, "assignment": self.assignment}


_GOODS = {"name": "public-goods", "rounds": 3, "multiplier": 1.2}
_HIGH = {"multiplier": 3.6}
CASES = {
    "Single people, t, a fifth dropping out": Case(
        {"name": "dictator"}, [{}, {"stakes": 150}], _t, {"dropout": 0.2}
    ),
    "Partners, ranks of group means": Case(_GOODS, [{}, _HIGH], _rank, {"test": "rank"}),
    "Strangers, in pools of 20, t": Case(_GOODS | {"matching": "stranger"}, [{}, _HIGH], _t),
    "Groups of 4 against pools of 20, Welch's t": Case(
        _GOODS, [{"matching": "stranger"}, _HIGH], _t
    ),
    "Groups of 6 against 2, clustered regression": Case(
        _GOODS,
        [{"group_size": 6}, {"group_size": 2, "multiplier": 1.8}],
        _regression,
        {"test": "regression"},
    ),
    "Within groups, signed ranks": Case(
        _GOODS | {"rounds": 2}, [{}, _HIGH], _rank, {"test": "rank"}, "within"
    ),
    "Two by two, interaction": Case(
        {"name": "dictator"},
        [{}, {"take": 100}, {"stakes": 300}, {"take": 100, "stakes": 900}],
        _interaction,
        {"test": "interaction"},
    ),
    "Against two scripts, trend": Case(
        {"name": "public-goods", "rounds": 4, "group_size": 2, "multiplier": 1.6},
        [{"players": ["proxy", "fixed:0"]}, {"players": ["proxy", "fixed:20"]}],
        _trend,
        {"test": "trend"},
    ),
    "Equivalence": Case(
        _GOODS | {"rounds": 1},
        [{}, {"multiplier": 1.4}],
        _equivalence,
        {"test": "equivalence", "effect": 2.5},
    ),
}


def studies(case: Case, plan: dict[str, Any], count: int, seed: int) -> Iterator[Arms]:
    """New stand-ins in every study and condition, from a seed that the plan did not use."""
    random, batch = np.random.default_rng(seed), 250
    for start in range(0, count, batch):
        here = min(batch, count - start)
        rows = likeus.simulate(case.study, people=plan["study_people"] * here, seed=seed + start)
        pool = pl.col("group").str.split("-").list.first() if "group" in rows else pl.col("person")
        rows = rows.filter(source="population").select("condition", "choice", "^round$", unit=pool)
        arms = []
        for place in range(len(case.conditions)):
            own = rows.filter(condition=f"c{place}").with_columns(pl.col("unit").cast(pl.Int64))
            each = plan["people_per_condition"] // round(
                plan["study_people"]
                * here
                / (1 if plan["paired"] else len(case.conditions))
                / own["unit"].n_unique()
            )
            number = own["unit"].rank("dense").to_numpy().astype(int) - 1
            kept = random.random(number.max() + 1) >= plan["dropout"]
            own = own.with_columns(study=number // each).filter(kept[number]).sort("study", "unit")
            arms.append(own.partition_by("study")[:here])
        yield from map(list, zip(*arms, strict=True))


def sizes(request: BenchRequest) -> Section:
    count, figures, false = request.draws(1_000), [], []
    for name, case in [*CASES.items()][: 2 if request.quick else None]:
        people = 400 if request.quick else None
        plans = likeus.plan(case.study, seed=request.seed, people=people, **case.flags)
        plan = plans.filter(pl.col("scenario") == "as measured").row(0, named=True)
        played = [*studies(case, plan, count, request.seed + 10**6)]
        power = share_interval(sum(case.p_value(arms, plan) < 0.05 for arms in played), count)
        beside = {"claimed": plan["power_reached"], "people": plan["study_people"]}
        met = abs(power.value - plan["power_reached"]) <= TOLERANCE
        figures.append(Figure.of(name, power, beside, f"within {TOLERANCE} of the claim", met))
        if len(case.conditions) == 2 and case.p_value is not _equivalence:
            # The same condition in two studies.
            pairs = zip(played[::2], played[1::2], strict=False)
            false += [case.p_value([a[k], b[k]], plan) < 0.05 for a, b in pairs for k in (0, 1)]
    rate = share_interval(sum(false), len(false))
    name = "Rejections where both arms play the same condition"
    figures.append(
        Figure.of(name, rate, {"level": 0.05}, "0.04 to 0.06", 0.04 <= rate.value <= 0.06)
    )
    return Section(
        "The named size, in fresh studies",
        f"Each design is planned for 80% power, and then played {count:,} times at the named size "
        "with new stand-ins. Each study is tested alone, by statsmodels or SciPy.",
        figures,
    )
