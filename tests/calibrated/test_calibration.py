import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import likeus
from likeus.core.guesses import guessed
from likeus.core.options import Options
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.proxies.calibrated.calibration import Calibration, shipped
from likeus.proxies.calibrated.shares import shares_by_condition
from likeus.proxies.stack.calibrated import Calibrated

FIVE = Options.span(1, 5)
HALVES = Calibration(weights=(0.5, 0.25, 0.25))


def test_a_guess_is_spread_as_worked_by_hand():
    # A guess of 4 lies at 0.7 of the scale, whose options are 0.2 wide.
    near = np.diff(norm.cdf([-np.inf, 0.2, 0.4, 0.6, 0.8, np.inf], 0.7, 0.15))
    expected = 0.5 / 5 + 0.25 * np.array([0, 0, 0, 0.5, 0.5]) + 0.25 * near
    assert HALVES.spread(np.eye(5)[[3]], FIVE)[0] == pytest.approx(expected)


def test_the_direction_and_the_listing_of_a_scale_do_not_matter():
    forward = shipped().spread(np.eye(5), FIVE)
    assert forward[::-1, ::-1] == pytest.approx(forward)
    order = np.array([2, 0, 4, 1, 3])
    shuffled = shipped().spread(np.eye(5), Options.of(order + 1))
    assert shuffled == pytest.approx(forward[np.ix_(order, order)])


def test_options_with_no_order_have_no_neighbours():
    spread = shipped().spread(np.eye(4)[[0]], Options.of(["tea", "milk", "cola", "water"]))[0]
    assert spread[1:] == pytest.approx(spread[1])
    assert 0.5 < spread[0] < 0.8


def test_guesses_are_options_or_numbers_between_them_and_several_are_averaged():
    rows = pl.DataFrame({"guess_a": [2.25, 9, None, 1], "guess_b": ["", "4", "no idea", "5"]})
    found = guessed(rows, FIVE)
    assert found[0] == pytest.approx([0, 0.75, 0.25, 0, 0])
    assert found[1] == pytest.approx([0, 0, 0, 1, 0])
    assert np.isnan(found[2]).all()
    assert found[3] == pytest.approx([0.5, 0, 0, 0, 0.5])


def test_many_answers_overrule_the_guesses():
    answers = np.array([[900.0, 50, 20, 20, 10]])
    shares, _ = shares_by_condition(np.array([[0, 0, 0, 0, 100.0]]), answers, FIVE, shipped())
    assert shares[0] == pytest.approx(answers[0] / 1000, abs=0.005)


def test_a_pilot_in_one_condition_makes_no_effect_against_another():
    guesses, answers = np.array([[0, 0, 10.0, 90, 0]] * 2), np.array([[30.0, 9, 1, 0, 0], [0] * 5])
    shares, _ = shares_by_condition(guesses, answers, FIVE, shipped())
    assert shares[0] == pytest.approx(shares[1])
    assert shares[1] @ FIVE.values < 1.6


def test_a_clear_effect_in_a_pilot_is_kept_though_the_model_missed_it():
    guesses, answers = np.full((2, 5), 20.0), np.array([[8.0, 8, 4, 0, 0], [0, 0, 4, 8, 8]])
    shares, _ = shares_by_condition(guesses, answers, FIVE, shipped())
    assert 0.8 * 2.4 < np.diff(shares @ FIVE.values)[0] < 2.4


@pytest.mark.slow
def test_a_table_of_guesses_alone_is_fitted_and_its_effect_is_about_halved(cli, tmp_path):
    guesses = np.r_[np.repeat([2, 3, 4], [20, 60, 20]), np.repeat([4, 5, 6], [20, 60, 20])]
    rows = pl.DataFrame(
        {"person": range(200), "condition": np.repeat(["control", "treated"], 100), "gpt": guesses}
    ).with_columns(choice=None, options=pl.lit(str([*range(1, 8)])))
    rows.write_csv(table := tmp_path / "guesses.csv")
    saved = tmp_path / "g.likeus"
    assert cli("fit", table, "--guess", "gpt", "--out", saved)[0] == 0
    probs = np.array(likeus.predict(table, saved, guess="gpt")["probs"].to_list())
    means = probs @ np.arange(1, 8)
    assert 0.9 < means[100:].mean() - means[:100].mean() < 1.3
    assert means[0] < means[50] < means[99]
    played = likeus.simulate("task", saved, people=3000).filter(condition="treated")
    assert played["choice"].mean() == pytest.approx(means[100:].mean(), abs=0.15)
    assert played["effect_error"].unique().to_list() == [shipped().errors[3]]
    assert not played["task_validated"].any()


