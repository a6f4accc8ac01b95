import numpy as np
import polars as pl
import pytest
from scipy.stats import wasserstein_distance

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.core.options import Options
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.proxies.corrected.blend import MODEL, PILOT, POPULATION, products
from likeus.proxies.corrected.proxy import Corrected
from likeus.proxies.corrected.voices import Live


def table(choices, **columns):
    choices = list(choices)
    given = {"person": range(len(choices)), "task": "dictator", "choice": choices}
    return pl.DataFrame(given | columns)


def givers(count, seed=0):
    """Seven in ten give nothing, and the rest give half."""
    return np.random.default_rng(seed).choice([0, 50], count, p=[0.7, 0.3])


def items(seed, people, source="human", noise=1.0):
    """Ratings of 30 items whose true means are the same whatever the seed."""
    means = np.random.default_rng(99).uniform(2, 8, 30)
    draws = np.random.default_rng(seed).normal(means, noise, (people, 30))
    return table(
        draws.round().clip(0, 10).ravel(),
        person=np.repeat(np.arange(people), 30),
        item=[f"q{n}" for n in range(30)] * people,
        task="ratings",
        source=source,
    )


def blend(fitted):
    return next(iter(fitted.proxy.correction.blends.values()))


def test_errors_are_ranked_probability_and_brier_scores():
    forecast = np.array([[[0.5, 0.3, 0.2]]])
    ranked = products(forecast, np.array([1]), Options.of([0, 1, 4]))
    assert ranked.item() == pytest.approx(0.25 * 0.5**2 + 0.75 * 0.2**2)
    brier = products(forecast, np.array([1]), Options.of("abc"))
    assert brier.item() == pytest.approx(0.5**2 + 0.7**2 + 0.2**2)


def test_persona_weights_recover_the_mix_of_people():
    recorded = table(np.repeat([0, 50, 100], 5), person=np.repeat(["mean", "fair", "saint"], 5))
    answers = givers(400)
    fitted = likeus.fit(table(answers), recorded, prior="none")
    expected = [(answers == 0).mean(), (answers == 50).mean(), 0]
    assert fitted.proxy.correction.personas == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_useless_model_gets_no_weight(seed):
    fitted = likeus.fit(table(givers(30, seed)), table([100] * 20), prior="none")
    assert blend(fitted).weights[MODEL] == 0
    summary = "\n".join(fitted.proxy.summary())
    assert "uniform guess" in summary
    assert "no weight" in summary


def test_a_model_that_is_right_but_too_sure_is_widened_and_used():
    fitted = likeus.fit(items(0, 6, noise=2), items(1, 10, "model", noise=0.1), prior="none")
    found = blend(fitted)
    assert found.weights[MODEL] > 0.4
    assert found.width > 0
    assert found.errors["those and the model"] < found.errors["the pilot and a uniform guess"]


def test_cross_validation_never_sees_the_person_left_out():
    # Everyone is unlike everyone else, so a leak would show as an error near zero.
    pilot = table([f"word {n}" for n in range(8)], task="words")
    errors = blend(likeus.fit(pilot, pilot.with_columns(source=pl.lit("m")), prior="none")).errors
    assert errors["the pilot alone"] == pytest.approx(1 + 1 / 7)
    assert errors["the model, corrected"] >= 7 / 8 - 1e-9


def test_saved_correction_predicts_and_plays_alike(cli, tmp_path):
    table(givers(20)).write_csv(pilot := tmp_path / "pilot.csv")
    table(givers(300, 1), source="model").write_csv(recorded := tmp_path / "model.csv")
    status, out, _ = cli("fit", pilot, "--proxy", recorded, "--out", saved := tmp_path / "c.likeus")
    assert (status, "the population" in out) == (0, True)
    probs = likeus.predict(table([None]), saved)["probs"][0].to_numpy()
    in_memory = likeus.predict(table([None]), likeus.fit(pilot, recorded))["probs"][0]
    assert probs == pytest.approx(in_memory.to_numpy())
    assert probs.min() > 0
    played = likeus.simulate("dictator", saved, people=4000)["choice"].drop_nulls()
    assert wasserstein_distance(played, np.arange(101), v_weights=probs) < 1.5


