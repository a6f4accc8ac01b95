"""A fitted proxy that is asked about something other than its pilot's very table."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.rulebook import Rulebook
from likeus.core.task import UnknownTask
from likeus.engine.standin import stand_in

VOLUNTEER = f"{Path(__file__).parents[2] / 'examples/volunteer.py'}:Volunteer"


def pilot(task, choice, first=0, **more):
    people = np.arange(len(choice)) + first
    return pl.DataFrame({"person": people, "task": task, "choice": choice, **more})


def test_a_game_that_was_learned_as_a_plain_table_is_refused(tmp_path):
    rows = pilot("volunteer", ["wait", "volunteer"] * 8)
    likeus.fit(rows, "population", out=(saved := tmp_path / "plain.likeus"))
    others = rows.with_columns(pl.col("person") + 100)
    for ask in (
        lambda: likeus.simulate(VOLUNTEER, saved, people=8),
        lambda: likeus.predict(others, saved, task=VOLUNTEER),
        lambda: likeus.score(others, proxy=saved, study=study),
    ):
        (study := tmp_path / "s.toml").write_text(f"[[tasks]]\nname = '{VOLUNTEER}'")
        with pytest.raises(likeus.InputError, match=r"plain table.*fit PILOT --study"):
            ask()
    assert likeus.simulate("volunteer", saved, people=8).height == 8


def test_a_plain_table_keeps_a_name_that_has_since_gone_to_a_game(tmp_path):
    rows, standin = pilot("cournot", ["low", "high"] * 8), stand_in("base-rate")
    decisions = standin.read(rows.cast(pl.String), Rulebook.of([UnknownTask(title="cournot")]))
    standin.fit(decisions).save(saved := tmp_path / "old.likeus")
    assert set(likeus.predict(rows, saved)["options"][0]) == {"low", "high"}
    assert set(likeus.simulate("cournot", saved, people=40)["choice"]) == {"low", "high"}


def test_a_seen_value_is_missed_only_where_the_pilot_always_had_it():
    rows = pilot("shop", [1, 2, 3] * 4, item=["a", "b"] * 6, seen_price=[5, None] * 6)
    predicted = likeus.predict(rows.drop("seen_price").head(2), likeus.fit(rows, "base-rate"))
    assert predicted["beyond_pilot"].to_list() == ["guess: no seen_price", None]


def test_a_default_that_people_met_elsewhere_is_not_blamed():
    with pytest.warns(likeus.LikeusWarning, match="with this combination of parameters"):
        likeus.simulate("public-goods", people=4, set={"rounds": 10, "multiplier": 1.6})


@pytest.mark.slow
def test_a_fit_names_its_effects_and_hands_them_on(cli, tmp_path):
    choice = np.tile([15, 47], 15) + np.random.default_rng(0).integers(-9, 9, 30)
    pilot("dictator", choice, condition=["control", "plea"] * 15).write_csv(tmp_path / "a.csv")
    first = tmp_path / "a.likeus"
    _, out, err = cli("fit", tmp_path / "a.csv", "--proxy", "population", "--out", first)
    assert "dictator: a shift is fitted for condition (control, plea)" in err
    assert len(out.splitlines()) == 1
    assert "with no condition." in cli("simulate", "dictator", "--proxy", first, "--people", 2)[2]
    later = pilot("dictator", choice[::2], 100, condition="control")
    likeus.fit(later, "population", prior=first, out=(second := tmp_path / "b.likeus"))
    asked = pilot("dictator", [0, 0], 200, condition=["plea", "gift"])
    remarks = likeus.predict(asked, second)["beyond_pilot"]
    assert remarks.to_list() == [None, "guess: new condition 'gift'"]
