import polars as pl
import pytest

import likeus
from likeus.domains.beliefs.rules.task import Beliefs
from likeus.text.encoders import MEANING, SPELLING


@pytest.fixture(params=[pytest.param(MEANING, marks=pytest.mark.slow), SPELLING])
def encoder(request):
    if request.param == MEANING:
        request.getfixturevalue("text_models")
    return request.param


@pytest.fixture(scope="session")
def believers():
    """Synthetic rows, passed off as people's so that a proxy will fit on them."""
    rows = likeus.simulate("beliefs", proxy="believers", people=20, seed=1)
    return rows.with_columns(source=pl.lit("human"))


@pytest.fixture
def zoning():
    return Beliefs(topic="zoning").converse()


@pytest.fixture
def respondent():
    """Answers the terminal's prompts: given words first, then indifference and middling ratings."""

    def make(*words, stop_after=None):
        left, asked = list(words), []

        def ask(prompt):
            if len(asked) == stop_after:
                raise EOFError
            asked.append(prompt)
            if "[1 to" in prompt:
                return "3"
            if "[lowers" in prompt:
                return "r"
            return left.pop(0) if left else "That doesn't matter to me."

        ask.asked = asked
        return ask

    return make
