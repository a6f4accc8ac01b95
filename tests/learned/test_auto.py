import re

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks import twins
from benchmarks.scripted_server import ScriptedServer
from benchmarks.twins import tables as twins_tables
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, LikeusWarning
from likeus.core.findings import BenchRequest
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.proxies.learned.priors import simulated_people


def weights(standin):
    found = (re.match(r"  (\S+) +(\d+)%", line) for line in standin.proxy.summary())
    return {match[1]: int(match[2]) for match in found if match}


@pytest.mark.slow
def test_it_is_as_good_as_its_best_part_and_the_same_after_loading(invented, tmp_path, cli):
    training, tested = invented.offers(80), invented.offers(100, seed=1)
    training.write_csv(tmp_path / "offers.csv")
    status, printed, _ = cli("fit", tmp_path / "offers.csv", "--out", tmp_path / "offers.likeus")
    assert status == 0
    assert all(part in printed for part in ("base-rate", "twin", "learned", "together"))
    loss = invented.loss(tmp_path / "offers.likeus", tested)
    assert loss == pytest.approx(invented.loss(likeus.fit(training), tested), abs=1e-12)
    parts = [likeus.fit(training, part) for part in ("base-rate", "population", "learned")]
    assert loss < 1.02 * min(invented.loss(part, tested) for part in parts)


@pytest.mark.slow
@pytest.mark.parametrize(("people", "rounds"), [(1, 1), (1, 30), (2, 1), (10, 1)])
def test_tiny_tables_fall_back_on_the_simple_parts(invented, people, rounds):
    rows = invented.offers(people, rounds).with_columns((pl.col("choice") == "yes").cast(int))
    standin = likeus.fit(rows)
    assert "learned" not in weights(standin)
    assert (invented.chances(standin, rows) > 0).all()


@pytest.mark.slow
def test_a_prior_earns_no_weight_by_having_seen_the_people():
    def noise(name, seed):
        random = np.random.default_rng(seed)
        people = [f"{name}{p}" for p in np.repeat(range(40), 3)]
        choice = random.integers(2, size=120)
        return pl.DataFrame({"person": people, "seen_x": random.random(120), "choice": choice})

    rows = noise("a", 0)
    prior = likeus.fit(rows, "learned")
    with pytest.warns(LikeusWarning, match="fitted on some of these people"):
        assert "prior" not in weights(likeus.fit(rows, prior=prior))
    assert "prior" in weights(likeus.fit(noise("b", 1), prior=prior))


@pytest.mark.slow
def test_a_good_prior_carries_a_small_pilot(invented):
    prior, pilot = likeus.fit(invented.offers(100), "learned"), invented.offers(8, 4, seed=1)
    tested = invented.offers(60, seed=2)
    alone = invented.loss(likeus.fit(pilot, prior="none"), tested)
    assert invented.loss(likeus.fit(pilot, prior=prior), tested) < alone - 0.03


@pytest.mark.slow
def test_a_language_model_gets_weight_only_if_it_predicts():
    pilot = pl.DataFrame({"person": range(30), "task": "dictator", "choice": [37] * 24 + [0] * 6})
    found = []
    for reply in ("37", "99"):
        with ScriptedServer(reply) as server:
            standin = likeus.fit(pilot, prior="none", llm="openai:scripted", base_url=server.url)
        found.append(weights(standin).get("llm"))
    assert found[0] > 20
    assert found[1] is None


@pytest.mark.slow
def test_rows_that_a_language_model_refuses_stop_neither_fit_nor_predict():
    pilot = pl.DataFrame({"person": range(30), "task": "dictator", "choice": [37] * 24 + [0] * 6})
    pilot = pilot.with_columns(trait_age=pl.Series([61, 61, 23] * 10))
    with ScriptedServer(lambda asked: "I refuse." if "age: 23" in asked.prompt else "37") as server:
        with pytest.warns(LikeusWarning, match="no answer for 10 of 30 rows"):
            standin = likeus.fit(pilot, prior="none", llm="openai:scripted", base_url=server.url)
        answered, refused = likeus.predict(pilot[1:3], standin)["probs"]
    assert refused.sum() == pytest.approx(1)
    assert answered[37] > refused[37]


@pytest.mark.slow
def test_simulated_people_who_get_no_weight_change_nothing(invented, monkeypatch):
    # Every use of them then ties with leaving them out, which is tried first.
    monkeypatch.setattr(
        "likeus.proxies.learned.validation.CrossValidation.log_loss", lambda *_: 1.0
    )
    pilot, simulated = invented.offers(6, rounds=6), invented.offers(2, seed=2, source="model")
    standin = likeus.fit(pilot, simulated=simulated)
    assert invented.loss(standin, pilot) == invented.loss(likeus.fit(pilot), pilot)


