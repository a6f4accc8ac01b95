"""`calibrated:MODEL` against a scripted server, which shows the plumbing and nothing else."""

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.proxies.calibrated.calibration import shipped
from likeus.proxies.stack.calibrated import Calibrated

pytestmark = pytest.mark.slow
MODEL = "calibrated:openai:scripted"


@pytest.fixture
def survey(tmp_path):
    items = "".join(
        f'[[tasks.items]]\nname = "q{n}"\ntext = "How good is plan {n}?"\npoints = 5\n'
        for n in range(2)
    )
    (path := tmp_path / "survey.toml").write_text(f'[[tasks]]\nname = "plans"\n{items}')
    return path


def games(choices, **columns):
    return pl.DataFrame(
        {"person": range(len(choices)), "task": "dictator", "choice": choices} | columns
    )


def test_stand_ins_spread_around_the_guess_and_keep_a_habit(survey):
    proxy = Calibrated(ProxyRequest(), stand_in("fixed:4").proxy)
    rows = likeus.simulate(survey, proxy, people=1500)
    assert set(rows["guess_model"].cast(int)) == {4}
    shares = np.bincount(rows["choice"] - 1) / len(rows)
    expected = shipped().spread(np.eye(5)[[3]], likeus.Options.span(1, 5))[0]
    assert shares == pytest.approx(expected, abs=0.03)
    wide = rows.pivot("item", index="person", values="choice")
    assert 0.15 < wide.select(pl.corr("q0", "q1")).item() < shipped().person_correlation + 0.03
    assert rows["new_task_error"].unique().to_list() == [shipped().errors[0]]


def test_an_answer_costs_one_call_and_a_refusal_stays_missing(survey):
    personas = pl.DataFrame(
        {"person": [1, 1, 2], "choice": 5, "trait_manner": ["shy", "shy", "bold"]}
    )
    with ScriptedServer(lambda asked: "I cannot help." if "shy" in asked.prompt else "2") as server:
        asking = {"base_url": server.url, "method": "sample", "retries": 0, "personas": personas}
        rows = likeus.simulate(survey, MODEL, people=2, **asking)
    assert len(server.requests) == 4
    assert rows["choice"].is_null().to_list() == [True, True, False, False]
    assert rows["trait_manner"].to_list() == ["shy", "shy", "bold", "bold"]


def test_a_row_that_the_model_refuses_is_left_without_a_prediction(survey):
    rows = pl.DataFrame(
        {"person": [1, 2], "item": "q0", "choice": None, "trait_m": ["shy", "bold"]}
    )
    with ScriptedServer(lambda asked: "I cannot help." if "shy" in asked.prompt else "2") as server:
        asking = {"base_url": server.url, "method": "sample", "retries": 0, "samples": 1}
        with pytest.warns(likeus.LikeusWarning, match="no readable answer for 1 of 2"):
            found = likeus.predict(rows, MODEL, study=survey, **asking)
    assert found["probs"][0] is None
    assert found["probs"][1].arg_max() == 1


def test_a_model_is_fitted_to_a_pilot_saved_and_asked_again(cli, survey, tmp_path):
    pilot, saved = tmp_path / "pilot.csv", tmp_path / "served.likeus"
    moods = {"person": range(40), "item": "q0", "trait_mood": ["glum", "merry"] * 20}
    pl.DataFrame(moods | {"choice": [1, 3] * 20}).write_csv(pilot)
    fit = ["fit", pilot, "--proxy", "openai:scripted", "--study", survey, "--out", saved]
    fit += ["--method", "sample", "--samples", 2]
    with ScriptedServer(lambda asked: "3" if "glum" in asked.prompt else "5") as server:
        assert cli(*fit, "--base-url", server.url, "--dry-run")[0] == 0
        assert (len(server.requests), saved.exists()) == (0, False)
        assert (cli(*fit, "--base-url", server.url)[0], len(server.requests)) == (0, 4)
        assert len(list(tmp_path.glob("served*manifest*"))) == 1
        assert stand_in(saved, ProxyRequest(options={"base_url": server.url})).proxy.calls_model
        rows = likeus.simulate(survey, saved, people=60, base_url=server.url).filter(item="q0")
    means = dict(rows.group_by("trait_mood").agg(pl.col("choice").mean()).rows())
    assert means == pytest.approx({"glum": 1, "merry": 3}, abs=0.5)


def test_in_a_game_a_useless_model_changes_nothing_and_is_not_needed_again(tmp_path):
    pilot = games(np.random.default_rng(0).choice([0, 50], 20, p=[0.7, 0.3]))
    with ScriptedServer("100") as server:
        asking = {"base_url": server.url, "method": "sample", "samples": 2}
        likeus.fit(pilot, "openai:scripted", out=(saved := tmp_path / "unused.likeus"), **asking)
    assert not stand_in(saved).proxy.calls_model
    found, alone = (
        likeus.predict(games([None]), p)["probs"][0] for p in (saved, likeus.fit(pilot))
    )
    assert found.to_list() == pytest.approx(alone.to_list())


def test_recorded_answers_give_a_pilots_missing_condition():
    scale = {"task": "own", "options": "[1, 2, 3, 4, 5]"}
    pilot = games([2, 3] * 5, condition="a", **scale)
    recorded = games([2, 3] * 20 + [5] * 40, condition=["a"] * 40 + ["b"] * 40, source="m", **scale)
    fitted = likeus.fit(pilot, recorded)
    asked = games([None, None], condition=["a", "b"], **scale)
    a, b = np.array(likeus.predict(asked, fitted)["probs"].to_list()) @ np.arange(1, 6)
    assert a == pytest.approx(2.5, abs=0.3)
    assert b > a + 0.3


@pytest.mark.parametrize(
    ("recorded", "task", "message"),
    [
        (games([50], task="bomb-risk"), "dictator", "None of the recorded"),
        (games([50, 500]), "dictator", "row 2"),
        (games(["5", "I refuse"], task="own"), "own", "not a number"),
    ],
)
def test_bad_recorded_answers_are_explained(recorded, task, message):
    with pytest.raises(likeus.InputError, match=message):
        likeus.fit(games([0, 50] * 4, task=task), recorded, prior="none")


def test_a_name_without_its_provider_is_explained(survey):
    with pytest.raises(likeus.InputError, match="calibrated:openai:MODEL"):
        likeus.simulate(survey, "calibrated:gpt-5", people=2)
