"""A Qualtrics file is asked as its author wrote it."""

import warnings

import polars as pl
import pytest

import likeus
from likeus.files.study import read_study
from tests.surveys.qsf_files import (
    END,
    block,
    branch,
    data,
    group,
    listed,
    logic,
    question,
    randomiser,
    skipping,
    write_qsf,
)

YES_NO = ["Yes", "No"]


@pytest.fixture
def run(tmp_path):
    """Each person's answers by item, and the task and rows themselves."""

    def simulate(*survey, people=60, **values):
        path = write_qsf(tmp_path / "poll.qsf", *survey)
        rows = likeus.simulate(path, "uniform", people=people, set=values)
        simulate.rows, simulate.task = rows, read_study(path).rulebook.task("poll")
        own = rows.with_columns(pl.col("choice").cast(str)).partition_by("person")
        return [dict(zip(part["item"], part["choice"], strict=True)) for part in own]

    return simulate


def wordings(run, item):
    return [run.task.question(row) for row in run.rows.filter(item=item).iter_rows(named=True)]


def test_items_have_the_names_and_codes_of_the_export(run):
    rows = {4: "a", 9: "b"}
    column = {"Selector": "Likert", "SubSelector": "SingleAnswer", "Answers": listed(YES_NO)}
    number = {"Type": "ContentType", "ContentType": "ValidNumber"}
    people = run(
        [
            question(1, "Q1.1", "?", choices={3: "x", 7: "y"}),
            question(2, "re", "?", "MC/DL", YES_NO, RecodeValues={"1": "10", "2": "-10"}),
            question(3, "grid", "?", "Matrix/Likert/SingleAnswer", rows, YES_NO),
            question(4, "own", "?", "Matrix/Bipolar", ["l:r"], "12", ChoiceDataExportTags={1: "t"}),
            question(5, "slide", "?", "Slider/STAR", rows, Configuration={"StarCount": 3}),
            question(6, "nps", "?", "MC/NPS", Choices=[{"Display": n} for n in range(11)]),
            question(7, "side", "?", "SBS/SBSMatrix", ["a"], AdditionalQuestions={"2": column}),
            question(8, "boxes", "?", "Matrix/Likert/MultipleAnswer", ["a"], YES_NO),
            question(9, "form", "?", "TE/FORM", ["a"], check=number | {"ValidNumber": {"Max": 6}}),
        ],
        people=150,
    )
    found = {item: {int(own[item]) for own in people} for item in people[0]}
    assert found == {
        "Q1.1": {3, 7},
        "re": {10, -10},
        **dict.fromkeys(("grid_1", "grid_2", "t", "side#2_1"), {1, 2}),  # noqa: RUF024
        **{name: {0, 1, 2, 3} for name in ("slide_4", "slide_9")},
        "nps": {*range(11)},
        **{name: {0, 1} for name in ("boxes_1_1", "boxes_1_2")},
        "form_1": {*range(7)},
    }


def test_ranks_sums_and_boxes_keep_their_rules(run):
    boxes = ["a", "b", "c", {"Display": "none", "ExclusiveAnswer": True}]
    limits = {"Type": "ChoiceRange", "MinChoices": "1", "MaxChoices": "2"}
    people = run(
        [
            question(1, "r", "?", "RO/DND", "abc", Randomization={"Type": "All"}),
            question(
                2, "s", "?", "CS/VRTL", "abc", check={"Type": "ChoicesTotal", "ChoiceTotal": 9}
            ),
            question(3, "m", "?", "MC/MAVR", boxes, check=limits),
        ]
    )
    assert all(sorted(own[f"r_{n}"] for n in "123") == ["1", "2", "3"] for own in people)
    assert all(sum(int(own[f"s_{n}"]) for n in "123") == 9 for own in people)
    ticked = {"".join(own[f"m_{n}"] for n in "1234") for own in people}
    assert ticked == {"1000", "0100", "0010", "1100", "1010", "0110", "0001"}


