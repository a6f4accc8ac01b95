import numpy as np
import polars as pl
import pytest

from likeus.domains.games.rules.lottery_features import lottery_features

SURE, RISKY = "[[1.0, 10.0]]", "[[0.25, 50.0], [0.75, -10.0]]"


def test_features_agree_with_sums_done_by_hand():
    found = lottery_features(pl.DataFrame({"seen_b": [RISKY]}), SURE, SURE, False).row(
        0, named=True
    )
    assert found["ahead"] == pytest.approx(0.25 - 0.75)
    assert found["regret 1"] == pytest.approx((0.25 * 40 - 0.75 * 20) / (0.25 * 40 + 0.75 * 20))
    assert found["regret 0"] == pytest.approx((40 - 20) / (40 + 20))
    assert found["mean loss of B"] == pytest.approx(-np.log1p(7.5))
    assert found["certainty"] == -1


def test_hidden_odds_and_other_rows_change_nothing():
    other, wide = "[[0.9, 50.0], [0.1, -10.0]]", "[[0.5, 1.0], [0.25, 2.0], [0.25, 3.0]]"
    together = lottery_features(pl.DataFrame({"seen_b": [RISKY, other, wide]}), SURE, SURE, True)
    alone = lottery_features(pl.DataFrame({"seen_b": [RISKY]}), SURE, SURE, True)
    assert together.row(0) == pytest.approx(together.row(1))
    assert together.row(0) == pytest.approx(alone.row(0))
