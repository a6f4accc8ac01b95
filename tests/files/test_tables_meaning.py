"""Tables that read well and mean something else, beside the ordinary ones that they resemble."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import likeus
from likeus.api._inputs import Inputs
from likeus.core.errors import InputError

RATINGS = [3, 5, 4, 6, 2, 7, 5, 4, 1, 6] * 4
KILOGRAMS = [70, 82, 65, 90, 58, 77, 68, 73]


def read(columns, answers_only=False, **flags):
    return Inputs.of(flags).table(pl.DataFrame(columns), answers_only).rows


def people(choice, **more):
    return {"person": range(len(choice)), "choice": choice, **more}


@pytest.mark.slow
@pytest.mark.parametrize("answers_only", [False, True])
@pytest.mark.parametrize("code", [999, 99, 98, 97, 88, -99, -9, -1, 9999])
def test_a_code_for_a_missing_answer_stops_until_it_is_explained(code, answers_only):
    table = people([*RATINGS, code])
    with pytest.raises(InputError, match=f"row 41: the answer is {code},.*--recode.{code}= "):
        read(table, answers_only)
    assert read(table, answers_only, recode=f"{code}=")["choice"][-1] is None
    assert read(table, answers_only, recode=f"{code}={code}")["choice"][-1] == str(code)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("trait_age", [*range(18, 58), 999]),
        ("trait_age", [*range(18, 38), *range(18, 38), 99]),
        ("trait_score", [*np.arange(0, 120, 3.0), -99.0]),
        ("seen_Price", [*RATINGS, -9]),
    ],
)
def test_codes_in_what_is_known_of_a_person(column, values):
    table, code = people([*RATINGS, 4], **{column: values}), int(values[-1])
    with pytest.raises(InputError, match=f"--recode {column}:{code}= "):
        read(table)
    assert read(table, recode=f"{column.lower()}:{code}=")[column].to_list() == [*values[:-1], None]
    assert read(table, recode=f"{column}:{code}={code}")[column][-1] == code
    assert read(table, True, recode=f"{column}:{code}=")["choice"].count() == 41


@pytest.mark.parametrize(
    "table",
    [
        people([*range(0, 100, 3), 98, 99]),
        people([90, 91, 92, 90, 99]),
        people([10, 20, 99]),
        people([-1, 0, 1] * 10),
        people([*range(-10, 11)] * 2),
        people([*RATINGS, 9]),
        people([*RATINGS, 99], task=["dictator"] * 41),
        people([*RATINGS, 99], options=[list(range(100))] * 41),
        people([*RATINGS, 99], task_validated=[False] * 41),
        people(RATINGS, seen_price=[9, 19, 29, 99] * 10),
        people(RATINGS, seen_dose=[5, 10, 20, 99] * 10),
        people([*RATINGS, 4], trait_age=[*range(18, 28)] * 4 + [77]),
        people([*map(str, RATINGS), "8+"]),
    ],
)
def test_values_that_are_no_codes(table):
    assert read(table)["choice"].count() == len(table["choice"])


def test_every_code_of_a_question_is_named_at_once():
    table = people([*RATINGS, 99, 97, 98])
    with pytest.raises(InputError, match="--recode 97=,98=,99= "):
        read(table)
    assert read(table, recode="97=,98=,99=")["choice"].count() == 40


def test_a_code_in_a_game_gets_its_flag():
    table = pl.DataFrame(people([*RATINGS, 999], task=["dictator"] * 41))
    with pytest.raises(InputError, match="--recode 999= "):
        likeus.plan(table, effect=5)
    assert likeus.plan(table, effect=5, recode="999=").height


@pytest.mark.parametrize(
    ("game", "size", "groups"), [("minimum-effort", 14, 2), ("beauty-contest", 10, 4)]
)
def test_groups_of_the_games_own_size_are_groups(game, size, groups):
    def table(size):
        group = np.repeat(np.arange(groups), size)
        return pl.DataFrame(people(np.resize(RATINGS[:9], len(group)), group=group))

    assert likeus.plan(table(size), task=game, effect=1)["group_size"][0] == size
    with pytest.raises(InputError, match="--condition group"):
        likeus.plan(table(2 * size), task=game, effect=1)


def test_a_code_is_judged_and_recoded_item_by_item():
    wide = {"id": range(40), "agree": [*RATINGS[1:], 99], "slider": [*range(0, 78, 2), 99]}
    with pytest.raises(InputError, match=r"'agree' is 99.*--recode agree:99= "):
        read(wide, choice="agree,slider")
    rows = read(wide, choice="agree,slider", recode="agree:99=")
    assert rows["choice"].tail(2).to_list() == [None, "99"]


def test_a_word_among_numbers_does_not_turn_them_into_categories():
    table = people([*map(str, RATINGS), "five"])
    with pytest.raises(InputError, match=r"row 41: .*'five' among numbers.*five=NUMBER"):
        read(table)
    assert read(table, recode="five=5")["choice"][-1] == "5"
    assert read(table, recode="five=five")["choice"][-1] == "five"


def test_a_code_changes_no_score_once_it_is_recoded():
    other = people(RATINGS[::-1] + [7] * 20)

    def distance(humans, against, **flags):
        card = likeus.score(pl.DataFrame(humans), against=pl.DataFrame(against), **flags)
        return card.scores.filter(metric="wasserstein")["value"][0]

    expected = stats.wasserstein_distance(RATINGS, other["choice"]) / 6
    coded, other_coded = people([*RATINGS, 999]), people([*other["choice"], 999])
    assert distance(coded, other_coded, recode="999=") == pytest.approx(expected)
    with pytest.raises(InputError, match="row 61: the answer is 999"):
        distance(people(RATINGS), other_coded)


@pytest.mark.parametrize(
    "table",
    [
        people([3, 5, 4, 5, 6, 4], weight=[70, 82, 65, 90, 58, 77], condition=list("aaabbb")),
        people([1, 2, 3, 4, 2, 3, 4, 5], weight=KILOGRAMS, condition=list("aaaabbbb")),
        people(range(8), weight=KILOGRAMS),
        people(range(8), weight=np.linspace(0.3, 2.5, 8)),
        people(RATINGS, weight=np.linspace(0.3, 2.5, 40)),
        people(RATINGS, weight=np.arange(900, 4900, 100)),
        {
            "person": [1, 1, 2, 2],
            "item": list("abab"),
            "choice": [1] * 4,
            "weight": [70, 70, 81, 81],
        },
    ],
)
def test_a_weight_that_is_no_count(table):
    with pytest.raises(InputError, match=r"--trait weight.*--weight none.*--weight weight"):
        read(table)
    assert read(table, trait="weight")["weight"].count() == 0
    assert read(table, weight="none")["weight"].count() == 0
    assert read(table, weight="weight")["weight"].to_list() == list(table["weight"])


@pytest.mark.parametrize(
    "table",
    [
        {"choice": [3, 1, 2], "weight": [70, 82, 65]},
        {"person": ["study"] * 3, "choice": [3, 1, 2], "weight": [70.5, 82, 65]},
        people([1, 2, 3, 1, 2, 3], weight=[70, 82, 65, 90, 58, 77], condition=list("aaabbb")),
        people([0, 1], weight=[55, 45]),
        people([1, 2, 3, 4, 5], weight=[22, 48, 90, 61, 25]),
        people(["yes", "no"], weight=[55, 45]),
        people(RATINGS, weight=[1, 2, 3, 1] * 10),
    ],
)
def test_counts_need_no_flag(table):
    assert read(table)["weight"].to_list() == table["weight"]


@pytest.mark.parametrize(
    "group", [["a", "b"] * 20, [0] * 20 + [1] * 20, [1, 2, 3, 4] * 10, ["Control", "drug"] * 2]
)
def test_a_group_that_may_be_the_arm(group):
    table = people(RATINGS[: len(group)], group=group)
    with pytest.raises(InputError, match=r"--condition group.*--group group.*--group none"):
        read(table)
    assert read(table, condition="group")["group"].count() == 0
    assert read(table, group="none")["group"].count() == 0
    assert read(table, group="group")["group"].count() == len(group)


@pytest.mark.slow
@pytest.mark.parametrize("arms", [3, 4, 8])
@pytest.mark.parametrize("wide", [False, True])
def test_plan_names_no_size_where_numbered_blocks_may_be_arms(arms, wide):
    answers = np.random.default_rng(0).normal(50, 10, 20 * arms).round()
    table = pl.DataFrame(people(answers, group=np.repeat(np.arange(arms) + 1, 20)))
    flags = {"effect": 5} | ({"choice": "choic*"} if wide else {})
    with pytest.raises(InputError, match=r"--condition group.*--group group.*--group none"):
        likeus.plan(table, **flags)
    # For half an SD, a t-test takes 64 people an arm, and this pilot's SD is near 10.
    plans = likeus.plan(table, condition="group", **flags).filter(scenario="as given")
    assert plans.height == arms - 1
    assert plans["people_per_condition"].is_between(35, 95).all()
    assert likeus.plan(table, group="group", **flags)["group_size"][0] == 20
    with pytest.warns(likeus.LikeusWarning, match="taken as groups"):
        assert read(table)["group"].n_unique() == arms


@pytest.mark.parametrize("group", [np.arange(40) // 4, np.arange(40) // 10, ["a"] * 40])
def test_real_groups_need_no_flag(group):
    assert read(people(RATINGS, group=group))["group"].count() == 40


@pytest.mark.parametrize("answers_only", [False, True])
def test_groups_that_start_again_in_each_session_are_told_apart(answers_only):
    table = people(RATINGS[:8], Session=[1] * 4 + [2] * 4, group=[1, 1, 2, 2] * 2)
    expected = ["1/1", "1/1", "1/2", "1/2", "2/1", "2/1", "2/2", "2/2"]
    assert read(table, answers_only)["group"].to_list() == expected
    assert read(table, answers_only, group=["session", "group"])["group"].to_list() == expected
    assert read(table, answers_only, within="session")["group"].n_unique() == 2


def blocks(part, person_sd=0, **more):
    random = np.random.default_rng(0)
    level = np.tile(random.normal(50, person_sd, 30), 2)
    choice = (level + random.normal(0, 5, 60)).round()
    return {part: ["a"] * 30 + ["b"] * 30, "person": [*range(1, 31)] * 2, "choice": choice, **more}


@pytest.mark.slow
@pytest.mark.parametrize("answers_only", [False, True])
@pytest.mark.parametrize("part", ["session", "condition", "Batch ID"])
def test_people_who_may_be_numbered_afresh(part, answers_only):
    with pytest.raises(InputError, match=f"--person .?{part},person.*--within .?{part}"):
        read(blocks(part), answers_only)
    assert read(blocks(part), answers_only, person=f"{part},person")["person"].n_unique() == 60
    assert read(blocks(part), answers_only, within=part)["person"].n_unique() == 30


@pytest.mark.parametrize(
    "table",
    [
        blocks("condition", person_sd=10),
        blocks("session", person_sd=10),
        blocks("session", episode=[1] * 30 + [2] * 30),
        blocks("condition", trait_age=[*range(20, 50)] * 2),
        blocks("condition") | {"person": [f"{n * 7919:x}f" for n in range(30)] * 2},
        pl.DataFrame(blocks("condition")).sort("person"),
    ],
)
def test_people_who_took_part_twice_need_no_flag(table):
    assert read(table)["person"].n_unique() == 30


def test_traits_show_that_one_number_is_two_people():
    table = pl.DataFrame(blocks("condition", trait_age=range(20, 80))).sort("person")
    with pytest.raises(InputError, match="--person condition,person"):
        read(table)


def test_several_columns_name_a_person_and_are_not_added_to_predictions():
    table = pl.DataFrame(blocks("condition"))
    plan = likeus.plan(table, effect=2, person=["condition", "person"])
    apart = likeus.plan(table.with_columns(person=pl.int_range(60)), effect=2)
    assert plan.equals(apart)
    predicted = likeus.predict(table, "uniform", person="condition,person")
    assert predicted.select(table.columns).equals(table)
    assert not [name for name in predicted.columns if "/" in name]
    rows = read({"x": ["a/b", "a"], "y": ["c", "b/c"], "choice": [1, 2]}, person="x,y")
    assert rows["person"].n_unique() == 2


ONCE = pl.DataFrame(people(RATINGS))
TRIALS = pl.DataFrame(
    {"person": np.arange(200) // 10, "choice": np.random.default_rng(1).integers(0, 2, 200)}
)
COUNTS = pl.DataFrame({"person": "study", "choice": [1, 2, 3], "weight": [30, 50, 20]})


@pytest.mark.slow
@pytest.mark.parametrize("answers_only", [False, True])
@pytest.mark.parametrize(
    ("table", "copies"),
    [
        (pl.concat([ONCE, ONCE]), 40),
        (pl.concat([ONCE] * 3), 80),
        (pl.concat([ONCE, ONCE]).sort("person"), 40),
        (pl.concat([ONCE, ONCE]).with_row_index("line"), 40),
        (pl.concat([ONCE, ONCE[5:8]]), 3),
        (pl.concat([TRIALS, TRIALS]), 200),
        (pl.concat([TRIALS[:150], TRIALS[40:90], TRIALS[150:]]), 50),
        (pl.concat([COUNTS, COUNTS]), 3),
    ],
)
def test_a_table_that_was_pasted_twice(table, copies, answers_only):
    with pytest.raises(InputError, match=f": {copies} duplicate.*--within row"):
        read(table, answers_only)
    assert read(table, answers_only, within="row").height == table.height


@pytest.mark.parametrize("answers_only", [False, True])
def test_repeated_answers_are_not_copies(answers_only):
    random = np.random.default_rng(2)
    steady = (random.random(50) < 0.5) ^ (random.random((10, 50)) < 0.05)
    by_round = {"person": np.tile(np.arange(50), 10), "choice": steady.ravel().astype(int)}
    timed = pl.concat([ONCE, ONCE]).with_columns(seconds=random.random(80))
    for table in (TRIALS, pl.DataFrame(by_round), timed):
        assert read(table, answers_only).height == table.height


@pytest.mark.parametrize("command", ["fit", "plan", "describe", "rank", "predict", "estimate"])
def test_every_command_stops(command):
    table = pl.concat([ONCE, ONCE])
    more = {"predict": {"proxy": "uniform"}, "estimate": {"predictions": ONCE}}
    with pytest.raises(InputError, match="pasted twice"):
        getattr(likeus, command)(table, **more.get(command, {}))