def test_display_skip_and_branch_logic(run):
    either = logic(
        ("q://QID1/SelectableChoice/1", "Selected"),
        ("q://QID2/ChoiceNumericEntryValue/1", "GreaterThan", "80"),
        joined="Or",
    )
    questions = [question(n, f"Q{n}", "?", choices=YES_NO) for n in (1, 4, 5, 6, 7, 8)]
    questions += [question(2, "Q2", "?", "Slider/HSLIDER", ["a"])]
    questions += [question(3, "Q3", "?", choices=YES_NO, DisplayLogic=either)]
    first = block("A", 1, 2, 3, skipping(4, 2, "QID6"), 5, skipping(6, 1, "ENDOFSURVEY"))
    flow = ["A", branch(("q://QID3/QuestionDisplayed", "NotDisplayed"), "B"), "C"]
    for own in run(questions, [first, block("B", 7), block("C", 8)], flow):
        assert ("Q3" in own) == (own["Q1"] == "1" or int(own["Q2_1"]) > 80)
        assert ("Q5" in own) == (own["Q4"] == "1")
        assert ("Q8" in own) == (own["Q6"] == "2")
        assert ("Q7" in own) == ("Q8" in own and "Q3" not in own)


def test_html_descriptions_and_piped_text_become_plain_words(run):
    told = "<style>p{color:red}</style><p>A&nbsp;<b>${e://Field/thing}</b> {cup}</p><p>Look!</p>"
    piped = "You said ${q://QID2/ChoiceGroup/SelectedChoices}. Pay $e{ e://Field/price * 2 }?"
    questions = [
        question(1, "intro", told, "DB/TB"),
        question(2, "a", "Like it?", choices=["<i>Very</i> much", "Not"]),
        question(3, "b", piped, choices=YES_NO),
    ]
    people = run(questions, None, [data(thing="mug", price="3.5"), "All"])
    assert set(wordings(run, "a")) == {"A mug {cup}\n\nLook!\n\nLike it?"}
    said = [{"1": "Very much", "2": "Not"}[own["a"]] for own in people]
    assert wordings(run, "b") == [f"You said {words}. Pay 7?" for words in said]


def test_loops_and_carried_choices_follow_what_was_selected(run):
    selected = {"Locator": "q://QID1/ChoiceGroup/SelectedChoices"}
    after_yes = logic(("q://QID2/SelectableChoice/1", "Selected"))
    questions = [
        question(1, "own", "?", "MC/MAVR", ["cat", "dog"]),
        question(2, "fed", "${lm://CurrentLoopNumber}: ${lm://Field/1}?", choices=YES_NO),
        question(3, "why", "?", choices=YES_NO, DisplayLogic=after_yes),
        question(4, "best", "?", DynamicChoices=selected),
    ]
    loop = block("B", 2, 3, Looping="Question", LoopingOptions=selected)
    people = run(questions, [block("A", 1), loop, block("C", 4)])
    for own in people:
        assert own[f"own_{own['best']}"] == "1"
        for n in "12":
            assert (f"{n}_fed" in own) == (own[f"own_{n}"] == "1")
            assert (f"{n}_why" in own) == (own.get(f"{n}_fed") == "1")
    counted = [f"{1 + int(own['own_1'])}: dog?" for own in people if "2_fed" in own]
    assert wordings(run, "2_fed") == counted


def test_questions_and_choices_are_shuffled_around_those_that_stay(run):
    anywhere = "{~Randomized~}"
    order = {"FixedOrder": [anywhere, anywhere, "3"], "RandomizeAll": ["1", "2"]}
    choices = {"Type": "Advanced", "Advanced": order}
    questions = [question(n, f"Q{n}", "?", choices="abc", Randomization=choices) for n in (1, 2, 3)]
    advanced = {"FixedOrder": ["QID1", anywhere, anywhere], "RandomizeAll": ["QID2", "QID3"]}
    own = block("A", 1, 2, 3, RandomizeQuestions="Advanced", Randomization={"Advanced": advanced})
    assert {(*own,) for own in run(questions, [own])} == {("Q1", "Q2", "Q3"), ("Q1", "Q3", "Q2")}
    assert run.task.item("Q1").scale().movable == [0, 1]


def test_a_randomiser_under_an_answer_gives_arms_only_to_those_who_reach_it(run):
    questions = [question(n, f"Q{n}", "?", choices=YES_NO) for n in (1, 2, 3)]
    blocks = [block("A", 1), block("Gain", 2), block("Loss", 3)]
    flow = ["A", branch(("q://QID1/SelectableChoice/1", "Selected"), randomiser("Gain", "Loss"))]
    run(questions, blocks, flow)
    found = set(run.rows.select("item", "condition").rows())
    assert found == {("Q1", None), ("Q2", "Gain"), ("Q3", "Loss")}


