"""The resampler and the splitter, against SciPy and by hand."""

import numpy as np
import pytest
from scipy import stats

from likeus.stats.resampling import Interval, bootstrap, bootstrap_weights, jackknife, student
from likeus.stats.splitting import assign_folds, splits


def test_a_percentile_interval_agrees_with_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    ours = bootstrap(lambda at: values[at].std(), len(values), 0, "test", draws=4_000)
    theirs = stats.bootstrap((values,), np.std, method="percentile", random_state=0)
    assert ours.value == values.std()
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.02)
    assert bootstrap(lambda at: values[at].sum(), 1, 0) == Interval(values[0])


def test_a_unit_that_stands_for_more_answers_varies_less():
    weights = bootstrap_weights(np.array([1, 25, np.inf]), 20_000, 0)
    assert weights.mean(axis=1) == pytest.approx(1, abs=0.02)
    assert weights.std(axis=1) == pytest.approx([1, 0.2, 0], rel=0.05)


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.array([1.0, 4, 2, 8, 5])
    reach = np.linalg.norm(jackknife((values.sum() - values) / 4))
    assert reach == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval().high - 4)
    assert student(np.array([1, 4])) == pytest.approx([12.706, 2.776], abs=1e-3)


def test_folds_keep_units_whole_and_spread_each_stratum():
    units = np.repeat(np.arange(20) * 7, 3)
    fold = assign_folds(units, 5, 0, strata=units % 2)
    assert (fold.reshape(20, 3) == fold[::3, None]).all()
    assert np.bincount(fold * 2 + units % 2).tolist() == [6] * 10
    assert (fold != assign_folds(units, 5, 1, strata=units % 2)).any()
    assert sorted(assign_folds(np.array([9, 4, 6]), 5, 0)) == [0, 1, 2]


def test_rows_without_a_fold_take_no_part():
    found = [(f.train.tolist(), f.test.tolist()) for f in splits(np.array([1, -1, 0, 1]))]
    assert found == [([0, 3], [2]), ([2], [0, 3])]
