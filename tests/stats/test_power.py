import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import integrate, stats
from statsmodels.stats.power import TTestIndPower

import likeus
from likeus.stats.power import significance
from likeus.stats.power.formulas import TwoArms
from likeus.stats.power.samples import UnitSample
from likeus.stats.power.simulation import EvidencePower
from likeus.stats.power.sizes import effects_after_pilot, effects_around


def p_of(scores):
    return 2 * stats.norm.sf(np.abs(scores))


def sample(values, sign=1.0, counts=None):
    values = np.asarray(values, dtype=float)[:, None]
    counts = np.ones_like(values) if counts is None else np.asarray(counts, dtype=float)[:, None]
    return UnitSample(values, counts, np.array([sign]), np.ones(len(values)))


def normal(count, seed=0):
    quantiles = stats.zscore(stats.norm.ppf((np.arange(count) + 0.5) / count), ddof=1)
    return np.random.default_rng(seed).permutation(quantiles)


def table(**arms):
    parts = [pl.DataFrame({"condition": name, "choice": own}) for name, own in arms.items()]
    return pl.concat(parts).with_row_index("person")


def test_clustered_regression_is_statsmodels():
    rng = np.random.default_rng(0)
    counts = rng.integers(2, 9, 24)
    cluster = np.repeat(np.arange(24), counts)
    y = rng.normal(size=24)[cluster] + rng.normal(size=len(cluster)) + (cluster < 10)
    means = np.bincount(cluster, y) / counts
    arms = [sample(means[:10], 1, counts[:10]), sample(means[10:], -1, counts[10:])]
    ours = significance.clustered_regression(arms, [np.arange(10)[None], np.arange(14)[None]])
    model = sm.OLS(y, sm.add_constant(1.0 * (cluster < 10)))
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": cluster}, use_t=True)
    assert p_of(ours)[0] == pytest.approx(theirs.pvalues[1])


def test_each_study_gets_the_rank_test_that_it_would_get_alone():
    a, b = np.random.default_rng(1).integers(0, 40, (2, 30, 6)).astype(float)
    alone = [stats.mannwhitneyu(x, y).pvalue for x, y in zip(a, b, strict=True)]
    assert p_of(significance.rank_test([a, -b])) == pytest.approx(alone)
    changes = np.random.default_rng(2).normal(size=(5, 9))
    alone = [stats.wilcoxon(own).pvalue for own in changes]
    assert p_of(significance.rank_test([changes])) == pytest.approx(alone)


def test_another_effect_keeps_a_scales_points_and_bounds():
    ratings = sample(np.repeat([1, 2, 3, 4, 5], [5, 10, 20, 30, 35]))
    moved = ratings.tilted(0.5)
    assert moved.level == pytest.approx(ratings.level + 0.5)
    assert (moved.values == ratings.values).all()
    assert ratings.tilted(1.5) is None


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0.1, 0.5])
def test_simulated_power_agrees_with_statsmodels(effect):
    plan = likeus.plan(effect=effect, test="t").row(0, named=True)
    needed = TTestIndPower().solve_power(effect, power=0.8, alpha=0.05)
    assert plan["people_per_condition"] == pytest.approx(needed, rel=0.03)
    for point in plan["curve"]:
        theirs = TTestIndPower().power(effect, point["people_per_condition"], 0.05)
        assert point["power"] == pytest.approx(theirs, abs=0.035)


@pytest.mark.slow
def test_no_size_is_named_at_which_ranks_cannot_reject():
    # Tied answers would let the normal approximation reject with three an arm.
    apart = table(a=[0] * 30, b=[10] * 29 + [9])
    assert likeus.plan(apart, test="rank")["people_per_condition"][0] == 4
    assert likeus.plan(apart, test="rank", comparisons=5)["people_per_condition"][0] == 5
    paired = apart.with_columns(pl.col("person") % 30)
    plan = likeus.plan(paired, test="rank", within="condition").row(0, named=True)
    assert plan["people"] == min(point["people_per_condition"] for point in plan["curve"]) == 6


@pytest.mark.slow
def test_a_small_effect_on_a_scale_does_not_win_by_breaking_ties():
    ratings = np.repeat([1, 2, 3, 4, 5], [40, 80, 160, 80, 40])
    sizes = [
        likeus.plan(table(a=ratings, b=ratings), effect=0.2, test=test)["people"][0]
        for test in ("t", "rank")
    ]
    assert 0.95 < sizes[1] / sizes[0] < 1.25


def test_drop_out_and_several_comparisons():
    plain, lost = (likeus.plan(effect=0.1, dropout=d)["people"][0] for d in (0, 0.2))
    assert lost == pytest.approx(plain / 0.8, abs=2)
    needed = TTestIndPower().solve_power(0.5, power=0.8, alpha=0.05 / 4)
    assert likeus.plan(effect=0.5, comparisons=4)["people_per_condition"][0] == math.ceil(needed)
    design = TwoArms(test="two-sample t", effect=2, sds=(1, 1), dropout=0.3)
    kept = stats.binom.pmf(np.arange(9), 8, 0.7)
    exact = sum(
        kept[a] * kept[b] * TTestIndPower().power(2, a, 0.05, b / a)
        for a in range(2, 9)
        for b in range(2, 9)
    )
    assert design.power(8) == pytest.approx(exact, abs=0.02)