def test_a_condition_from_the_link_is_drawn_unless_it_is_given(run):
    questions = [question(n, f"Q{n}", "?", choices=YES_NO) for n in (1, 2)]
    flow = [branch(("arm", "EqualTo", name), name) for name in "AB"]
    run(*(survey := (questions, [block("A", 1), block("B", 2)], flow)))
    assert set(run.rows.select("item", "condition").rows()) == {("Q1", "A"), ("Q2", "B")}
    assert {(*own,) for own in run(*survey, fields={"arm": "B"})} == {("Q2",)}


def test_a_score_is_piped_and_branched_on(run):
    graded = [{"ChoiceID": "2", "Grades": {"SC_1": "3"}}]
    questions = [question(n, f"Q{n}", "?", choices=YES_NO, GradingData=graded) for n in (1, 2)]
    questions.append(question(3, "Q3", "${gr://SC_1/Score}", choices=YES_NO))
    flow = ["A", data(points="${gr://SC_1/Score}"), branch(("points", "GreaterThan", "0"), "B")]
    people = run(questions, [block("A", 1, 2), block("B", 3)], flow)
    scores = [3 * [own["Q1"], own["Q2"]].count("2") for own in people]
    assert wordings(run, "Q3") == [str(score) for score in scores if score]


def test_checks_that_few_would_pass_by_chance_do_not_empty_the_survey(run):
    questions = [
        question(1, "consent", "?", choices=YES_NO),
        question(2, "typed", "Type cheese", "TE/SL"),
        question(3, "colour", "Pick j", choices="abcdefghij"),
        question(4, "main", "?", choices=YES_NO),
    ]
    ends = [
        branch(("q://QID1/SelectableChoice/2", "Selected"), END),
        branch(("q://QID2/ChoiceTextEntryValue", "NotEqualTo", "cheese"), END),
        branch(("q://QID3/SelectableChoice/10", "NotSelected"), END),
    ]
    survey = questions, [block("A", 1, 2, 3), block("B", 4)], ["A", *ends, "B"]
    with pytest.warns(likeus.LikeusWarning, match="failed check.*: typed, colour"):
        assert all(("main" in own) == (own["consent"] == "1") for own in run(*survey))
    strict = run(*survey, screening="all")
    assert all(("main" in o) == ((o["consent"], o["colour"]) == ("1", "10")) for o in strict)
    assert all("main" in own for own in run(*survey, screening="none"))


def test_only_the_right_answer_passes_a_question_of_comprehension(run):
    rule = {"Logic": logic(("q://QID1/SelectableChoice/3", "Selected"))}
    check = {"Type": "CustomValidation", "CustomValidation": rule}
    assert {own["Q"] for own in run([question(1, "Q", "?", choices="abc", check=check)])} == {"3"}


