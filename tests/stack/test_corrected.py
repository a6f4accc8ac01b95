import numpy as np
import polars as pl
import pytest
from scipy.stats import wasserstein_distance

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.core.decisions import Decisions
from likeus.core.options import Options
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.stack import calibration
from likeus.proxies.stack.calibration import cross_validate, widen
from likeus.proxies.stack.corrected import Corrected
from likeus.proxies.stack.personas import LivePersonas, RecordedPersonas


def table(choices, **columns):
    choices = list(choices)
    given = {"person": range(len(choices)), "task": "dictator", "choice": choices}
    return pl.DataFrame(given | columns)


def own(choices, task="own", **columns):
    """A task with no minds, which is quick to fit."""
    return table(choices, task=task, options="[0, 50, 100]", **columns)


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
        options=str(list(range(11))),
    )


def cross_validated(pilot, recorded):
    pilot = Decisions.of(pilot)
    source = RecordedPersonas.of(Decisions.of(recorded, pilot.rulebook))
    return cross_validate(source, CrossValidation.of(pilot, 0))


def test_widening_is_a_normal_kernel_that_keeps_the_total():
    kernel = np.exp(-0.5 * np.array([0, 1, 4]) ** 2)
    found = widen(np.array([[1.0, 0, 0]]), Options.of([0, 1, 4]), 0.25)
    assert found[0] == pytest.approx(kernel / kernel.sum())


@pytest.mark.parametrize("most", [calibration.MOST_LIKELIHOODS, 30])
def test_persona_weights_recover_the_mix_of_people(most, monkeypatch):
    monkeypatch.setattr(calibration, "MOST_LIKELIHOODS", most)
    recorded = table(np.repeat([0, 50, 100], 5), person=np.repeat(["mean", "fair", "saint"], 5))
    answers = givers(400)
    expected = [(answers == 0).mean(), (answers == 50).mean(), 0]
    assert cross_validated(table(answers), recorded)[0] == pytest.approx(expected, abs=0.01)


def test_a_persona_gets_no_blame_for_a_question_that_it_was_not_asked():
    recorded = table([0, 50, 0, 50], condition=list("aabb"))
    pilot = table([0] * 240 + [50] * 60 + [0] * 20 + [50] * 80, condition=["a"] * 300 + ["b"] * 100)
    weights = cross_validated(pilot, recorded)[0].reshape(2, 2)
    assert weights[:, 0] / weights.sum(axis=1) == pytest.approx([0.8, 0.2], abs=0.02)


def test_cross_validation_never_sees_the_person_left_out():
    # Everyone is unlike everyone else, so only a leak could raise their own answer's chance.
    pilot = table([f"word {n}" for n in range(8)], task="words")
    chances = cross_validated(pilot, pilot)[1]
    assert chances[0] == pytest.approx(1 / 8)
    assert chances[calibration.VARIANTS.index((True, 0.0))].max() < 1 / 8


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_with_a_useless_model_the_result_is_that_of_auto(seed):
    pilot, asked = own(givers(30, seed)), own([None])
    fitted = likeus.fit(pilot, own([100] * 20), prior="none")
    assert "no weight" in fitted.proxy.summary()[-1]
    alone = likeus.fit(pilot, prior="none")
    assert likeus.predict(asked, fitted)["probs"].equals(likeus.predict(asked, alone)["probs"])


@pytest.mark.slow
def test_a_model_that_is_right_but_too_sure_is_widened_and_beats_no_model():
    pilot, others = items(0, 6, noise=2), items(2, 30, noise=2)
    fitted = likeus.fit(pilot, items(1, 10, "model", noise=0.1), prior="none")
    (found,) = fitted.proxy.tasks
    assert found.weights[-1] > 0.4
    assert found.width > 0

    def loss(standin):
        probs = np.array(likeus.predict(others, standin)["probs"].to_list())
        return -np.log(probs[np.arange(len(others)), others["choice"].cast(int)]).mean()

    assert loss(fitted) < loss(likeus.fit(pilot, prior="none")) - 0.02


