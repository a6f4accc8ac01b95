import polars as pl
import pytest

import likeus
from likeus.report.summary import standings

pytestmark = pytest.mark.slow


def table(source, **choices):
    return pl.DataFrame(
        {"person": person, "source": source, "task": task.replace("_", "-"), "choice": choice}
        for task, answers in choices.items()
        for person, choice in enumerate(answers)
    )


def test_proxies_are_ranked_only_on_cells_that_all_answered():
    spread = [0, 50] * 500
    card = likeus.score(
        table("human", dictator=spread, bomb_risk=spread, beauty_contest=[10, 20, 30]),
        against=[
            table("far", dictator=[50] * 200, bomb_risk=[100] * 200),
            table("near", dictator=spread, bomb_risk=spread, beauty_contest=[100] * 3),
        ],
    )
    (everyone, (near, far)), (some, (alone,)) = standings(card)
    assert everyone == "All were compared on dictator and bomb-risk."
    assert (near.proxy, near.headline, near.tone) == (
        "near",
        "Like people in both comparisons",
        "like",
    )
    assert (far.headline, far.tone) == ("Unlike people in both comparisons", "unlike")
    assert "mean distance from people is 50.0 [" in far.detail
    assert some == "Only near was compared on beauty-contest."
    assert "distance from people is 80.0 [" in alone.detail
    assert card.overall.sort("value")["value"].to_list() == pytest.approx([0, 0.5, 0.8])


def test_people_who_were_fitted_on_are_named_as_the_reason_for_no_verdict():
    humans = table("human", mood=[1, 2, 2, 5] * 200)
    ((heading, (standing,)),) = standings(
        likeus.score(humans, proxy=likeus.fit(humans, "base-rate"))
    )
    assert (heading, standing.headline) == ("", "No verdict: same people")
    assert "learned from these same people" in standing.detail