def test_what_cannot_be_run_is_listed_by_question(tmp_path):
    untouched = "Qualtrics.SurveyEngine.addOnload(function()\n{\n/*Place your JavaScript*/\n});"
    questions = [
        question(1, "pic", '<img src="a.png" alt="A dog">', choices=YES_NO, QuestionJS=untouched),
        question(2, "js", "${e://Field/city}?", choices=YES_NO, QuestionJS="jQuery('a').hide()"),
        question(3, "map", "Click", "HeatMap/Image"),
    ]
    path = write_qsf(tmp_path / "a.qsf", questions, None, [{"Type": "WebService"}, "All"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        task = read_study(path).rulebook.task("a")
    told = [str(warning.message).removeprefix("In a.qsf, ") for warning in caught]
    assert [(line.split()[0], line.split()[-1]) for line in told] == [
        ("the", "FL_2."),
        ("images,", "pic."),
        ("JavaScript", "js."),
        ("questions", "map."),
        ("embedded", "js."),
    ]
    assert task.question({"item": "pic"}) == "[image: A dog]"
    rows = likeus.simulate(path, "uniform", people=1, set={"fields": {"city": "Oslo"}})
    assert task.question(rows.row(1, named=True)) == "Oslo?"


@pytest.mark.parametrize("text", ["", "[1]", '{"SurveyElements": 3}', "PK\x03"])
def test_another_kind_of_file_is_refused(tmp_path, text):
    (tmp_path / "a.qsf").write_text(text)
    with pytest.raises(likeus.InputError, match=r"a\.qsf"):
        read_study(tmp_path / "a.qsf")


FIRST, LAST = (question(n, tag, "?", choices=YES_NO) for n, tag in ((1, "first"), (9, "last")))
ABROAD = {"LogicType": "GeoIP", "LeftOperand": "loc://CountryCode", "Operator": "NotEqualTo"}


@pytest.mark.parametrize(
    "check",
    [
        branch(("PROLIFIC_PID", "Empty"), END),
        branch(("source", "NotEqualTo", "panel"), END),
        branch(("q://QID2/SelectableChoice/1", "NotSelected"), END),
        {"Type": "Branch", "BranchLogic": {"0": {"0": ABROAD}}, "Flow": [END]},
    ],
)
def test_nobody_is_screened_out_on_what_a_stand_in_cannot_have(run, check):
    questions = [FIRST, question(2, "spot", "?", "HotSpot/OnOff", YES_NO), LAST]
    people = run(questions, [block("A", 1, 2), block("Z", 9)], ["A", check, "Z"], people=3)
    assert [[*own] for own in people] == [["first", "last"]] * 3


def test_data_that_is_given_does_screen(run):
    flow = ["A", branch(("source", "NotEqualTo", "panel"), END), "Z"]
    survey = [FIRST, LAST], [block("A", 1), block("Z", 9)], flow
    assert [*run(*survey, people=1, fields={"source": "web"})[0]] == ["first"]


def test_no_odd_question_stops_the_survey(run):
    def carried(number, source):
        locator = {"Locator": f"q://QID{source}/ChoiceGroup/AllChoices"}
        return question(number, f"c{number}", "?", choices=YES_NO, DynamicChoices=locator)

    rule = logic(*((f"q://QID{n}/SelectableChoice/1", "Selected") for n in (4, 9)))
    check = {"Type": "CustomValidation", "CustomValidation": {"Logic": rule}}
    questions = [
        *(FIRST, carried(2, 3), carried(3, 2), LAST),
        question(4, "checked", "?", choices=YES_NO, check=check),
        question(5, "fine", "?", "Slider/HSLIDER", ["a"], Configuration={"NumDecimals": -999}),
    ]
    blocks = [block("Off", 1), block("A", 2, 3, 4, 5, 6, 9)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (own,) = run(questions, blocks, [randomiser("Off", subset=0), "A"], people=1)
    assert [*own] == ["c2", "c3", "checked", "last"]
    named = {str(warning.message).split()[-1] for warning in caught}
    assert {"FL_2.", "QID6.", "checked.", "fine."} <= named


def test_a_question_named_like_a_pass_of_a_loop_stays_apart(run):
    shown = logic(("q://QID2/SelectableChoice/3", "Selected"))
    questions = [FIRST, question(2, "1_first", "?", choices="abc"), LAST | {"DisplayLogic": shown}]
    loop = {"Looping": "Static", "LoopingOptions": {"Static": {"1": {"1": "x"}}}}
    people = run(questions, [block("A", 1, **loop), block("B", 2, 9)], people=20)
    assert {own["1_first"] for own in people} == {"1", "2"}
    assert {(own["1_first (2)"], "last" in own) for own in people} == {
        ("1", False),
        ("2", False),
        ("3", True),
    }


@pytest.mark.slow
def test_a_plan_recruits_for_every_arm_and_for_those_who_are_screened_out(tmp_path):
    questions = [FIRST, question(2, "early", "?", choices="abc"), LAST]
    blocks = [block("A", 1), block("E", 2), block("Z", 9)]
    arms = (group(data(arm=name), asked) for name, asked in zip("abcd", "EEZZ", strict=True))
    flow = ["A", branch(("q://QID1/SelectableChoice/2", "Selected"), END), randomiser(*arms)]
    path = write_qsf(tmp_path / "poll.qsf", questions, blocks, flow)
    plans = likeus.plan(path, proxy="uniform", people=1600, effect=0.5, measure="last")
    plan = plans.row(0, named=True)
    # With an SD of 0.5 a t test needs 17 answers an arm, and half of all people give one.
    assert (plan["condition"], plan["baseline"], plan["test"]) == ("d", "c", "two-sample t")
    assert plan["group_size"] == 1
    assert plan["study_people"] == pytest.approx(4 * 2 * 17, rel=0.2)
    assert "in a condition are asked the question" in plan["preregistration"]
