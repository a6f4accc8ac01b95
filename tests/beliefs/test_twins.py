import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.domains.beliefs.minds.twins.calibration import Guesses, ShiftCalibration
from likeus.domains.beliefs.rules.questions import questionnaire
from likeus.domains.beliefs.rules.topic import read_topic
from likeus.domains.beliefs.rules.transcript import Turn, turns_of, written

SCALE = np.arange(1.0, 11.0)


def person(*answers, rule="I would change my mind if the evidence was good."):
    """Gave a 5, and is now asked again after hearing of cheaper rents."""
    turns = [Turn("What do you think?", answer) for answer in answers]
    turns.append(Turn("Suppose that a careful study went against your view. What then?", rule))
    rows = questionnaire(read_topic("zoning")).filter(pl.col("seen_asks") == "stance").head(2)
    return rows.with_columns(
        person=pl.lit("a"),
        task=pl.lit("beliefs"),
        choice=pl.Series([5, None]),
        trait_interview=pl.lit(written(turns)),
    )


def new_stance(rows, proxy="graph-twin", **options):
    return np.array(likeus.predict(rows, proxy, **options)["probs"][-1]) @ SCALE


@pytest.mark.slow
@pytest.mark.usefixtures("text_models")
def test_evidence_is_pushed_through_the_persons_own_graph():
    tenant = new_stance(person("I really hate higher rents."))
    assert tenant > 6 > 4.5 > new_stance(person("I really love higher rents."))
    stubborn = person("I really hate higher rents.", rule="I rarely change my mind.")
    assert 5 < new_stance(stubborn) < tenant - 0.5
    linked = person("I really love local shops.", "Less rents means more local shops.")
    assert new_stance(linked) > new_stance(person("I really love local shops.")) + 0.4


@pytest.mark.slow
def test_synthetic_people_are_marked_and_can_be_recovered(believers, tmp_path):
    assert likeus.simulate("beliefs", proxy="believers", people=1)["source"][0] == "believers"
    new = pl.col("person").cast(int) > 12
    likeus.fit(believers.filter(~new), "graph-twin", out=tmp_path / "twin.likeus")
    asked = believers.filter(new, pl.col("seen_asks") == "direction")
    found = likeus.predict(asked.with_columns(choice=None), tmp_path / "twin.likeus")
    likeliest = found["options"].list.get(found["probs"].list.arg_max())
    assert (likeliest == asked["choice"]).mean() > 0.85


@pytest.mark.slow
def test_auto_stacks_the_graph_twin(believers):
    summary = likeus.fit(believers.head(8 * 44), stack=["graph-twin"]).proxy.summary()
    alone = {line.split()[0]: float(line.split()[2]) for line in summary[2:7]}
    assert alone["graph-twin"] < alone["base-rate"]


def guesses(shifts, topics):
    count = len(shifts)
    ones = np.ones((count, 1))
    return Guesses(np.full(count, 5.0), np.zeros(count, bool), shifts[:, None], ones, topics)


def test_calibration_is_a_binned_student_distribution():
    found = ShiftCalibration(np.array([2.0, 0.5, 0.0, 0.0])).predict(
        guesses(np.ones(1), np.array(["a"])), SCALE
    )
    expected = np.diff(stats.t(2, loc=7.5).cdf(SCALE[:-1] + 0.5), prepend=0, append=1)
    assert found[0] == pytest.approx(expected, abs=0.002)


def test_calibration_finds_each_topics_gain_and_resists_wild_answers():
    chance = np.random.default_rng(0)
    shifts, topics = chance.uniform(-2, 2, 1200), np.tile(["a", "b"], 600)
    moved = 5 + shifts * np.where(topics == "a", 0.5, 1.5) + chance.normal(0, 0.4, 1200)
    wild = chance.random(1200) < 0.1
    answers = np.clip(np.round(np.where(wild, 5 - 9 * shifts, moved)), 1, 10).astype(int) - 1
    robust, plain = (
        ShiftCalibration.before_data(SCALE, on).fit(guesses(shifts, topics), SCALE, answers, True)
        for on in (True, False)
    )
    assert [robust.by_topic[t][0] for t in "ab"] == pytest.approx([0.5, 1.5], abs=0.12)
    assert plain.by_topic["b"][0] < 1.2


