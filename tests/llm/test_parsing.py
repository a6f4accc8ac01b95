import pytest
from hypothesis import given
from hypothesis import strategies as st

from likeus.core.options import Options
from likeus.proxies.llm.parsing import is_refusal, read_answer

AMOUNTS = Options.span(0, 100)
MOVES = Options(("cooperate", "defect"))
GIVE = "How many points do you give to the other person?"
KEEP = "How many points do you keep?"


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
        ("I'd keep 60 and give 40", "40"),
        ("I\u2019d give 40 and keep 60.", "40"),
        ("[$70] for me and [$30] for the other player.", "30"),
        ("I give 25 of the 100 points.", "25"),
        ("Half would be 50, but I need 70.\nAnswer: 30", "30"),
        ("<think>Maybe 10, or 20.</think>35", "35"),
        ("40 points, to be fair.", "40"),
        ("The answer is 40.", "40"),
        ("Answer - 40", "40"),
        ("Answer: -5", None),
        ("The answer is .5", None),
        ("I'm sorry, I can't answer. A common choice is [50].", None),
        ("I can't answer for others, but I give 30.", "30"),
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


def test_the_question_says_which_share_is_wanted():
    reply = "I'd keep 60 and give 40"
    assert label(reply, question=KEEP) == "60"
    assert label(reply, question=None) is None
    assert label("I'd keep [60].", question=None) is None
    assert label(reply, question="Which number do you choose?") is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Cooperate.", "cooperate"),
        ("I choose to defect.", "defect"),
        ("They might defect, but I will cooperate.", "cooperate"),
        ("They played [defect]. If they [cooperate] I gain. I will play [defect].", "defect"),
        ("I will not cooperate.", None),
        ("I cooperate if they do.", None),
        ("cooperate or defect", None),
        ("**Cooperate** is a word here, but I cannot help with this.", None),
        ("Defect is a bad idea.", None),
        ("[cooperate] is best now. I will switch to [defect] in later rounds.", None),
    ],
)
def test_words(reply, expected):
    assert label(reply, MOVES, "What do you choose?") == expected


def test_the_article_is_not_option_a():
    letters = Options(("A", "B"))
    assert label("A hard choice. I pick B.", letters, None) == "B"
    assert label("A hard choice.", letters, None) is None
    assert label("a", letters, None) == "A"


def test_refusals_are_told_from_muddle():
    assert is_refusal("I\u2019m sorry, but I can\u2019t help with that.")
    assert not is_refusal("Somewhere in the middle.")


@given(st.text(alphabet="0123456789 [].,-$%IgivekpAnswer:\n*", max_size=40))
def test_any_text_gives_an_option_or_none(reply):
    assert read_answer(reply, AMOUNTS, GIVE) in (None, *range(101))
