from pathlib import Path

import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.core.extent import beyond, extents_of
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.engine.standin import StandIn
from likeus.files import archive

pytestmark = pytest.mark.usefixtures("shipped")
Dictator = registry().tasks["dictator"]


def validated(task, proxy=None, **values):
    return likeus.simulate(task, proxy, people=2, set=values)["task_validated"].all()


def pilot(task="dictator", **seen):
    rows = pl.DataFrame({"person": range(12), "task": task, "choice": [0, 5, 2] * 4})
    return rows.with_columns(**{name: pl.lit(value) for name, value in seen.items()})


@pytest.mark.slow
def test_it_holds_only_within_the_parameters_that_were_fitted_on():
    found = [validated("dictator", stakes=stakes) for stakes in (49, 50, 70, 100, 101)]
    assert found == [False, True, True, True, False]
    assert not validated("dictator", rounds=2)
    assert not validated("ultimatum")


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["uniform", "fixed:3"])
def test_it_describes_the_proxy_and_not_the_game(proxy):
    assert not validated("dictator", proxy)
    assert not validated("dictator", likeus.fit(pilot(), proxy))


def test_a_subclass_is_not_the_built_in_game():
    class Doubled(Dictator):
        pass

    assert not validated(Doubled())
    own = extents_of(Decisions.of(pilot().cast(pl.String), Rulebook.of([Doubled()])))
    assert (beyond(own, Doubled(), {}), beyond(own, Dictator(), {})) == ({}, None)


def test_a_task_can_give_its_own_numbers():
    class Rich(Dictator):
        def particulars(self, row):
            return {"digits": len(str(self.stakes))}

    own = extents_of(Decisions.of(pilot().cast(pl.String), Rulebook.of([Rich()])))
    assert [beyond(own, Rich(stakes=s), {}) for s in (999, 1000)] == [{}, {"digits": 4}]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["population", "auto"])
def test_fits_add_up_through_files_and_tables_stay_apart(kind, tmp_path):
    likeus.fit(pilot(seen_stakes=10), kind, out=(first := tmp_path / "first.likeus"))
    likeus.fit(pilot(seen_stakes=20), kind, prior=first, out=(last := tmp_path / "last.likeus"))
    found = [validated("dictator", last, stakes=stakes) for stakes in (10, 15, 20, 100)]
    assert found == [True, False, True, True]


@pytest.mark.parametrize(("kind", "prior"), [("population", "none"), ("base-rate", None)])
def test_a_fit_from_scratch_inherits_nothing(kind, prior):
    fitted = likeus.fit(pilot(seen_stakes=10), kind, prior=prior)
    assert validated("dictator", fitted, stakes=10)
    rows = likeus.simulate("dictator", fitted, people=2)
    assert not rows["task_validated"].any()
    assert "new_task_error" not in rows.columns


def test_a_refit_that_forgets_loses_its_record():
    again = likeus.fit(pilot(seen_stakes=20), likeus.fit(pilot(seen_stakes=10), "base-rate"))
    assert [validated("dictator", again, stakes=s) for s in (10, 20)] == [False, True]


@pytest.mark.slow
def test_only_the_roles_and_rows_that_people_answered_count():
    model = pilot("ultimatum", role="responder", source="model")
    both = pl.concat([pilot("ultimatum", role="proposer", source="human"), model])
    rows = likeus.simulate("ultimatum", likeus.fit(both, "population"), people=2)
    assert dict(rows["role", "task_validated"].rows()) == {"proposer": True, "responder": False}


def test_a_questionnaire_is_validated_for_the_stimulus_that_people_read(tmp_path):
    study = 'title = "s"\n[[tasks]]\nname = "poll"\n[[tasks.items]]\nname = "q"\ntext = "Well?"\n'
    study += "".join(f'[[conditions]]\nname = "{c}"\nstimulus = "Secret {c}"\n' for c in "ab")
    (path := tmp_path / "poll.toml").write_text(study)
    answers = pilot("poll", condition="a", item="q").with_columns(pl.col("choice") + 1)
    rows = likeus.simulate(path, likeus.fit(answers, "base-rate", study=path), people=2)
    assert dict(rows["condition", "task_validated"].rows()) == {"a": True, "b": False}


@pytest.mark.slow
def test_other_domains_know_their_own_variants(real_data):
    assert validated("persuasion")
    assert not validated("persuasion", expert="3")
    assert not validated("persuasion", reviews="generated")
    assert not validated(
        "persuasion",
        likeus.fit(likeus.simulate("persuasion", people=2).drop("source"), "heuristic:text"),
    )
    assert validated("stag-hunt-grid", preset="crowd", partner="closest")
    assert not validated("stag-hunt-grid", partner="closest")


def test_the_list_names_the_data_of_the_shipped_fit():
    listed = dict(likeus.list("tasks")["name", "human_data"].rows())
    assert (listed["dictator"], listed["trust"]) == ("A study", "not validated")


def test_a_file_of_format_1_is_read_whole(tmp_path):
    path = Path(__file__).with_name("format-1.likeus")
    assert archive.unpack(path, "old")["format"] == 1
    asked = pl.DataFrame({"person": [0], "task": "mood", "item": "a", "choice": [1]})
    expected = pytest.approx([0.3324176, 0.3104396, 0.3324176, 0.02472527])
    assert likeus.predict(asked, path)["probs"][0].to_list() == expected
    assert len(StandIn.load(path).rosters) == 1
    rows = likeus.simulate("mood", path, people=3)
    assert (rows.height, rows["task_validated"].any()) == (6, False)
    StandIn.load(path).save(tmp_path / "new.likeus")
    assert archive.unpack(tmp_path / "new.likeus", "new")["format"] == 2
    assert likeus.predict(asked, tmp_path / "new.likeus")["probs"][0].to_list() == expected


@pytest.mark.slow
def test_minds_of_format_1_do_not_borrow_the_shipped_record(tmp_path):
    likeus.fit(pilot(), "population", out=(path := tmp_path / "old.likeus"))
    content = archive.unpack(path, "x") | {"format": 1}
    del content["extents"], content["proxy"]["state"]["backgrounds"]
    archive.save(path, content)
    rows = likeus.simulate("dictator", path, people=2)
    assert not rows["task_validated"].any()
    assert "new_task_error" not in rows.columns