def test_a_model_is_shown_the_relevant_turns_only():
    fillers = [f"My {kin} plays the violin." for kin in ("aunt", "son", "niece", "uncle", "wife")]
    rows = person("Cheaper rents would help me.", *fillers).tail(1)
    with ScriptedServer({"8": 1.0}) as server:
        stance = new_stance(rows, "transcript-twin:openai:twin", base_url=server.url)
    prompt = server.requests[-1].prompt
    assert "Cheaper rents" in prompt
    assert prompt.count("violin") <= 3
    assert stance == pytest.approx(8, abs=0.1)


def test_a_model_can_read_the_graph():
    claim = {
        "source": "rents",
        "target": "support",
        "sign": -1,
        "strength": "strong",
        "quote": "Oof",
    }
    reply = json.dumps({"claims": [claim], "rule": "open-minded", "changes": {"rents": -1}})
    with ScriptedServer(reply) as server:
        assert new_stance(person("Oof."), "graph-twin:openai:reader", base_url=server.url) > 6


def test_the_wording_twin_carries_a_taste_to_a_new_statement(tmp_path):
    ends = [
        "are wonderful",
        "deserve funding",
        "matter to me",
        "make life better",
        "should be free",
    ]
    ends += ["are good for children", "need more space"]
    rows = pl.DataFrame(
        {"person": p, "item": f"{thing} {end}", "choice": int(p % 2 == side)}
        | {"seen_statement": f"{thing} {end}"}
        for p in range(40)
        for end in ends
        for side, thing in enumerate(("Bicycles", "Libraries"))
    )
    is_new = pl.col("item").str.contains("space")
    likeus.fit(
        rows.filter(~is_new, pl.col("person") > 1), "wording-twin", out=tmp_path / "w.likeus"
    )
    asked = rows.filter(pl.col("person") < 2).with_columns(choice=pl.when(~is_new).then("choice"))
    agrees = likeus.predict(asked, tmp_path / "w.likeus").filter(is_new)["probs"].list.last()
    assert (agrees > 0.5).to_list() == [True, False, False, True]


def test_a_model_that_only_echoes_is_reported():
    with (
        ScriptedServer(lambda request: request.body["messages"][-1]["content"]) as server,
        pytest.warns(likeus.LikeusWarning, match="no readable coding"),
    ):
        new_stance(person("I hate rents."), "graph-twin:openai:parrot", base_url=server.url)


def test_a_model_that_codes_almost_nothing_gives_no_twin():
    rows = pl.concat(person(f"Rents rose {n}%.").with_columns(person=n) for n in range(10))
    with ScriptedServer("No.") as server, pytest.raises(likeus.InputError, match="no readable"):
        new_stance(rows, "graph-twin:openai:mute", base_url=server.url)


@pytest.mark.slow
def test_a_twin_is_not_scored_on_people_whom_it_was_fitted_on(believers, tmp_path):
    table, twin = tmp_path / "people.parquet", tmp_path / "twin.likeus"
    believers.write_parquet(table)
    likeus.fit(table, "base-rate", out=twin)
    with pytest.raises(likeus.InputError, match="fitted on these people"):
        likeus.bench("beliefs", part="interviews", set={"table": table}, proxy=str(twin))


def test_a_model_can_reword_believers():
    with ScriptedServer('"Fine."') as server, pytest.warns(likeus.LikeusWarning, match="rewords"):
        rows = likeus.simulate("beliefs", proxy="believers:openai:a", people=1, base_url=server.url)
    assert {turn.answer for turn in turns_of(rows["trait_interview"][0])} == {"Fine."}


@pytest.mark.slow
@pytest.mark.parametrize("scale", [(0, 1), (1, 3, 5)])
def test_the_own_words_twin_learns_who_agrees_with_what(scale, tmp_path):
    views = ["Bicycles make a town better.", "Libraries deserve more funding."]
    rows = pl.DataFrame(
        {"person": p, "item": f"{side} {n}", "seen_statement": f"{views[side]} ({n})"}
        | {
            "trait_interview": views[p % 2],
            "choice": scale[-1] if p % 2 == side else scale[:-1][-(n % 2)],
        }
        for p in range(30)
        for side in (0, 1)
        for n in range(4)
    )
    likeus.fit(rows.filter(pl.col("person") > 1), "own-words-twin", out=tmp_path / "w.likeus")
    asked = rows.filter(pl.col("person") < 2).with_columns(choice=None)
    agrees = likeus.predict(asked, tmp_path / "w.likeus")["probs"].list.last()
    assert (agrees > 0.5).to_list() == [True] * 4 + [False] * 8 + [True] * 4