@pytest.mark.slow
def test_each_task_has_its_own_weight_for_the_model():
    people = [items(0, 5).filter(pl.col("item") < "q3"), own([0, 50] * 3, source="human")]
    pilot = pl.concat(people, how="diagonal_relaxed")
    recorded = [items(1, 30, "model"), own([100], source="model")]
    fitted = likeus.fit(pilot, pl.concat(recorded, how="diagonal_relaxed"), prior="none")
    weights = {found.task: found.weights[-1] for found in fitted.proxy.tasks}
    assert weights["ratings"] > 0.2
    assert weights["own"] == 0


@pytest.mark.slow
def test_a_saved_correction_plays_as_it_predicts(cli, tmp_path):
    table([37, 73] * 10).write_csv(pilot := tmp_path / "pilot.csv")
    table([37, 73], source="model").write_csv(recorded := tmp_path / "model.csv")
    status, out, _ = cli("fit", pilot, "--proxy", recorded, "--out", saved := tmp_path / "c.likeus")
    assert (status, "The model is used" in out) == (0, True)
    probs = likeus.predict(table([None]), saved)["probs"][0].to_numpy()
    assert probs[37] == pytest.approx(probs[73], abs=0.05)
    assert probs[37] > 0.2
    assert probs.min() > 0
    played = likeus.simulate("dictator", saved, people=4000)["choice"].drop_nulls()
    assert wasserstein_distance(played, np.arange(101), v_weights=probs) < 1.5


@pytest.mark.slow
def test_an_unpiloted_condition_is_not_given_the_pilots_answers():
    model = items(1, 40, "model")
    high = model.with_columns(choice=pl.lit(10.0), condition=pl.lit("b"))
    recorded = pl.concat([model.with_columns(condition=pl.lit("a")), high])
    pilot = items(0, 5).filter(pl.col("item") < "q3").with_columns(condition=pl.lit("a"))
    fitted = likeus.fit(pilot, recorded, prior="none")
    with pytest.warns(likeus.LikeusWarning, match="no answers in ratings / b / q0"):
        probs = likeus.predict(high.head(1).drop("source"), fitted)["probs"][0]
    assert probs[-3:].sum() > 0.9
    with pytest.raises(likeus.InputError, match="no answers in other"):
        likeus.predict(table([0, 1], task="other"), fitted)


class Acting(likeus.Proxy):
    """Stands for a live model: it gives what its persona says."""

    asked = 0

    def traits(self, people, keys):
        return pl.DataFrame({"trait_gives": np.array([0, 50, 100])[people % 3]})

    def predict(self, situations):
        self.asked += 1
        return np.eye(101)[situations.rows["trait_gives"].to_numpy()]


@pytest.mark.slow
def test_a_live_model_is_asked_as_each_persona_and_people_keep_theirs():
    model = Acting()
    corrected = Corrected(ProxyRequest(shipped=False), LivePersonas.of(model, 0))
    fitted = likeus.fit(table(givers(60)), corrected)
    assert corrected.persona_weights == pytest.approx([0.7, 0.3, 0], abs=0.1)
    shares = corrected.tasks[0].weights
    shares[:] = [0, 0, 0, 1]
    played = likeus.simulate("dictator", fitted, people=400, set={"rounds": 3})
    assert played.group_by("person").agg(pl.col("choice").n_unique())["choice"].max() == 1
    shares[:], model.asked = [0, 1, 0, 0], 0
    likeus.simulate("dictator", fitted, people=20)
    assert model.asked == 0


def test_counts_stand_for_their_people():
    counted = own([0, 50], weight=[70, 30], person="all")
    fitted = likeus.fit(counted, own([100] * 5, source="m"), prior="none")
    probs = likeus.predict(own([None]), fitted)["probs"][0]
    assert probs.to_list() == pytest.approx([0.7, 0.3, 0], abs=0.05)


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


@pytest.mark.slow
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
    assert min(probs[0], probs[50]) > 0.3


@pytest.mark.slow
def test_a_model_with_no_weight_is_not_needed_again(tmp_path):
    saved = tmp_path / "unused.likeus"
    with ScriptedServer("100") as server:
        asking = {"base_url": server.url, "method": "sample", "samples": 2}
        likeus.fit(table(givers(20)), "openai:scripted", prior="none", out=saved, **asking)
    assert likeus.simulate("dictator", saved, people=300)["choice"].median() < 30
    assert not stand_in(saved).proxy.calls_model
