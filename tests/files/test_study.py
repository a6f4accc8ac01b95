from pathlib import Path

import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.files.study import read_study

EXAMPLES = Path(__file__).parents[2] / "examples"
DICTATOR = '[[tasks]]\nname = "dictator"\n'
SURVEY = '[[tasks]]\nname = "mine"\n[[tasks.items]]\nname = "a"\n'


@pytest.fixture
def study(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "study.toml"
        path.write_text(text, encoding=encoding)
        return path

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_smallest_study(study, encoding):
    rows = likeus.simulate(study(DICTATOR, encoding), people=5)
    assert rows["task"].to_list() == ["dictator"] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("peple = 5\n" + DICTATOR, "unknown key 'peple'. Did you mean 'people'?"),
        ('[[task]]\nname = "dictator"', "unknown key 'task'. Did you mean 'tasks'?"),
        ('[[tasks]]\nname = "dictater"', "Did you mean 'dictator'?"),
        ('[[tasks]]\nnmae = "dictator"', "unknown key 'nmae'. Did you mean 'name'?"),
        (DICTATOR + "stake = 5", "unknown key 'stake'. Did you mean 'stakes'?"),
        (DICTATOR + 'player = ["grim"]', "unknown key 'player'. Did you mean 'players'?"),
        (DICTATOR + "seed = 5", "'seed' belongs at the top of the file"),
        (DICTATOR + "stakes = -5", "'stakes' is -5"),
        (DICTATOR + '[[conditions]]\nname = "a"\nround = 2', "Did you mean 'rounds'?"),
        (DICTATOR * 2, "two tasks are named 'dictator'"),
        ('[[tasks]]\nname = "trust"\nplayers.trusty = "fixed:0"', "Did you mean 'trustee'?"),
        ('[[tasks]]\nname = "stag-hunt"\nplayers = ["proxy", "grimm"]', "Did you mean 'grim'?"),
        (SURVEY + 'txt = "?"', "unknown key 'items[1].txt'. Did you mean 'text'?"),
        (SURVEY + 'text = "{b}?"', "'b', which is not an earlier item"),
        (SURVEY + 'text = "?"\nhigh = 5', "'high' does not apply to an item of kind 'likert'"),
        ("[[tasks]\n", "line 1"),
    ],
)
def test_a_mistake_names_the_key_and_the_nearest_valid_one(study, cli, text, message):
    status, out, err = cli("simulate", study(text))
    assert (status, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) == 1


@pytest.mark.slow
def test_conditions_set_parameters_and_players():
    rows = likeus.simulate(EXAMPLES / "dilemma.toml", people=10, set={"stakes": 10})
    partners = rows.filter(pl.col("source") != "population").select("condition", "source").unique()
    assert dict(partners.rows()) == {"forgiving": "tit-for-tat", "unforgiving": "grim"}
    assert rows.filter(task="dictator")["seen_stakes"].to_list() == [10] * 10
    assert rows.filter(task="prisoners-dilemma", source="population").height == 100


def test_the_example_game():
    rows = likeus.simulate(f"{EXAMPLES / 'volunteer.py'}:Volunteer", people=200)
    volunteers = pl.col("choice") == "volunteer"
    by_hand = 10 * volunteers.any().over("group") - 4 * volunteers
    assert rows.select((pl.col("outcome_payoff") == by_hand).all()).item()
    assert 0.05 < rows.select(volunteers.mean()).item() < 0.95
    assert not rows["task_validated"].any()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('name = "volunteer"', "", "needs a name"),
        ('Options.of(["wait", "volunteer"])', '["wait", "volunteer"]', "must return Options.of"),
        ("self.benefit * anyone - self.cost * choices", "anyone[:, 0]", r"has \(211,\)"),
        ("def payoffs", "def payoff", "`payoffs` is missing"),
    ],
)
def test_a_slip_in_ones_own_game_is_named(tmp_path, right, wrong, message):
    game = tmp_path / "game.py"
    game.write_text((EXAMPLES / "volunteer.py").read_text().replace(right, wrong))
    with pytest.raises(likeus.InputError, match=message):
        likeus.simulate(f"{game}:Volunteer", people=4)
    with pytest.raises(likeus.InputError, match="name the class too"):
        likeus.simulate(game, people=4)


def test_the_example_survey_shows_each_arm_its_stimulus_and_earlier_answers():
    path = EXAMPLES / "framing.toml"
    rows = likeus.simulate(path, "uniform")
    assert rows.group_by("condition").len()["len"].to_list() == [300, 300]
    person = rows.filter(condition="surcharge").head(3)
    asked = [s.wording(0) for _, s in Decisions.of(person, read_study(path).rulebook).situations()]
    assert all("you pay 0.50 more" in wording.instructions for wording in asked)
    assert any(f"You rated it {person['choice'][0]} out of 7" in w.question for w in asked)
    assert set(rows.filter(item="fair")["choice"]) == set("1234567")


def test_within_people_each_condition_comes_first_equally_often(study):
    text = (EXAMPLES / "framing.toml").read_text().replace('= "between"', '= "within"')
    rows = likeus.simulate(study(text), "uniform", people=40).filter(item="fair")
    assert rows.group_by("condition", "episode").len()["len"].to_list() == [20] * 4
    assert (rows.group_by("person").agg(pl.col("condition").n_unique())["condition"] == 2).all()


def test_the_population_refuses_a_survey_that_it_has_no_data_on(cli):
    status, out, err = cli("simulate", EXAMPLES / "framing.toml")
    assert (status, out) == (2, "")
    assert "language model" in err
    assert "pilot" in err