def test_an_unpiloted_condition_is_never_given_the_pilots_answers_silently():
    recorded = pl.concat(
        table(givers(200, 1) + shift, condition=name, source="model")
        for name, shift in (("a", 0), ("b", 50))
    )
    fitted = likeus.fit(table(givers(12), condition="a"), recorded, prior="none")
    asked = table([None], condition="b")
    with pytest.warns(likeus.LikeusWarning, match="no answers in dictator / b"):
        likeus.predict(asked, fitted)
    with pytest.raises(likeus.InputError, match="no answers in bomb-risk"):
        likeus.predict(table([None], task="bomb-risk"), fitted)


class Acting(likeus.Proxy):
    """Stands for a live model: it gives what its persona says."""

    asked = 0

    def traits(self, people, keys):
        return pl.DataFrame({"trait_gives": np.array([0, 50, 100])[people % 3]})

    def predict(self, situations):
        self.asked += 1
        return np.eye(101)[situations.rows["trait_gives"].to_numpy()]


def test_a_live_model_is_asked_as_each_persona_and_people_keep_theirs():
    model = Acting()
    corrected = Corrected.around(Live.of(model, 0), ProxyRequest(shipped=False))
    fitted = likeus.fit(table(givers(60)), corrected)
    proxy = fitted.proxy
    assert proxy.correction.personas == pytest.approx([0.7, 0.3, 0], abs=0.1)
    shares = blend(fitted).weights
    shares[PILOT] = shares[POPULATION] = shares[1] = 0
    shares[MODEL] = 1
    played = likeus.simulate("dictator", fitted, people=400, set={"rounds": 3})
    assert played.group_by("person").agg(pl.col("choice").n_unique())["choice"].max() == 1
    shares[PILOT], shares[MODEL], model.asked = 1, 0, 0
    likeus.simulate("dictator", fitted, people=20)
    assert model.asked == 0


def test_counts_are_treated_as_people():
    counted = table([0, 50], weight=[70, 30], person="all")
    found = blend(likeus.fit(counted, table([100] * 5, source="m"), prior="none"))
    assert found.people == 100
    assert found.weights[PILOT] > 0.9


@pytest.mark.parametrize(
    ("pilot", "recorded", "message"),
    [
        (table([0, 50]), table([50]), "at least 5 people"),
        (table(givers(9)), table([50], task="bomb-risk"), "None of the recorded"),
        (table(givers(9)), table([50, 500]), "row 2"),
        (table(givers(9), task="own"), table(["5", "I refuse"], task="own"), "not a number"),
    ],
)
def test_bad_input_is_explained(pilot, recorded, message):
    with pytest.raises(likeus.InputError, match=message):
        likeus.fit(pilot, recorded, prior="none")


def test_a_served_model_is_corrected_saved_and_asked_again(cli, tmp_path):
    pilot, saved = tmp_path / "pilot.csv", tmp_path / "served.likeus"
    table([0, 50] * 3).write_csv(pilot)
    pl.DataFrame({"manner": ["miserly", "evenhanded"]}).write_csv(tmp_path / "personas.csv")
    fit = ["fit", pilot, "--proxy", "openai:scripted", "--prior", "none", "--out", saved]
    fit += ["--personas", tmp_path / "personas.csv", "--method", "sample", "--samples", 4]
    with ScriptedServer(lambda request: "0" if "miserly" in request.prompt else "50") as server:
        assert cli(*fit, "--base-url", server.url, "--dry-run")[0] == 0
        assert (len(server.requests), saved.exists()) == (0, False)
        status, out, _ = cli(*fit, "--base-url", server.url)
        assert (status, len(server.requests)) == (0, 8)
        assert "The model is used" in out
        assert len(list(tmp_path.glob("served*manifest*"))) == 1
        probs = likeus.predict(table([None]), saved, base_url=server.url)["probs"][0]
        assert len(server.requests) == 8
        assert stand_in(saved, ProxyRequest(options={"base_url": server.url})).proxy.calls_model
    assert probs[0] == pytest.approx(probs[50], abs=0.02)
    assert probs[0] > 0.35


def test_a_model_with_no_weight_is_not_needed_again(tmp_path):
    saved = tmp_path / "unused.likeus"
    with ScriptedServer("100") as server:
        asking = {"base_url": server.url, "method": "sample", "samples": 2}
        likeus.fit(table(givers(20)), "openai:scripted", prior="none", out=saved, **asking)
    assert likeus.simulate("dictator", saved, people=300)["choice"].median() < 30
    assert not stand_in(saved).proxy.calls_model