def test_unfitted_it_reads_a_rows_own_guess_and_refuses_a_table_without_any():
    rows = pl.DataFrame({"person": [1, 2], "choice": None, "options": "[1, 2, 3, 4, 5]"})
    found = likeus.predict(rows.with_columns(guess_x=pl.Series([1, 4])), "calibrated")
    assert np.array(found["probs"].to_list()) == pytest.approx(
        shipped().spread(np.eye(5)[[0, 3]], FIVE)
    )
    with pytest.raises(likeus.InputError, match="no guess"):
        likeus.predict(rows.with_columns(guess_x=None), "calibrated")


def test_guesses_in_another_coding_are_refused():
    rows = pl.DataFrame({"person": range(9), "choice": ["yes", "no", None] * 3, "guess_x": 1})
    with pytest.raises(likeus.InputError, match="most of 'guess_x' is not among the options"):
        likeus.fit(rows)


def test_guesses_complete_the_options_of_a_small_pilot_but_their_means_do_not():
    rows = pl.DataFrame(
        {"person": range(6), "choice": [2, 3, *[None] * 4], "guess_x": [2.0, 3, 1, 4, 5, 2.5]}
    )
    assert likeus.predict(rows, likeus.fit(rows))["options"][0].to_list() == [1, 2, 3, 4, 5]


def test_a_guess_is_not_fitted_on_by_proxies_that_cannot_use_it():
    rows = pl.DataFrame({"person": range(6), "choice": None, "guess_x": [1, 2, 3] * 2})
    with pytest.raises(likeus.InputError, match=r"no .*answers"):
        likeus.fit(rows, "base-rate")


def test_graded_words_are_a_scale_and_numbered_brands_are_not():
    worded = Options.of(["A great deal", "Some", "Not too much", "None at all", "Don't know"])
    spread = shipped().spread(np.eye(5)[[0, 4]], worded)
    assert (np.diff(spread[0]) < 0).all()
    assert spread[1, :4] == pytest.approx(spread[1, 0])
    brands = Options(("1", "2", "3", "4"), True, words=("Acme", "Bolt", "Crisp", "Dune"))
    spread = shipped().spread(np.eye(4)[[0]], brands)[0]
    assert spread[1:] == pytest.approx(spread[1])


@pytest.mark.parametrize(
    ("facts", "kept"), [(None, {"ok", "sex", "pay"}), ("like", {"like", "pay"})]
)
def test_facts_checks_and_open_amounts_stay_as_the_model_gave_them(facts, kept):
    either = {"kind": "categorical", "options": [1, 2]}
    items = [
        {"name": "ok", "text": "Shall we begin?", **either},
        {"name": "sex", "text": "What is your gender?", **either},
        {"name": "like", "text": "Does your age affect your work?", **either},
        {"name": "pay", "text": "What would you pay?", "kind": "number"},
    ]
    flow = ["ok", {"show_if": "{ok} == 2", "end": True}, "sex", "like", "pay"]
    survey = {"name": "s", "items": items, "flow": flow} | ({"facts": facts} if facts else {})
    proxy = Calibrated(ProxyRequest(), stand_in("fixed:1").proxy)
    rows = likeus.simulate({"tasks": [survey]}, proxy, people=60)
    found = rows.group_by("item").agg((pl.col("choice") == 1).all(), pl.col("new_task_error").max())
    assert set(found.filter("choice")["item"]) == kept
    assert set(found.filter(pl.col("new_task_error").is_null())["item"]) == kept


def test_a_row_with_no_guess_has_even_chances_and_guessed_rows_are_not_beyond_a_pilot():
    rows = pl.DataFrame({"person": range(4), "guess_a": [1, 1, None, 2]})
    rows = rows.with_columns(choice=None, options=pl.lit("[1, 2, 3]"))
    with pytest.warns(likeus.LikeusWarning, match="no guess"):
        chances = np.array(likeus.predict(rows, "calibrated")["probs"].to_list())
    assert chances[2] == pytest.approx(1 / 3)
    assert chances[[0, 3]] == pytest.approx(shipped().spread(np.eye(3)[:2], Options.span(1, 3)))
    assert "beyond_pilot" not in likeus.predict(rows, likeus.fit(rows)).columns


def test_options_that_come_from_guesses_alone_are_named():
    rows = pl.DataFrame({"person": range(6), "choice": None, "guess_x": [2, 3, 4] * 2})
    with pytest.warns(likeus.LikeusWarning, match=r"taken from its guesses.*: 2, 3, 4"):
        likeus.fit(rows)
