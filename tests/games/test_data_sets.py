"""The readers, against the figures that the data sets' papers and notes give."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import wasserstein_distance

import likeus
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.domains.games.data import norms
from likeus.files.tables import read_table

COOPERATES = pl.col("choice") == "cooperate"


@pytest.fixture(scope="module")
def data(real_data):
    return cache(likeus.data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "answers", "people"),
    [
        ("moblab-joint", 82_057, 68_779 - 13_054),
        ("moblab-joint:bomb-rounds", 66_877, None),
        ("moblab-joint:personas", 0, 0),
        ("moblab-chatgpt", 13_232 + 2 * 5_993, None),
        ("moblab-chatgpt:occupations", 0, 0),
        ("repeated-pd", 7_358 + 13_126, 266 + 384),
        ("pd-30-designs", 168_386, 32_614),
        ("humans-vs-gpt4-2x2", 3_900, 195),
        ("humans-vs-gpt4-2x2:models", 0, 0),
        ("social-preferences", 2 * 20_358, 174),
        ("social-preferences:trust", 1_600, 160),
        ("social-preferences:reward-punishment", 640, 160),
    ],
)
def test_every_answer_is_a_row_that_fits_its_game(data, name, answers, people):
    rows = Decisions.of(read_table(data(name)).rows).rows
    humans = rows.filter(source="human")
    assert rows.height > 0
    assert humans.height == answers
    assert people is None or humans["person"].n_unique() == people


@pytest.mark.parametrize(
    ("task", "role", "most", "published"),
    [
        ("dictator", "", 100, 25.6),
        ("ultimatum", "proposer", 100, 11.3),
        ("ultimatum", "responder", 100, 34.0),
        ("trust", "investor", 100, 28.2),
        ("trust", "trustee", 150, 20.0),
        ("public-goods", "", 20, 25.5),
        ("bomb-risk", "", 100, 16.6),
    ],
)
def test_gpt_4o_is_as_far_from_people_as_published(data, task, role, most, published):
    rows = data("moblab-joint").fill_null("").filter(task=task, role=role)
    human, model = (rows.filter(source=source)["choice"] for source in ("human", "gpt-4o"))
    assert 100 * wasserstein_distance(human, model) / most == pytest.approx(published, abs=0.06)


@pytest.mark.slow
def test_the_moblab_parts_split_people_by_identifier(data):
    training, held = (
        data(f"moblab-joint:{part}").filter(source="human")["person"].cast(int)
        for part in ("training", "held-out")
    )
    assert (training % 5 != 0).all()
    assert (held % 5 == 0).all()
    assert len(training) + len(held) == 82_057


def test_scripted_bombs_are_those_of_the_record(data, real_data):
    record = next((real_data / "moblab-chatgpt" / "records").glob("bomb_gpt4*"))
    scripted = np.ravel(json.loads(record.read_bytes())["scenarios"])
    rows = data("moblab-chatgpt").filter(task="bomb-risk", source="gpt-4")
    assert ((rows["outcome_result"] == "safe").to_numpy() == scripted).all()


def test_cooperation_by_treatment(data):
    rates = (
        data("repeated-pd:DF2011").group_by("condition").agg(COOPERATES.mean()).sort("condition")
    )
    published = [0.081, 0.211, 0.401, 0.243, 0.694, 0.941]
    assert rates["choice"].to_list() == pytest.approx(published, abs=0.0006)


@pytest.mark.parametrize("name", ["repeated-pd", "pd-30-designs"])
def test_moves_flip_as_often_as_the_design_says(data, name):
    flipped = (pl.col("choice") != pl.col("outcome_own_move")).mean()
    rates = data(name).drop_nulls("outcome_own_move").group_by("seen_error").agg(flipped, pl.len())
    assert rates.height == 2
    for error, rate, count in rates.rows():
        assert rate == pytest.approx(error, abs=3 * np.sqrt(error * (1 - error) / count))


@pytest.mark.parametrize("name", ["repeated-pd", "pd-30-designs", "humans-vs-gpt4-2x2"])
def test_payoffs_are_those_of_the_built_in_game(data, name):
    rows = data(name).drop_nulls("outcome_other_choice")
    if "seen_random_payoffs" in rows.columns:
        rows = rows.filter(pl.col("seen_random_payoffs").is_null())
    for row in rows.drop("person", "episode", "round", strict=False).unique().iter_rows(named=True):
        game = registry().tasks[row["task"]]().variant(row)
        moves = (row.get("outcome_own_move") or row["choice"], row["outcome_other_choice"])
        me = int(row.get("role") == "column")
        first, second = (game.moves.index(move) for move in (moves[me], moves[1 - me]))
        assert game.table()[first, second, me] == pytest.approx(row["outcome_payoff"])


def test_the_panel_repeats_itself_as_published(data):
    rows = data("social-preferences")
    visits = rows.pivot("episode", index=["person", "item"], values="choice")
    assert (visits["1"] == visits["2"]).mean() == pytest.approx(0.884, abs=0.002)
    assert (visits["1"] == "X").mean() == pytest.approx(0.82, abs=0.01)
    assert rows.filter(pl.col("position") <= 39)["seen_partner_was"].is_null().all()


@pytest.mark.slow
def test_lottery_weights_give_back_the_rates(data, real_data):
    upstream = pl.read_csv(real_data / "choices13k" / "c13k_selections.csv")
    rows = Decisions.of(data("choices13k")).rows
    share = (pl.col("weight") * (pl.col("choice") == "B")).sum() / pl.col("weight").sum()
    rates = rows.group_by("item", "condition", maintain_order=True).agg(share)
    assert rates["weight"].to_list() == pytest.approx(upstream["bRate"].to_list())


def test_hidden_odds_reach_no_column(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_DATA", str(tmp_path))
    (folder := tmp_path / "choices13k").mkdir()
    (folder / "c13k_selections.csv").write_text(
        "Problem,Feedback,n,Block,Amb,Corr,bRate\n"
        "1,False,20,1,True,1,0.25\n2,False,20,1,True,-1,0.25\n3,False,20,1,False,0,1\n"
    )
    b = [[[0.9, 10], [0.1, 0]], [[0.7, 0], [0.3, 10]], [[0.9, 10], [0.1, 0]]]
    problems = {row: {"A": [[1, 4]], "B": pairs} for row, pairs in enumerate(b)}
    (folder / "c13k_problems.json").write_text(json.dumps(problems))
    rows = likeus.data("choices13k")
    assert rows["weight"].to_list() == [75, 25, 75, 25, 100]
    assert rows.head(4).select(pl.col("^seen_.*$")).n_unique() == 1
    summaries = rows.select("seen_b_mean", "seen_b_sd", "seen_gap_chance_ahead")
    assert summaries.rows()[-2:] == [(5, 5, 0), (9, 3, 0.8)]


def test_the_norms_keep_training_and_held_out_people_apart(data):
    for people in ("training", "held-out"):
        counted = Decisions.of(norms.norms(people)).rows.filter(source="human", task="dictator")
        real = data(f"moblab-joint:{people}").filter(source="human", task="dictator")
        assert dict(counted.select(pl.col("choice").cast(int), "weight").rows()) == dict(
            real["choice"].value_counts().rows()
        )


def test_the_norms_need_no_download_and_are_cited():
    held = registry().norms["games"]("held-out")
    assert set(held["source"]) == {columns.HUMAN, "gpt-4o", "gpt-4", "gpt-3.5"}
    assert set(norms.norms("training")["source"]) == {columns.HUMAN}
    assert held["citation"].str.contains(r"\(20\d\d\)").all()


def test_a_table_that_was_fitted_on_is_not_among_the_held_out_norms():
    assert norms.norms("held-out").filter(task="11-20-request").is_empty()


@pytest.mark.slow
def test_the_shipped_norms_are_what_the_script_builds(real_data, tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "build_norms.py"
    subprocess.run([sys.executable, script, tmp_path / "norms.json"], check=True)
    shipped = Path(norms.__file__).with_suffix(".json")
    assert json.loads((tmp_path / "norms.json").read_bytes()) == json.loads(shipped.read_bytes())
