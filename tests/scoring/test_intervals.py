import numpy as np
import polars as pl
import pytest

from benchmarks.common import wasserstein
from likeus.scoring.metrics import row_scores
from likeus.stats.resampling import mean_interval, paired_interval


def test_wasserstein_by_hand():
    values, first, second = np.array([5, 0, 20, 7.0]), [1, 2, 3, 4], [9, 0, 1, 1]
    expected = (0.2 * 5 + (9 / 11 - 0.3) * 2 + (10 / 11 - 0.7) * 13) / 20
    assert wasserstein(first, second, values) == pytest.approx(expected)


def test_row_scores_by_hand():
    scores = row_scores(
        pl.Series(["1.0", "b", "z", None]),
        pl.Series([["0", "1"], ["a", "b", "c"], ["a", "b"], ["a", "b"]]),
        pl.Series([[0.2, 0.8], [0.4, 0.4, 0.2], [0.5, 0.5], [0.5, 0.5]]),
    )
    assert scores["log_loss"][:3].to_list() == pytest.approx(-np.log([0.8, 0.4, 1e-6]))
    assert scores["brier"][:3].to_list() == pytest.approx([0.08, 0.56, 1.5])
    assert scores["accuracy"].to_list() == [1, 0.5, 0, None]


@pytest.mark.slow
def test_a_clustered_mean_is_covered():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(20), 5)
    covered = []
    for seed in range(400):
        found = mean_interval(
            rng.normal(size=20)[people] + rng.normal(size=100), people, None, seed
        )
        covered.append(found.low <= 0 <= found.high)
    assert 0.93 <= np.mean(covered) <= 0.98


def test_pairing_removes_what_two_figures_share():
    shared = np.random.default_rng(0).normal(size=50)
    found = paired_interval(shared + 1, shared)
    assert (found.low, found.high) == pytest.approx((1, 1))
