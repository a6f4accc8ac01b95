"""The readers of the wider set of games, against the figures that their notes and papers give."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

from likeus.core.errors import InputError
from likeus.domains.games.data.matrices import CELLS, matrix_key
from likeus.files.datasets import find_data_set

pytestmark = pytest.mark.filterwarnings("ignore::likeus.core.errors.LikeusWarning")
CHOICE, WEIGHT = pl.col("choice"), pl.col("weight")
CONTRIBUTES = pl.col("item").is_null()


def read(name):
    data_set, part = find_data_set(name)
    return data_set.read(part)


@pytest.fixture(scope="module")
def data(real_data):
    return cache(read)


def mean(value):
    return (value * WEIGHT).sum() / WEIGHT.sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "answers", "people"),
    [
        ("zhu-2x2", 93_460, 1_208),
        ("zhu-2x2:people", 93_460, 4_673),
        ("wright-matrix-games", 13_863 - 1_296 - 50, None),
        ("three-by-three", 250 * 40, None),
        ("guessing-games", 1_408, 88),
        ("money-request", 233, 3),
        ("charness-rabin", 40 * 30, 18),
        ("five-games", 6_895, 985),
        ("selten-chmura", 172_800, 108),
        ("repeated-coordination", 70 * 96, 70),
        ("repeated-coordination:school", 220 * 96, 220),
        ("contests", 5_120 + 2_560, 128),
        ("public-goods-360", 79_689, 3_823 + 1_654),
        ("punishment-16-cities", 11_200 + 33_600, 1_120),
        ("cpc18", 210 * 5 * 500, 210),
    ],
)
def test_every_answer_is_counted(data, name, answers, people):
    rows = data(name)
    assert not rows["choice"].has_nulls()
    assert (rows["weight"].sum() if "weight" in rows else rows.height) == pytest.approx(answers)
    assert people is None or rows["person"].n_unique() == people


def test_a_file_with_no_address_says_how_to_supply_it(monkeypatch, tmp_path):
    monkeypatch.delenv("LIKEUS_DATA", raising=False)
    with pytest.raises(InputError, match=r"Set LIKEUS_DATA .* contests/derived/decisions\.csv"):
        read("contests")
    monkeypatch.setenv("LIKEUS_DATA", str(tmp_path))
    with pytest.raises(InputError, match="cannot be downloaded: put it there"):
        read("contests")


def test_zhu_s_counts_give_the_published_rates(data, real_data):
    rates = data("zhu-2x2").group_by(pl.col("condition").cast(int)).agg(mean(CHOICE == "A"))
    published = pl.read_csv(real_data / "zhu-2x2/dataset_game/games2p2k_main.csv")
    assert rates.sort("condition")["choice"].to_list() == pytest.approx(
        published["up_choice"].to_list()
    )


def test_zhu_s_people_take_a_dominant_row_as_it_was_displayed(data):
    rows = data("zhu-2x2:people")
    aa, ab, ba, bb = map(pl.col, CELLS[:4])
    clear = rows.filter((aa - ba) * (ab - bb) > 0)
    rates = clear.group_by("condition").agg(((CHOICE == "A") == (aa > ba)).mean())
    assert (rates.height, rates["choice"].mean()) == (789, pytest.approx(0.846, abs=0.001))


def test_a_matrix_key_ignores_scale_order_and_seat():
    row, column = np.random.default_rng(0).random((2, 3, 4))
    key = matrix_key(row, column)
    assert key == matrix_key(2 * row[::-1] + 1, column[::-1]) == matrix_key(column.T, row.T)
    assert key != matrix_key(column, row)


def test_wright_s_number_games_have_the_noted_means(data):
    rows = data("wright-matrix-games").filter(pl.col("task") != "matrix")
    means = rows.group_by("task", "seen_bonus", "seen_cost").agg(mean(CHOICE.cast(int)))
    means = means.sort("task", "seen_bonus", "seen_cost")["choice"].to_list()
    assert means == pytest.approx([156.4, 129.8, 279.6, 200.7], abs=0.05)


def test_games_that_recur_share_a_key(data):
    wright, rows = data("wright-matrix-games"), data("three-by-three")
    assert wright["condition"].n_unique() == 142 - 18 - 1
    keys = dict(wright.select("condition", "matrix_key").iter_rows())
    # The copy of game 2 differs from its original in two payoffs.
    assert all(keys[f"sw{n}"] == keys[f"cn_sw95_{n}"] for n in range(1, 13) if n != 2)
    assert rows["repeat"].to_list() == [key in keys.values() for key in rows["matrix_key"]]
    assert rows.filter("repeat")["condition"].n_unique() == 49


def test_level_one_picks_the_commonest_of_three_moves(data):
    modal = data("three-by-three").group_by("condition").agg(pl.all().get(WEIGHT.arg_max()))
    best = ["ABC"[np.sum(json.loads(row), axis=1).argmax()] for row in modal["seen_row"]]
    assert (modal["choice"] == pl.Series(best)).mean() == pytest.approx(0.64, abs=0.01)


def test_a_quarter_of_guesses_are_level_one(data):
    aim = pl.col("seen_target") * (pl.col("seen_other_low") + pl.col("seen_other_high")) / 2
    level_one = aim.clip("seen_low", "seen_high").round() == CHOICE
    assert data("guessing-games").select(level_one.mean()).item() == pytest.approx(0.25, abs=0.01)


def test_published_shares_are_kept(data):
    basic = data("money-request").filter(seen_version="basic")
    assert basic.select(mean(CHOICE.is_between(17, 19))).item() == pytest.approx(0.74)
    berk18 = data("charness-rabin").filter(condition="Berk18", role="first")
    assert berk18.select("choice", "seen_out_first", "seen_out_second").rows() == [
        ("enter", 0, 800)
    ]
    first = data("selten-chmura").filter(condition="1").group_by("role").agg(mean(CHOICE == "A"))
    assert dict(first.rows()) == pytest.approx({"row": 0.079, "column": 0.690}, abs=0.001)


def test_each_centipede_play_ends_in_one_take(data):
    rows = data("centipede")
    takes = rows.filter(choice="take")
    assert takes.height == rows["group"].n_unique() == 180 + 85
    assert (takes["outcome_payoff"] == 100 + 70 * (takes["seen_node"] - 1)).all()
    assert rows["outcome_payoff"].is_not_null().equals(rows["person"].is_last_distinct())
    assert (takes.filter(population="university")["seen_node"] == 1).mean() == pytest.approx(
        0.23, 0.03
    )


def test_five_games_have_the_noted_results(data):
    scored = CHOICE.replace({"cooperate": "1", "stag": "1", "earth": "1"}).cast(float, strict=False)
    means = data("five-games").group_by("task", "role", maintain_order=True)
    means = means.agg(scored.fill_null(0).mean())["choice"].to_list()
    assert means == pytest.approx([4.86, 4.12, 2 * 0.72, 2.52, 0.56, 0.75, 0.66], abs=0.01)


@pytest.mark.parametrize("name", ["repeated-coordination", "repeated-coordination:school"])
def test_coordination_pays_by_its_rules(data, name):
    met, favourite = pl.col("outcome_other_choice") == CHOICE, pl.col("role") == "row"
    paid = pl.when(CHOICE == "hare").then(2).when(~met).then(1).when(CHOICE == "stag").then(3)
    paid = paid.when(favourite == (CHOICE == "A")).then(5).otherwise(3)
    assert data(name).select((paid == pl.col("outcome_payoff")).all()).item()


def test_most_students_open_with_the_stag(data):
    assert data("repeated-coordination").filter(episode=1, round=1, choice="stag").height == 67


def test_the_higher_bid_that_counted_wins_an_auction(data):
    rows = data("contests").filter(task="all-pay-auction")
    used = pl.col("outcome_revision_used").last() & (pl.col("role").last() == "A")
    counted = pl.col("choice", "exact_bid").get(used.cast(int))
    told = pl.col("outcome_other_choice", "outcome_payoff").last()
    ends = rows.group_by("person", "round").agg(counted, told)
    assert ends["outcome_other_choice"].null_count() < 0.02 * ends.height
    clear = ends.filter((CHOICE - pl.col("outcome_other_choice")).abs() > 1)
    won = (clear["choice"] > clear["outcome_other_choice"]).cast(int)
    paid = 100 - clear["exact_bid"] + 100 * won
    assert paid.to_list() == pytest.approx(clear["outcome_payoff"].to_list(), abs=0.01)


def test_contributions_are_those_that_were_extracted_before(data, real_data):
    known = pl.read_csv(real_data / "public-goods-360/derived/contributions.csv").drop("person")
    rows = data("public-goods-360").select("wave", "group", "round", "choice")
    assert sorted(rows.rows()) == sorted(known.rows())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["public-goods-360:sanctions", "punishment-16-cities"])
def test_contributions_and_sanctions_add_up_to_the_payoff(data, name):
    rows = data(name)
    absent = {"spent": CHOICE, "players": pl.lit(4), "outcome_reward_received": pl.lit(0)}
    rows = rows.with_columns(**{key: value for key, value in absent.items() if key not in rows})
    last = rows.select(pl.struct("person", "round").is_last_distinct()).to_series()
    assert not rows.filter(~last)["outcome_payoff"].is_not_null().any()
    turns = rows.group_by("person", "round").agg(
        pl.col("^outcome_.*$", "players", "seen_multiplier").last().fill_null(0),
        own=CHOICE.first(),
        spent=pl.col("spent").filter(~CONTRIBUTES).sum(),
    )
    pot = turns["own"] + (turns["players"] - 1) * turns["outcome_others_mean"]
    paid = 20 - turns["own"] + turns["seen_multiplier"] * pot / turns["players"] - turns["spent"]
    paid += turns["outcome_reward_received"] - turns["outcome_punishment_received"]
    # Where somebody was leaving, a pot could be shared among more or fewer than had paid into it.
    assert ((paid - turns["outcome_payoff"]).abs() <= 1).mean() > 0.98


def test_boston_gives_most_and_athens_least(data):
    rows = data("punishment-16-cities")
    means = rows.filter(CONTRIBUTES).group_by("city").agg(CHOICE.mean().round(1)).sort("choice")
    assert (means.row(0), means.row(-1)) == (("Athens", 5.7), ("Boston", 18.0))
    # What was spent on those who gave nothing is what they lost.
    spent = rows.filter(seen_target_contribution=0)["choice"].sum()
    assert rows.filter(seen_own_contribution=0)["outcome_punishment_received"].sum() == 3 * spent


def test_cpc18_s_lotteries_keep_their_means(data, real_data):
    known = pl.read_csv(real_data / "cpc18/src/CPC18 BEASTsd R/CPC18_EstSet210.csv")
    rows = data("cpc18").filter(round=1, choice="B")
    assert rows["seen_ambiguous"].sum() == 28
    assert (rows["weight"] / 500).to_list() == pytest.approx(known["B.1"].to_list())
    for side in "ab":
        chance, high, low = (known[f"{name}{side}"] for name in ("pH", "H", "L"))
        miss = rows[f"seen_{side}_mean"] - (chance * high + (1 - chance) * low)
        assert miss.filter(~rows["seen_ambiguous"]).abs().max() < 1e-4
