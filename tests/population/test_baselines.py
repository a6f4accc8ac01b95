import polars as pl
import pytest

import likeus


def test_base_rate_is_the_histogram_of_the_rows_cell():
    rows = pl.DataFrame(
        {
            "person": range(400),
            "condition": ["a"] * 200 + ["b"] * 200,
            "choice": ["yes"] * 150 + ["no"] * 230 + ["yes"] * 20,
        }
    )
    asked = pl.DataFrame({"person": [1, 2, 3], "condition": ["a", "b", "new"], "choice": None})
    predicted = likeus.predict(asked, likeus.fit(rows, "base-rate"))
    assert predicted["options"][0].to_list() == ["no", "yes"]
    assert predicted["probs"].list.last().to_list() == pytest.approx([0.75, 0.1, 0.425], abs=0.005)


def test_base_rate_counts_weights_and_only_humans():
    rows = pl.DataFrame(
        {
            "person": ["a", "b", "c"],
            "source": ["human", "human", "model"],
            "choice": [0, 1, 1],
            "weight": [900, 100, 5000],
        }
    )
    predicted = likeus.predict(rows.head(1), likeus.fit(rows, "base-rate"))
    assert predicted["probs"][0].to_list() == pytest.approx([0.9, 0.1], abs=0.002)


def test_unfitted_base_rate_replays_shipped_counts_and_refuses_without_any():
    given = likeus.simulate("dictator", "base-rate", people=4000)["choice"]
    assert given.mean() == pytest.approx(25.9, abs=1.5)
    with pytest.raises(likeus.InputError, match="no answers to 'centipede'"):
        likeus.simulate("centipede", "base-rate")


def test_fixed_takes_a_share_where_options_vary():
    rows = likeus.simulate("trust", "fixed:50%", people=2)
    assert rows["choice"].to_list() == [50, 75]
    with pytest.raises(likeus.InputError, match="not among the options"):
        likeus.simulate("dictator", "fixed:101")
