import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.core.respondents import Respondents
from likeus.core.roster import Roster, overlap
from likeus.engine.evaluate import people as evaluate_people
from likeus.engine.pilot import provenance
from likeus.engine.play import simulation
from likeus.engine.standin import StandIn
from likeus.files.tables import write_table

SHARES = [0.3, 0.03, 0.07, 0.3, 0.05, 0.05, 0.2]


def sample(seed, people=600, first=0):
    choices = np.random.default_rng(seed).choice(7, people, p=SHARES) + 1
    return pl.DataFrame({"person": first + np.arange(people), "choice": choices})


def outcome(humans, **how):
    card = likeus.score(humans, margin=0.15, **how)
    (found,) = card.verdicts.to_dicts()
    assert card.overall["flattered"][0] == (found["withheld"] == "same people")
    return found["withheld"] or found["verdict"]


@pytest.fixture(scope="module")
def fitted():
    return likeus.fit(sample(0), "base-rate")


@pytest.fixture(scope="module")
def simulated(fitted):
    return likeus.simulate("task", fitted, people=1000)


CHANGES = {
    "as fitted": lambda rows: rows,
    "a random half": lambda rows: rows.sample(300, seed=1),
    "the last third": lambda rows: rows.tail(200),
    "renumbered and shuffled": lambda rows: rows.sample(600, seed=1, shuffle=True).with_columns(
        person=pl.format("p{}", pl.int_range(600))
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_fitted_people_give_no_verdict_by_any_route(fitted, simulated, change):
    humans = change(sample(0))
    assert outcome(humans, proxy=fitted) == "same people"
    assert outcome(humans, against=simulated.tail(400)) == "same people"
    assert outcome(humans, against=likeus.predict(humans, fitted)) == "same people"


def test_a_roster_of_format_1_reaches_the_table_too(fitted):
    old = replace(fitted, rosters=(Roster(fitted.rosters[0].parts[2]),))
    assert outcome(sample(0), against=likeus.simulate("task", old)) == "same people"


@pytest.mark.slow
def test_strangers_with_the_same_numbers_get_their_verdict(fitted, simulated):
    humans = sample(1)
    assert outcome(humans, proxy=fitted) == "like people"
    assert outcome(humans, against=simulated) == "like people"
    assert outcome(humans, against=likeus.predict(humans, fitted)) == "like people"


@pytest.mark.slow
def test_strangers_are_seldom_taken_for_the_fitted_even_if_their_numbers_tell_their_answers():
    def strangers(seed):
        rows = sample(seed, 200)
        return rows.with_columns(pl.col("choice") + 7 * (pl.col("person") % 2) * (seed > 99))

    for seeds in (range(20), range(100, 120)):
        first, *others = (Decisions.of(strangers(seed)) for seed in seeds)
        roster = Roster.of(first)
        assert roster.share_seen(first) == 1
        assert [roster.share_seen(other) for other in others] == [0] * 19


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_the_files_say_it_too_whatever_the_columns_are_called(cli, simulated, tmp_path, suffix):
    write_table(simulated, table := tmp_path / f"simulated.{suffix}")
    sample(0).tail(300).rename({"person": "id", "choice": "q1"}).write_csv(tmp_path / "h.csv")
    flags = ["--person", "id", "--choice", "q1", "--json", tmp_path / "out.json"]
    _, shown, _ = cli("score", tmp_path / "h.csv", "--against", table, *flags)
    assert "No verdict: same people" in shown
    assert json.loads((tmp_path / "out.json").read_text())["overall"][0]["flattered"]


@pytest.mark.slow
def test_fitted_people_are_left_out_where_others_remain(fitted, record, tmp_path):
    others = sample(1, 400, first=600).with_columns(choice=8 - pl.col("choice"))
    fitted.save(tmp_path / "fit.likeus")
    card = likeus.score(pl.concat([sample(0), others]), proxy=[tmp_path / "fit.likeus", "uniform"])
    alone = likeus.score(others, proxy=fitted).scores
    for metric in ("wasserstein", "log_loss"):
        found = record(card.scores, metric, proxy="fit")
        assert 380 <= found["people"] <= 400
        assert found["value"] == pytest.approx(record(alone, metric)["value"], abs=0.01)
        assert record(card.scores, metric, proxy="uniform")["people"] == 1000
    assert not card.overall["flattered"].any()


def test_a_long_table_is_searched_if_its_ends_give_cause(fitted, monkeypatch):
    monkeypatch.setattr(evaluate_people, "MOST_ROWS", 1000)
    monkeypatch.setattr(evaluate_people, "PROBED_ROWS", 100)
    card = likeus.score(pl.concat([sample(1, 900, first=600), sample(0)]), proxy=fitted)
    assert 850 < card.verdicts["people"][0] <= 900


def test_predictions_for_the_test_half_pass_beside_the_whole_table(fitted):
    test = sample(1, first=600)
    assert outcome(pl.concat([sample(0), test]), against=likeus.predict(test, fitted)) == (
        "like people"
    )


@pytest.mark.slow
def test_later_rounds_of_fitted_people_are_not_taken_for_new_people():
    steady = np.random.default_rng(0).random(600) < 0.5
    later = sample(1).with_columns(
        choice=np.where(steady, sample(0)["choice"], sample(1)["choice"])
    )
    rounds = [rows.with_columns(round=n) for n, rows in enumerate((sample(0), later), 1)]
    assert outcome(rounds[1], proxy=likeus.fit(pl.concat(rounds), "base-rate")) == "same people"


@pytest.mark.slow
def test_long_patterns_of_answers_outlast_renumbering_and_filtering():
    def panel(seed):
        return sample(seed, 1200).with_columns(person=pl.col("person") // 10)

    fitted = likeus.fit(panel(0), "base-rate")
    simulated = likeus.simulate("task", fitted, people=100)
    for seed, expected in ((0, "same people"), (1, "like people")):
        humans = panel(seed).head(1000).with_columns(pl.col("person") + 500)
        assert outcome(humans, proxy=fitted, people=100) == expected
        assert outcome(humans, against=simulated) == expected


@pytest.mark.slow
def test_cross_validation_compares_distributions_on_people_left_out(record):
    card = likeus.score(sample(0), proxy="base-rate", margin=0.15)
    distance = record(card.scores, "wasserstein")
    assert (distance["people"], distance["verdict"]) == (300, "like people")
    assert distance["value"] > distance["floor"] / 3
    assert record(card.scores, "log_loss")["people"] == 600


@pytest.mark.slow
def test_the_shipped_population_s_table_knows_its_people(real_data):
    simulated = likeus.simulate("dictator", people=200)
    people = likeus.data("moblab-joint").filter(source="human", task="dictator")
    held_out = (people["person"].cast(pl.Int64) % 5 == 0).sum()
    (found,) = likeus.score(people, against=simulated).verdicts.to_dicts()
    assert 0.9 * held_out < found["people"] <= held_out


@pytest.mark.slow
def test_a_stamp_is_small_and_the_same_in_any_batches(fitted, monkeypatch, tmp_path):
    rows = pl.DataFrame({"person": np.arange(1, 1_000_001).astype(str)})
    assert provenance.stamped(rows, fitted)["fitted_on"].str.len_bytes().mean() < 7
    monkeypatch.setattr(simulation, "BATCH_PEOPLE", 700)
    monkeypatch.setattr("likeus.api.simulate.BATCH_PEOPLE", 700)
    likeus.simulate("task", fitted, people=2000, out=tmp_path / "s.parquet", stream=True)
    assert pl.read_parquet(tmp_path / "s.parquet").equals(
        likeus.simulate("task", fitted, people=2000)
    )


def test_a_table_cannot_confirm_a_guess_at_one_person():
    """Someone who knows every identifier asks the table which way each person voted."""
    votes = sample(0, 2000).with_columns(choice=pl.col("choice") % 2)
    standin = StandIn("fit", likeus.Proxy(), rosters=(Roster.of(Decisions.of(votes)),), fitted=True)
    table = provenance.stamped(pl.DataFrame({"row": range(50_000)}), standin)
    ((noisy,),) = provenance.rosters_in(table, "table").values()
    true, false = (
        Respondents(Decisions.of(rows).rows)
        for rows in (votes, votes.with_columns(choice=1 - pl.col("choice")))
    )
    gap = noisy._filter(2).test(true.names)[0] - noisy._filter(2).test(false.names)[0]
    assert (1 + np.sign(gap).mean()) / 2 < 0.68
    assert overlap([noisy], true).share == 1


class Leaning(likeus.Proxy):
    """Predicts from a trait, whatever it was fitted on."""

    def fit(self, decisions):
        pass

    def predict(self, situations):
        return np.eye(7)[situations.rows["trait_x"].to_numpy() - 1]


@pytest.mark.slow
def test_estimate_does_not_use_predictions_for_fitted_people():
    everyone = sample(0, 1500).with_columns(
        trait_x=pl.when(pl.col("person") % 4 > 0).then("choice").otherwise(4)
    )
    blank = everyone.with_columns(choice=None)
    pilot, second = everyone[:150], everyone[150:300]
    own, other = (likeus.predict(blank, likeus.fit(rows, Leaning())) for rows in (pilot, second))
    for humans in (pilot, pilot[:120]):
        with pytest.warns(likeus.LikeusWarning, match="was fitted on people who answered"):
            found = likeus.estimate(humans, own).row(0, named=True)
        assert (found["note"], found["low"]) == ("fitted on", found["alone_low"])
    assert likeus.estimate(pilot, other)["worth"][0] > 100
    crossed = pl.concat([other[:150], own[150:]])
    assert likeus.estimate(everyone[:300], crossed)["worth"][0] > 100
