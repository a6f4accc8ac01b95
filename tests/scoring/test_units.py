import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning

LIKERT = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("ours", "theirs", "rows"),
    [
        (LIKERT * 4, [3, 60, 80], "rows 2, 3:"),
        (LIKERT, [3, 60, 80], "rows 2, 3:"),
        ([*range(0, 101, 5)], [1, 2, 5], "rows 1, 2, 3:"),
        (["yes", "no"], [0, 1], "rows 1, 2:"),
    ],
)
def test_an_unknown_task_on_another_scale_is_refused_with_its_rows(answers, ours, theirs, rows):
    with pytest.raises(InputError, match=f"{rows} .*another scale"):
        likeus.score(answers(ours, "mood"), against=answers(theirs, "mood", source="m"))


@pytest.mark.parametrize(
    ("task", "ours", "theirs", "told"),
    [
        ("mood", LIKERT * 4, [1, 4, 7, 5, 6], "rows 3, 5: answers such as 7, 6 .* by no person"),
        ("dictator", [0, 30, 50, 50] * 5, [0, 3, 5], "rows 1, 2, 3: .*may be on another scale"),
    ],
)
def test_a_doubtful_scale_is_warned_of_with_its_rows(answers, task, ours, theirs, told):
    with pytest.warns(LikeusWarning, match=told):
        likeus.score(answers(ours, task), against=answers(theirs, task, source="m"))


def test_answers_between_those_of_a_long_scale_draw_no_warning(answers):
    against = answers([3, 41, 77], "wtp", source="m")
    assert likeus.score(answers([*range(0, 101, 5)], "wtp"), against=against).warnings == ()


def test_predicting_a_table_on_another_scale_names_its_rows(answers):
    fitted = likeus.fit(answers(LIKERT, "mood"), proxy="base-rate")
    with pytest.warns(LikeusWarning, match="rows 1, 3: answers such as 60 are not among"):
        likeus.predict(answers([60, 2, 80, None], "mood"), fitted)


def test_options_that_disagree_with_the_stakes_are_warned_of(answers):
    small = answers([0, 5]).with_columns(options=pl.lit([*range(11)]))
    with pytest.warns(LikeusWarning, match="end at 10, .* add the column seen_stakes"):
        likeus.predict(small, "uniform")


def test_a_cell_has_one_verdict_and_differences_stay_possible(answers):
    against = [answers([50, 50], source="a"), answers([0, 10], source="b")]
    card = likeus.score(answers([0, 0, 50, 50]), against=against)
    assert card.scores.drop_nulls("verdict")["metric"].to_list() == ["wasserstein"] * 2
    assert -1 <= card.differences["low"].min() < card.differences["high"].max() <= 1


def test_a_task_spelled_nearly_as_a_built_in_one_is_pointed_out(answers):
    with pytest.warns(LikeusWarning, match="built-in one is spelled 'public-goods'"):
        likeus.score(answers([0, 5], "Public goods"), proxy="uniform")


@pytest.mark.slow
def test_a_shorter_scale_gets_a_warning(answers):
    people = answers([1, 2, 3, 4, 5, 6, 7] * 8, task="poll")
    short, full = (answers([*range(1, top + 1)] * 10, task="poll", source="m") for top in (5, 7))
    assert "shorter scale" in likeus.score(people, against=short).warnings[0]
    assert not likeus.score(people, against=full).warnings
    with pytest.warns(likeus.LikeusWarning, match="another scale"):
        likeus.estimate(people, answers([*range(100)], task="poll", source="m"))
