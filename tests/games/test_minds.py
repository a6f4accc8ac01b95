"""Single minds, set by hand, against what their parameters should make them do."""

import numpy as np
import polars as pl
import pytest

from likeus.core.decisions import Decisions
from likeus.domains.games.minds.model import GAME_MINDS

NAMES = [parameter.name for parameter in GAME_MINDS.parameters]
SELFISH = dict.fromkeys(NAMES, 0.0) | {"precision": 2000.0, "lapse": 1e-9}
DILEMMA = {"task": "prisoners-dilemma", "seen_continuation": 0.9}


def policy(rows, **traits):
    """One mind's probabilities at the last row."""
    decisions = Decisions.of(pl.DataFrame(rows).with_columns(person=pl.lit("p")))
    mind = np.array([[(SELFISH | traits)[name] for name in NAMES]])
    for positions, situations in decisions.situations():
        if len(decisions) - 1 in positions:
            probabilities = GAME_MINDS.act(situations, mind, np.zeros(len(positions), dtype=int))
            return dict(zip(situations.options.labels, probabilities[-1], strict=True))
    raise AssertionError


def favourite(rows, **traits):
    probabilities = policy(rows, **traits)
    return max(probabilities, key=probabilities.get)


@pytest.mark.parametrize(
    ("row", "traits", "expected"),
    [
        ({"task": "dictator"}, {}, "0"),
        ({"task": "dictator"}, {"guilt": 1}, "50"),
        # Keeping 70 leaves the dictator 0.4 of the stakes ahead.
        ({"task": "dictator"}, {"guilt": 1, "entitlement": 0.4}, "30"),
        ({"task": "dictator"}, {"altruism": 1.5}, "100"),
        ({"task": "bomb-risk"}, {}, "50"),
        # Hope is 1/3, so k(1 - k/100) * 2/3 + k/3 peaks at 75.
        ({"task": "bomb-risk"}, {"caution": -1}, "75"),
        ({"task": "lottery"}, {}, "B"),
        ({"task": "lottery"}, {"caution": 0.3}, "A"),
        ({"task": "public-goods"}, {}, "0"),
        # A point costs 0.5 and brings the three others 1.5 in all.
        ({"task": "public-goods"}, {"altruism": 0.4}, "20"),
        # An offer x is worth x - 1.1(100 - 2x), which turns positive at 34.4.
        ({"task": "ultimatum", "role": "responder"}, {"envy": 1.1}, "35"),
        ({"task": "ultimatum", "role": "responder", "seen_offer": 34}, {"envy": 1.1}, "reject"),
        ({"task": "ultimatum", "role": "responder", "seen_offer": 35}, {"envy": 1.1}, "accept"),
        ({"task": "trust", "role": "trustee", "seen_sent": 50}, {"guilt": 1}, "50"),
        ({"task": "11-20-request"}, {"depth": 0}, "19"),
        ({"task": "11-20-request"}, {"depth": 1}, "18"),
        ({"task": "11-20-request"}, {"depth": 3}, "16"),
        ({"task": "prisoners-dilemma"}, {"foresight": 5}, "defect"),
        (DILEMMA, {"foresight": 5}, "cooperate"),
        (DILEMMA | {"seen_matching": "stranger"}, {"foresight": 5}, "defect"),
    ],
)
def test_deliberation(row, traits, expected):
    assert favourite([row], **traits) == expected


def test_a_probability_worked_by_hand():
    # The stakes are 5. Against a coin, cooperating pays 1.5 and defecting 3: a gap of 0.3.
    logit = 2 * 0.3 / (0.3 + 0.1)
    careless = (0.03 + 0.25**2) / (0.03 + 0.25**2 + 1.03)
    expected = 0.9 / (1 + np.exp(logit)) + 0.1 * careless
    found = policy([{"task": "prisoners-dilemma"}], precision=2, lapse=0.1)
    assert found["cooperate"] == pytest.approx(expected)


def after(partner_moves, episode=1, **traits):
    rounds = [
        DILEMMA | {"episode": 1, "choice": "cooperate", "outcome_other_choice": move}
        for move in partner_moves
    ]
    return policy([*rounds, DILEMMA | {"episode": episode}], precision=2, **traits)["cooperate"]


def test_anger_builds_and_fades():
    angry = {"altruism": 0.6, "anger": 0.3, "lingering": 0.5}
    calm, once, twice = after("c", **angry), after("d", **angry), after("dd", **angry)
    assert twice < once < after("dc", **angry) < after("dcc", **angry) < calm
    assert after("dd", episode=2, **angry) == pytest.approx(calm)


def test_gratitude_bends_the_next_choice():
    assert after("c", gratitude=0.5) > after("c") == pytest.approx(after("d"))


def test_memory_forgets():
    learner = {"foresight": 0.2, "recency": 0.5}
    assert after("cd", **learner) < after("dc", **learner) < after("cc", **learner)
    assert after("d", episode=2, carry_over=0.5, **learner) < after("d", episode=2, **learner)


def test_round_numbers_pull():
    found = policy([{"task": "dictator"}], precision=0, roundness=1, lapse=0)
    assert found["35"] / found["36"] == pytest.approx(np.e)
    assert found["30"] / found["36"] == pytest.approx(np.e**1.5)