@pytest.mark.slow
def test_simulated_people_who_answer_at_random_do_no_harm(invented):
    pilot, simulated = invented.offers(25, rounds=6), invented.offers(40, seed=2, source="model")
    simulated = simulated.with_columns(pl.col("choice").shuffle(seed=0))
    tested = invented.offers(100, rounds=6, seed=1)
    standin = likeus.fit(pilot, simulated=simulated)
    assert invented.loss(standin, tested) < invented.loss(likeus.fit(pilot), tested) + 0.01


def test_simulated_answers_off_the_real_scale_are_counted(invented):
    pilot, simulated = invented.offers(2, rounds=6), invented.offers(1, rounds=6, source="model")
    with pytest.raises(InputError, match="6 of the 6 simulated answers"):
        likeus.fit(pilot, simulated=simulated.with_columns(choice=pl.lit("maybe")))


def test_learned_says_that_it_stacks_nothing(invented):
    with pytest.raises(InputError, match="--stack is for auto"):
        likeus.fit(invented.offers(2), "learned", stack=["population"])
    # A scorecard may hold auto beside it, so there the option is no error.
    with pytest.warns(LikeusWarning, match="--stack is for auto"):
        stand_in("learned", ProxyRequest(options={"stack": ["population"]}))


@pytest.mark.slow
def test_free_play_keeps_what_people_did():
    other = np.random.default_rng(0).choice(["cooperate", "defect"], (40, 5))
    rows = pl.DataFrame(
        {
            "person": np.repeat(range(40), 5),
            "task": "prisoners-dilemma",
            "round": np.tile(range(1, 6), 40),
            "outcome_other_choice": other.ravel(),
            "choice": np.column_stack([["cooperate"] * 40, np.full((40, 4), "defect")]).ravel(),
        }
    )
    standin = likeus.fit(rows, prior="none")
    played = likeus.simulate("prisoners-dilemma", proxy=standin, people=1000, set={"rounds": 5})
    rates = (
        played.group_by("round").agg(rate=(pl.col("choice") == "cooperate").mean()).sort("round")
    )
    assert rates["rate"][0] > 0.85
    assert rates["rate"][1:].mean() < 0.15
    # Play draws from the very chances that `predict` gives, within four standard errors.
    predicted = likeus.predict(played, standin)
    assert predicted["options"][0][0] == "cooperate"
    chance = pl.col("probs").list.first()
    gap = ((pl.col("choice") == "cooperate") - chance).sum() / (chance * (1 - chance)).sum().sqrt()
    assert predicted.group_by("round").agg(z=gap)["z"].abs().max() < 4


@pytest.mark.slow
def test_the_benchmark_runs(real_data):
    findings = twins.run(BenchRequest(parts=["next-move", "new-designs"], quick=True))
    move = findings.sections[0].figures[0]
    assert move.low < move.value < move.beside["base-rate"]
    assert len(findings.sections[1].charts) == 2
    with pytest.raises(InputError, match="lotteries"):
        twins.run(BenchRequest(parts=["lottery"]))


def test_the_opponent_sees_only_earlier_answers_and_outcomes():
    rows = pl.DataFrame(
        {"person": list("aaab"), "choice": list("2463"), "outcome_pay": [1.0, None, 5.0, 7.0]}
    )
    features, answers, _ = twins_tables._lagged(columns.complete(rows))
    assert answers.tolist() == [0, 2, 3, 1]
    # Past the row's own columns: how many came before, three lags, the means, the shares.
    known = np.nan_to_num(features[:, 5:], nan=-1)
    assert known[2].tolist() == [2, 4, -1, 2, 1, -1, -1, 3, 1, 0.5, 0, 0.5, 0]
    assert known[3].tolist() == [0] + [-1] * 12


def test_a_simulated_number_between_real_ones_is_learned_from():
    pilot = pl.DataFrame({"person": range(4), "task": "t", "choice": [0, 10, 20, 40]})
    simulated = pilot.with_columns(choice=pl.Series([4, 16, 35, 90]), source=pl.lit("model"))
    request = ProxyRequest(options={"simulated": simulated})
    with pytest.warns(LikeusWarning, match="1 of the 4"):
        kept = simulated_people(request, Decisions.of(pilot))
    assert kept.answers.tolist() == [0, 2, 3]
