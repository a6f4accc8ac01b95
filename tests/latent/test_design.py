import zipfile

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study
from likeus.files.study import Study
from likeus.proxies.baselines import BaseRate, Uniform


@pytest.fixture
def experiment(long):
    rng = np.random.default_rng(0)
    return pl.concat(
        long(rng.integers(1, 6, (size, 3)), first, condition=name, episode=visit, seen_price=price)
        for name, first, size, price in (("cheap", 0, 30, 2.5), ("dear", 30, 10, 9.0))
        for visit in (1, 2)
    )


def bandit(people=60, rounds=8):
    """Left pays 0 or 1, right pays 5 or 6. The screen shows the last choice and the last prize."""
    rng = np.random.default_rng(1)
    right = rng.random(people * rounds) < 0.5
    return pl.DataFrame(
        {
            "person": np.repeat(range(people), rounds),
            "task": "survey",
            "round": np.tile(range(1, rounds + 1), people),
            "choice": np.where(right, "right", "left"),
            "outcome_prize": 5 * right + rng.integers(0, 2, len(right)),
            "seen_noise": rng.normal(size=len(right)),
        }
    ).with_columns(
        seen_last=pl.col("choice").shift().over("person"),
        seen_prize=pl.col("outcome_prize").shift().over("person"),
    )


@pytest.mark.slow
def test_a_saved_design_deals_conditions_evenly_and_keeps_the_steps(
    experiment, fitted, play, tmp_path
):
    skipped = experiment.filter((pl.col("person") != "person-3") | (pl.col("item") != "q01"))
    standin = fitted(skipped, BaseRate())
    standin.save(tmp_path / "a.likeus")
    rows = play(StandIn.load(tmp_path / "a.likeus"), 40)
    assert rows.group_by("condition", "seen_price").len().sort("condition").rows() == [
        ("cheap", 2.5, 120),
        ("dear", 9.0, 120),
    ]
    steps = [(visit, f"q0{n}") for visit in (1, 2) for n in range(3)]
    assert rows.select("episode", "item").rows() == steps * 40
    assert rows["choice"].equals(play(standin, 40, batch_people=6)["choice"])


def test_the_command_simulates_a_task_known_only_from_its_table(experiment, cli, tmp_path):
    saved, out = tmp_path / "a.likeus", tmp_path / "out.csv"
    likeus.fit(experiment, "base-rate", out=saved)
    assert cli("simulate", "survey", "--proxy", saved, "--people", 10, "--out", out)[0] == 0
    assert pl.read_csv(out).height == 60
    status, _, error = cli("simulate", "survy", "--proxy", saved, "--out", out)
    assert status == 2
    assert "'survey'" in error


def test_outcomes_follow_the_simulated_answer_and_the_user_is_told(fitted, play):
    standin = fitted(bandit(), BaseRate())
    with pytest.warns(LikeusWarning, match="rules behind outcome_prize"):
        rows = play(standin, 50)
    assert ((rows["outcome_prize"] >= 5) == (rows["choice"] == "right")).all()
    before = rows.select(pl.col("choice", "outcome_prize").shift().over("person"))
    assert rows["seen_last"].equals(before["choice"])
    assert rows["seen_prize"].equals(before["outcome_prize"])
    assert standin.rulebook.task("survey").replay(bandit()) is None


def test_a_running_total_is_flagged_and_a_random_value_is_not(fitted):
    total = pl.col("outcome_prize").cum_sum().shift().over("person")
    table = bandit().with_columns(seen_total=total).drop("outcome_prize", "seen_prize")
    design = fitted(table, Uniform()).rulebook.task("survey")
    assert design.plan.reactive == ["seen_total"]
    assert design.replay(table) is None
    plain = table.drop("seen_total")
    assert fitted(plain, Uniform()).rulebook.task("survey").replay(plain) is not None


def test_replay_plays_the_rows_that_it_is_given(experiment, fitted):
    standin = fitted(experiment.filter(condition="cheap"), Uniform())
    task = standin.rulebook.task("survey").replay(experiment.filter(condition="dear"))
    rows = Simulation(Study.of(task), standin, 5).run()
    assert rows.select("condition", "seen_price").rows() == [("dear", 9.0)] * 30


def test_stated_options_are_played(fitted, play, tmp_path):
    table = pl.DataFrame(
        {
            "person": np.repeat(range(10), 2),
            "task": "survey",
            "options": [["tea", "coffee"], ["1", "2", "3"]] * 10,
            "choice": ["tea", "3"] * 10,
        }
    )
    fitted(table, Uniform()).save(tmp_path / "a.likeus")
    choices = play(StandIn.load(tmp_path / "a.likeus"), 100)["choice"]
    assert (set(choices[::2]), set(choices[1::2])) == ({"tea", "coffee"}, {"1", "2", "3"})


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["population", "auto"])
def test_a_file_holds_nothing_of_any_participant(proxy, experiment, tmp_path):
    number = pl.col("person").str.extract(r"(\d+)").cast(pl.Int64)
    words = pl.format("CANARY number {} in my own words", number)
    table = experiment.with_columns(
        person=pl.format("CANARY-{}", number),
        choice=pl.when(item="q02").then(words).otherwise("choice"),
        trait_note=pl.lit("CANARY trait"),
        outcome_text=pl.lit("CANARY message"),
        outcome_echo=words,
        seen_message=pl.lit("CANARY message"),
        seen_partner=pl.lit("CANARY-1"),
        seen_greeting=pl.format("Hello CANARY {}", number),
        seen_phone=number * number * 1000 + 987_000_321,
    )
    likeus.fit(table, proxy, prior="none", out=tmp_path / "a.likeus")
    with zipfile.ZipFile(tmp_path / "a.likeus") as archive:
        content = b"".join(archive.read(name) for name in archive.namelist())
    assert b"q02" in content
    assert b"CANARY" not in content
    assert not any(str(phone).encode() in content for phone in table["seen_phone"])


def test_a_saved_questionnaire_is_played_with_its_conditions(tmp_path):
    (tmp_path / "study.toml").write_text(
        '[[tasks]]\nname = "mood"\n'
        'items = [{name = "happy", text = "Happy?", points = 5}]\n'
        '[[conditions]]\nname = "sun"\nstimulus = "Sun."\n'
        '[[conditions]]\nname = "rain"\nstimulus = "Rain."\n'
    )
    pilot = likeus.simulate(tmp_path / "study.toml", "uniform", people=20).drop("source")
    likeus.fit(pilot, "base-rate", study=tmp_path / "study.toml", out=tmp_path / "a.likeus")
    study = own_study("mood", tmp_path / "a.likeus", {})
    assert [(b.condition, b.task.stimulus) for (b,) in study.arms] == [
        ("sun", "Sun."),
        ("rain", "Rain."),
    ]


def test_a_learned_design_has_no_parameters(experiment, fitted):
    with pytest.raises(InputError, match="no parameters"):
        own_study("survey", fitted(experiment, Uniform()), {"rounds": 3})


def test_options_taken_from_the_predicted_answers_are_owned_up_to(experiment, recwarn):
    likeus.predict(experiment, likeus.fit(experiment, "uniform"))
    assert not [w for w in recwarn if "flatters" in str(w.message)]
    with pytest.warns(LikeusWarning, match="flatters"):
        likeus.predict(experiment, "uniform")