def test_the_chance_of_success_averages_power_over_the_error():
    design = TwoArms(test="two-sample t", effect=0.2, sds=(1, 1))
    error = math.sqrt(2 / 400)
    by_hand = stats.norm.cdf((0.2 - 1.96 * error) / math.hypot(error, 0.15))
    assert design.success(400, effects_around(0.2, 0.15), 1) == pytest.approx(by_hand, abs=0.01)
    flipped = replace(design, effect=-0.2).success(400, effects_around(-0.2, 0.15), -1)
    assert flipped == pytest.approx(by_hand, abs=0.01)


@pytest.mark.parametrize(("effect", "error", "freedom"), [(0.4, 0.3, 40), (3, 0.3, 30), (2, 1, 3)])
def test_a_pilots_effect_is_shrunk_by_the_prior(effect, error, freedom):
    grid = np.linspace(-12, 12, 4001)
    density = np.nan_to_num(stats.nct.pdf(effect / error, freedom, (grid / error).clip(-37, 37)))
    below = integrate.cumulative_trapezoid(
        density * stats.cauchy.pdf(grid, 0, 0.2), grid, initial=0
    )
    quartiles = np.interp([0.25, 0.5, 0.75], below / below[-1], grid)
    ours = np.quantile(
        effects_after_pilot(effect, error, freedom, 1), [0.25, 0.5, 0.75], method="hazen"
    )
    assert ours == pytest.approx(quartiles, abs=0.05 * error)


@pytest.mark.slow
def test_an_interaction_finds_its_corners_by_name():
    z = normal(400)
    rows = table(a_x=z, b_y=z + 1.5, a_y=z + 0.5, b_x=z + 0.5)
    plan = likeus.plan(rows, test="interaction").row(0, named=True)
    assert (plan["effect"], plan["condition"]) == (pytest.approx(0.5), "b_y")
    assert plan["people_per_condition"] == pytest.approx(4 * (2.8016 / 0.5) ** 2, rel=0.04)
    assert plan["people"] == 4 * plan["people_per_condition"]
    with pytest.raises(likeus.InputError, match="four conditions"):
        likeus.plan(table(a=z, b=z), test="interaction")


@pytest.mark.slow
def test_a_trend_is_each_persons_slope():
    slopes = table(a=normal(300), b=normal(300, 1) + 0.5)
    rows = pl.concat(slopes.with_columns(pl.col("choice") * r + 7, round=r) for r in (1, 2, 3))
    plan = likeus.plan(rows, test="trend").row(0, named=True)
    assert plan["effect"] == pytest.approx(0.5)
    assert plan["people_per_condition"] == pytest.approx(64, abs=2)
    with pytest.raises(likeus.InputError, match="two rounds"):
        likeus.plan(slopes, test="trend")


@pytest.mark.slow
def test_equivalence_takes_the_effect_as_its_margin():
    rows = table(a=normal(300), b=normal(300, 1) + 0.6)
    sizes = dict(
        likeus.plan(rows, test="equivalence", effect=0.5).select("scenario", "people").rows()
    )
    needed = TTestIndPower().solve_power(0.5, power=0.9, alpha=0.05, alternative="larger")
    assert sizes == {"no effect": pytest.approx(2 * needed, rel=0.03), "as measured": None}


@pytest.mark.slow
def test_an_own_function_gets_new_people_in_every_study():
    def z_test(study):
        assert study["person"].n_unique() == study.height
        y, treated = study["choice"].to_numpy(), (study["condition"] == "b").to_numpy()
        return math.erfc(abs(y[treated].mean() - y[~treated].mean()) * math.sqrt(len(y) / 8))

    plan = likeus.plan(table(a=normal(200), b=normal(200, 1) + 0.7), test=z_test)
    assert plan["people_per_condition"].item() == pytest.approx(2 * (2.8016 / 0.7) ** 2, abs=2)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda t: t["nothing"], "Polars frame"), (lambda t: 7, "one p-value")],
)
def test_a_broken_function_is_named(function, message):
    with pytest.raises(likeus.InputError, match=message):
        likeus.plan(table(a=normal(20), b=normal(20) + 1), test=function)


def test_the_evidence_for_one_of_two_coins():
    # Heads come 7 times in 10 by one theory, and 3 by the other.
    ratios = sample(np.repeat([1, -1], [7, 3]) * math.log(7 / 3))
    design = EvidencePower(
        test="", effect=ratios.level, sds=(1,), group_sizes=(1,), evidence=[[ratios]] * 2
    )
    # A lead of four heads gives 20 to 1.
    assert design.power(20) == pytest.approx(stats.binom.sf(11, 20, 0.7), abs=0.015)


@pytest.mark.slow
def test_counts_plan_as_the_answers_that_they_stand_for():
    counts = pl.DataFrame(
        {
            "person": range(4),
            "condition": list("aabb"),
            "choice": [0, 1, 0, 1],
            "weight": [150, 50, 60, 140],
        }
    )
    each = table(a=[0] * 150 + [1] * 50, b=[0] * 60 + [1] * 140)
    ours, theirs = (likeus.plan(t, test="t").row(0, named=True) for t in (counts, each))
    assert ours["people"] == pytest.approx(theirs["people"], abs=2)
    assert ours["high"] == pytest.approx(theirs["high"])


def test_a_study_has_each_order_equally_often():
    changes = replace(sample([-3, -2, -1, 4, 5, 6]), strata=np.repeat([0, 1], 3))
    drawn = changes.tilted(0.4).draw(10, 300, np.random.default_rng(0))
    assert ((drawn < 3).sum(axis=1) == 5).all()
    assert changes.scores[drawn].mean() == pytest.approx(1.9, abs=0.01)
