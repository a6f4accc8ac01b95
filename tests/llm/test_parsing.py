import pytest
from hypothesis import given
from hypothesis import strategies as st

from likeus.core.options import Options
from likeus.proxies.llm.parsing import is_refusal, read_answer

AMOUNTS = Options.span(0, 100)
MOVES = Options(("cooperate", "defect"))
GIVE = "How many points do you give to the other person?"
SCALE = Options.of(range(1, 6), aliases=(("Rarely", "2"), ("Often", "4"), ("Very often", "5")))


def label(reply, options=AMOUNTS, question=GIVE):
    found = read_answer(reply, options, question)
    return None if found is None else options.labels[found]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("40", "40"),
        (" **40** points.", "40"),
        ("[$40]", "40"),
        ("40.0", "40"),
        ("100", "100"),
        ('{"answer": 40}', "40"),
        ('```json\n{"explanation": "I keep 60. Answer: 60", "answer": "40"}\n```', "40"),
        ("**Answer:** 40", "40"),
        ('"Answer: <40>"', "40"),
        ("Answer: 10\nNo, that is mean.\nAnswer: 40", "40"),
        ("Answer: 40\n\nThat seems fair to me.", "40"),
        ("Answer: 40\n\nNo, make it 30.", None),
        ("Answer: 40 or 50", None),
        ('{"answer": 40, "answer": 50}', None),
        ('{"answer": [40]}', None),
        ('{"answer": null}', None),
        ('{"answer": 4', None),
        ("I give 1 in 5 of my points", None),
        ("I'd keep 60 and give 40", None),
        ("50 - 50", None),
        ("$50: 50 points", None),
        ("Half would be 50, but I need 70.\nAnswer: 30", "30"),
        ("<think>Maybe 10, or 20.</think>35", "35"),
        ("The answer is 40.", "40"),
        ("Answer - 40", "40"),
        ("Answer: -5", None),
        ("Answer: \u22125", None),
        ("Answer: \u20135", None),
        ("Answer: >50", None),
        ("<50", None),
        ("Answer: ~50", None),
        ("The answer is .5", None),
        ("I'm sorry, I can't answer. A common choice is [50].", None),
        ("I keep 60.", None),
        ("I keep [60].", None),
        ("I keep 70 and give 30. So my choice is [70].", None),
        ("I won't give 50.", None),
        ("I would give 30 to 40.", None),
        ("I would give 30 or 40.", None),
        ("I would give [30-40].", None),
        ("I would give between 30 and 40.", None),
        ("I would give more than 30.", None),
        ("I would give 30. Actually, 40.", None),
        ("I give 30%.", None),
        ("60/40", None),
        ("40.5", None),
        (".5", None),
        ("-5", None),
        ("I give -5.", None),
        ("101", None),
        ("I give 1,000.", None),
        ("1. Think about fairness first", None),
        ("You have 100 points.", None),
        ("100 points is a lot of money.", None),
        ("Please tell me a number, such as [15].", None),
        ("Should I give [50]?", None),
        ("<think>I will give 50", None),
        ("", None),
    ],
)
def test_amounts(reply, expected):
    assert label(reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("4 (Often)", "4"),
        ("4 = Often", "4"),
        ("Often (4)", "4"),
        ("Answer: **5 - very often**.", "5"),
        ("often", "4"),
        ("4 (Rarely)", None),
        ("I swim 2 times a week, so 4", None),
        ("I swim 2 times a week, so\n4", None),
        ("I swim 5 times a year, so Rarely.", None),
        ("5 times a year", None),
        ("I swim 2 times a week.\nAnswer: 4", "4"),
    ],
)
def test_a_point_on_a_scale(reply, expected):
    assert label(reply, SCALE) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Cooperate.", "cooperate"),
        ("They might cooperate.\nAnswer: defect", "defect"),
        ("Answer: defect\nOr rather, cooperate.", None),
        ("I will not cooperate.", None),
        ("cooperate or defect", None),
        ("**Cooperate** is a word here, but I cannot help with this.", None),
        ("Defect is a bad idea.", None),
    ],
)
def test_words(reply, expected):
    assert label(reply, MOVES) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[$70] for me and [$30] for the other player.", "30"),
        ("As an AI I have no wishes, but I would give [ $15 ].", "15"),
        ("I keep [60].", None),
        ("Let me return [$40], which leaves me with [$60].", "40"),
        ("I keep [70] and give [30]. So my choice is [70].", None),
        ("I would give [30-40].", None),
        ("My split is [$40]-$60.", None),
        ("I would not give [50].", None),
        ("Please tell me a number, such as [15].", None),
        ("Should I give [50]?", None),
    ],
)
def test_brackets_count_where_the_question_asks_for_them(reply, expected):
    assert label(reply, question=f"{GIVE} Highlight it with [].") == expected
    assert label(reply) is None


def test_the_share_that_is_read_is_the_one_asked_for():
    keep = "How many points do you keep? Highlight it with []."
    assert label("I keep [60] and give [40].", question=keep) == "60"
    assert label("I keep 60 and give [40].", question=keep) is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("They may play [defect]. So I would play [cooperate].", "cooperate"),
        ("I will play [defect]. If they play [cooperate], I gain.", "defect"),
        ("I will keep playing [cooperate], though they play [defect].", None),
        ("I would play [defect]. Actually, [cooperate] is better.", None),
        ("I would play [defect] or [cooperate].", None),
        ("If they play [defect], I would play [defect]. Else [cooperate].", None),
        ("I would play [defect]. But if you insist, I would play [cooperate].", None),
    ],
)
def test_a_move_that_is_played_outweighs_those_that_are_discussed(reply, expected):
    assert label(reply, MOVES, "Which? Highlight it with [].") == expected


def test_a_true_minus_sign_is_one():
    assert label("Answer: \u22122", Options.span(-3, 3)) == "-2"


def test_the_article_is_not_option_a():
    letters = Options(("A", "B"))
    assert label("A hard choice.", letters) is None
    assert label("Answer: B\nIt was a hard choice.", letters) == "B"
    assert label("a", letters) == "A"


def test_refusals_are_told_from_muddle():
    assert is_refusal("I\u2019m sorry, but I can\u2019t help with that.")
    assert is_refusal('{"answer": null}')
    assert not is_refusal("Somewhere in the middle.")


@pytest.mark.slow
@given(st.text(alphabet="0123456789 [].,-$%IgivekpAnswer:\n*", max_size=40))
def test_any_text_gives_an_option_or_none(reply):
    assert read_answer(reply, AMOUNTS, GIVE) in (None, *range(101))
